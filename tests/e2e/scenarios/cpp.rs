use super::Scenario;
use crate::harness::Project;

scenarios! {
    "cpp", equip,
    build_inputs
    generated_code
    linker_choices
    registrars
}

fn equip(project: Project, _scenario: &Scenario) -> Option<Project> {
    project.with_cmake()
}
