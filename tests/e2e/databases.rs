//! Django and the PostgreSQL drivers, against a real server.

use crate::harness::{NONE, Postgres, Project, Tool, execute, shop};

const DATABASE: [&str; 4] = ["test_fixture", "test_migration", "test_setting", "test_template"];
const DRIVERS: [&str; 2] = ["test_psycopg2", "test_psycopg3"];

/// The server comes first, so that it is dropped last.
fn served(name: &str) -> Option<(Postgres, Project)> {
    let mut project = Project::new(name).with_venv(&Tool::Web.find()?);
    let server = Postgres::start(&Tool::Postgres.find()?);
    server.serve(&mut project);
    Some((server, project))
}

#[track_caller]
fn passes_under_plain_pytest(project: &Project) {
    execute(project.command(project.path(".venv/bin/python")).args(["-B", "-m", "pytest"])).exits(0);
}

#[test]
fn django_s_database_tests_are_cached_and_follow_their_inputs() {
    let Some((_server, project)) = served("library") else { return };
    passes_under_plain_pytest(&project);
    assert_eq!(project.run(&[]).passes().names().len(), DATABASE.len() + 1);
    assert!(project.run(&[]).passes().executes(&NONE).journal.sessions.is_empty());

    let edits = [
        ("books/migrations/0002_first_book.py", "Beowulf", "Gilgamesh", "test_migration"),
        ("books/fixtures/novels.json", "Emma", "Persuasion", "test_fixture"),
        ("books/templates/books/catalogue.html", "Catalogue", "Shelves", "test_template"),
        ("config/settings.py", "PAGE_SIZE = 2", "PAGE_SIZE = 3", "test_setting"),
    ];
    for (file, old, new, broken) in edits {
        project.replace(file, old, new);
        let report = project.run(&[]).fails();
        assert_eq!(report.failed(), [broken], "after an edit of {file}");
        if file.starts_with("books/") {
            assert_eq!(report.test("test_tidy")["source"], "cache", "after an edit of {file}");
        }
        project.replace(file, new, old);
        project.run(&[]).passes().executes(&NONE);
    }

    let next = project.read("books/migrations/0002_first_book.py").replace("0001_initial", "0002_first_book");
    project.write("books/migrations/0003_second_copy.py", next);
    assert_eq!(project.run(&[]).fails().failed(), ["test_migration"]);
}

#[test]
fn django_s_database_tests_stay_out_of_the_background_until_they_are_let_in() {
    let Some((_server, project)) = served("library") else { return };
    let project = project.live();
    project.replace("books/titles.py", "strip()", "strip(' ')");
    assert_eq!(project.settle(), ["test_tidy"]);
    project.append("tests/test_database.py", "\n\ndef test_new():\n    assert Book.objects.exists()\n");
    assert_eq!(project.settle(), NONE, "a test with no record follows its neighbours");

    project.write("tctx.toml", "[background]\nservices = ['tests/test_database.py']\nslow = 60\n");
    let executed = project.settle();
    assert!(["test_new", "test_template"].iter().all(|name| executed.iter().any(|ran| ran == name)), "{executed:?}");
    project.run(&[]).passes().executes(&NONE);
}

#[test]
fn a_driver_s_connection_to_an_existing_database_makes_its_test_volatile() {
    let Some((server, mut project)) = served("shop") else { return };
    project.add_test("test_drivers.py");
    server.sql("CREATE TABLE stock AS SELECT 1 AS amount");
    passes_under_plain_pytest(&project);

    for host in ["127.0.0.1".as_ref(), server.socket_folder()] {
        project.set_variable("PGHOST", host);
        server.sql("UPDATE stock SET amount = 1");
        project.run(&[]).passes();
        server.sql("UPDATE stock SET amount = 0");
        assert_eq!(project.run(&[]).fails().executes(&DRIVERS).failed(), DRIVERS, "through {}", host.display());
    }

    let project = project.speculating();
    project.settle();
    project.replace("tests/test_drivers.py", "SELECT amount", "SELECT amount + 1");
    shop::reword_price(&project);
    assert_eq!(project.settle(), shop::PRICE_AND_CART);
}
