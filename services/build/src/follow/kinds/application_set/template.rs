//! The two languages of an ApplicationSet's templates.

use std::sync::LazyLock;

use capstan_api::Result;
use capstan_template::{self as go, Fresh, Function, Library, Machine, Templates, function, go::json::Decoded};
use serde::Deserialize;
use serde_json::{Map, Value};

use crate::{faults::invalid, follow::trees::typed, session::limits};

/// What Go prints for a parameter that there is not.
pub(super) const MISSING: &str = "<no value>";

/// Nested for Go's templates. For the plain ones, strings under keys with dots.
pub(super) type Parameters = Map<String, Value>;

static LIBRARY: LazyLock<Library> = LazyLock::new(|| Library::new(&[capstan_helm::FUNCTIONS, FUNCTIONS]));

const FUNCTIONS: &[Function] = &[
    function("normalize", "s", |_, a| Ok(normalize(&a[0].text().lossy()).into())),
    function("slugify", "a*", |_, a| Ok(slugify(a).into())),
];

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Language {
    /// `{{name}}`, which stays as it is if there is no such parameter.
    Plain,
    /// Go's, in which a missing parameter may be an error.
    Go { is_strict: bool },
}

impl Language {
    pub fn of(spec: &Value) -> Self {
        let is_strict =
            capstan_object::meta::items(&spec["goTemplateOptions"]).iter().any(|it| it == "missingkey=error");
        if spec["goTemplate"] == true { Self::Go { is_strict } } else { Self::Plain }
    }

    /// `template` with each of its keys and strings filled in.
    pub fn fill(self, template: &Value, parameters: &Parameters) -> Result<Value> {
        Ok(match template {
            Value::String(text) => self.fill_text(text, parameters)?.into(),
            Value::Array(items) => items.iter().map(|item| self.fill(item, parameters)).collect::<Result<_>>()?,
            Value::Object(fields) => {
                let field =
                    |(key, value): (&String, _)| Ok((self.fill_text(key, parameters)?, self.fill(value, parameters)?));
                fields.iter().map(field).collect::<Result<Map<_, _>>>()?.into()
            }
            other => other.clone(),
        })
    }

    pub fn fill_text(self, text: &str, parameters: &Parameters) -> Result<String> {
        let (mut pieces, mut filled) = (text.split("{{"), String::new());
        filled.extend(pieces.next());
        match self {
            _ if filled.len() == text.len() => {}
            Self::Plain => {
                for piece in pieces {
                    match piece.split_once("}}").and_then(|(name, rest)| Some((parameters.get(name.trim())?, rest))) {
                        Some((value, rest)) => filled.extend([&typed(value), rest]),
                        None => filled.extend(["{{", piece]),
                    }
                    limits::OBJECT_BYTES.check(filled.len() as u64)?;
                }
            }
            Self::Go { is_strict } => {
                let dot = Decoded::<true>::deserialize(parameters).map_or(go::Value::Nil, |decoded| decoded.0);
                let printed = Machine::new(&Templates::default(), &LIBRARY, &mut Fresh::default())
                    .render_text(&text.into(), &dot);
                filled = printed.map_err(|error| invalid(format!("its template: {}", error.message())))?.lossy().into();
                limits::OBJECT_BYTES.check(filled.len() as u64)?;
                if is_strict && filled.contains(MISSING) {
                    return Err(invalid(format!("its template: a parameter is missing in {:?}", text.trim())));
                }
            }
        }
        Ok(filled)
    }

    /// `value` as the parameters under `key`, or at the top if that is empty.
    pub fn add(self, parameters: &mut Parameters, key: &str, value: &Value) {
        let mut inner = |name: &str, value| self.add(parameters, [key, name].join(".").trim_start_matches('.'), value);
        match value {
            Value::Object(fields) if self == Self::Plain || key.is_empty() => {
                fields.iter().for_each(|(name, value)| inner(name, value));
            }
            Value::Array(items) if self == Self::Plain => {
                items.iter().enumerate().for_each(|(place, item)| inner(&place.to_string(), item));
            }
            _ => drop(
                parameters.insert(key.into(), if self == Self::Plain { typed(value).into() } else { value.clone() }),
            ),
        }
    }
}

/// `name` as one that Kubernetes takes.
pub(super) fn normalize(name: &str) -> String {
    let mut name = name.to_lowercase().replace(|c: char| !c.is_ascii_alphanumeric() && c != '.', "-");
    name.truncate(253);
    name.trim_matches(['-', '.']).into()
}

/// The arguments are the greatest length, whether to cut between words, and the name. Only the last is needed.
fn slugify(arguments: &[go::Value]) -> String {
    let Some((name, options)) = arguments.split_last() else { return String::new() };
    let most = options.first().map_or(50, |length| length.integer().max(0) as usize);
    let name = normalize(&name.text().lossy());
    let mut slug = name.split(['-', '.']).filter(|word| !word.is_empty()).collect::<Vec<_>>().join("-");
    if slug.len() > most {
        let between = slug[..=most].rfind('-').filter(|_| options.get(1).is_none_or(go::Value::is_true));
        slug.truncate(between.unwrap_or(most));
    }
    slug.trim_end_matches('-').into()
}
