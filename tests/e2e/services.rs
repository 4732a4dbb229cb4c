//! Tests that talk to a server. Every server here is the test's own, on the loopback interface.

use std::io::Write;
use std::net::TcpListener;

use crate::harness::{NONE, Project, shop, text};

/// Adds a test that expects "open" from a server, and starts one that gives each answer in turn.
fn serve(project: &mut Project, answers: &'static [&'static str]) -> u16 {
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let port = listener.local_addr().unwrap().port();
    std::thread::spawn(move || {
        for (answer, connection) in answers.iter().zip(listener.incoming()) {
            connection.unwrap().write_all(answer.as_bytes()).unwrap();
        }
    });
    project.add_test("test_service.py");
    project.set_variable("SHOP_PORT", port.to_string());
    port
}

#[test]
fn a_test_that_uses_a_service_runs_every_time() {
    let mut project = shop!();
    let port = serve(&mut project, &["open", "open", "closed"]);
    project.run(&[]).passes();
    let again = project.run(&[]).passes().executes(&["test_service"]);
    assert!(text(&again.test("test_service")["note"]).contains(&port.to_string()), "{}", again.test("test_service"));
    project.run(&[]).fails().executes(&["test_service"]);
}

#[test]
fn a_disposable_service_does_not_make_a_test_volatile() {
    let mut project = shop!();
    let port = serve(&mut project, &["open", "open"]);
    project.write("tctx.toml", format!("disposable-services = [\"127.0.0.1:{port}\"]\n"));
    project.run(&[]).passes();
    project.run(&[]).passes().executes(&NONE);

    project.delete("tctx.toml");
    assert_eq!(project.run(&[]).test("test_service")["source"], "run");
}

#[test]
fn a_server_that_the_test_starts_is_no_service() {
    let project = shop!();
    project.add_test("test_own_server.py");
    project.run(&[]).passes();
    assert_eq!(project.run(&[]).executes(&NONE).names().len(), shop::ALL.len() + 1);
}
