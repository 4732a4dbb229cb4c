//! What the languages share in writing a [`Program`] down.

use std::collections::{BTreeMap, BTreeSet};

use super::program::{Case, Damage, Function, Looks, MODULUS, Program, Term};
use crate::harness::{Outcome, Project};

/// Texts by path.
pub type Files = BTreeMap<String, String>;

pub trait Language {
    const COMMENT: &str;

    /// `None` if a tool is missing.
    fn equip(project: Project) -> Option<Project>;
    /// All but `data/`.
    fn files(program: &Program) -> Files;
    /// The plain runner's command line.
    fn command() -> &'static str;
    /// From the plain runner's output: each name or line that holds a test's name, with whether it passed.
    fn verdicts(outcome: &Outcome) -> Vec<(String, bool)>;

    /// How a file names another module's definition, and the import that this needs.
    fn import(source: &Source<Self>, module: &str, name: &str) -> (String, Option<String>);
    /// An expression with `{x}`, `{0}` and `{1}`, for those terms that the language spells in its own way.
    fn template(term: &Term) -> Option<&'static str>;
}

/// One file as it is being written.
pub struct Source<'a, L: ?Sized> {
    pub program: &'a Program,
    /// The module whose definitions need no import.
    own: Option<usize>,
    pub is_test: bool,
    pub looks: Looks,
    imports: BTreeSet<String>,
    body: String,
    language: std::marker::PhantomData<L>,
}

impl<'a, L: Language> Source<'a, L> {
    pub fn of_module(program: &'a Program, at: usize) -> Self {
        let is_broken = matches!(program.damage, Some(Damage::ModuleSyntax(it)) if it == at);
        Source::new(program, Some(at), false, program.modules[at].looks, is_broken)
    }

    pub fn of_suite(program: &'a Program, at: usize, own: Option<usize>) -> Self {
        let is_broken = matches!(program.damage, Some(Damage::SuiteSyntax(it)) if it == at);
        Source::new(program, own, true, program.suites[at].looks, is_broken)
    }

    fn new(program: &'a Program, own: Option<usize>, is_test: bool, looks: Looks, is_broken: bool) -> Self {
        let body = if is_broken { "\nbroken = = 1;\n".into() } else { String::new() };
        Source { program, own, is_test, looks, imports: BTreeSet::new(), body, language: std::marker::PhantomData }
    }

    pub fn define(&mut self, definition: &str) {
        let remarks = format!("{} A remark.\n", L::COMMENT).repeat(self.looks.remarks);
        self.body += &format!("\n{remarks}{definition}\n");
    }

    /// The imports and the definitions.
    pub fn text(self) -> String {
        self.imports.into_iter().map(|line| line + "\n").chain([self.body]).collect()
    }

    pub fn name(&mut self, module: usize, name: &str) -> String {
        if self.own == Some(module) { name.into() } else { self.foreign(&self.program.modules[module].name, name) }
    }

    pub fn foreign(&mut self, module: &str, name: &str) -> String {
        let (spelling, import) = L::import(self, module, name);
        self.imports.extend(import);
        spelling
    }

    pub fn limit(&mut self, at: usize) -> String {
        let (own, other) = self.program.modules[at].limit;
        other.map_or(own.to_string(), |other| format!("{own} + {}", self.name(other, "Limit")))
    }

    pub fn sum(&mut self, function: &Function) -> String {
        let terms: Vec<String> = function.terms.iter().map(|term| self.term(term, "x")).collect();
        format!("(x + {}) % {MODULUS}", terms.join(" + "))
    }

    /// What a test compares with its expected value. `helper` spells the helper's value.
    pub fn actual(&mut self, case: &Case, helper: impl FnOnce(&mut Self) -> String) -> String {
        let term = self.term(&case.term, &case.x.to_string());
        if case.adds_helper { format!("{term} + {}", helper(self)) } else { term }
    }

    pub fn term(&mut self, term: &Term, x: &str) -> String {
        let (usual, first) = match *term {
            Term::Literal(number) => return number.to_string(),
            Term::Branch(ref arms) => {
                let [odd, even] = [0, 1].map(|arm| self.term(&arms[arm], x));
                return L::template(term).unwrap().replace("{x}", x).replace("{0}", &odd).replace("{1}", &even);
            }
            Term::Data(file) => return format!("{}({file})", self.foreign("support", "Data")),
            Term::Limit(at) => ("{0}", self.name(at, "Limit")),
            Term::Start(at) => ("{0}", self.name(at, "Start")),
            Term::Note(at) => ("{0}()", self.name(at, "Note")),
            Term::Weigh(at) => ("{0}().Weigh({x})", self.name(at, "Scale")),
            Term::Call(at, function) => ("{0}({x})", self.name(at, &self.program.modules[at].functions[function].name)),
            Term::Pick(at) => ("{0}({x})", self.name(at, "Pick")),
            Term::Memo(at) => ("{0}()", self.name(at, "Memo")),
            Term::Extras => ("{0}()", self.foreign("support", "Extras")),
            Term::Level => ("{0}()", self.foreign("support", "Level")),
        };
        L::template(term).unwrap_or(usual).replace("{x}", x).replace("{0}", &first)
    }
}

impl Program {
    /// The modules that have a file.
    pub fn present(&self) -> impl Iterator<Item = usize> {
        (0..self.modules.len()).filter(|at| !matches!(self.damage, Some(Damage::MissingModule(it)) if it == *at))
    }

    pub fn files<L: Language>(&self) -> Files {
        let mut files = L::files(self);
        for (index, (shared, local)) in self.data.iter().enumerate() {
            files.insert(format!("data/shared{index}.txt"), shared.to_string());
            files.extend(local.map(|local| (format!("data/local{index}.txt"), local.to_string())));
        }
        // One more than `extras`, so that the folder stays.
        files.extend((0..=self.extras).map(|index| (format!("data/extras/{index}.txt"), String::new())));
        files
    }
}

pub fn fixed(files: &[(&str, &str)]) -> Files {
    files.iter().map(|&(path, text)| (path.into(), text.into())).collect()
}
