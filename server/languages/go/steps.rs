//! Tells the processes of `go test` apart.

use super::toolchain::Toolchain;
use crate::languages::Step;
use crate::model::{Root, name_from_text};
use crate::process::meter::Process;

/// The go command sets it for every tool, with `-toolexec` or without.
pub const PACKAGE_VARIABLE: &str = "TOOLEXEC_IMPORTPATH";

pub fn step(process: &Process, root: &Root, toolchain: &Toolchain) -> Option<Step> {
    let module = &toolchain.module;
    if process.program().ends_with(".test") && !process.folder.is_empty() {
        return Some(Step::Tests(module.import_path(&root.key(name_from_text(&process.folder)))));
    }
    // Such as `shop/cart`, `shop/cart [shop/cart.test]` or `shop/cart.test`.
    let package = process.variables.get(PACKAGE_VARIABLE)?.split(' ').next().filter(|it| !it.is_empty())?;
    let name = match process.program() {
        "link" => format!("{package} (linking)"),
        "vet" => format!("{package} (vet)"),
        _ => package.to_owned(),
    };
    // The standard library is nothing that a project could do without.
    let is_fetched = package.split('/').next().is_some_and(|host| host.contains('.'));
    Some(Step::Compile {
        name,
        is_dependency: is_fetched && !package.starts_with(&module.import_path(module.folder())),
    })
}
