//! Failures: each in full for a person, and one for each cause in a short answer.

use console::style;
use rustc_hash::FxHashMap;

use super::{Page, inert};
use crate::protocol::{Basis, FailureReport};

/// A shorter message, such as `assert False`, can have any cause.
const TELLING: usize = 24;
const MAX_FRAMES: usize = 6;

impl Page {
    pub(super) fn failures(&mut self, failures: &[FailureReport]) {
        self.either(|page, is_short| {
            let alone = || failures.iter().map(|failure| vec![failure]).collect();
            let causes: Vec<Vec<&FailureReport>> = if is_short { by_cause(failures) } else { alone() };
            page.details(&causes, |page, alike| page.cause(alike));
            if !failures.is_empty() {
                page.line("");
            }
            // The last thing on the screen should be the list of what to fix.
            if causes.len() > 1 {
                page.list(&causes, |page, alike| {
                    let message = style(inert(headline(alike[0]))).dim();
                    page.labelled(
                        style("FAIL").red(),
                        format_args!("{}{} {message}", inert(&alike[0].id), others(alike)),
                    );
                });
            }
        });
    }

    fn cause(&mut self, alike: &[&FailureReport]) {
        let failure = alike[0];
        self.line("");
        self.labelled(style("FAIL").red(), format_args!("{}{}", style(inert(&failure.id)).bold(), others(alike)));
        if !failure.output.contains(headline(failure)) {
            self.indented(&failure.message);
        }
        self.excerpt(&failure.output, headline(failure));

        let frames = &failure.frames[failure.frames.len().saturating_sub(MAX_FRAMES)..];
        let mut places: Vec<String> = frames.iter().map(|it| format!("{}:{}", inert(&it.file), it.line)).collect();
        if frames.len() < failure.frames.len() {
            places.insert(0, format!("{} more", failure.frames.len() - frames.len()));
        }
        if !places.is_empty() {
            self.line(style(format!("    at {}", places.join(" → "))).dim());
        }
        self.list_of(3, &failure.suspects, |page, suspect| {
            let basis = if suspect.basis == Basis::Diff { "in the git diff" } else { "since it last passed" };
            page.line(style(format!("    suspected: {} {basis}", inert(&suspect.what))).dim());
        });
        for file in failure.suspected_culprit_files.iter().filter(|_| failure.suspects.is_empty()) {
            self.line(style(format!("    suspected: {}", inert(file))).dim());
        }
        self.list_of(3, &alike[1..], |page, other| {
            let differs = Some(headline(other)).filter(|own| *own != headline(failure));
            let message = differs.map(|own| format!(" {}", inert(own))).unwrap_or_default();
            page.line(format_args!("    also {}{message}", inert(&other.id)));
        });
    }
}

fn headline(failure: &FailureReport) -> &str {
    failure.message.lines().next().unwrap_or_default()
}

fn others(alike: &[&FailureReport]) -> String {
    if alike.len() > 1 { format!(" and {} more with this cause", alike.len() - 1) } else { String::new() }
}

/// Two failures have one cause if their messages are the same, or if one kind of error was raised at one place.
fn by_cause(failures: &[FailureReport]) -> Vec<Vec<&FailureReport>> {
    let (mut causes, mut by_message, mut by_place) = (Vec::<Vec<_>>::new(), FxHashMap::default(), FxHashMap::default());
    for failure in failures {
        let message = Some(&*failure.message).filter(|it| it.len() >= TELLING || failure.frames.is_empty());
        let kind = failure.message.split([':', ' ', '\n']).next();
        let place = failure.frames.last().map(|frame| (&frame.file, frame.line, kind));
        let known = place.and_then(|it| by_place.get(&it)).or_else(|| by_message.get(message?));
        let at = known.copied().unwrap_or(causes.len());
        causes.resize_with(causes.len().max(at + 1), Vec::new);
        causes[at].push(failure);
        by_message.extend(message.map(|message| (message, at)));
        by_place.extend(place.map(|place| (place, at)));
    }
    causes
}
