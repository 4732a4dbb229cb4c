use super::Scenario;
use crate::harness::{Project, Tool};

scenarios! {
    "js", equip,
    automatic_semicolon
    barrel_gate
    barrel
    cjs_require
    css_module
    dynamic_import_template
    each_and_odd_titles
    env_files
    environment_pragma
    esm_chain
    fs_computed_path
    import_meta_glob
    import_type
    in_source_tests
    jest_babel
    jest_force_exit
    jest_functions
    jest_long_ending
    jest_mock_appears
    jest_module_name_mapper
    jest_workers
    js_specifier_ts_file
    jsx_text
    linked_module
    moved_lines
    new_file_wins
    node_functions
    node_late_failure
    node_out_of_sight
    node_test
    optional_module
    package_imports_exports
    process_env
    raw_asset
    scss_partial
    setup_files
    shared_worker
    snapshot_file
    svelte_component
    ts_jest_far_types
    ts_jest_isolated
    ts_jest_type_check
    tsconfig_paths
    tsx_comment
    unhandled_rejection
    vite_alias
    vite_plugin_reads
    vitest_functions
    vitest_long_ending
    vitest_mocks
    vitest_own_code
    vitest_projects
    vue_details
    vue_sfc
    workers_and_children
    workspace_symlink
}

fn equip(project: Project, scenario: &Scenario) -> Option<Project> {
    if scenario.npm.is_empty() {
        return project.with_node(&[]);
    }
    let tools = [Tool::Vitest3, Tool::Vitest4, Tool::Jest29, Tool::Jest30];
    tools.iter().try_for_each(|tool| tool.find().map(drop))?;
    let tool = tools.into_iter().find(|tool| scenario.npm.iter().all(|pin| tool.has_pin(pin)));
    project.with_node(&[tool.unwrap_or_else(|| panic!("no tool of scripts/install-test-tools has {:?}", scenario.npm))])
}
