use super::Scenario;
use crate::harness::Project;

scenarios! {
    "go", equip,
    assembly
    blank_import
    build_constraint
    build_gate
    built_binary
    cgo
    computed_variable
    early_reads
    embed
    example_output
    fuzz_seeds
    getenv
    go_run_child
    hidden_state
    ignored_files
    importers
    inactive_files
    language_version
    local_replace
    positions
    published_module
    replace_outside_root
    same_package
    shared_state
    testdata
    untraced
    vendor
    workspace
}

fn equip(project: Project, _scenario: &Scenario) -> Option<Project> {
    project.with_go()
}
