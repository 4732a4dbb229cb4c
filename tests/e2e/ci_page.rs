//! The workflow in `docs/ci.md`.

use crate::harness::{Project, Tool, assert_contains, execute, repository};

#[test]
fn the_workflow_passes_actionlint_and_uses_only_flags_that_exist() {
    let (project, actionlint) = (Project::empty(), require!(Tool::Ci).join("bin/actionlint"));
    let page = std::fs::read_to_string(repository("docs/ci.md")).unwrap();
    let mut blocks = page.split("```yaml\n").skip(1).map(|rest| rest.split("```").next().unwrap());
    let (workflow, remote) = (blocks.next().unwrap(), blocks.next().unwrap());
    project.write(".github/workflows/bundle.yml", workflow);
    project.write(".github/workflows/remote.yml", format!("{workflow}{remote}"));
    execute(&mut project.command(&actionlint)).exits(0);
    project.replace(".github/workflows/bundle.yml", "shard: [", "part: [");
    execute(&mut project.command(&actionlint)).exits(1);

    let joined = workflow.replace("\\\n", " ");
    let calls: Vec<_> = joined.lines().filter_map(|line| Some(line.split_once(" tctx ")?.1)).collect();
    assert_eq!(calls.len(), 4);
    for call in calls {
        let help = project.tctx(&[call.split(' ').next().unwrap(), "--help"]).exits(0).stdout;
        call.split(' ').filter(|word| word.starts_with("--")).for_each(|flag| assert_contains(&help, flag));
    }
}
