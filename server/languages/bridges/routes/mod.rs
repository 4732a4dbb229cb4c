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

use std::collections::BTreeSet;
use std::sync::Arc;

use rustc_hash::FxHashMap;

use self::patterns::{Patterns, join};
use self::table::{Endpoint, endpoints};
use crate::graph::{Bridge, Link, Linked, Providers};
use crate::model::FilePath;
use crate::syntax::Facts;
use crate::syntax::ports::{HOLE, NAME_END, Port, Topic};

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
    /// The values of constants, in the same way.
    addresses: FxHashMap<(FilePath, String), String>,
    /// What any file has set `axios.defaults.baseURL` to.
    axios_bases: Vec<String>,
}

impl Bridge for Routes {
    fn index(&self, files: &dyn Linked) -> Option<Arc<dyn Providers>> {
        files.ports(Topic::Routes).iter().find(|(_, port)| matches!(port, Port::Route { .. }))?;
        let ports = files.ports(Topic::Clients);
        let requests =
            ports.iter().filter_map(|(_, it)| if let Port::Request { client, .. } = it { Some(client) } else { None });
        let has_client = ports.iter().any(|(_, port)| matches!(port, Port::Client { .. }));
        requests.into_iter().find(|client| has_client || *client == FETCH || *client == AXIOS)?;

        let (endpoints, (clients, addresses)) = (endpoints(files), Default::default());
        let patterns = Patterns::new(endpoints.iter().map(|it| &*it.path));
        let mut index = Index { endpoints, patterns, clients, addresses, axios_bases: vec![String::new()] };
        for (path, port) in ports {
            if let Port::Address { name, value } = port {
                index.addresses.insert((path.clone(), name.clone()), value.clone());
            }
        }
        for (path, port) in ports {
            let Port::Client { name, base } = port else { continue };
            let base = index.filled(files, path, base);
            if name == AXIOS {
                &mut index.axios_bases
            } else {
                index.clients.entry((path.clone(), name.clone())).or_default()
            }
            .push(base);
        }
        Some(Arc::new(index))
    }
}

impl Index {
    fn bases(&self, files: &dyn Linked, path: &FilePath, client: &str) -> Vec<String> {
        let own = (path.clone(), client.split('.').next().unwrap_or(client).to_owned());
        let imported = || files.definitions(path, client).into_iter().filter_map(|it| self.clients.get(&it));
        match client {
            FETCH => vec![String::new()],
            AXIOS => self.axios_bases.clone(),
            _ if self.clients.is_empty() => Vec::new(),
            _ => self.clients.get(&own).cloned().unwrap_or_else(|| imported().flatten().cloned().collect()),
        }
    }

    /// The address with the values of the constants that it names, and a plain hole for any other name.
    fn filled(&self, files: &dyn Linked, path: &FilePath, address: &str) -> String {
        let value = |name: &str| {
            let member = name.rfind('.').map_or("", |at| &name[at..]);
            let homes = files.definitions(path, name).into_iter();
            let mut keys = homes.flat_map(|(file, own)| [(file.clone(), format!("{own}{member}")), (file, own)]);
            keys.find_map(|key| self.addresses.get(&key)).cloned()
        };
        let mut pieces = address.split(HOLE);
        let start = pieces.next().unwrap_or_default().to_owned();
        pieces.fold(start, |text, piece| {
            let (name, rest) = piece.split_once(NAME_END).unwrap_or(("", piece));
            text + &Some(name).filter(|it| !it.is_empty()).and_then(value).unwrap_or(HOLE.into()) + rest
        })
    }
}

impl Providers for Index {
    fn crossings(&self, files: &dyn Linked, path: &FilePath, facts: &Facts) -> Vec<Link> {
        let (mut reached, mut bases) = (BTreeSet::new(), FxHashMap::default());
        for port in &facts.ports {
            let Port::Request { scope, client, method, url } = port else { continue };
            let allows = |index: usize| {
                let methods = &self.endpoints[index].methods;
                method.is_empty() || methods.is_empty() || methods.contains(method)
            };
            for base in bases.entry(client).or_insert_with(|| self.bases(files, path, client)).iter() {
                let url = self.filled(files, path, url);
                let is_whole = base.is_empty() || url.contains("://") || url.starts_with(HOLE);
                let url = if is_whole { url } else { join(base, &url) };
                reached.extend(self.patterns.find(&url, &allows).into_iter().map(|index| (*scope, index)));
            }
        }
        let links = |(from, index): (u32, usize)| {
            self.endpoints[index].links.iter().flat_map(|it| it.iter()).map(move |link| Link { from, ..link.clone() })
        };
        reached.into_iter().flat_map(links).collect()
    }
}
