use super::Scenario;
use crate::harness::{Project, Tool};

scenarios! {
    "python", equip,
    autouse_fixture
    certificate_file
    collect_ignore
    computed_data_path
    computed_import
    conftest_cached_property
    conftest_config_stash
    conftest_fixture
    conftest_generated_file
    conftest_session_loader
    conftest_side_effect
    deleted_module
    docstring
    doctest
    environment_copy
    environment_copy_in_library
    environment_variable
    executable_bit
    file_metadata
    fixture_data
    freed_module
    globbed_directory
    ignored_data_file
    ignored_module_in_child
    ignored_test_folder
    import_forms
    import_traceback
    indentation
    inherited_tests
    installed_package
    installed_tool
    lazy_pool
    leaf_edit
    leaked_variable
    line_numbers
    lines_of_idle_functions
    lru_cache_data
    memo_data
    mocked_builtins_with_child
    namespace_package
    new_conftest
    new_test_file
    output_folder
    parametrize_ids
    parts_of_a_file
    patch_by_string
    plain_argv
    pytest_config
    pytest_plugins
    reexported_sibling
    same_basename
    same_size_same_mtime
    scandir_size
    scratch_files
    session_finish_read
    session_fixture_data
    session_teardown
    shadowing_module
    shared_global
    shared_store
    sibling_conftest_hook
    source_as_text
    source_encodings
    spaces_and_accents
    sqlite_file
    stale_bytecode
    subprocess_script
    symlinked_data
    template_cache
    touched_input
    two_projects
    type_checking_import
    undone_patch
    version_bump
    wsgiref_import
}

fn equip(mut project: Project, scenario: &Scenario) -> Option<Project> {
    project.prepend_to_path(&Tool::Bare.find()?.join("bin"));
    project.set_variable("PIP_FIND_LINKS", Tool::Wheels.find()?);
    project.set_variable("PIP_NO_INDEX", "1");
    // Edits follow one another within a second, which would fool the plain runner's bytecode.
    project.set_variable("PYTHONDONTWRITEBYTECODE", "1");
    if !scenario.pip.is_empty() {
        let has_every_pin = |tool: Tool| scenario.pip.iter().all(|pin| tool.has_pin(pin));
        let tool = if has_every_pin(Tool::Pytest8) { Tool::Pytest8 } else { Tool::Plugins };
        project = project.with_venv(&tool.find()?);
        assert!(has_every_pin(tool), "no environment of scripts/install-test-tools has {:?}", scenario.pip);
    }
    Some(project)
}
