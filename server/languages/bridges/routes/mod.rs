//! Leads from a request in front-end code to the back-end route that answers it.
//!
//! The other files here read one language's routes or requests, and this one joins them up.

pub mod axum;
mod behind;
pub mod go;
mod patterns;
pub mod python;
pub mod script;
mod table;
mod tree;

use std::sync::Arc;

use rustc_hash::FxHashMap;

use self::patterns::{Patterns, join};
use self::table::{Endpoint, endpoints};
use crate::graph::{Bridge, Link, Linked, Providers};
use crate::model::FilePath;
use crate::syntax::Facts;
use crate::syntax::ports::{HOLE, Port, Topic};

/// The clients that need no definition.
const FETCH: &str = "fetch";
const AXIOS: &str = "axios";

#[derive(Debug)]
pub struct Routes;

struct Index {
    endpoints: Vec<Endpoint>,
    patterns: Patterns,
    /// The bases of each client, by its file and name.
    clients: FxHashMap<(FilePath, String), Vec<String>>,
    /// What any file has set `axios.defaults.baseURL` to.
    axios_bases: Vec<String>,
}

impl Bridge for Routes {
    fn index(&self, files: &dyn Linked) -> Option<Arc<dyn Providers>> {
        let has_routes = files.ports(Topic::Routes).iter().any(|(_, port)| matches!(port, Port::Route { .. }));
        let ports = Some(files.ports(Topic::Clients)).filter(|ports| has_routes && !ports.is_empty())?;
        let (mut clients, mut axios_bases) = (FxHashMap::<_, Vec<_>>::default(), vec![String::new()]);
        for (path, port) in ports {
            match port {
                Port::Client { name, base } if name == AXIOS => axios_bases.push(base.clone()),
                Port::Client { name, base } => {
                    clients.entry((path.clone(), name.clone())).or_default().push(base.clone())
                }
                _ => {}
            }
        }
        let endpoints = endpoints(files);
        let patterns = Patterns::new(endpoints.iter().map(|it| &*it.path));
        Some(Arc::new(Index { endpoints, patterns, clients, axios_bases }))
    }
}

impl Index {
    fn bases(&self, files: &dyn Linked, path: &FilePath, client: &str) -> Vec<String> {
        let own = (path.clone(), client.split('.').next().unwrap_or(client).to_owned());
        match client {
            FETCH => vec![String::new()],
            AXIOS => self.axios_bases.clone(),
            _ if self.clients.is_empty() => Vec::new(),
            _ if self.clients.contains_key(&own) => self.clients[&own].clone(),
            _ => files
                .definitions(path, client)
                .iter()
                .filter_map(|it| self.clients.get(it))
                .flatten()
                .cloned()
                .collect(),
        }
    }
}

impl Providers for Index {
    fn crossings(&self, files: &dyn Linked, path: &FilePath, facts: &Facts) -> Vec<Link> {
        let (mut found, mut bases) = (Vec::new(), FxHashMap::default());
        for port in &facts.ports {
            let Port::Request { scope, client, method, url } = port else { continue };
            let allows = |index: usize| {
                let methods = &self.endpoints[index].methods;
                method.is_empty() || methods.is_empty() || methods.contains(method)
            };
            for base in bases.entry(client).or_insert_with(|| self.bases(files, path, client)).iter() {
                let is_whole = base.is_empty() || url.contains("://") || url.starts_with(HOLE);
                let url = if is_whole { url.clone() } else { join(base, url) };
                for index in self.patterns.find(&url, &allows) {
                    found.extend(
                        self.endpoints[index]
                            .links
                            .iter()
                            .flat_map(|it| it.iter())
                            .map(|link| Link { from: *scope, ..link.clone() }),
                    );
                }
            }
        }
        found
    }
}
