//! SOPS files in the dotenv and INI formats, whose `sops` section is flattened into keys.

use std::sync::LazyLock;

use capstan_api::Result;
use regex::Regex;

use super::{
    cipher::{Cipher, MARK, Plaintext},
    keys::Keys,
    wrapped::Groups,
};

/// A line of an INI file, or the several that a value in triple quotes takes.
static INI_LINE: LazyLock<Regex> =
    LazyLock::new(|| Regex::new(r#"[^=\n]*= *"""(?s:.*?)""".*\n?|.*\n|.+"#).expect("the pattern is valid"));

fn unquote(value: &str) -> &str {
    ["\"\"\"", "`"].iter().find_map(|quote| value.strip_prefix(quote)?.strip_suffix(quote)).unwrap_or(value)
}

fn cipher<'a>(keys: &Keys<'_>, settings: impl Iterator<Item = (&'a str, &'a str)>) -> Result<Cipher> {
    let settings: Vec<_> = settings.map(|(name, value)| (name, value.replace("\\n", "\n"))).collect();
    let setting = |key: &str| settings.iter().find(|(name, _)| *name == key).map(|(_, value)| value.as_str());
    Cipher::new(keys, setting, &Groups::in_flat(&settings))
}

pub(super) fn dotenv(text: &str, keys: &Keys<'_>) -> Result<Plaintext> {
    let mut cipher = cipher(keys, text.lines().filter_map(|line| line.strip_prefix("sops_")?.split_once('=')))?;
    let (mut plaintext, mut values) = (String::new(), Vec::new());
    for line in text.lines().filter(|line| !line.is_empty() && !line.starts_with("sops_") && !line.starts_with('#')) {
        let (key, written) = line.split_once('=').ok_or_else(super::cipher::tampered)?;
        let clear = cipher.value(&[key], &written.replace("\\n", "\n"))?.map(|clear| clear.text().replace('\n', "\\n"));
        plaintext += &format!("{key}={}\n", clear.as_deref().unwrap_or(written));
        values.extend(clear);
    }
    cipher.finish().map(|()| Plaintext { bytes: plaintext.into_bytes(), values })
}

pub(super) fn ini(text: &str, keys: &Keys<'_>) -> Result<Plaintext> {
    let mut section = "DEFAULT";
    let lines = INI_LINE.find_iter(text).map(|line| line.as_str().trim_end_matches(['\r', '\n'])).map(|line| {
        section = line.strip_prefix('[').and_then(|line| line.strip_suffix(']')).unwrap_or(section);
        let pair = line.split_once('=').filter(|_| !line.starts_with([';', '#', '[']));
        (section, line, pair.map(|(key, value)| (key, unquote(value.trim()))))
    });
    let (settings, lines): (Vec<_>, Vec<_>) = lines.partition(|(section, ..)| *section == "sops");
    let mut cipher =
        cipher(keys, settings.iter().filter_map(|(.., pair)| pair.map(|(name, value)| (name.trim(), value))))?;
    let (mut plaintext, mut values) = (String::new(), Vec::new());
    for (section, line, pair) in lines {
        let clear = pair.map(|(key, value)| cipher.value(&[section, key.trim()], value)).transpose()?;
        match (pair, clear.flatten().map(|clear| clear.text())) {
            (Some((key, _)), Some(value)) => {
                let quote = if value.contains(['\n', '`']) {
                    "\"\"\""
                } else if value.contains(['#', ';']) {
                    "`"
                } else if value.trim() != value {
                    "\""
                } else {
                    ""
                };
                plaintext += &format!("{key}= {quote}{value}{quote}\n");
                values.push(value);
            }
            (None, _) if line.contains(MARK) => {}
            _ => plaintext += &format!("{line}\n"),
        }
    }
    // The blank line before the sops section goes with it.
    plaintext.truncate(plaintext.len() - usize::from(plaintext.ends_with("\n\n")));
    cipher.finish().map(|()| Plaintext { bytes: plaintext.into_bytes(), values })
}
