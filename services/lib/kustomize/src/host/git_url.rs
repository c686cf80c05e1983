//! The ways in which kustomize names a directory in a git repository.

use std::time::Duration;

/// A directory in a git repository.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct GitUrl {
    /// What to give to `git fetch`: `https://`, `http://`, `ssh://`, `file://` or `user@host:path`.
    pub repository: String,
    /// The branch, tag or commit; `None` for `HEAD`.
    pub reference: Option<String>,
    /// The directory inside the repository; empty for its top.
    pub subdirectory: String,
    /// Whether to check out submodules.
    pub submodules: bool,
    /// How long each git command may take.
    pub timeout: Duration,
}

impl GitUrl {
    /// The top of `repository`, at `HEAD`.
    pub fn whole(repository: &str) -> Self {
        let (repository, subdirectory) = (repository.into(), String::new());
        Self { repository, reference: None, subdirectory, submodules: true, timeout: Duration::from_secs(300) }
    }

    /// Reads `text` as kustomize does. `None` means that it is a local path, or no valid URL.
    pub fn parse(text: &str) -> Option<Self> {
        let (address, query) = text.split_once('?').unwrap_or((text, ""));
        let (host, path) = split_host(strip(address, "git::").unwrap_or(address))?;
        let (name, subdirectory) = split_path(path, host == "file://")?;
        let subdirectory = subdirectory.trim_start_matches('/');
        let depth = subdirectory.split('/').try_fold(0_usize, |depth, part| match part {
            ".." => depth.checked_sub(1),
            "" | "." => Some(depth),
            _ => Some(depth + 1),
        });
        let parameter = |key: &str| {
            let value = url::form_urlencoded::parse(query.as_bytes()).find(|(name, _)| name == key)?.1;
            (!value.is_empty()).then(|| value.into_owned())
        };
        (!name.is_empty() && depth.is_some()).then(|| Self {
            repository: host + name,
            reference: parameter("ref").or_else(|| parameter("version")),
            subdirectory: subdirectory.into(),
            submodules: !matches!(
                parameter("submodules").as_deref(),
                Some("0" | "f" | "F" | "false" | "False" | "FALSE")
            ),
            timeout: parameter("timeout").and_then(|text| duration(&text)).unwrap_or(Duration::from_secs(27)),
        })
    }
}

fn strip<'a>(text: &'a str, prefix: &str) -> Option<&'a str> {
    text.split_at_checked(prefix.len()).filter(|(start, _)| start.eq_ignore_ascii_case(prefix)).map(|(_, rest)| rest)
}

/// Everything up to the repository's path, in its usual spelling, and the rest.
fn split_host(address: &str) -> Option<(String, &str)> {
    let schemes = ["ssh://", "https://", "http://", "file://"];
    let (scheme, rest) =
        schemes.iter().find_map(|scheme| Some((*scheme, strip(address, scheme)?))).unwrap_or(("", address));
    if scheme == "file://" {
        return Some((scheme.into(), rest));
    }
    let is_user = |name: &str| {
        name.starts_with(|c: char| c.is_ascii_alphabetic())
            && name.chars().all(|c| c.is_ascii_alphanumeric() || c == '-')
    };
    let (user, rest) = rest.split_at(rest.find('@').filter(|&at| is_user(&rest[..at])).map_or(0, |at| at + 1));
    let github = strip(rest, "github.com").is_some_and(|after| after.starts_with(['/', ':']));
    if scheme.is_empty() && user.is_empty() && !github {
        return None;
    }
    let (host, path) = rest.split_at(rest.find(|c| c == '/' || (c == ':' && scheme.is_empty()))? + 1);
    let host = match github {
        true if scheme == "ssh://" || !user.is_empty() => format!("{user}github.com:"),
        true => "https://github.com/".into(),
        false => format!("{scheme}{user}{host}"),
    };
    Some((host, path))
}

/// The repository's path and the directory in it. Without a marker, the repository is `owner/name`, or all of a file path.
fn split_path(path: &str, local: bool) -> Option<(&str, &str)> {
    let segment_end = |from: usize| path[from..].find('/').map_or(path.len(), |length| from + length);
    if let Some(marker) = path.find("_git/") {
        Some(path.split_at(segment_end(marker + 5)))
    } else if let Some(parts) = path.split_once("//") {
        Some(parts)
    } else if let Some(marker) = path.find(".git") {
        Some(path.split_at(marker + 4))
    } else if local {
        Some((path, ""))
    } else {
        Some(path.split_at(segment_end(path.find('/')? + 1)))
    }
}

/// A number of seconds, or a duration such as `1m30s`.
fn duration(text: &str) -> Option<Duration> {
    let parsed = text.parse().map(Duration::from_secs).ok();
    parsed.or_else(|| text.parse::<jiff::SignedDuration>().ok()?.try_into().ok()).filter(|time| !time.is_zero())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn urls_split_into_repository_and_directory() {
        let examples = [
            ("github.com/a/b/c/d", "https://github.com/a/b", "c/d"),
            ("git::https://example.com/a/b/c.git/d", "https://example.com/a/b/c.git", "d"),
            ("https://example.com:8443/a/b/c//d?ref=v1", "https://example.com:8443/a/b/c", "d"),
            ("git@example.com:a/b.git", "git@example.com:a/b.git", ""),
            ("ssh://git@github.com/a/b/c", "git@github.com:a/b", "c"),
            ("https://dev.azure.com/a/b/_git/c/d", "https://dev.azure.com/a/b/_git/c", "d"),
            ("https://example.com/a/b////c", "https://example.com/a/b", "c"),
            ("file:///srv/a/b", "file:///srv/a/b", ""),
        ];
        for (text, repository, subdirectory) in examples {
            let url = GitUrl::parse(text).unwrap();
            assert_eq!((&*url.repository, &*url.subdirectory), (repository, subdirectory));
        }
    }

    #[test]
    fn paths_are_not_urls() {
        for text in ["../base", "/a/b", "example.com/a/b", "https://example.com/a", "github.com/a/b//../c", ""] {
            assert_eq!(GitUrl::parse(text), None, "{text}");
        }
    }

    #[test]
    fn the_query_gives_options() {
        let url = GitUrl::parse("github.com/a/b?version=x&ref=a%2Fb&submodules=false&timeout=1m30s").unwrap();
        assert_eq!((url.reference.as_deref(), url.submodules, url.timeout.as_secs()), (Some("a/b"), false, 90));
    }
}
