//! One pass over the matches, which gathers each reference with the place where it stands.

use super::module::Module;
use super::values::Values;
use super::{imports, inputs, roles};
use crate::syntax::{Capture, Match, Node, Reference};

pub struct Findings<'m, 'a> {
    pub module: &'m Module<'a>,
    pub values: Values<'m, 'a>,
    pub references: Vec<(Node<'a>, Reference)>,
    pub exports: Vec<String>,
}

impl<'m, 'a> Findings<'m, 'a> {
    pub fn collect(module: &'m Module<'a>, matches: &[Match<'a>]) -> Self {
        let mut findings =
            Findings { module, values: Values::new(module), references: Vec::new(), exports: Vec::new() };
        let mut member_start = None;
        for found in matches {
            let node = found.node;
            match found.capture {
                Capture::Import => imports::statement(&mut findings, found),
                Capture::Exports => imports::exports(&mut findings, node),
                Capture::Plugins => imports::plugins(&mut findings, node),
                // `a.b.c` matches again as `a.b`, which says less.
                Capture::Member if member_start != Some(node.start_byte()) => {
                    member_start = imports::member(&mut findings, node).then(|| node.start_byte());
                }
                Capture::Call => {
                    if let Some(call) = module.call(node) {
                        imports::call(&mut findings, &call);
                        roles::request(&mut findings, &call);
                        inputs::call(&mut findings, &call);
                    }
                }
                Capture::Lookup => {
                    if let Some(key) = found.name {
                        let mapping = module.qualified(node);
                        imports::lookup(&mut findings, &mapping, key);
                        inputs::lookup(&mut findings, &mapping, key);
                    }
                }
                Capture::Path => inputs::path(&mut findings, node),
                Capture::Literal => inputs::literal(&mut findings, node),
                _ => {}
            }
        }
        findings
    }

    pub fn add(&mut self, node: Node<'a>, reference: Reference) {
        self.references.push((node, reference));
    }
}
