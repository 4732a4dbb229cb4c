//! Resolves every `use`, again and again until none learns more, so that cycles need no care.

use std::collections::{BTreeMap, VecDeque};

use super::names::{Context, Want};
use super::tree::{Definition, ModuleId, Step, Tree};

impl Tree<'_> {
    pub fn resolve_imports(&mut self) {
        let mut is_backwards = false;
        loop {
            let (mut has_changed, mut has_new_globs, count) = (false, false, self.imports.len());
            // Going both ways in turn settles a chain of re-exports at once, whichever way it runs.
            for id in (0..count).map(|it| if is_backwards { count - 1 - it } else { it }) {
                let import = &self.imports[id];
                let context = Context { home: import.home, ..Context::of(self, import.node) };
                let want = if import.name == "*" { Want::Container } else { Want::Any };
                let found = self.resolve_import(&context, import.path, want);
                let import = &mut self.imports[id];
                for definition in found.definitions {
                    if !import.targets.contains(&definition) {
                        import.targets.push(definition);
                        has_changed = true;
                        has_new_globs |= import.name == "*";
                        if let (Definition::Node(node), "*") = (definition, import.name) {
                            let members = &self.nodes[node].item.members;
                            members.iter().for_each(|name| self.variants.entry(name).or_default().push(id));
                        }
                    }
                }
            }
            for module in (0..self.modules.len()).filter(|_| has_new_globs) {
                self.modules[module].reach = self.reach(module);
            }
            if !has_changed {
                return;
            }
            is_backwards = !is_backwards;
        }
    }

    fn reach(&self, start: ModuleId) -> BTreeMap<ModuleId, Step> {
        let (mut reach, mut pending) = (BTreeMap::<ModuleId, Step>::new(), VecDeque::from([(start, true)]));
        while let Some((module, sees_private)) = pending.pop_front() {
            for &glob in &self.modules[module].imports {
                let import = &self.imports[glob];
                for target in import.targets.iter().filter(|_| import.name == "*" && (import.is_public || sees_private))
                {
                    let &Definition::Module(target) = target else { continue };
                    let sees_private = sees_private && self.outwards(module).any(|it| it == target);
                    if target != start && reach.get(&target).is_none_or(|it| sees_private && !it.sees_private) {
                        reach.insert(target, Step { glob, sees_private });
                        pending.push_back((target, sees_private));
                    }
                }
            }
        }
        reach
    }

    /// The globs by which one module reaches another.
    pub fn globs_to(&self, module: ModuleId, owner: ModuleId) -> impl Iterator<Item = usize> {
        let reach = &self.modules[module].reach;
        let steps = std::iter::successors(reach.get(&owner), |step| reach.get(&self.imports[step.glob].module));
        steps.take(reach.len()).map(|step| self.imports[step.glob].node)
    }

    /// A module and those that its globs reach, each with whether its private names are seen.
    pub fn in_view(&self, module: ModuleId) -> impl Iterator<Item = (ModuleId, bool)> {
        self.modules[module].reach.iter().map(|(&owner, step)| (owner, step.sees_private)).chain([(module, true)])
    }
}
