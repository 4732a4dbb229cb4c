//! Puts each route's whole address together from the routers above it, and finds the code behind it.

use std::collections::BTreeSet;
use std::sync::Arc;

use rustc_hash::{FxHashMap, FxHashSet};

use super::behind::{Behind, Site};
use super::patterns::join;
use crate::graph::{Link, Linked};
use crate::languages::bridges::Side;
use crate::model::FilePath;
use crate::syntax::ports::{Port, Topic};

/// Routers that mount one another many times over could have any number of addresses.
const MAX_STEPS: usize = 256;

pub struct Endpoint {
    pub path: String,
    /// Any, if there is none.
    pub methods: Vec<String>,
    /// The crossings of a request for it.
    pub links: Vec<Arc<[Link]>>,
}

/// A file, and the router's name there.
type Router = (FilePath, String);

struct Mounting<'a> {
    outer: Router,
    prefix: &'a str,
    replaces: bool,
    site: Site,
}

struct Table<'a> {
    files: &'a dyn Linked,
    prefixes: FxHashMap<Router, &'a str>,
    /// The files that have a router of this name, or one in a function of this name.
    homes: FxHashMap<&'a str, Vec<&'a FilePath>>,
    /// By the inner router.
    mountings: FxHashMap<Router, Vec<Mounting<'a>>>,
}

pub fn endpoints(files: &dyn Linked) -> Vec<Endpoint> {
    let (ports, (prefixes, homes, mountings)) = (files.ports(Topic::Routes), Default::default());
    let mut table = Table { files, prefixes, homes, mountings };
    for (path, port) in ports {
        if let Port::Router { name, prefix } = port {
            table.prefixes.insert((path.clone(), name.clone()), prefix);
            table.homes.entry(name).or_default().push(path);
        }
    }
    let (mut answering, mut mounts) = (Vec::new(), Vec::new());
    for (path, port) in ports {
        let Port::Mount { scope, outer, prefix, inner, replaces } = port else { continue };
        let outer = table.routers(path, outer).swap_remove(0);
        for inner in table.routers(path, inner) {
            let mounting = Mounting { outer: outer.clone(), prefix, replaces: *replaces, site: (path.clone(), *scope) };
            mounts.extend((inner.0 != *path || *scope != 0).then(|| mounting.site.clone()));
            table.mountings.entry(inner).or_default().push(mounting);
        }
    }

    let mut routes = Vec::new();
    for (file, port) in ports {
        let Port::Route { scope, router, methods, path, handlers } = port else { continue };
        let site = (file.clone(), *scope);
        let found: Vec<Vec<Site>> = handlers.iter().map(|name| table.handlers(&site, name)).collect();
        let is_inline = found.is_empty() || found.iter().any(Vec::is_empty);
        let code: Vec<Site> = found.into_iter().flatten().chain(is_inline.then(|| site.clone())).collect();
        answering.extend(code.iter().cloned().chain([site.clone()]));
        routes.push((site, router, methods, path, code));
    }

    // A function may be handed the router that it adds to.
    let mut makers: FxHashMap<&FilePath, Vec<Site>> = FxHashMap::default();
    for maker in
        table.prefixes.keys().map(|(file, _)| file).filter(|it| Side::of(it) != Side::Rust).collect::<BTreeSet<_>>()
    {
        for linked in files.links(maker).iter().map(|link| &link.to).filter(|it| *it != maker).collect::<BTreeSet<_>>()
        {
            makers.entry(linked).or_default().push((maker.clone(), 0));
        }
    }
    let makers_of = |file: &FilePath, router: &Router| {
        makers.get(file).filter(|_| !table.prefixes.contains_key(router)).into_iter().flatten()
    };
    let routes: Vec<_> = routes.into_iter().map(|it| (table.routers(&it.0.0, it.1).swap_remove(0), it)).collect();
    mounts.extend(routes.iter().flat_map(|(router, (site, ..))| makers_of(&site.0, router)).cloned());

    let (mut endpoints, mut code_behind) = (Vec::new(), Behind::new(files, answering, mounts));
    for (router, (site, _, methods, path, code)) in &routes {
        for (path, mounts) in table.addresses(router.clone(), path) {
            let passed = mounts
                .into_iter()
                .chain(makers_of(&site.0, router))
                .chain([site])
                .filter(|it| !code.contains(it))
                .map(|it| (it, false));
            let links =
                code.iter().map(|it| (it, true)).chain(passed).map(|(it, is_code)| code_behind.links(it, is_code));
            endpoints.push(Endpoint { path, methods: methods.to_vec(), links: links.collect() });
        }
    }
    endpoints
}

impl Table<'_> {
    /// What a name in a file means. There is at least one.
    fn routers(&self, file: &FilePath, written: &str) -> Vec<Router> {
        let own = (file.clone(), written.to_owned());
        if self.prefixes.contains_key(&own) {
            return vec![own];
        }
        let mut found = match Side::of(file) {
            Side::Rust => self.functions_like(file, written),
            _ => self.files.definitions(file, written),
        };
        found.retain(|router| self.prefixes.contains_key(router));
        if found.is_empty() { vec![own] } else { found }
    }

    /// `users::router` is the `router` in a file or folder named `users`, or else any that the file links to.
    fn functions_like(&self, file: &FilePath, written: &str) -> Vec<Router> {
        let mut names = written.rsplit("::");
        let (name, module) = (names.next().unwrap_or_default(), names.next().unwrap_or_default());
        let linked: FxHashSet<&FilePath> = self.files.links(file).iter().map(|link| &link.to).chain([file]).collect();
        let mut homes: Vec<&FilePath> =
            self.homes.get(name).into_iter().flatten().copied().filter(|it| linked.contains(it)).collect();
        if homes.iter().any(|it| is_module(it, module)) {
            homes.retain(|it| is_module(it, module));
        }
        homes.into_iter().map(|home| (home.clone(), name.to_owned())).collect()
    }

    /// Empty if the name leads nowhere, as for a parameter or a method of some value.
    fn handlers(&self, (file, scope): &Site, written: &str) -> Vec<Site> {
        if Side::of(file) != Side::Rust {
            return self.files.definitions(file, written).into_iter().map(|(file, _)| (file, 0)).collect();
        }
        let mut names = written.rsplit("::");
        let (name, module) = (names.next().unwrap_or_default(), names.next().unwrap_or_default());
        let is_named = |link: &&Link| {
            let facts = self.files.facts(&link.to).filter(|_| link.from == *scope);
            facts.is_some_and(|facts| facts.items.get(link.to_scope as usize).is_some_and(|item| item.name == name))
        };
        let mut found: Vec<Site> =
            self.files.links(file).iter().filter(is_named).map(|it| (it.to.clone(), it.to_scope)).collect();
        if found.iter().any(|(it, _)| is_module(it, module)) {
            found.retain(|(it, _)| is_module(it, module));
        }
        found
    }

    /// Each with the places that mount its routers.
    fn addresses(&self, router: Router, path: &str) -> Vec<(String, Vec<&Site>)> {
        let (mut found, mut pending) = (Vec::new(), vec![(router, path.to_owned(), Vec::new())]);
        for _ in 0..MAX_STEPS {
            let Some((router, path, sites)) = pending.pop() else { break };
            let prefixed = join(self.prefixes.get(&router).copied().unwrap_or_default(), &path);
            let mountings = self.mountings.get(&router).into_iter().flatten().filter(|it| it.outer != router);
            let before = pending.len();
            for Mounting { outer, prefix, replaces, site } in mountings {
                let path = join(prefix, if *replaces { &path } else { &prefixed });
                pending.push((outer.clone(), path, [&sites[..], &[site]].concat()));
            }
            found.extend((pending.len() == before).then_some((prefixed, sites)));
        }
        found
    }
}

fn is_module(file: &FilePath, name: &str) -> bool {
    file.trim_end_matches(".rs").trim_end_matches("/mod").rsplit('/').next() == Some(name)
}
