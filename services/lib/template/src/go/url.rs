//! Go's `net/url`, which leaves a URL as it was written where the `url` crate would normalize it.

use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, percent_decode_str, percent_encode};

const QUERY: &AsciiSet = &NON_ALPHANUMERIC.remove(b'-').remove(b'_').remove(b'.').remove(b'~');
const USER: &AsciiSet = &QUERY.remove(b'$').remove(b'&').remove(b'+').remove(b',').remove(b';').remove(b'=');
const PATH: &AsciiSet = &USER.remove(b'/').remove(b':').remove(b'@');
const FRAGMENT: &AsciiSet = &PATH.remove(b'?').remove(b'!').remove(b'(').remove(b')').remove(b'*');
const HOST: &AsciiSet = &USER
    .remove(b'!')
    .remove(b'\'')
    .remove(b'(')
    .remove(b')')
    .remove(b'*')
    .remove(b':')
    .remove(b'[')
    .remove(b']')
    .remove(b'<')
    .remove(b'>')
    .remove(b'"');

/// The parts of a URL. The user and the query are escaped, and the others are not.
#[derive(Default)]
pub(crate) struct Url {
    pub scheme: String,
    pub opaque: String,
    pub user: String,
    pub host: String,
    pub path: String,
    pub query: String,
    pub fragment: String,
}

/// `url.QueryEscape`
pub(crate) fn escape_query(text: &[u8]) -> String {
    percent_encode(text, QUERY).collect::<String>().replace("%20", "+")
}

fn unescape(text: &str) -> Option<String> {
    let is_pair = |rest: &str| rest.get(..2).is_some_and(|pair| pair.bytes().all(|byte| byte.is_ascii_hexdigit()));
    text.split('%').skip(1).all(is_pair).then(|| percent_decode_str(text).decode_utf8_lossy().into())
}

/// A user and maybe a password, escaped as Go does it.
pub(crate) fn normal_user(text: &str) -> Option<String> {
    let allowed = |c: char| c.is_ascii_alphanumeric() || "-._:~!$&'()*+,;=%@".contains(c);
    let part = |part| Some(percent_encode(unescape(part)?.as_bytes(), USER).to_string());
    Some(text.splitn(2, ':').map(part).collect::<Option<Vec<_>>>()?.join(":")).filter(|_| text.chars().all(allowed))
}

impl Url {
    pub fn parse(text: &str) -> Option<Self> {
        let (rest, fragment) = text.split_once('#').unwrap_or((text, ""));
        if rest.contains(|c: char| c.is_ascii_control()) || rest.starts_with(':') {
            return None;
        }
        let is_scheme = |name: &str| {
            name.starts_with(|c: char| c.is_ascii_alphabetic())
                && name.chars().all(|c| c.is_ascii_alphanumeric() || "+-.".contains(c))
        };
        let (scheme, rest) = rest.split_once(':').filter(|(name, _)| is_scheme(name)).unwrap_or(("", rest));
        let (mut rest, query) = rest.split_once('?').unwrap_or((rest, ""));
        let mut url = Self {
            scheme: scheme.to_lowercase(),
            query: query.into(),
            fragment: unescape(fragment)?,
            ..Self::default()
        };
        if !rest.starts_with('/') && !scheme.is_empty() {
            return Some(Self { opaque: rest.into(), ..url });
        }
        if rest.split('/').next()?.contains(':') {
            return None;
        }
        if let Some(after) = rest.strip_prefix("//").filter(|after| !scheme.is_empty() || !after.starts_with('/')) {
            let (authority, path) = after.split_at(after.find('/').unwrap_or(after.len()));
            let (user, host) = authority.rsplit_once('@').unwrap_or(("", authority));
            let unbracketed = if host.starts_with('[') { host.rsplit_once(']')?.1 } else { host };
            let port = unbracketed.rsplit_once(':').map_or("", |(_, port)| port);
            let is_allowed =
                |c: char| c == '%' || !c.is_ascii() || percent_encode(&[c as u8], HOST).all(|part| part.len() == 1);
            if !port.bytes().all(|byte| byte.is_ascii_digit()) || !host.chars().all(is_allowed) {
                return None;
            }
            (url.user, url.host, rest) = (normal_user(user)?, unescape(host)?, path);
        }
        Some(Self { path: unescape(rest)?, ..url })
    }

    /// The host without its port and brackets.
    pub fn hostname(&self) -> &str {
        let split = self.host.rsplit_once(':').filter(|(_, port)| port.bytes().all(|byte| byte.is_ascii_digit()));
        let host = split.map_or(self.host.as_str(), |(host, _)| host);
        host.strip_prefix('[').and_then(|host| host.strip_suffix(']')).unwrap_or(host)
    }

    pub fn join(&self) -> String {
        let marked = |before: &str, text: &str, after: &str| {
            if text.is_empty() { String::new() } else { [before, text, after].concat() }
        };
        let mut out = marked("", &self.scheme, ":") + &self.opaque;
        if self.opaque.is_empty() {
            let authority = marked("", &self.user, "@") + &percent_encode(self.host.as_bytes(), HOST).to_string();
            let path =
                if self.path == "*" { "*".into() } else { percent_encode(self.path.as_bytes(), PATH).to_string() };
            if !authority.is_empty() || (!self.scheme.is_empty() && !path.is_empty()) {
                out += &format!("//{authority}");
            }
            if !path.is_empty() && !path.starts_with('/') && !self.host.is_empty() {
                out.push('/');
            } else if out.is_empty() && path.split('/').next().is_some_and(|first| first.contains(':')) {
                out.push_str("./");
            }
            out += &path;
        }
        out + &marked("?", &self.query, "")
            + &marked("#", &percent_encode(self.fragment.as_bytes(), FRAGMENT).to_string(), "")
    }
}
