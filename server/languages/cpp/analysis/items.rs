//! Reads what a source declares and defines outside functions and classes, from its tokens.

use std::collections::BTreeSet;
use std::ops::Range;

use super::code::Code;
use super::effects::{self, Activity};
use super::tokens::{Kind, Token};
use crate::syntax::Span;

const TESTS: &str = "TEST TEST_F TEST_P TYPED_TEST TYPED_TEST_P GTEST_TEST GTEST_TEST_F";
const INSTANTIATIONS: &str =
    "INSTANTIATE_TEST_SUITE_P INSTANTIATE_TEST_CASE_P INSTANTIATE_TYPED_TEST_SUITE_P INSTANTIATE_TYPED_TEST_CASE_P";
/// How the names of GoogleTest's other macros begin. They only declare.
const DECLARING: [&str; 6] =
    ["TYPED_TEST_", "REGISTER_TYPED_TEST_", "MATCHER", "ACTION", "GTEST_ALLOW", "GTEST_DISABLE"];
/// Parentheses after these hold no parameters.
const NOT_NAMES: &str = "__attribute__ __attribute __declspec alignas _Alignas decltype typeof __typeof__ noexcept throw \
                         asm __asm__ requires explicit _Pragma __pragma void int char bool long double unsigned";
/// The runtime calls these where no source names them.
const HOOKS: &str = "malloc calloc realloc free aligned_alloc posix_memalign operatornew operatordelete";

#[derive(Default)]
pub struct Outline {
    pub tests: Vec<Test>,
    /// Those of functions and tests, as indices among all tokens.
    pub bodies: Vec<Range<usize>>,
    /// A name goes with the one namespace or class around it, as in `Cart::total`. `Cart::` is any member of that class.
    pub declared: BTreeSet<String>,
    pub defined: BTreeSet<String>,
    /// What is defined here, and cannot be named from another file.
    pub private: BTreeSet<String>,
    pub weak: BTreeSet<String>,
    pub activity: Activity,
}

pub struct Test {
    pub name: String,
    pub span: Span,
    pub body: Range<usize>,
}

#[derive(Clone, Default)]
struct Namespace {
    name: String,
    is_private: bool,
    end: usize,
}

struct Reader<'a> {
    code: &'a Code<'a>,
    outline: Outline,
    around: Vec<Namespace>,
    instantiated: Vec<String>,
}

pub fn outline(code: &Code) -> Outline {
    let mut reader = Reader { code, outline: Outline::default(), around: Vec::new(), instantiated: Vec::new() };
    let mut at = 0;
    while at < code.len() {
        while reader.around.pop_if(|namespace| namespace.end < at).is_some() {}
        at = reader.item(at);
    }
    let Reader { mut outline, instantiated, .. } = reader;
    let suites: BTreeSet<&str> = outline.tests.iter().filter_map(|test| test.name.split('.').next()).collect();
    if instantiated.iter().any(|suite| !suites.contains(&**suite)) {
        outline.activity = outline.activity.max(Activity::Possible);
    }
    outline
}

pub fn is_hook(name: &str) -> bool {
    HOOKS.split(' ').any(|hook| hook == name) || name.starts_with("__wrap_") || name.ends_with("san_default_options")
}

impl Reader<'_> {
    fn acts(&mut self, activity: Activity) {
        self.outline.activity = self.outline.activity.max(activity);
    }

    /// Returns where the next one begins.
    fn item(&mut self, start: usize) -> usize {
        let code = self.code;
        if code[start].is_loud() && code.has(start + 1, "(") {
            return self.macro_call(start);
        }
        let (mut has_body, mut has_members) = (false, false);
        for at in code.outermost(start..code.len()) {
            // A macro that stands alone, such as one that opens a namespace, needs no semicolon.
            let is_test = at > start && code[at].is_among(TESTS) && code.has(at + 1, "(");
            let follows_macro = at == start + 1 && code[start].is_loud() && code[at].line > code[start].line + 1;
            if is_test || follows_macro || code[at].is_among("; }") {
                self.statement(start..at, has_body);
                return if is_test || follows_macro { at } else { at + 1 };
            }
            has_members |= code[at].is(":") && at > start && code[at - 1].is_among(") noexcept try");
            let is_member = has_members && (code[at - 1].is_word() || code[at - 1].is(">"));
            if code[at].is("{") && !has_body && !is_member {
                let head = code.unangled(start..at);
                if self.opens_namespace(&head, at) {
                    return at + 1;
                }
                if let Some(open) = self.parameters(&head) {
                    self.function(&head, open, true);
                    self.body(at);
                    return code.end(at) + 1;
                }
                has_body = true;
            }
        }
        self.statement(start..code.len(), has_body);
        code.len()
    }

    fn body(&mut self, open: usize) -> Range<usize> {
        let (first, last) = (self.code.origins[open], self.code.origins[self.code.end(open)]);
        self.outline.bodies.push(first + 1..last.max(first + 1));
        first + 1..last.max(first + 1)
    }

    fn macro_call(&mut self, start: usize) -> usize {
        let code = self.code;
        let (name, arguments, after) = (code[start], &code[code.inside(start + 1)], code.end(start + 1) + 1);
        let body = code.has(after, "{").then(|| self.body(after));
        match (arguments, &body) {
            ([suite, _, test], Some(body)) if name.is_among(TESTS) => {
                let span = Span {
                    first_line: name.line,
                    last_line: code[code.end(after)].line,
                    name_line: test.line,
                    name_columns: (test.column, test.column + test.text.len() as u32),
                };
                let name = format!("{}.{}", suite.name(), test.name());
                self.outline.tests.push(Test { name, span, body: body.clone() });
            }
            _ if name.is_among(INSTANTIATIONS) => {
                let suite = arguments.iter().skip_while(|token| !token.is(",")).nth(1);
                self.instantiated.extend(suite.map(|suite| suite.name().into_owned()));
                self.acts(effects::of_instantiation(arguments));
            }
            _ if DECLARING.iter().any(|prefix| name.text.starts_with(prefix.as_bytes())) => {}
            _ => self.acts(if name.name().contains("REGISTER") { Activity::Likely } else { Activity::Possible }),
        }
        if body.is_some() { code.end(after) + 1 } else { after }
    }

    fn opens_namespace(&mut self, head: &[usize], open: usize) -> bool {
        let code = self.code;
        let mut inner = Namespace { end: code.end(open), ..self.around.last().cloned().unwrap_or_default() };
        match head.iter().position(|&at| code.has(at, "namespace")) {
            Some(keyword) if keyword > 0 && code.has(head[keyword - 1], "inline") => {}
            Some(keyword) => match head[keyword + 1..].iter().rfind(|&&at| code[at].is_word()) {
                Some(&name) => inner.name = code[name].name().into(),
                None => inner.is_private = true,
            },
            None if open > 1 && code.has(open - 2, "extern") && code[open - 1].kind == Kind::Text => inner.name.clear(),
            None => return false,
        }
        self.around.push(inner);
        true
    }

    /// The place in `head` of the parenthesis that follows a function's name.
    fn parameters(&self, head: &[usize]) -> Option<usize> {
        let token = |place: usize| self.code[head[place]];
        if let Some(operator) =
            (0..head.len()).take_while(|&it| !token(it).is("=")).find(|&it| token(it).is("operator"))
        {
            return (operator + 2..head.len()).find(|&place| token(place).is("("));
        }
        let follows_name = |&place: &usize| {
            let is_pointer = self.code.has(head[place] + 1, "*") && head.len() > place + 1 && token(place + 1).is("(");
            token(place).is("(") && token(place - 1).is_word() && !token(place - 1).is_among(NOT_NAMES) && !is_pointer
        };
        let mut found = (1..head.len()).take_while(|&place| !token(place).is("=")).filter(follows_name);
        let is_last = |place: usize| head.get(place + 1).is_none_or(|&next| self.code[next].is_among(": const"));
        found.clone().find(|&place| !token(place - 1).is_loud()).or_else(|| found.find(|&place| is_last(place)))
    }

    fn function(&mut self, head: &[usize], open: usize, is_defined: bool) {
        let code = self.code;
        let operator = head[..open].iter().position(|&at| code.has(at, "operator"));
        let name: String = match operator {
            Some(operator) => head[operator..operator + 2].iter().map(|&at| code[at].name()).collect(),
            None => code[head[open - 1]].name().into(),
        };
        let (before, name) = match &head[..operator.unwrap_or(open - 1)] {
            [before @ .., tilde] if code.has(*tilde, "~") => (before, format!("~{name}")),
            before => (before, name),
        };
        let name = self.note(before, &name, is_defined);
        if is_defined {
            self.specialisation(head);
        }
        if is_defined && is_hook(&name) {
            self.acts(Activity::Likely);
        }
        let is_weak = |token: &&Token| token.is_among("weak __weak __weak__") || token.text.ends_with(b"WEAK");
        if code[head[0]..head[open]]
            .iter()
            .chain(&code[code.end(head[open])..=code.end(head[head.len() - 1])])
            .any(is_weak)
        {
            self.outline.weak.insert(name);
        }
    }

    /// The linker puts an explicit specialisation in the place of what other files made from the template.
    fn specialisation(&mut self, head: &[usize]) {
        let code = self.code;
        let is_explicit = |&at: &usize| code.has(at, "template") && code.has(at + 1, "<") && code.has(at + 2, ">");
        if head.iter().any(is_explicit) && !head.iter().any(|&at| code[at].is_among("inline constexpr consteval")) {
            self.acts(Activity::Possible);
        }
    }

    /// `before` leads up to the name. Returns the name as it is kept.
    fn note(&mut self, before: &[usize], name: &str, is_defined: bool) -> String {
        let (code, around) = (self.code, self.around.last().cloned().unwrap_or_default());
        let has = |words| before.iter().any(|&at| code[at].is_among(words));
        let mut qualifiers = Vec::new();
        let mut rest = before;
        while let [earlier @ .., owner, colons] = rest
            && code.has(*colons, "::")
        {
            qualifiers.push(code[*owner].name());
            rest = earlier;
        }
        let is_c = before.iter().any(|&at| code[at].is("\"C\""));
        let owner = qualifiers.first().map_or(if is_c { "" } else { &around.name }, |owner| owner);
        let key = if owner.is_empty() { name.to_owned() } else { format!("{owner}::{name}") };
        if around.is_private || has("static") {
            self.outline.private.insert(name.into());
        } else if is_defined {
            self.outline.defined.insert(key.clone());
            self.outline.defined.extend(qualifiers.iter().map(|owner| format!("{owner}::")));
        } else {
            self.outline.declared.insert(key.clone());
        }
        key
    }

    /// Anything but a function's definition.
    fn statement(&mut self, range: Range<usize>, has_body: bool) {
        let code = self.code;
        let head = code.unangled(range.clone());
        let find = |words| head.iter().position(|&at| code[at].is_among(words));
        let value = find("= {").unwrap_or(head.len());
        let has = |words| find(words).is_some_and(|place| place < value);
        let class = find("class struct union enum").filter(|&place| place < value);
        if let Some(class) = class.filter(|_| has_body && find("{") == Some(value)) {
            self.class(&head[class..value], head[value]);
            // A variable may follow the body.
            if !has("typedef") && head[value + 1..].iter().any(|&at| code[at].is_word() && !code[at].is_loud()) {
                self.acts(Activity::Possible);
            }
        } else if has("using typedef namespace static_assert _Static_assert concept") {
        } else if let Some(open) = self.parameters(&head) {
            let inside = code.inside(head[open]);
            let is_function =
                if has("void extern operator") { Some(true) } else { effects::are_parameters(&code[inside]) };
            match is_function {
                Some(true) => self.function(&head, open, find("default").is_some()),
                Some(false) if open > 1 => self.variable(range, &head, open),
                _ => {
                    self.function(&head, open, false);
                    self.acts(Activity::Possible);
                }
            }
        } else if head.iter().all(|&at| code[at].is_loud()) {
            let is_statement = code.has(range.end, ";") || code[range].iter().any(|it| it.name().contains("REGIST"));
            self.acts(if is_statement && !head.is_empty() { Activity::Possible } else { Activity::None });
        } else if class.is_none_or(|class| value < head.len() || head.len() > class + 2 && !has("enum template")) {
            self.variable(range, &head, value);
        }
    }

    /// `value` is the place in `head` where its initial value begins.
    fn variable(&mut self, range: Range<usize>, head: &[usize], value: usize) {
        let code = self.code;
        let is_defined = value < head.len() || !head.iter().any(|&at| code.has(at, "extern"));
        let split = head.get(value).copied().unwrap_or(range.end);
        if is_defined {
            self.acts(effects::of_variable(&code[range.start..split], &code[split..range.end]));
            self.specialisation(&head[..value]);
        }
        for (place, &at) in head[..value].iter().enumerate() {
            let next = head[..value].get(place + 1).map(|&next| code[next]);
            let pointer = code[code.inside(at)].split_first().filter(|(star, _)| code.has(at, "(") && star.is("*"));
            if let Some((_, [name, ..])) = pointer {
                self.note(&head[..place], &name.name(), is_defined);
            } else if place > 0 && code[at].is_word() && next.is_none_or(|next| next.is_among(", [")) {
                self.note(&head[..place.min(64)], &code[at].name(), is_defined);
            }
        }
    }

    fn class(&mut self, head: &[usize], open: usize) {
        let code = self.code;
        let names = head.iter().map(|&at| code[at]).take_while(|token| !token.is(":")).skip(1);
        let name = names.filter(|token| token.is_word() && !token.is("final")).last();
        let name = name.filter(|_| self.around.last().is_none_or(|around| !around.is_private));
        self.outline.declared.extend(name.map(|name| format!("{}::", name.name())));
        for friend in code.outermost(code.inside(open)).filter(|&at| code.has(at, "friend")) {
            let end = code.outermost(friend..code.end(open)).find(|&at| code[at].is_among("; {"));
            let head = code.unangled(friend..end.unwrap_or(friend));
            if let Some(open) = self.parameters(&head) {
                self.function(&head, open, false);
            }
        }
    }
}
