use super::Scenario;
use crate::harness::Project;

scenarios! {
    "rust", equip,
    build_script
    build_script_declarations
    built_binary
    default_feature
    doctest
    env_at_compile_time
    env_at_run_time
    features_that_may_be_off
    generated_tests
    impl_elsewhere
    include_str
    macro_reads_a_file
    macro_rules
    methods
    nested_cargo_run
    new_impl_shadows
    newly_mounted_tests
    older_file_moved_in
    outside_dependency
    path_attribute
    proc_macro
    re_exports
    runtime_file
    sibling_modules
    tests_common
    unreached_compile_error
    workspace_inline_path
}

fn equip(project: Project, _scenario: &Scenario) -> Option<Project> {
    Some(crate::rust::with_cargo(project))
}
