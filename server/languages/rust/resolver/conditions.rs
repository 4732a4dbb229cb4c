//! Decides `cfg` conditions, as far as the layout tells.

use crate::languages::rust::layout::{Layout, TargetId, TargetKind};
use crate::syntax::items::Condition;

/// Nothing if it may go either way.
pub fn holds(condition: &Condition, layout: &Layout, target: TargetId) -> Option<bool> {
    let decide = |parts: &[Condition], decisive: bool| {
        let values: Vec<_> = parts.iter().map(|it| holds(it, layout, target)).collect();
        if values.contains(&Some(decisive)) { Some(decisive) } else { (!values.contains(&None)).then_some(!decisive) }
    };
    match condition {
        Condition::Flag(flag) => is_set(flag, layout, target),
        Condition::All(parts) => decide(parts, false),
        Condition::Any(parts) => decide(parts, true),
        Condition::Not(inner) => holds(inner, layout, target).map(|it| !it),
        Condition::Unknown => None,
    }
}

fn is_set(flag: &str, layout: &Layout, target: TargetId) -> Option<bool> {
    let package = &layout.packages[target.package];
    let kind = package.targets[target.target].kind;
    match flag.split_once('=').unwrap_or((flag, "")) {
        // Other targets are built both with and without it.
        ("test", "") => (kind == TargetKind::BuildScript).then_some(false),
        ("feature", name) => {
            let is_on = package.features.as_ref()?.contains(name.trim_matches('"'));
            // A build script can set any flag, even a feature's.
            (is_on || package.targets.iter().all(|it| it.kind != TargetKind::BuildScript)).then_some(is_on)
        }
        // These run on the host, which need not be the platform that the flags describe.
        _ if matches!(kind, TargetKind::BuildScript | TargetKind::ProcMacro) => None,
        ("unix" | "windows" | "target_os" | "target_family" | "target_arch" | "target_env" | "target_vendor", _)
        | ("target_endian" | "target_pointer_width", _) => Some(package.cfg.as_ref()?.contains(flag)),
        _ => None,
    }
}

pub fn needs_test(condition: &Condition) -> bool {
    match condition {
        Condition::Flag(flag) => flag == "test",
        Condition::All(parts) => parts.iter().any(needs_test),
        _ => false,
    }
}
