//! The address of a git remote, checked before git sees it.

use std::sync::LazyLock;

use capstan_api::{Error, Reason, Result};
use regex::Regex;
use url::Url;

use super::http;
use crate::{faults::invalid, session::Session};

/// Neither user nor host can start with a dash, so neither can become an option of ssh.
static SSH: LazyLock<Regex> = LazyLock::new(|| {
    let host = r"(?:[[:word:]][[:word:].-]*@)?([[:word:]][[:word:].-]*)";
    let path = r"/?[[:word:]~][[:word:]~/.%+@ -]*";
    Regex::new(&format!(r"^(?:ssh://{host}(?::([0-9]+))?/{path}|{host}:{path})$")).expect("the pattern is valid")
});

/// A remote that this build may reach.
#[derive(Clone)]
pub(super) enum Remote {
    /// The password is moved from the URL to a header, so that no command line shows it.
    Http {
        url: Url,
        authorization: Option<String>,
    },
    Ssh(String),
    File(String),
}

impl Remote {
    pub fn new(session: &Session, address: &str) -> Result<Self> {
        if address.starts_with("http://") || address.starts_with("https://") {
            let mut url = http::parse(address)?;
            http::permit(session, &url)?;
            // A user without a password is for git's credential helpers to look up.
            let authorization = url.password().is_some().then(|| http::take_user(&mut url)).flatten();
            return Ok(Self::Http { url, authorization });
        }
        if address.starts_with("file://") {
            let refusal = || Error::new(Reason::Forbidden, "a server clones no file:// repository");
            return session.settings.local.then(|| Self::File(address.into())).ok_or_else(refusal);
        }
        let found = SSH.captures(address);
        let found =
            found.ok_or_else(|| invalid("a git remote is an https://, http://, ssh:// or user@host:path address"))?;
        let host = found.get(1).or(found.get(3)).map_or("", |host| host.as_str());
        let port =
            found.get(2).map_or(Ok(22), |port| port.as_str().parse()).map_err(|_| invalid("the port is too large"))?;
        session.settings.hosts.check(host, port).map(|()| Self::Ssh(address.into()))
    }

    pub fn as_str(&self) -> &str {
        match self {
            Self::Http { url, .. } => url.as_str(),
            Self::Ssh(address) | Self::File(address) => address,
        }
    }

    /// Gives `other` this remote's credentials, if it is on the same host and has none.
    pub fn lend(&self, other: &mut Self) {
        if let (Self::Http { url, authorization }, Self::Http { url: to, authorization: slot @ None }) = (self, other)
            && url.origin() == to.origin()
        {
            slot.clone_from(authorization);
        }
    }

    /// The remote of one of this repository's submodules.
    pub fn submodule(&self, session: &Session, address: &str) -> Result<Self> {
        let mut remote = Self::new(session, &join(self.as_str(), address))?;
        if matches!(remote, Self::File(_)) && !matches!(self, Self::File(_)) {
            return Err(Error::new(Reason::Forbidden, "a submodule of a remote repository cannot be a local one"));
        }
        self.lend(&mut remote);
        Ok(remote)
    }
}

/// Resolves a submodule's address, which is relative to its parent's if it starts with `./` or `../`.
fn join(parent: &str, address: &str) -> String {
    if address.starts_with('/') {
        return format!("file://{address}");
    } else if !address.starts_with("./") && !address.starts_with("../") {
        return address.into();
    }
    let mut joined = format!("{}/", parent.trim_end_matches('/'));
    for step in address.split('/').filter(|step| !matches!(*step, "" | ".")) {
        if step == ".." {
            joined.pop();
            joined.truncate(joined.rfind('/').or_else(|| joined.rfind(':')).map_or(0, |end| end + 1));
        } else {
            joined.extend([step, "/"]);
        }
    }
    joined.trim_end_matches('/').into()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_relative_submodule_lies_beside_its_parent() {
        assert_eq!(join("https://host.example/org/app.git", "../lib.git"), "https://host.example/org/lib.git");
        assert_eq!(join("git@host.example:org/app", "../../other/lib"), "git@host.example:other/lib");
        assert_eq!(join("https://host.example/app/", "./lib"), "https://host.example/app/lib");
        assert_eq!(join("https://host.example/app", "git@other.example:lib"), "git@other.example:lib");
    }

    #[test]
    fn only_plain_ssh_addresses_are_taken() {
        for address in ["git@host.example:org/app.git", "ssh://git@host.example:2222/~me/app", "github.com:org/app"] {
            assert!(SSH.is_match(address), "{address}");
        }
        for address in
            ["ssh://-oOption/app", "-u@host.example:app", "host.example:-app", "ext::program", "ssh://a@b@c/app"]
        {
            assert!(!SSH.is_match(address), "{address}");
        }
    }
}
