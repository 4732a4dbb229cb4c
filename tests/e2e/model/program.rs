//! A small project in no particular language, and the values that its code computes.
//!
//! Code refers only to earlier modules and earlier functions, so nothing is circular.

use std::collections::BTreeMap;

use fastrand::Rng;

/// Every function's result is taken modulo this.
pub const MODULUS: u32 = 1009;
pub const VARIABLE: &str = "SHOP_LEVEL";

#[derive(Clone)]
pub struct Program {
    pub modules: Vec<Module>,
    pub suites: Vec<Suite>,
    /// Files that are read as tests run, each with a local one that wins if it is there.
    pub data: [(u32, Option<u32>); 2],
    /// How many files a folder holds.
    pub extras: u32,
    /// The value of [`VARIABLE`].
    pub level: u32,
    /// What the tests' fixture or helper gives.
    pub helper: u32,
    pub damage: Option<Damage>,
    /// The last number that was used in a name.
    pub serial: u32,
}

#[derive(Clone, Copy)]
pub enum Damage {
    ModuleSyntax(usize),
    SuiteSyntax(usize),
    MissingModule(usize),
}

#[derive(Clone)]
pub struct Module {
    pub name: String,
    /// The constant `Limit` is this number, plus the `Limit` of that module.
    pub limit: (u32, Option<usize>),
    /// The variable `Start` is this, for an `x` of 1. It is computed once.
    pub start: Term,
    /// What the method `Scale.Weigh` multiplies by.
    pub factor: u32,
    /// A new file overrides the method with this factor, and no old file says so.
    pub shadow: Option<u32>,
    /// In a file that is embedded, or read as the module loads.
    pub note: u32,
    /// At least two.
    pub functions: Vec<Function>,
    pub looks: Looks,
}

/// What changes no value.
#[derive(Clone, Copy)]
pub struct Looks {
    /// Picks one of the language's ways to import.
    pub style: usize,
    /// The lines of comment before each definition.
    pub remarks: usize,
}

/// It adds its terms to its argument, `x`.
#[derive(Clone)]
pub struct Function {
    pub name: String,
    pub terms: Vec<Term>,
}

/// The first number is a module's, where it is not a file's.
#[derive(Clone)]
pub enum Term {
    Literal(u32),
    Limit(usize),
    Start(usize),
    Note(usize),
    Weigh(usize),
    Call(usize, usize),
    /// One of the first two functions, out of a table.
    Pick(usize),
    /// The first function's value for 2, which is kept after the first call.
    Memo(usize),
    /// For an odd `x`, and for an even one.
    Branch(Box<[Term; 2]>),
    Data(usize),
    Extras,
    Level,
}

#[derive(Clone)]
pub struct Suite {
    pub name: String,
    /// It lies beside this module, where the language has it so, and uses no later one.
    pub home: usize,
    pub cases: Vec<Case>,
    pub looks: Looks,
}

/// A test, whose name ends in `case` and its number.
#[derive(Clone)]
pub struct Case {
    pub number: u32,
    pub x: u32,
    pub adds_helper: bool,
    pub term: Term,
    pub expected: u32,
}

/// Making one.
impl Program {
    /// All its tests pass.
    pub fn random(random: &mut Rng) -> Program {
        let (modules, suites, data) = (Vec::new(), Vec::new(), [(3, None), (5, Some(8))]);
        let mut program = Program { modules, suites, data, extras: 1, level: 4, helper: 6, damage: None, serial: 0 };
        (0..4).for_each(|_| program.add_module(random));
        (1..4).for_each(|home| program.add_suite(home, random));
        program
    }

    pub fn next_serial(&mut self) -> u32 {
        self.serial += 1;
        self.serial
    }

    pub fn add_module(&mut self, random: &mut Rng) {
        let (name, at) = (format!("part{}", self.next_serial()), self.modules.len());
        // Modules share the names of their definitions, so a name alone says little.
        let function = |index| Function {
            name: format!("Step{index}"),
            terms: (0..random.usize(1..3)).map(|_| self.term(at, Some(index), random)).collect(),
        };
        let functions = (0..3).map(function).collect();
        let limit = (random.u32(1..90), (at > 0 && random.bool()).then(|| random.usize(..at)));
        let start = if random.bool() { self.term(at, None, random) } else { Term::Literal(7) };
        let (factor, note, looks) = (random.u32(2..90), random.u32(1..90), Looks::random(random));
        self.modules.push(Module { name, limit, start, factor, shadow: None, note, functions, looks });
    }

    pub fn add_suite(&mut self, home: usize, random: &mut Rng) {
        let name = format!("suite{}", self.next_serial());
        let cases = (0..6).map(|_| self.case(home, random)).collect();
        self.suites.push(Suite { name, home, cases, looks: Looks::random(random) });
    }

    pub fn case(&mut self, home: usize, random: &mut Rng) -> Case {
        let term = self.term(home + 1, None, random);
        let case = Case {
            number: self.next_serial(),
            x: random.u32(1..9),
            adds_helper: random.u8(..4) == 0,
            term,
            expected: 0,
        };
        Case { expected: self.actual(&case), ..case }
    }

    /// One that uses the modules before `module` and, within one of its functions, what comes before that.
    pub fn term(&self, module: usize, function: Option<usize>, random: &mut Rng) -> Term {
        let earlier = (module > 0).then(|| random.usize(..module));
        let near = if function.is_some() && random.bool() { Some(module) } else { earlier };
        let term = match random.u8(..16) {
            0 => near.map(Term::Limit),
            1 => earlier.map(Term::Start),
            2 => near.map(Term::Note),
            3 | 4 => near.map(Term::Weigh),
            5 => earlier.map(Term::Pick),
            6 => earlier.map(Term::Memo),
            7 => Some(Term::Branch(Box::new([(); 2].map(|()| self.term(module, function, random))))),
            8 => Some(Term::Data(random.usize(..self.data.len()))),
            9 => Some(if random.bool() { Term::Extras } else { Term::Level }),
            10 | 11 if function > Some(0) => function.map(|own| Term::Call(module, random.usize(..own))),
            _ => earlier.map(|other| Term::Call(other, random.usize(..self.modules[other].functions.len()))),
        };
        term.unwrap_or_else(|| Term::Literal(random.u32(1..90)))
    }
}

impl Looks {
    pub fn random(random: &mut Rng) -> Looks {
        Looks { style: random.usize(..12), remarks: random.usize(..3) }
    }
}

/// What it computes.
impl Program {
    /// Whether each test passes, by its number, if nothing is damaged.
    pub fn verdicts(&self) -> BTreeMap<u32, bool> {
        let cases = self.suites.iter().flat_map(|suite| &suite.cases);
        cases.map(|case| (case.number, self.actual(case) == case.expected)).collect()
    }

    pub fn actual(&self, case: &Case) -> u32 {
        self.value(&case.term, case.x) + if case.adds_helper { self.helper } else { 0 }
    }

    fn value(&self, term: &Term, x: u32) -> u32 {
        match *term {
            Term::Literal(number) => number,
            Term::Limit(at) => {
                let (own, other) = self.modules[at].limit;
                own + other.map_or(0, |other| self.value(&Term::Limit(other), x))
            }
            Term::Start(at) => self.value(&self.modules[at].start, 1),
            Term::Note(at) => self.modules[at].note,
            Term::Weigh(at) => x * self.modules[at].shadow.unwrap_or(self.modules[at].factor),
            Term::Call(at, function) => {
                let terms = &self.modules[at].functions[function].terms;
                (x + terms.iter().map(|term| self.value(term, x)).sum::<u32>()) % MODULUS
            }
            Term::Pick(at) => self.value(&Term::Call(at, x as usize % 2), x),
            Term::Memo(at) => self.value(&Term::Call(at, 0), 2),
            Term::Branch(ref arms) => self.value(&arms[usize::from(x.is_multiple_of(2))], x),
            Term::Data(file) => self.data[file].1.unwrap_or(self.data[file].0),
            Term::Extras => self.extras,
            Term::Level => self.level,
        }
    }
}
