//! Keeps the credentials in URLs out of errors, origins and traces.

use std::{borrow::Cow, sync::LazyLock};

use regex::{Captures, Regex};

/// The parameters of kustomize's git URLs. Any other may be a token or a signature.
const HARMLESS: [&str; 4] = ["ref", "version", "submodules", "timeout"];

/// A password may hold any character, so all up to the last `@` goes if there is a colon before the first slash.
static URL: LazyLock<Regex> = LazyLock::new(|| {
    let pattern =
        r#"((?i-u:https?|oci|ssh)://)([^ /:@]*:(?:[^ /@]*[^ /@0-9][^ ]*|[0-9]*)@|[^ /]*@)?([^ ?"']*)(?:\?([^ "']*))?"#;
    Regex::new(pattern).expect("the pattern is valid")
});

/// `text` without the users, passwords and query values of the URLs in it.
pub(crate) fn redact_urls(text: &str) -> Cow<'_, str> {
    if !text.contains("://") || !text.contains(['@', '?']) {
        return text.into();
    }
    URL.replace_all(text, |url: &Captures<'_>| {
        let parameter = |pair: &str| match pair.split_once('=') {
            Some((name, _)) if HARMLESS.contains(&name) => pair.to_owned(),
            Some((name, _)) => format!("{name}=***"),
            None => "***".into(),
        };
        let query = url.get(4).map(|query| query.as_str().split('&').map(parameter).collect::<Vec<_>>().join("&"));
        format!("{}{}{}", &url[1], &url[3], query.map(|query| format!("?{query}")).unwrap_or_default())
    })
}

#[cfg(test)]
mod tests {
    #[test]
    fn no_credential_is_left() {
        for (text, shown) in [
            ("cannot get 'https://me:p@ss/w?rd@host.example/a.git': no", "cannot get 'https://host.example/a.git': no"),
            ("HTTPS://token@host.example/a", "HTTPS://host.example/a"),
            ("http://me:1234@host.example:81/a", "http://host.example:81/a"),
            ("http://host.example/a.yaml?ref=v1&sig=abc&xyz", "http://host.example/a.yaml?ref=v1&sig=***&***"),
            ("oci://host.example:5000/a@sha256:00", "oci://host.example:5000/a@sha256:00"),
            ("git@host.example:a/b", "git@host.example:a/b"),
        ] {
            assert_eq!(super::redact_urls(text), shown);
        }
    }
}
