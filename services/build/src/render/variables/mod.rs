//! Flux's substitution of `${name}`, done on values and not on text, so that a quoted string stays a string.

mod expand;

use std::collections::{BTreeSet, HashMap};

use capstan_api::{Error, Fault, Reason, Result, build::v1::Source};
use capstan_yaml::{Content, Dialect, Entry, Limits, Node, Style, Tag};

use self::expand::{Expansion, Scope, Secrecy, Variable};
use crate::{
    faults::{gather, hinted},
    mask::secrets::Secrets,
    object::{Object, Pointer},
    session::{
        Session,
        limits::{self, Budget},
    },
};

const OPT_OUT: &str = "kustomize.toolkit.fluxcd.io/substitute";
const STRING_MAPS: [&str; 5] = ["annotations", "data", "labels", "matchLabels", "selector"];

#[derive(Clone)]
pub(crate) struct Variables(Scope);

impl Variables {
    /// `None` if the source gives no variable. As in Flux, not even `$$` and defaults are then filled in.
    pub fn of(session: &Session, source: &Source, secrets: &Secrets) -> Result<Option<Self>> {
        let referenced = gather(source.variables_from.iter().map(|from| {
            match session.rights.data(&from.kind, &from.namespace, &from.name) {
                Err(error) if from.optional && error.reason() == Reason::NotFound => Ok(Vec::new()),
                data => Ok(data?.into_iter().map(|(name, value)| (name, value, from.kind == "Secret")).collect()),
            }
        }))?;
        let inline = source.variables.iter().map(|(name, value)| (name.clone(), value.clone(), false));
        let all = Self::new(referenced.into_iter().flatten().chain(inline), source.lenient_variables, secrets)?;
        Ok(Some(all).filter(|all| !all.0.variables.is_empty()))
    }

    /// Of names and values, each with whether it is a Secret's. A later one wins.
    pub fn new(given: impl Iterator<Item = (String, String, bool)>, lenient: bool, secrets: &Secrets) -> Result<Self> {
        let mut variables = HashMap::new();
        for (name, value, secret) in given {
            if name.starts_with(|c: char| c.is_ascii_digit())
                || name.is_empty()
                || !name.chars().all(|c| c.is_ascii_alphanumeric() || c == '_')
            {
                return Err(Error::bad_request(format!(
                    "{name:?} cannot name a variable: use letters, digits and underscores"
                )));
            }
            // Flux drops line breaks too, which mends a value made by `echo | base64`.
            let secrecy = if secret { Secrecy::Secret } else { Secrecy::Public };
            variables.insert(name, Variable { value: value.replace('\n', ""), secrecy });
        }
        secrets.add_variables(
            variables
                .values()
                .filter(|variable| variable.secrecy == Secrecy::Secret)
                .map(|variable| variable.value.clone()),
        );
        Ok(Self(Scope { variables, lenient }))
    }

    /// A variable that is the whole of a value in a Secret is masked wherever else it goes.
    fn note_stored(&mut self, secret: &Object, secrets: &Secrets) {
        let entries = ["data", "stringData"].into_iter().filter_map(|field| secret.node.get(field)?.as_map()).flatten();
        for text in entries.filter_map(|entry| entry.value.as_text()).filter(|text| text.contains("${")) {
            let Ok(stored) = expand::expand(text, &self.0) else { continue };
            let stored = stored.text.trim().trim_matches(['"', '\'']);
            for after in text.split("${").skip(1) {
                let name = after.split(|c: char| !c.is_alphanumeric() && c != '_').next().unwrap_or_default();
                if let Some(variable) = self.0.variables.get_mut(name)
                    && variable.secrecy == Secrecy::Public
                    && !stored.is_empty()
                    && variable.value.trim().trim_matches(['"', '\'']) == stored
                {
                    variable.secrecy = Secrecy::Stored;
                    secrets.add_variables([stored.to_owned()]);
                }
            }
        }
    }

    #[tracing::instrument(name = "substitute", skip_all)]
    pub fn substitute(mut self, session: &Session, secrets: &Secrets, objects: &mut [Object]) -> Result<()> {
        let written = Budget::new(limits::OUTPUT_BYTES);
        let opted_in = |object: &Object| {
            ["labels", "annotations"].iter().all(|map| object.text(&["metadata", map, OPT_OUT]) != "disabled")
        };
        for secret in objects.iter().filter(|object| object.is_secret() && opted_in(object)) {
            self.note_stored(secret, secrets);
        }
        let results = objects.iter_mut().filter(|object| opted_in(object)).map(|object| {
            session.proceed()?;
            let in_secret = object.is_secret();
            let mut pass = Pass {
                variables: &self,
                in_secret,
                written: &written,
                sensitive: &mut object.sensitive,
                faults: Vec::new(),
            };
            pass.visit(&mut object.node, &mut Pointer::default());
            if object.generated_name.contains('$') {
                object.generated_name =
                    expand::expand(&object.generated_name, &self.0).map(|name| name.text).unwrap_or_default();
            }
            Error::check(pass.faults).map_err(|error| object.blame(error))
        });
        gather(results).map(drop)
    }
}

/// The substitution of one object.
struct Pass<'a> {
    variables: &'a Variables,
    /// Whether the object is a Secret.
    in_secret: bool,
    written: &'a Budget,
    sensitive: &'a mut BTreeSet<String>,
    faults: Vec<Fault>,
}

impl Pass<'_> {
    fn visit(&mut self, node: &mut Node, at: &mut Pointer) {
        if let Content::Scalar(text) = &node.content {
            if let Some(expanded) = self.expand(text, at) {
                let line = node.line;
                match value(node, &expanded, at) {
                    Ok(value) => *node = Node { line, ..value },
                    Err(error) => self.fail(error, at),
                }
            }
        } else if let Some(items) = node.as_seq_mut() {
            at.within("*", |at| items.iter_mut().for_each(|item| self.visit(item, at)));
        } else if let Some(entries) = node.as_map_mut() {
            for entry in entries {
                if let Some(key) = self.expand(&entry.key, at) {
                    // The marks that were made under the old key no longer match.
                    if at.within(&entry.key, |at| self.sensitive.iter().any(|field| field.starts_with(at.as_str()))) {
                        self.sensitive.insert(at.within(&key, |at| at.as_str().into()));
                    }
                    (entry.key, entry.tag) = (key.into(), Tag::Str);
                }
                at.within(&entry.key, |at| self.visit(&mut entry.value, at));
            }
        }
    }

    /// `text` with its variables filled in, if that changes it. If one is a Secret's, the value `at` is masked.
    fn expand(&mut self, text: &str, at: &Pointer) -> Option<String> {
        if !text.contains('$') || self.faults.last().is_some_and(|fault| fault.reason() == Reason::LimitExceeded) {
            return None;
        }
        let checked = expand::expand(text, &self.variables.0).and_then(|Expansion { text, secrecy }| {
            self.written.spend(text.len() as u64)?;
            let secret = match secrecy {
                Secrecy::Public => false,
                Secrecy::Stored => !(at.is_identity() || (self.in_secret && at.is_in_data())),
                Secrecy::Secret => true,
            };
            if secret && at.is_identity() {
                let message =
                    "a Secret's variable cannot be part of an object's name, namespace, type or depends-on, which plans show";
                return Err(hinted(Reason::InvalidSource, message, "take the variable from a ConfigMap"));
            }
            self.sensitive.extend(secret.then(|| at.as_str().into()));
            Ok(text)
        });
        checked.map_err(|error| self.fail(error, at)).ok().filter(|expanded| expanded != text)
    }

    fn fail(&mut self, error: Error, at: &Pointer) {
        // A key on the way may itself have come from a Secret.
        let masked = self
            .sensitive
            .iter()
            .filter(|field| at.as_str().starts_with(&format!("{field}/")))
            .min_by_key(|field| field.len());
        let field = masked.map_or(at.as_str(), String::as_str);
        let field =
            field.trim_start_matches('/').replace("/*", "[]").replace('/', ".").replace("~1", "/").replace("~0", "~");
        self.faults.extend(error.into_faults().into_iter().map(|fault| fault.in_field(&field)));
    }
}

/// What `text` means in the place of `original`. Flux reads it as YAML wherever kustomize prints no quotes.
fn value(original: &Node, text: &str, at: &Pointer) -> Result<Node> {
    let printed = || Node::map(vec![Entry::new("k", original.clone())]).to_yaml();
    if original.style != Style::Plain || printed()["k: ".len()..].starts_with(['"', '\'', '|']) {
        return Ok(Node::string(text));
    }
    // What the engine wrote anew has lost its quotes. Where only a string will do, it stays one.
    let parent = at.as_str().rsplit('/').nth(1).unwrap_or_default();
    let in_quotes =
        text.len() > 1 && ['"', '\''].iter().any(|quote| text.starts_with(*quote) && text.ends_with(*quote));
    if original.line == 0 && STRING_MAPS.contains(&parent) && !in_quotes {
        return Ok(Node::string(text));
    }
    let parsed = capstan_yaml::parse_first(
        &format!("k: {text}\n"),
        Dialect::Kubectl,
        &Limits { alias_bytes: 0, ..Limits::default() },
    );
    let value = parsed.ok().filter(|document| document.as_map().is_some_and(|entries| entries.len() == 1));
    value.and_then(|mut document| document.remove("k")).ok_or_else(|| {
        hinted(
            Reason::InvalidSource,
            "after substitution the value is not YAML",
            "put it in quotes to keep it a string",
        )
    })
}
