//! Keeps a registry from sending a server into its own network.
//!
//! A registry may hand a request on to a host that nobody has allowed, but only to a public one. The addresses that are
//! checked are those that are connected to, so a name cannot resolve to one kind and then to the other.

use std::{
    collections::HashSet,
    net::{IpAddr, Ipv4Addr},
    sync::Arc,
};

use capstan_api::{Error, Reason, Result};
use parking_lot::Mutex;
use reqwest::dns::{Addrs, Name, Resolve, Resolving};
use url::{Host, Url};

use crate::faults::hinted;

/// The IPv4 networks that are not reached over the internet, by address and length of prefix.
const PRIVATE: [([u8; 4], u32); 11] = [
    ([0, 0, 0, 0], 8),
    ([10, 0, 0, 0], 8),
    ([100, 64, 0, 0], 10),
    ([127, 0, 0, 0], 8),
    ([168, 63, 129, 16], 32), // Azure's own services for a machine
    ([169, 254, 0, 0], 16),
    ([172, 16, 0, 0], 12),
    ([192, 0, 0, 0], 24),
    ([192, 168, 0, 0], 16),
    ([198, 18, 0, 0], 15),
    ([224, 0, 0, 0], 3),
];

/// A proxy resolves names by itself, so those that are surely private are refused as they stand.
const PRIVATE_DOMAINS: [&str; 4] = ["localhost", "local", "internal", "svc"];

/// A resolver that gives only public addresses for the names that it has admitted.
#[derive(Clone, Default)]
pub(super) struct Guard(Arc<Mutex<HashSet<String>>>);

impl Guard {
    /// Lets `url` be reached, as far as its host is public.
    pub fn admit(&self, url: &Url) -> Result<()> {
        let may_be_public = match url.host() {
            Some(Host::Ipv4(address)) => is_public(address.into()),
            Some(Host::Ipv6(address)) => is_public(address.into()),
            Some(Host::Domain(name)) => {
                self.0.lock().insert(name.into());
                name.trim_end_matches('.').rsplit_once('.').is_some_and(|(_, top)| !PRIVATE_DOMAINS.contains(&top))
            }
            None => false,
        };
        if may_be_public { Ok(()) } else { Err(refusal(url.host_str().unwrap_or_default())) }
    }
}

impl Resolve for Guard {
    fn resolve(&self, name: Name) -> Resolving {
        let is_guarded = self.0.lock().contains(name.as_str());
        Box::pin(async move {
            let found = tokio::net::lookup_host((name.as_str(), 0)).await?;
            let found: Vec<_> = found.filter(|socket| !is_guarded || is_public(socket.ip())).collect();
            if is_guarded && found.is_empty() {
                return Err(refusal(name.as_str()).into());
            }
            Ok(Box::new(found.into_iter()) as Addrs)
        })
    }
}

fn refusal(host: &str) -> Error {
    let message = format!("the registry leads to {host}, which is not a public host");
    hinted(Reason::Forbidden, message, "if it is the registry's own, add it to the server's --allow-host")
}

fn is_public(address: IpAddr) -> bool {
    match address.to_canonical() {
        IpAddr::V4(address) => {
            let differing = |network: &[u8; 4]| address.to_bits() ^ u32::from_be_bytes(*network);
            PRIVATE.iter().all(|(network, length)| differing(network).leading_zeros() < *length)
        }
        IpAddr::V6(address) => match address.segments() {
            // NAT64 carries an IPv4 address, and so do the tunnels 6to4 and Teredo.
            [0x64, 0xff9b, 0, 0, 0, 0, ..] => is_public(Ipv4Addr::from_bits(address.to_bits() as u32).into()),
            [0x2002, ..] | [0x2001, 0, ..] => false,
            [first, ..] => first >> 13 == 1,
        },
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_hosts_that_may_be_public_are_admitted() {
        let admits = |host: &str| Guard::default().admit(&format!("https://{host}/").parse().unwrap()).is_ok();
        for host in ["store.example", "203.0.113.7", "172.32.0.1", "[2001:db8::1]", "[64:ff9b::cb00:7107]"] {
            assert!(admits(host), "{host}");
        }
        let numeric =
            "127.1 0x7f000001 0.0.0.0 10.96.0.1 172.31.0.1 192.168.1.1 169.254.0.9 100.64.0.1 255.255.255.255";
        let others = "[::1] [::] [::ffff:10.0.0.1] [fd00::1] [fe80::1] [64:ff9b::a00:1] localhost vault a.b.svc a.cluster.local.";
        for host in numeric.split(' ').chain(others.split(' ')) {
            assert!(!admits(host), "{host}");
        }
    }

    #[tokio::test]
    async fn a_name_that_was_handed_on_gets_no_private_address() {
        let guard = Guard::default();
        assert!(guard.resolve("localhost".parse().unwrap()).await.is_ok());
        guard.0.lock().insert("localhost".into());
        let refused = guard.resolve("localhost".parse().unwrap()).await.err().unwrap();
        assert_eq!(refused.downcast_ref::<Error>().unwrap().reason(), Reason::Forbidden);
    }
}
