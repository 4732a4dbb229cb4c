//! A file's items as symbols, one for each scope. What they name is left to the resolver's links.

use super::known;
use crate::syntax::items::Kind as ItemKind;
use crate::syntax::symbols::{Blindness, Builder, Kind, Symbols};
use crate::syntax::{Facts, Places};

pub fn of(facts: &Facts, places: &Places) -> Symbols {
    let mut builder = Builder::new().with_colons();
    for ((item, scope), span) in facts.items.iter().zip(&facts.scopes).zip(&places.scopes).skip(1) {
        let kind = match item.kind {
            ItemKind::Function | ItemKind::Method | ItemKind::Procedure => Kind::Function,
            ItemKind::Type | ItemKind::Trait | ItemKind::Alias => Kind::Class,
            ItemKind::Value | ItemKind::Macro => Kind::Value,
            ItemKind::Module => Kind::Group,
            _ => Kind::Block,
        };
        let index = builder.define(scope.parent, kind, if kind == Kind::Block { "" } else { &item.name }, *span);
        builder.definition(index).scope = Some(index);
        let block = &facts.items[scope.parent as usize];
        if item.kind == ItemKind::Method && block.kind == ItemKind::Impl {
            let subject = block.mentions.impls.first().and_then(|header| header.subject.as_deref());
            let written = || scope.name.rsplit("::").nth(1).unwrap_or_default();
            builder.definition(index).receiver = Some(subject.map_or_else(written, known::last).into());
        }
        let is_registered = |attribute: &String| known::registers(attribute) || !known::registers_nothing(attribute);
        if kind == Kind::Function && !item.is_test {
            if scope.name == "main" {
                builder.blind_at(index, span.name_line, Blindness::Program);
            } else if item.attributes.iter().any(is_registered) {
                builder.blind_at(index, span.name_line, Blindness::Hook);
            }
        }
    }
    builder.finish()
}
