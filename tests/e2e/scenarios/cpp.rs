use super::Scenario;
use crate::harness::Project;

scenarios! {
    "cpp", equip,
    build_inputs
    copied_data
    generated_code
    linker_choices
    registrars
}

fn equip(project: Project, _scenario: &Scenario) -> Option<Project> {
    project.with_cmake()
}
