//! The hosts that an operator lets a server reach.

use capstan_api::{Fault, Reason, Result};

use crate::misconfigured;

/// A list of patterns: `HOST`, `*.DOMAIN` or `*`, each with or without `:PORT`.
#[derive(Clone, Debug)]
pub struct Hosts {
    patterns: Vec<(String, Option<u16>)>,
    deed: &'static str,
    flag: &'static str,
}

impl Hosts {
    /// All hosts.
    pub fn any() -> Self {
        Self { patterns: vec![("*".into(), None)], deed: "", flag: "" }
    }

    /// The values of `flag`. `deed` is what they give leave for, such as "fetch from".
    pub fn parse(patterns: &[String], deed: &'static str, flag: &'static str) -> Result<Self> {
        let parse = |pattern: &String| {
            let (host, port) = match pattern.rsplit_once(':').filter(|_| !pattern.ends_with(']')) {
                Some((host, port)) => (host, Some(port.parse().ok()?)),
                None => (pattern.as_str(), None),
            };
            let (star, name) = host.strip_prefix("*.").map_or(("", host), |domain| ("*.", domain));
            let name = if host == "*" {
                name.into()
            } else {
                url::Host::parse(name).ok().filter(|_| !name.contains('*'))?.to_string()
            };
            Some((format!("{star}{name}"), port))
        };
        let wrong = |pattern| misconfigured(format!("{pattern:?} is not HOST, HOST:PORT, *.DOMAIN or *"));
        let patterns = patterns.iter().map(|pattern| parse(pattern).ok_or_else(|| wrong(pattern)));
        Ok(Self { patterns: patterns.collect::<Result<_>>()?, deed, flag })
    }

    /// Whether every host and port is allowed.
    pub fn allow_any(&self) -> bool {
        self.patterns.iter().any(|(host, port)| host == "*" && port.is_none())
    }

    /// Fails unless a pattern allows this host and port.
    pub fn check(&self, host: &str, port: u16) -> Result<()> {
        let host = host.to_ascii_lowercase();
        let allows = |(pattern, only): &(String, Option<u16>)| {
            only.is_none_or(|only| only == port)
                && pattern.strip_prefix('*').map_or(host == *pattern, |end| host.ends_with(end))
        };
        if self.patterns.iter().any(allows) {
            return Ok(());
        }
        let message = format!("this server may not {} {host}:{port}", self.deed);
        Err(Fault::new(Reason::Forbidden, message)
            .with_hint(format!("the server's {} flag lists the hosts", self.flag))
            .into())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_pattern_allows_only_what_it_names() {
        let hosts =
            Hosts::parse(&["Git.Example", "*.cdn.example", "127.0.0.1:8080", "[::1]"].map(String::from), "", "")
                .unwrap();
        for (host, port) in [("git.example", 22), ("a.b.cdn.example", 443), ("127.0.0.1", 8080), ("[::1]", 80)] {
            assert!(hosts.check(host, port).is_ok(), "{host}");
        }
        for (host, port) in [("a.git.example", 22), ("cdn.example", 443), ("mycdn.example", 443), ("127.0.0.1", 80)] {
            assert!(hosts.check(host, port).is_err(), "{host}");
        }
        assert!(!hosts.allow_any());
    }

    #[test]
    fn a_url_is_no_pattern() {
        for pattern in ["https://git.example", "git.example/org", "*example", ""] {
            assert!(Hosts::parse(&[pattern.into()], "", "").is_err(), "{pattern}");
        }
    }
}
