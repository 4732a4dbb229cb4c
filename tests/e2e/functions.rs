//! Watching Python's functions, which the oldest, a middle and the newest interpreter each do in their own way.

use crate::harness::{Project, Tool};

const PYTHONS: [Tool; 3] = [Tool::Pytest7, Tool::Pytest8, Tool::Pytest9];

#[test]
fn a_kept_answer_counts_for_the_tests_that_rely_on_it_and_no_others() {
    for python in PYTHONS {
        let project = Project::new("keepers").with_venv(&require!(python)).warm();
        let work = project.read("keepers/work.py");
        let ways: Vec<&str> = work.lines().filter_map(|line| line.strip_prefix("def ")?.strip_suffix("():")).collect();
        // For any two ways, some round edits the one and not the other.
        for round in 0..2 * (ways.len().ilog2() + 1) {
            let is_edited = |(index, _): &(usize, &&str)| (index >> (round / 2) & 1) as u32 == round % 2;
            let edited: Vec<&str> = ways.iter().enumerate().filter(is_edited).map(|(_, way)| *way).collect();
            let edit = |text: String, way: &&str| {
                text.replace(&format!("def {way}():\n    return 1"), &format!("def {way}():\n    return 2"))
            };
            project.write("keepers/work.py", edited.iter().fold(work.clone(), edit));
            let mut tests: Vec<String> = edited.iter().map(|way| format!("test_relies[{way}]")).collect();
            tests.sort();
            let report = project.run(&["tests/test_second.py", "--dry-run"]);
            report.executes(&tests.iter().map(String::as_str).collect::<Vec<_>>());
        }
    }
}

#[test]
fn tracers_and_tracebacks_see_nothing_of_it() {
    // So many branches that jumps need long arguments.
    let branches: String =
        (0..60).map(|it| format!("            if step == {it}:\n                total += 1\n")).collect();
    let sample = format!(
        "def sample(count):\n    total = 0\n    for step in range(count):\n        try:\n{branches}            \
         total += 1 // (step - 2)\n        except ZeroDivisionError:\n            continue\n        finally:\n            \
         total += sum(it for it in steps(step))\n    raise ValueError(total)\n\n\
         def steps(count):\n    yield from range(count)\n"
    );
    for python in PYTHONS {
        let project = shop!(python);
        project.write("src/shop/sample.py", &sample);
        project.add_test("test_traced.py");
        project.run(&["tests/test_traced.py"]).passes().executes(&["test_traced"]);
    }
}
