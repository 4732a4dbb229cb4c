//! What the tests share: scratch projects, the tools that they run on, and ways to watch tctx from outside.

#[macro_use]
mod tools;

mod editor;
mod gate;
mod live;
mod packages;
mod postgres;
mod process;
mod project;
mod report;
mod screen;
mod seaweed;

use std::path::{Path, PathBuf};
use std::time::Duration;

use serde_json::Value;

pub use editor::{Editor, Lens, range};
pub use gate::{Gate, make_fifo};
pub use live::{await_exit, await_that};
pub use packages::Packages;
pub use postgres::Postgres;
pub use process::{Outcome, Running, execute};
pub use project::{Journal, Project, binary};
pub use report::Report;
pub use screen::Screen;
pub use seaweed::Seaweed;
pub use tools::Tool;

/// How long any one wait may last. It only turns a hang into a failure, so it is generous enough for a busy machine.
pub const DEADLINE: Duration = Duration::from_secs(90);

pub const NONE: [&str; 0] = [];

/// The tests of `tests/projects/shop`, sorted as [`Report`] sorts them.
pub mod shop {
    pub const CART: [&str; 2] = ["TestCart::test_checkout[0]", "TestCart::test_checkout[2]"];
    pub const LABEL: [&str; 2] = ["test_label", "test_long_label"];
    pub const PRICE: [&str; 2] = ["test_total", "test_zero"];
    /// The tests that reach `price.py`.
    pub const PRICE_AND_CART: [&str; 4] = [CART[0], CART[1], PRICE[0], PRICE[1]];
    /// The tests that fail once [`break_price`] has been called.
    pub const BROKEN_BY_PRICE: [&str; 2] = [CART[1], PRICE[0]];
    pub const ALL: [&str; 7] = [CART[0], CART[1], LABEL[0], LABEL[1], "test_motto", PRICE[0], PRICE[1]];

    pub fn break_price(project: &super::Project) {
        project.replace("src/shop/price.py", "net * 2", "net * 3");
    }

    pub fn mend_price(project: &super::Project) {
        project.replace("src/shop/price.py", "net * 3", "net * 2");
    }

    /// Changes the code of `price.py` and no verdict.
    pub fn reword_price(project: &super::Project) {
        project.replace("src/shop/price.py", "net * 2", "net + net");
    }

    /// Changes the code of `label.py` and no verdict.
    pub fn reword_label(project: &super::Project) {
        project.replace("src/shop/label.py", "+ name", "+ str(name)");
    }

    /// Gives `price.py` other code for each `round`, and changes no verdict.
    pub fn rewrite_price(project: &super::Project, round: usize) {
        project.write("src/shop/price.py", format!("def total(net):\n    return net * 2 + 0 * {round}\n"));
    }

    /// Adds a line to pytest's settings, which end the file.
    pub fn configure_pytest(project: &super::Project, line: &str) {
        project.append("pyproject.toml", &format!("{line}\n"));
    }
}

/// A path in this repository.
pub fn repository(path: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join(path)
}

/// Everything below `folder`, folders too, sorted. Links are not followed.
pub fn walk(folder: &Path) -> Vec<PathBuf> {
    let mut found = Vec::new();
    for entry in std::fs::read_dir(folder).unwrap_or_else(|error| panic!("{}: {error}", folder.display())) {
        let entry = entry.unwrap();
        if entry.file_type().unwrap().is_dir() {
            found.extend(walk(&entry.path()));
        }
        found.push(entry.path());
    }
    found.sort();
    found
}

#[track_caller]
pub fn items(list: &Value) -> &[Value] {
    list.as_array().unwrap_or_else(|| panic!("expected a list, found {list}"))
}

#[track_caller]
pub fn text(value: &Value) -> &str {
    value.as_str().unwrap_or_else(|| panic!("expected a string, found {value}"))
}

/// One string field of each object in a list, sorted.
#[track_caller]
pub fn column<'a>(list: &'a Value, field: &str) -> Vec<&'a str> {
    let mut values: Vec<_> = items(list).iter().map(|item| text(&item[field])).collect();
    values.sort_unstable();
    values
}

/// The first object in a list that has `wanted` in `field`.
#[track_caller]
pub fn row<'a>(list: &'a Value, field: &str, wanted: &str) -> &'a Value {
    items(list).iter().find(|item| item[field] == wanted).unwrap_or_else(|| panic!("no {field} {wanted:?} in {list:#}"))
}

#[track_caller]
pub fn assert_contains(text: &str, wanted: &str) {
    assert!(text.contains(wanted), "expected {wanted:?} in:\n{text}");
}
