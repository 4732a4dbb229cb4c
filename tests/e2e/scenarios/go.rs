use super::Scenario;
use crate::harness::Project;

scenarios! {
    "go", equip,
    appended_file
    assembly
    blank_import
    build_constraint
    build_gate
    builder_reads
    built_binary
    cgo
    computed_variable
    dispatch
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
    newly_shared_state
    no_tests
    older_constraint
    positions
    published_module
    replace_outside_root
    same_package
    shared_state
    static_library
    testdata
    untraced
    unused_vendor
    vendor
    workspace
}

fn equip(project: Project, _scenario: &Scenario) -> Option<Project> {
    project.with_go()
}
