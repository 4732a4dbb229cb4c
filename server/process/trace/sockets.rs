//! Tells a connection to a traced process from one to a service that was there before.

use std::ffi::OsString;
use std::io;
use std::net::{IpAddr, SocketAddr};
use std::os::unix::ffi::OsStringExt;
use std::path::PathBuf;

use rustc_hash::FxHashSet;

use super::calls::descriptor;
use super::seccomp::Call;

/// Linux picks ports from here on by default.
const EPHEMERAL: u16 = 32768;
/// A socket's state in `/proc/net/tcp`.
const LISTENING: &str = "0A";

pub enum Address {
    Internet(SocketAddr),
    File(PathBuf),
    Abstract(Vec<u8>),
    Other,
}

impl Address {
    /// The address that `bind` or `connect` was given.
    pub fn of(call: &Call) -> io::Result<Address> {
        let bytes = call.bytes(call.arguments[1], (call.arguments[2] as usize).min(128), |_| false)?;
        let Some((&family, rest)) = bytes.split_first_chunk::<2>() else { return Ok(Address::Other) };
        let internet = |host: Option<IpAddr>| {
            let port = u16::from_be_bytes(*rest.first_chunk()?);
            Some(Address::Internet(SocketAddr::new(host?.to_canonical(), port)))
        };
        let address = match (i32::from(u16::from_ne_bytes(family)), rest) {
            (libc::AF_INET, [_, _, host @ ..]) => internet(host.first_chunk::<4>().map(|&host| host.into())),
            (libc::AF_INET6, [_, _, _, _, _, _, host @ ..]) => internet(host.first_chunk::<16>().map(|&it| it.into())),
            (libc::AF_UNIX, [0, name @ ..]) => Some(Address::Abstract(name.to_vec())),
            (libc::AF_UNIX, [_, ..]) => {
                let name = rest.iter().copied().take_while(|&byte| byte != 0).collect();
                Some(Address::File(OsString::from_vec(name).into()))
            }
            _ => None,
        };
        Ok(address.unwrap_or(Address::Other))
    }
}

/// What traced processes have bound.
#[derive(Default)]
pub struct Sockets {
    /// As `/proc` shows them: `socket:[inode]`.
    bound: FxHashSet<PathBuf>,
    ports: FxHashSet<u16>,
    names: FxHashSet<Vec<u8>>,
}

impl Sockets {
    pub fn bind(&mut self, call: &Call, address: Address) {
        match address {
            // A port that is asked for by number may be taken already, so only its listener can tell whose it is.
            Address::Internet(_) => self.bound.extend(descriptor(call, call.arguments[0] as i32)),
            Address::Abstract(name) => drop(self.names.insert(name)),
            Address::File(_) | Address::Other => {}
        }
    }

    /// The address as text, unless a traced process serves it.
    pub fn foreign(&mut self, call: &Call, address: Address) -> Option<String> {
        match address {
            Address::Internet(address) => (!self.is_own(call, address)).then(|| address.to_string()),
            Address::Abstract(name) => (!self.names.contains(&name)).then(|| format!("@{}", name.escape_ascii())),
            Address::File(_) | Address::Other => None,
        }
    }

    fn is_own(&mut self, call: &Call, address: SocketAddr) -> bool {
        let (port, is_local) = (address.port(), address.ip().is_loopback() || address.ip().is_unspecified());
        if port == 0 || !is_local {
            return port == 0;
        }
        // Resolvers connect a datagram socket to each answer for `localhost`, only to rank them.
        if self.ports.contains(&port) || is_datagram(call) {
            return true;
        }
        let listeners = listeners(call, port);
        // With none, the test may have let go of a port in order to be refused there.
        let is_own = match listeners.is_empty() {
            true => port >= EPHEMERAL && !self.bound.is_empty(),
            false => listeners.iter().all(|socket| self.bound.contains(socket)),
        };
        self.ports.extend(is_own.then_some(port));
        is_own
    }
}

fn is_datagram(call: &Call) -> bool {
    let (socket, mut protocol) = (format!("/proc/{}/fd/{}", call.thread, call.arguments[0] as i32), [0; 16]);
    rustix::fs::getxattr(socket, "system.sockprotoname", &mut protocol).is_ok() && protocol.starts_with(b"UDP")
}

fn listeners(call: &Call, port: u16) -> Vec<PathBuf> {
    let table = |name| std::fs::read_to_string(format!("/proc/{}/net/{name}", call.thread)).unwrap_or_default();
    let (tables, ending) = (table("tcp") + &table("tcp6"), format!(":{port:04X}"));
    let socket = |row: &str| match row.split_whitespace().collect::<Vec<_>>()[..] {
        [_, local, _, LISTENING, _, _, _, _, _, inode, ..] if local.ends_with(&ending) => {
            Some(format!("socket:[{inode}]").into())
        }
        _ => None,
    };
    tables.lines().filter_map(socket).collect()
}
