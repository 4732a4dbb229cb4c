//! The random edits.

use fastrand::Rng;

use super::program::{Damage, Looks, Program, Term};

impl Program {
    /// Makes one edit, and says what it was.
    pub fn edit(&mut self, random: &mut Rng) -> String {
        let (at, serial, number) = (random.usize(..self.modules.len()), self.next_serial(), random.u32(1..90));
        let (suite, file) = (random.usize(..self.suites.len()), random.usize(..self.data.len()));
        let function = random.usize(..self.modules[at].functions.len());
        let (inner, outer) = (self.term(at, Some(function), random), self.term(at, None, random));
        let case = self.case(self.suites[suite].home, random);
        let place = format!(
            "{}, {}, {}",
            self.modules[at].name, self.modules[at].functions[function].name, self.suites[suite].name
        );
        let (is_small, module) = (self.modules.len() < 7, &mut self.modules[at]);
        let terms = &mut module.functions[function].terms;
        let toggled = |old: Option<u32>| old.xor(Some(number));

        // Each arm is an edit and its name.
        let (what, ()) = match random.u8(..26) {
            0 | 1 => ("a number is added to a body", terms.push(Term::Literal(number))),
            2 | 3 => ("a body uses something else", terms[0] = inner),
            4 => ("a body is cut short", terms.truncate(1)),
            5 => ("a constant", module.limit.0 = number),
            6 => ("a constant's import", module.limit.1 = (at > 0).then(|| random.usize(..at))),
            7 => ("what is computed once", module.start = outer),
            8 => ("a method", module.factor = number),
            9 | 10 => ("a shadowing file comes or goes", module.shadow = toggled(module.shadow)),
            11 => ("an embedded file", module.note = number),
            12 => ("a data file", self.data[file].0 = number),
            13 => ("a local data file comes or goes", self.data[file].1 = toggled(self.data[file].1)),
            14 => ("a folder's listing", self.extras = number % 4),
            15 => ("a variable", self.level = number),
            16 => ("the tests' helper", self.helper = number),
            17 => ("comments", module.looks.remarks = (module.looks.remarks + 1) % 3),
            18 => ("the form of a module's imports", module.looks.style += 1),
            19 => ("a suite's comments and imports", self.suites[suite].looks = Looks::random(random)),
            20 => ("a function is renamed", module.functions[function].name = format!("Step{serial}")),
            21 => ("a module is renamed", module.name = format!("part{serial}")),
            22 => ("a suite is renamed", self.suites[suite].name = format!("suite{serial}")),
            23 => ("a test gives way to a new one", self.suites[suite].cases[number as usize % 6] = case),
            24 if self.suites.len() > 3 => ("a suite is deleted", drop(self.suites.remove(suite))),
            24 if is_small => {
                self.add_module(random);
                ("a new module and suite", self.add_suite(self.modules.len() - 1, random))
            }
            24 => ("a new suite", self.add_suite(at, random)),
            _ => match random.u8(..3) {
                0 => ("a module's syntax is broken", self.damage = Some(Damage::ModuleSyntax(at))),
                1 => ("a suite's syntax is broken", self.damage = Some(Damage::SuiteSyntax(suite))),
                _ => ("a module is deleted", self.damage = Some(Damage::MissingModule(at))),
            },
        };
        format!("{what} ({place})")
    }

    /// An edit that makes a passing test fail, if one can be found.
    pub fn harmful_edit(&mut self, random: &mut Rng) -> String {
        let before = self.verdicts();
        for _ in 0..100 {
            let mut edited = self.clone();
            let what = edited.edit(random);
            if edited.verdicts().iter().any(|(number, passes)| !passes && before.get(number) == Some(&true)) {
                *self = edited;
                return what;
            }
        }
        self.edit(random)
    }

    /// Lets each failing test expect what it gets.
    pub fn accept_values(&mut self) {
        let old = self.clone();
        self.suites.iter_mut().flat_map(|suite| &mut suite.cases).for_each(|case| case.expected = old.actual(case));
    }
}
