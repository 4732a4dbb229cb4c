//! Whether a declaration runs code as its program starts or ends, and so acts on tests that never name it.

use super::tokens::{Kind, Token};

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub enum Activity {
    #[default]
    None,
    /// The source does not tell, as with a macro or a type of the project's own. The object file does.
    Possible,
    Likely,
}

const BUILT_IN: &str = "void bool char short int long float double signed unsigned auto const volatile size_t";
/// Making or destroying a value of these types shows nowhere else.
const HARMLESS: &str = "static extern inline thread_local _Thread_local std string wstring string_view vector map set list \
                        deque unordered_map unordered_set array pair tuple optional atomic mutex recursive_mutex \
                        shared_mutex once_flag condition_variable _Bool";
/// These are harmless while they are empty, whatever they are of.
const HOLDERS: &str = "vector map set list deque unordered_map unordered_set optional unique_ptr shared_ptr function";
/// What the values of a parameterised test are made with.
const GENERATORS: &str = "Values ValuesIn Range Bool Combine make_tuple make_pair tuple pair string \
                          PrintToStringParamName";

/// `declarator` is all before the initial value.
pub fn of_variable(declarator: &[&Token], value: &[&Token]) -> Activity {
    if declarator.iter().any(|token| token.is_among("constexpr constinit")) {
        return Activity::None;
    }
    let is_call = |pair: &[&Token]| {
        pair[1].is("(") && (pair[0].is_word() || pair[0].is_among("> ] } )")) && !pair[0].is_among("sizeof alignof")
    };
    let assigns = value.iter().skip(1).any(|token| token.is_among("= += |= ++ -- new"));
    let name = declarator.iter().position(|token| token.is("[")).unwrap_or(declarator.len()).saturating_sub(1);
    let mut kind = &declarator[..name];
    while let [before @ .., _, colons] = kind
        && colons.is("::")
    {
        kind = before;
    }
    let is_plain = |token: &&Token| {
        !token.is_word() || token.is_among(BUILT_IN) || token.is_among(HARMLESS) || is_integer_type(token)
    };
    let is_pointer = kind.iter().rev().find(|token| !token.is("const")).is_some_and(|token| token.is_among("* &"));
    let is_empty_holder = value.len() <= 2
        && kind.windows(2).find(|pair| pair[1].is("<")).is_some_and(|pair| pair[0].is_among(HOLDERS))
        && kind.iter().any(|token| token.is("std"));
    let is_harmless = is_pointer || is_empty_holder || kind.iter().all(is_plain);
    let is_constant = declarator.iter().any(|token| token.is("const"));
    match value.first() {
        _ if value.windows(2).any(is_call) => Activity::Likely,
        Some(open) if !is_harmless && !is_constant && open.is_among("( {") && value.len() > 2 => Activity::Likely,
        _ if is_harmless && !assigns => Activity::None,
        _ if declarator.first().is_some_and(|first| first.is("template")) => Activity::Likely,
        _ => Activity::Possible,
    }
}

fn is_integer_type(token: &Token) -> bool {
    token.text.ends_with(b"_t") && (token.text.starts_with(b"int") || token.text.starts_with(b"uint"))
}

/// `T name(…);` declares a function or makes a variable. Nothing if it takes the types to tell.
pub fn are_parameters(inside: &[&Token]) -> Option<bool> {
    let is_value = |token: &Token| matches!(token.kind, Kind::Text | Kind::Number) || token.is_among("new true false");
    if inside.first().is_some_and(|first| is_value(first) || first.is_among("& { -")) {
        return Some(false);
    }
    let mut depth = 0;
    for (index, token) in inside.iter().enumerate() {
        let next = inside.get(index + 1);
        match &*token.text {
            b"<" => depth += 1,
            text @ (b">" | b">>") => depth -= text.len() as i32,
            _ if depth > 0 => {}
            b"(" | b"[" | b"{" | b"=" => return None,
            _ if is_value(token) => return Some(false),
            _ if token.is_among(BUILT_IN) || token.is("...") => return Some(true),
            b"*" | b"&" | b"&&" if index > 0 && !inside[index - 1].is(",") => return Some(true),
            _ => {}
        }
        if depth == 0 && (token.is_word() || token.is_among("> >>")) && next.is_some_and(|next| next.is_word()) {
            return Some(true);
        }
    }
    inside.is_empty().then_some(true)
}

/// The values of every parameterised test are made when its program starts, whichever test is to run.
pub fn of_instantiation(arguments: &[&Token]) -> Activity {
    let calls = arguments.windows(2).any(|pair| pair[0].is_word() && pair[1].is("(") && !pair[0].is_among(GENERATORS));
    if calls { Activity::Possible } else { Activity::None }
}

/// What may stand anywhere, in a class or a macro too: an attribute, or a member that is initialised in place.
pub fn of_marks(tokens: &[Token]) -> Activity {
    let at = |(index, token): (usize, &Token)| {
        let before = &tokens[index.saturating_sub(8)..index];
        let found = match &*token.text {
            b"constructor" | b"destructor" | b"__constructor__" | b"__destructor__" | b"section" | b"__section__"
                if before.iter().any(|it| it.is_among("__attribute__ __attribute gnu")) =>
            {
                Activity::Likely
            }
            b"inline" => {
                let rest: Vec<&Token> = tokens[index..].iter().take(256).take_while(|it| !it.is(";")).collect();
                let is_static = before.last().into_iter().chain(rest.iter().copied().take(3)).any(|it| it.is("static"));
                let value = rest.iter().position(|it| it.is_among("= { ( operator")).unwrap_or(rest.len());
                let is_function = rest.get(value).is_some_and(|it| it.is_among("( operator"));
                let is_cut_off =
                    rest.iter().take(value + 1).any(|it| it.directive.is_some() != token.directive.is_some());
                match is_static && !is_function && !is_cut_off {
                    true => of_variable(&rest[..value], &rest[value..]),
                    false => Activity::None,
                }
            }
            _ => Activity::None,
        };
        if token.directive.is_some() { found.min(Activity::Possible) } else { found }
    };
    tokens.iter().enumerate().map(at).max().unwrap_or_default()
}
