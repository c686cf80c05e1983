//! The URLs of remote sources, so that two spellings of one are equal.

use capstan_kustomize::GitUrl;

/// A URL without its scheme, user, usual port, query, `.git` and last slash.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(crate) struct Address {
    host: String,
    /// Unless it is that of HTTP, HTTPS or SSH.
    port: Option<u16>,
    /// With a slash before each step, and no `.` or `..`.
    path: String,
}

/// The host and the port that a URL leads to, and its path.
pub(super) fn parts(url: &str) -> Option<(String, u16, String)> {
    let url = match url.split_once("://") {
        Some(("oci", rest)) => format!("https://{rest}"),
        Some(_) => url.to_owned(),
        // git's `user@host:path`.
        None => match url.split_once(':').filter(|(host, _)| !host.contains('/') && host.contains('@')) {
            Some((host, path)) => format!("ssh://{host}/{}", path.trim_start_matches('/')),
            None => format!("https://{url}"),
        },
    };
    let url = url::Url::parse(&url).ok()?;
    Some((
        url.host_str().unwrap_or_default().to_lowercase(),
        url.port_or_known_default().unwrap_or(22),
        url.path().into(),
    ))
}

impl Address {
    pub fn of(url: &str) -> Self {
        let Some((host, port, path)) = parts(url) else {
            return Self { host: url.into(), port: None, path: String::new() };
        };
        let path = path.trim_end_matches('/');
        let port = Some(port).filter(|port| ![22, 80, 443].contains(port));
        Self { host, port, path: path.strip_suffix(".git").unwrap_or(path).into() }
    }

    /// The addresses that a URL in a kustomization may mean: a file's, and a repository's.
    pub fn all_of(url: &str) -> impl Iterator<Item = Self> {
        GitUrl::parse(url).map(|git| Self::of(&git.repository)).into_iter().chain([Self::of(url)])
    }

    pub fn join(self, name: &str) -> Self {
        if name.is_empty() { self } else { Self { path: format!("{}/{name}", self.path), ..self } }
    }

    /// The rest of the path, if this is at or below `start`. Forges ignore the case of names.
    pub fn below(&self, start: &Self) -> Option<&str> {
        let (shared, rest) = self.path.split_at_checked(start.path.len())?;
        let is_below = (&self.host, self.port) == (&start.host, start.port)
            && shared.eq_ignore_ascii_case(&start.path)
            && (rest.is_empty() || rest.starts_with('/'));
        is_below.then(|| rest.trim_start_matches('/'))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn spellings_of_one_repository_are_equal() {
        let usual = Address::of("https://host.example/org/repo");
        for url in [
            "git@host.example:org/repo.git",
            "ssh://git@HOST.example:22/org/repo/",
            "https://me:token@host.example/org/repo.git?x=1",
            "host.example/org/repo",
        ] {
            assert_eq!(Address::of(url), usual, "{url}");
        }
    }

    #[test]
    fn only_whole_steps_are_below() {
        let start = Address::of("oci://host.example/charts");
        let below = |url| Address::of(url).below(&start).map(String::from);
        assert_eq!(below("oci://host.example/charts/web").as_deref(), Some("web"));
        for url in [
            "oci://host.example/charts2",
            "oci://host.example/charts/../other",
            "oci://host.example:81/charts",
            "oci://host.example@other.example/charts",
        ] {
            assert_eq!(below(url), None, "{url}");
        }
    }
}
