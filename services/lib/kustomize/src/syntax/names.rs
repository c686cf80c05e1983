//! Kubernetes' rules for names, and for the keys and values of labels.

fn is_word(text: &str, longest: usize, letter: fn(&char) -> bool, inner: &str) -> bool {
    let edge = |c: char| letter(&c) || c.is_ascii_digit();
    text.len() <= longest
        && text.starts_with(edge)
        && text.ends_with(edge)
        && text.chars().all(|c| edge(c) || inner.contains(c))
}

/// Whether `text` can be one part of a DNS name.
pub fn is_dns_label(text: &str) -> bool {
    is_word(text, 63, char::is_ascii_lowercase, "-")
}

/// Whether `text` can be the name of most kinds of object.
pub fn is_subdomain(text: &str) -> bool {
    text.len() <= 253 && text.split('.').all(|label| is_word(label, 253, char::is_ascii_lowercase, "-"))
}

/// Whether `text` can be the value of a label.
pub fn is_label_value(text: &str) -> bool {
    text.is_empty() || is_word(text, 63, char::is_ascii_alphabetic, "-_.")
}

/// Whether `key` can be the key of a label.
pub fn is_key(key: &str) -> bool {
    let (prefix, name) = key.split_once('/').map_or((None, key), |(prefix, name)| (Some(prefix), name));
    prefix.is_none_or(is_subdomain) && !name.is_empty() && is_label_value(name)
}

/// Whether `key` can be a key of a ConfigMap's or a Secret's data.
pub fn is_data_key(key: &str) -> bool {
    (1..=253).contains(&key.len()) && key.chars().all(|c| c.is_ascii_alphanumeric() || "-_.".contains(c))
}
