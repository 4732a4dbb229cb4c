//! The code that a request for one route can run.
//!
//! Most applications have a *hub* that imports every route, and which those import in turn. A request passes through
//! such code, with its middleware and state, but does not go on from there to the other routes.

use std::sync::Arc;

use rustc_hash::{FxHashMap, FxHashSet};

use crate::graph::{Link, Linked, Via};
use crate::languages::bridges::Side;
use crate::model::FilePath;

/// A file and one of its scopes.
pub type Site = (FilePath, u32);

pub struct Behind {
    /// What each site that a route leads to links to, with whether it only reads that.
    steps: FxHashMap<Site, Vec<(Site, bool)>>,
    answering: FxHashSet<Site>,
    hubs: FxHashSet<Site>,
    /// The hubs, and all that lead to one.
    tangled: FxHashSet<Site>,
    known: FxHashMap<(Site, bool), Arc<[Link]>>,
}

impl Behind {
    /// `answering` declare or handle routes, and `mounts` put routers below others.
    pub fn new(files: &dyn Linked, answering: Vec<Site>, mounts: Vec<Site>) -> Behind {
        let (mut steps, mut pending) = (FxHashMap::<Site, Vec<_>>::default(), [&answering[..], &mounts].concat());
        let mut users: FxHashMap<Site, Vec<Site>> = FxHashMap::default();
        while let Some(site) = pending.pop() {
            if steps.contains_key(&site) {
                continue;
            }
            let links = files.links(&site.0).iter().filter(|link| link.from == site.1);
            let own: Vec<_> =
                links.map(|it| ((it.to.clone(), it.to_scope), matches!(it.via, Via::Data | Via::Embed))).collect();
            for (next, _) in own.iter().filter(|(_, is_read)| !is_read) {
                users.entry(next.clone()).or_default().push(site.clone());
                pending.push(next.clone());
            }
            steps.insert(site, own);
        }

        let answering: FxHashSet<Site> = answering.into_iter().collect();
        let gathers = |site: &&Site| {
            let routes = steps[*site].iter().map(|(next, _)| coarse(next)).filter(|it| answering.contains(it));
            !answering.contains(&coarse(site)) && routes.collect::<FxHashSet<_>>().len() > 1
        };
        let hubs: FxHashSet<Site> = steps.keys().filter(gathers).map(coarse).chain(mounts).collect();
        let (mut tangled, mut pending) =
            (FxHashSet::default(), Vec::from_iter(steps.keys().filter(|it| hubs.contains(&coarse(it)))));
        while let Some(site) = pending.pop() {
            pending.extend(users.get(site).filter(|_| !tangled.contains(site)).into_iter().flatten());
            tangled.insert(site.clone());
        }
        Behind { steps, answering, hubs, tangled, known: FxHashMap::default() }
    }

    /// The crossings for a site that holds a route's code, or else that the request only passes through.
    pub fn links(&mut self, start: &Site, is_code: bool) -> Arc<[Link]> {
        if let Some(known) = self.known.get(&(start.clone(), is_code)) {
            return known.clone();
        }
        let link = |(file, scope): &Site, via| Link { from: 0, to: file.clone(), to_scope: *scope, via };
        let (mut found, mut pending, mut seen) = (Vec::new(), vec![start], FxHashSet::from_iter([start]));
        while let Some(site) = pending.pop() {
            let is_passed = (site == start && !is_code) || self.hubs.contains(&coarse(site));
            if !is_passed && !self.tangled.contains(site) {
                found.push(link(site, Via::Import));
                continue;
            }
            found.push(link(site, Via::Embed));
            for (next, is_read) in self.steps.get(site).into_iter().flatten() {
                let is_another_route = is_passed
                    && coarse(next) != coarse(site)
                    && (self.answering.contains(&coarse(next)) || self.hubs.contains(&coarse(next)));
                if *is_read {
                    found.push(link(next, Via::Embed));
                } else if !is_another_route && seen.insert(next) {
                    pending.push(next);
                }
            }
        }
        self.known.entry((start.clone(), is_code)).or_insert(found.into()).clone()
    }
}

/// Only in Rust is a route's code less than a file.
fn coarse((file, scope): &Site) -> Site {
    (file.clone(), if Side::of(file) == Side::Rust { *scope } else { 0 })
}
