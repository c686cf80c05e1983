//! Keeps secret values out of everything that is shown.

use std::{collections::BTreeSet, sync::LazyLock};

use base64::{
    Engine, alphabet,
    engine::{GeneralPurpose, GeneralPurposeConfig},
    prelude::{BASE64_STANDARD, BASE64_STANDARD_NO_PAD},
};
use foldhash::{HashMap, HashSet};
use serde_json::Value;

use crate::{
    Id, Path, Segment,
    directives::split_paths,
    meta::{self, SENSITIVE},
};

/// What stands for a secret value.
pub const MASK: &str = "***";

/// Annotations that hold a copy of the whole object.
const COPIES: &[&str] = &[
    meta::KUBECTL_LAST_APPLIED,
    meta::LAST_APPLIED,
    meta::PENDING,
    meta::RAZEE_LAST_APPLIED,
    "banzaicloud.com/last-applied",
    "deploy.razee.io/pending-configuration",
    "kapp.k14s.io/original",
    "kapp.k14s.io/original-diff",
    "kapp.k14s.io/original-diff-full",
    "kapp.k14s.io/original-diff-md5",
    "objectset.rio.cattle.io/applied",
];

/// Fields that the API server copies into another of the same map.
const MIRRORS: &[(&str, &str)] = &[
    ("serviceAccountName", "serviceAccount"),
    ("serviceAccount", "serviceAccountName"),
    ("clusterIP", "clusterIPs"),
    ("clusterIPs", "clusterIP"),
    ("port", "targetPort"),
    ("containerPort", "hostPort"),
    ("limits", "requests"),
    ("dataSource", "dataSourceRef"),
    ("dataSourceRef", "dataSource"),
];

/// Any run of this many bytes from a secret value is masked in a message, so that an escaped or cut echo is too.
const RUN: usize = 8;

/// Decodes base64 as the API server does: across line breaks, and whatever the spare bits are.
pub fn decode(text: &str) -> Option<Vec<u8>> {
    const LENIENT: GeneralPurpose =
        GeneralPurpose::new(&alphabet::STANDARD, GeneralPurposeConfig::new().with_decode_allow_trailing_bits(true));
    LENIENT.decode(text.replace(['\r', '\n'], "")).ok()
}

/// Notes on the object which of its fields are secret, so that their live values stay masked when the source moves on.
pub(crate) fn mark_sensitive(body: &mut Value, fields: &[String]) {
    if !fields.is_empty() {
        let known = meta::annotation(body, SENSITIVE).map(split_paths).unwrap_or_default();
        let all: BTreeSet<_> = known.into_iter().chain(fields.iter().map(String::as_str)).collect();
        let list = all.into_iter().collect::<Vec<_>>().join("\n");
        meta::put(body, "annotations", SENSITIVE, list);
    }
}

/// Where the secret values of an object are, by all its known states.
#[derive(Debug, Default)]
pub struct Secrecy {
    patterns: Vec<Path>,
    is_secret: bool,
}

impl Secrecy {
    /// Reads the kind and the annotations of each state.
    pub fn of<'a>(states: impl IntoIterator<Item = &'a Value>) -> Self {
        Self::default().and(states)
    }

    /// Adds what more states of the object say.
    #[must_use]
    pub fn and<'a>(mut self, states: impl IntoIterator<Item = &'a Value>) -> Self {
        for state in states {
            self.is_secret |= Id::of(state).is_secret();
            let listed = meta::annotation(state, SENSITIVE).into_iter().flat_map(|list| {
                // A pointer's key may hold a comma, so whole lines count too.
                split_paths(list).into_iter().chain(list.lines())
            });
            self.patterns.extend(listed.filter_map(|path| path.parse().ok()));
        }
        if self.is_secret {
            self.patterns.extend(["data", "stringData"].map(|key| Path::fields([key]).join(Segment::Any)));
        }
        self.patterns.sort();
        self.patterns.dedup();
        self
    }

    /// Whether the object has no secret fields.
    pub fn is_empty(&self) -> bool {
        self.patterns.is_empty()
    }

    fn values<'a>(&self, state: &'a Value) -> Vec<&'a Value> {
        self.patterns.iter().flat_map(|pattern| pattern.expand(state)).filter_map(|path| path.get(state)).collect()
    }

    /// The fields to mask in each of `states`: the secret ones, and the fields and annotations that repeat them.
    fn paths<const N: usize>(&self, states: [&Value; N]) -> [Vec<Path>; N] {
        fn annotations(state: &Value) -> impl Iterator<Item = (&str, &str)> {
            let entries = state["metadata"]["annotations"].as_object().into_iter().flatten();
            entries.map(|(key, value)| (key.as_str(), value.as_str().unwrap_or_default()))
        }
        let is_copy = |key: &str, text: &str| {
            COPIES.contains(&key) || (self.is_secret && (text.contains(r#"data":"#) || text.contains(r#"Data":"#)))
        };
        let may_echo =
            |&(key, text): &(&str, &str)| !self.is_empty() && !key.starts_with("capstan.dev/") && !is_copy(key, text);
        let texts: Vec<_> = states.into_iter().flat_map(annotations).filter(may_echo).map(|(_, text)| text).collect();
        let scrubbed = if texts.is_empty() { Vec::new() } else { self.scrubber(states).scrub_all(&texts) };
        let echoes: HashSet<_> =
            texts.into_iter().zip(scrubbed).filter(|(text, clean)| text != clean).map(|(text, _)| text).collect();
        states.map(|state| {
            let copies = annotations(state)
                .filter(|entry| is_copy(entry.0, entry.1) || (may_echo(entry) && echoes.contains(entry.1)));
            let copies = copies.map(|(key, _)| Path::fields(["metadata", "annotations", key]));
            let secret: Vec<_> = self.patterns.iter().flat_map(|pattern| pattern.expand(state)).collect();
            let mirrors: Vec<_> = secret.iter().flat_map(mirrors).collect();
            secret.into_iter().chain(mirrors).chain(copies).collect()
        })
    }

    /// Masks one state of the object.
    pub fn mask(&self, state: &mut Value) {
        let [paths] = self.paths([state]);
        overwrite(state, paths.into_iter().map(|path| (path, MASK.to_owned())).collect());
    }

    /// Masks two states, so that a value which differs between them still shows as changed.
    pub fn mask_pair(&self, before: &mut Value, after: &mut Value) {
        let [old, new] = self.paths([before, after]);
        let masks = |paths: Vec<Path>, state: &Value, other: &Value, side: &str| -> Vec<_> {
            let mask = |path: Path| match path.get(other) {
                Some(value) if Some(value) != path.get(state) => (path, format!("{MASK} ({side})")),
                _ => (path, MASK.to_owned()),
            };
            paths.into_iter().map(mask).collect()
        };
        let (old, new) = (masks(old, before, after, "before"), masks(new, after, before, "after"));
        overwrite(before, old);
        overwrite(after, new);
    }

    /// What removes the secret values of these states from a message.
    pub fn scrubber<'a>(&self, states: impl IntoIterator<Item = &'a Value>) -> Scrubber {
        let mut forms = Vec::new();
        let mut pending: Vec<_> = states.into_iter().flat_map(|state| self.values(state)).collect();
        while let Some(value) = pending.pop() {
            match value {
                Value::Null => {}
                Value::Array(items) => pending.extend(items),
                Value::Object(map) => pending.extend(map.values()),
                scalar => {
                    let text = crate::path::key_text(scalar);
                    forms.extend(decode(&text).filter(|_| self.is_secret));
                    forms.push(text.as_bytes().to_vec());
                }
            }
        }
        forms.into_iter().collect()
    }
}

/// Where the API server may have put a copy of the value at `path`.
fn mirrors(path: &Path) -> impl Iterator<Item = Path> {
    path.0.iter().enumerate().filter_map(|(depth, segment)| {
        let Segment::Field(key) = segment else { return None };
        let (_, mirror) = MIRRORS.iter().find(|(original, _)| original == key)?;
        let mut copy = path.clone();
        copy.0[depth] = Segment::Field((*mirror).into());
        // A list and its first item stand for each other.
        copy.0.truncate(if key == "clusterIPs" { depth + 1 } else { usize::MAX });
        Some(copy)
    })
}

fn overwrite(state: &mut Value, masks: Vec<(Path, String)>) {
    // A masked key would hide its item from the later paths, so each is turned into positions first.
    let masks: Vec<_> = masks.into_iter().filter_map(|(path, mask)| Some((by_position(&path, state)?, mask))).collect();
    for (path, mask) in masks {
        if let Some(value) = path.get_mut(state).filter(|value| **value != crate::defaults::UNKNOWN) {
            *value = mask.into();
        }
    }
}

fn by_position(path: &Path, object: &Value) -> Option<Path> {
    let (mut value, mut segments) = (object, Vec::new());
    for segment in &path.0 {
        let step = Path(vec![
            value.as_array().map_or(Some(segment.clone()), |list| segment.position(list).map(Segment::Index))?,
        ]);
        value = step.get(value)?;
        segments.extend(step.0);
    }
    Some(Path(segments))
}

/// Removes secret values from text that another program wrote, such as a webhook's denial.
pub struct Scrubber {
    values: Vec<Vec<u8>>,
}

impl Scrubber {
    /// The scrubber for these states of one object.
    pub fn of<'a>(states: impl IntoIterator<Item = &'a Value> + Clone) -> Self {
        Secrecy::of(states.clone()).scrubber(states)
    }

    /// `text` with every trace of a value replaced by the mask.
    pub fn scrub(&self, text: &str) -> String {
        self.scrub_all([text]).remove(0)
    }

    /// Scrubs each of `texts`. The values are gone through once for all of them, so the time is that of the values
    /// plus that of the texts.
    pub fn scrub_all<T: AsRef<str>>(&self, texts: impl IntoIterator<Item = T>) -> Vec<String> {
        let texts: Vec<T> = texts.into_iter().collect();
        let texts = texts.iter().map(AsRef::as_ref);
        if self.values.is_empty() || texts.clone().all(str::is_empty) {
            return texts.map(String::from).collect();
        }
        let mut traces = Traces::to_look_for(texts.clone().map(str::as_bytes));
        self.values.iter().for_each(|value| traces.find(value));
        texts.map(|text| traces.mask(text)).collect()
    }
}

/// The scrubber for these values.
impl FromIterator<Vec<u8>> for Scrubber {
    fn from_iter<T: IntoIterator<Item = Vec<u8>>>(values: T) -> Self {
        Self { values: values.into_iter().filter(|value| !value.is_empty()).collect() }
    }
}

/// Which parts of some texts are also in a secret value.
struct Traces {
    /// Each run of the texts, and whether a value has it.
    runs: HashMap<[u8; RUN], bool>,
    /// The spellings that are shorter than a run.
    short: HashSet<Vec<u8>>,
    /// Whether a run could be from a list of bytes as Go prints it, which is costly to spell out: in decimal, and in hex.
    lists: [bool; 2],
}

impl Traces {
    fn to_look_for<'a>(texts: impl Iterator<Item = &'a [u8]>) -> Self {
        let runs: HashMap<[u8; RUN], _> = texts.flat_map(<[u8]>::array_windows).map(|run| (*run, false)).collect();
        let has_list = |is_number: fn(&[u8]) -> bool| {
            runs.keys().any(|run| run.contains(&b' ') && run.split(|&byte| byte == b' ').all(is_number))
        };
        let decimal = has_list(|word| word.len() <= 3 && word.iter().all(u8::is_ascii_digit));
        let hex = has_list(|word| word.len() <= 5 && word.iter().all(|byte| b"0123456789abcdefx,".contains(byte)));
        let hex = hex && runs.keys().any(|run| run.windows(2).any(|pair| pair == b"0x"));
        Self { lists: [decimal, hex], runs, short: HashSet::default() }
    }

    /// Looks for the ways in which programs print a value: as it is, escaped, in base64 at any offset, and as Go prints
    /// bytes.
    fn find(&mut self, value: &[u8]) {
        self.find_form(value);
        let escaped = Value::from(String::from_utf8_lossy(value)).to_string();
        if escaped.as_bytes()[1..escaped.len() - 1] != *value {
            self.find_form(&escaped.as_bytes()[1..escaped.len() - 1]);
        }
        self.find_form(BASE64_STANDARD.encode(value).as_bytes());
        for offset in [1, 2].into_iter().filter(|_| value.len() >= RUN) {
            self.find_form(BASE64_STANDARD_NO_PAD.encode(&value[offset..]).as_bytes());
        }
        static NUMBERS: LazyLock<[Vec<String>; 2]> = LazyLock::new(|| {
            [
                (0..=u8::MAX).map(|byte| byte.to_string()).collect(),
                (0..=u8::MAX).map(|byte| format!("{byte:#x}")).collect(),
            ]
        });
        for (notation, gap) in [" ", ", "].into_iter().enumerate() {
            // Four bytes can make a list that is shorter than a run.
            if value.len() == 4 || (value.len() > 4 && self.lists[notation]) {
                let numbers: Vec<&str> = value.iter().map(|&byte| &*NUMBERS[notation][usize::from(byte)]).collect();
                self.find_form(numbers.join(gap).as_bytes());
            }
        }
    }

    fn find_form(&mut self, form: &[u8]) {
        if form.len() < RUN {
            self.short.insert(form.into());
        }
        for run in form.array_windows::<RUN>() {
            if let Some(found) = self.runs.get_mut(run) {
                *found = true;
            }
        }
    }

    fn mask(&self, text: &str) -> String {
        let bytes = text.as_bytes();
        let mut hidden = vec![false; bytes.len()];
        for (start, _) in bytes.array_windows::<RUN>().enumerate().filter(|(_, run)| self.runs[*run]) {
            hidden[start..start + RUN].fill(true);
        }
        let inside_word =
            |index: Option<usize>| index.and_then(|i| bytes.get(i)).is_some_and(u8::is_ascii_alphanumeric);
        for length in (1..RUN).filter(|_| !self.short.is_empty()) {
            for (start, _) in bytes.windows(length).enumerate().filter(|(_, window)| self.short.contains(*window)) {
                // A short value is masked only as a word of its own, or "a" would shred the message.
                if length >= 5 || (!inside_word(start.checked_sub(1)) && !inside_word(Some(start + length))) {
                    hidden[start..start + length].fill(true);
                }
            }
        }
        let (mut clean, mut masking) = (String::new(), false);
        for (index, character) in text.char_indices() {
            let hide = hidden[index..index + character.len_utf8()].contains(&true);
            match (hide, masking) {
                (false, _) => clean.push(character),
                (true, false) => clean.push_str(MASK),
                (true, true) => {}
            }
            masking = hide;
        }
        clean
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    fn secret(data: Value) -> Value {
        json!({"apiVersion": "v1", "kind": "Secret", "metadata": {"name": "a"}, "data": data})
    }

    #[test]
    fn a_changed_value_shows_as_changed_and_copies_are_masked() {
        let (mut before, mut after) =
            (secret(json!({"a": "eA==", "b": "eA=="})), secret(json!({"a": "eA==", "b": "eQ=="})));
        meta::put(&mut before, "annotations", "backup", r#"{"stringData":{"older":"value"}}"#);
        Secrecy::of([&before]).mask_pair(&mut before, &mut after);
        assert_eq!(before["data"], json!({"a": "***", "b": "*** (before)"}));
        assert_eq!(after["data"], json!({"a": "***", "b": "*** (after)"}));
        assert_eq!(meta::annotation(&before, "backup"), Some(MASK));
    }

    #[test]
    fn sensitive_fields_are_masked_in_any_kind_even_as_list_keys() {
        let mut object = json!({"metadata": {}, "env": [{"name": "one", "value": "two"}], "other": "shown"});
        mark_sensitive(&mut object, &["/env/*/name".into(), "/env/*/value".into()]);
        Secrecy::of([&object]).mask(&mut object);
        assert_eq!((&object["env"], &object["other"]), (&json!([{"name": MASK, "value": MASK}]), &json!("shown")));
    }

    #[test]
    fn an_annotation_that_repeats_a_part_of_a_large_value_is_masked_among_many() {
        let value: String = (0..20_000).map(|n| format!("{n:x}-")).collect();
        let (mut before, mut after) = (secret(json!({"a": BASE64_STANDARD.encode(&value)})), secret(json!({})));
        (0..5_000).for_each(|n| meta::put(&mut after, "annotations", &format!("note-{n}"), format!("remark {n}")));
        meta::put(&mut after, "annotations", "echo", format!("it was {}", &value[50_000..50_012]));
        Secrecy::of([&before]).mask_pair(&mut before, &mut after);
        assert_eq!(meta::annotation(&after, "echo"), Some(MASK));
        assert_eq!(meta::annotation(&after, "note-7"), Some("remark 7"));
    }

    #[test]
    fn an_echo_is_scrubbed_in_any_spelling() {
        let value = "correct \"horse\"\nbattery";
        let object = secret(json!({"long": BASE64_STANDARD.encode(value), "short": BASE64_STANDARD.encode("a")}));
        let scrub = |text: &str| Scrubber::of([&object]).scrub(text);
        assert_eq!(scrub(&format!("bad key long: {value:?}")), "bad key long: \"***\"");
        assert_eq!(scrub(&format!("got {}", &value[..12])), "got ***");
        assert_eq!(scrub(&format!("data {}", object["data"])), r#"data {"long":"***","short":"***"}"#);
        assert_eq!(scrub(&format!("got {:?}", value.as_bytes()).replace(',', "")), "got [***]");
        assert_eq!(scrub("[]byte{0x63, 0x6f, 0x72, 0x72}"), "[]byte{***}");
        assert_eq!(scrub("value a is bad"), "value *** is bad");
    }
}
