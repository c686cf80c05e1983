//! Parsers of one text.

use capstan_kustomize::{GitUrl, LabelSelector};
use capstan_object::Path;
use capstan_yaml::{Dialect, Limits, decode, parse};
use serde_json::{Value, json};

/// What is read prints as YAML and as JSON that both read back the same.
pub fn yaml(input: &[u8]) {
    let Ok(text) = decode(input) else { return };
    let limits = Limits { alias_bytes: 1 << 16, ..Limits::default() };
    for dialect in [Dialect::Kustomize, Dialect::Kubectl] {
        for mut document in parse(&text, dialect, &limits).map_err(|error| error.to_string()).unwrap_or_default() {
            if document.settle().is_err() || document.as_map().is_none() {
                continue;
            }
            let value = document.to_value();
            assert_eq!(serde_json::from_str::<Value>(&document.to_json()).ok().as_ref(), Some(&value));
            let printed = document.to_yaml();
            // kustomize prints the key `<<` bare, and so does Capstan.
            if !printed.contains("<<") {
                let again = parse(&printed, Dialect::Kubectl, &limits).expect("printed YAML is read");
                assert_eq!(again[0].to_value(), value, "{printed}");
            }
        }
    }
}

/// A field path prints as text that means the same, and any path can be used on any object.
pub fn selectors_and_paths(input: &[u8]) {
    let Ok(text) = str::from_utf8(input) else { return };
    if let Ok(selector) = text.parse::<LabelSelector>() {
        let matches = selector.matches(|key| (key == "app").then_some("1"));
        assert!(matches || !selector.is_empty());
    }
    if let Ok(path) = text.parse::<Path>() {
        assert_eq!(path.to_string().parse::<Path>().as_ref(), Ok(&path));
        let mut object = json!({"a": [{"name": "b", "port": 1, "c": ["d", 2]}, {"name": "b"}], "e": {"f/g": null}});
        assert!(path.expand(&object).iter().all(|found| found.get(&object).is_some()));
        path.set(&mut object, json!({"h": 1}));
        path.remove(&mut object);
    }
}

/// No URL leads out of its checkout, or gives git an option.
pub fn git_url(input: &[u8]) {
    let Some(url) = str::from_utf8(input).ok().and_then(GitUrl::parse) else { return };
    assert!(!url.repository.starts_with('-') && !url.timeout.is_zero());
    let mut depth = 0_i32;
    for part in std::path::Path::new(&url.subdirectory).components() {
        depth += match part {
            std::path::Component::Normal(_) => 1,
            std::path::Component::CurDir => 0,
            _ => -1,
        };
        assert!(depth >= 0, "{url:?}");
    }
}
