//! How an object is written, and what that would give.

use std::{borrow::Cow, cell::LazyCell};

use serde_json::Value;

use crate::{
    Desired, Mode, Path, Segment, defaults, is_built_in,
    managed::{self, Entry, Shape},
    merge::{self, Apply},
    meta, patch,
    redact::Secrecy,
    schema::Model,
    taken_over,
};

/// How to write or delete one object so that exactly the planned change happens.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Instruction {
    /// The resource's plural name in the API.
    pub plural: String,
    /// How to write.
    pub mode: Mode,
    /// The uid of the live object that was planned against. Empty if there was none.
    pub uid: String,
    /// Its resourceVersion.
    pub resource_version: String,
    /// A digest of what the plan rests on.
    pub fingerprint: String,
    /// The fields to leave as they are.
    pub ignored: Vec<Path>,
    /// The field managers whose fields become ours.
    pub take_over: Vec<String>,
    /// The fields that are claimed in order to remove them.
    pub claimed: Vec<Path>,
    /// Whether the manifest's status is sent too.
    pub with_status: bool,
    /// The maps and lists of a custom resource that a patch empties first.
    pub emptied: Vec<Path>,
    /// [What a takeover makes](Write::owners) of the `managedFields` of that resourceVersion. If empty, it is read first.
    pub owners: String,
}

impl Instruction {
    /// An instruction that is bound to the present state of `live`.
    pub fn against(plural: &str, live: &Value) -> Self {
        let (uid, resource_version) = (meta::text(live, "uid").into(), meta::text(live, "resourceVersion").into());
        Self { plural: plural.into(), uid, resource_version, ..Self::default() }
    }

    /// This instruction for the object with `uid`, whatever its state.
    #[must_use]
    pub fn by_uid(&self, uid: &str) -> Self {
        let (resource_version, fingerprint, owners) = Default::default();
        Self { uid: uid.into(), resource_version, fingerprint, owners, ..self.clone() }
    }
}

/// An object, and how to write it.
#[derive(Clone, Copy)]
pub struct Write<'a> {
    /// The object.
    pub desired: &'a Desired,
    /// How to write it.
    pub instruction: &'a Instruction,
}

impl<'a> Write<'a> {
    /// Whether the mode is server-side apply.
    pub fn is_apply(&self) -> bool {
        self.instruction.mode == Mode::ServerSideApply
    }

    /// Whether a patch comes before the apply, to make fields ours or to empty some.
    pub fn takes_over(&self) -> bool {
        let Instruction { take_over, claimed, emptied, .. } = self.instruction;
        self.is_apply() && !(take_over.is_empty() && claimed.is_empty() && emptied.is_empty())
    }

    /// The manifest as it is sent to `live`, without preconditions.
    pub fn body(&self, live: Option<&Value>) -> Cow<'a, Value> {
        let Instruction { mode, ignored, take_over, with_status, .. } = self.instruction;
        let mut body = Cow::Borrowed(&self.desired.body);
        if let Some(status) = self.desired.status.as_ref().filter(|_| *with_status) {
            body.to_mut()["status"] = status.clone();
        }
        if let Some(live) = live.filter(|_| !ignored.is_empty()) {
            patch::leave_alone(body.to_mut(), live, ignored, self.is_apply(), take_over);
        }
        if matches!(mode, Mode::MergePatch | Mode::StrategicMergePatch) {
            patch::remember(body.to_mut());
        }
        body
    }

    /// What is sent to change `live` in a mode other than server-side apply.
    pub fn payload(&self, body: &Value, live: &Value, strategic: bool) -> Value {
        let mut payload = match self.instruction.mode {
            Mode::Replace => patch::replacement(body, live),
            Mode::MergePatch | Mode::StrategicMergePatch => patch::three_way(body, live, strategic),
            _ => patch::additive(body),
        };
        for path in &self.instruction.claimed {
            if self.instruction.mode == Mode::Replace {
                path.remove(&mut payload);
            } else {
                path.set(&mut payload, Value::Null);
            }
        }
        payload
    }

    /// The server-side apply of `body`, which is this write's.
    pub fn apply<'b>(&self, body: &'b Value) -> Apply<'b>
    where
        'a: 'b,
    {
        Apply { body, take_over: &self.instruction.take_over, claimed: &self.instruction.claimed }
    }

    /// What the patch before the apply makes of `live`. No value changes but those that are emptied, and the `type`
    /// of a union that has one of them: the server fills in an emptied struct's defaults by that type.
    pub fn taken_over(&self, live: &Value) -> Value {
        let Instruction { take_over, claimed, emptied, .. } = self.instruction;
        let (mut result, body) =
            (taken_over(live, take_over, claimed, emptied), LazyCell::new(|| self.body(Some(live))));
        // A `spec` with a type, as a Service has, is no union.
        for path in emptied.iter().filter(|path| path.0.len() > 2 && defaults::are_known(live)) {
            let tag = path.parent().join(Segment::Field("type".into()));
            if let Some(stored) = tag.get_mut(&mut result) {
                *stored = tag.get(&body).cloned().unwrap_or_default();
            }
        }
        result
    }

    /// The `managedFields` after that patch, as JSON, if it changes nothing else and they can hold no secret value.
    pub fn owners(&self, live: &Value) -> Option<String> {
        let after = self.takes_over().then(|| self.taken_over(live))?;
        let owners = after["metadata"]["managedFields"].to_string();
        // A field set has the keys of maps and lists, and the members of sets. The keys of a Secret's data are no secret.
        let is_plain_secret = self.desired.id.is_secret() && !owners.contains(r#""k:"#) && !owners.contains(r#""v:"#);
        let is_open = is_plain_secret || Secrecy::of([live, &self.desired.body]).is_empty();
        (is_open && meta::content(&after, true) == meta::content(live, true)).then_some(owners)
    }

    /// What an update of `live` would most likely give, without the server.
    pub fn predicted(&self, live: &Value, model: &Model) -> Value {
        let body = self.body(Some(live));
        match self.instruction.mode {
            Mode::ServerSideApply => self.apply(&body).predicted(live, model),
            Mode::Replace => merge::stored(self.payload(&body, live, false), Some(live), model),
            _ => merge::stored(self.patched(&body, live, model), Some(live), model),
        }
    }

    /// What a create would most likely give, without the server.
    pub fn predicted_anew(&self, model: &Model) -> Value {
        let body = self.body(None);
        let mut result = merge::stored(body.clone().into_owned(), None, model);
        self.apply(&body).note_keys(&mut result, model);
        result
    }

    /// `live` after the patch of a mode that sends one, before the server fills in defaults.
    fn patched(&self, body: &Value, live: &Value, model: &Model) -> Value {
        let strategic = self.instruction.mode == Mode::StrategicMergePatch && is_built_in(&self.desired.id.group);
        merge::patched(live, &self.payload(body, live, strategic), model, strategic)
    }

    /// The fields that no one has set, that a new object would not have as they are, and that go if they are claimed.
    pub fn leftovers(&self, live: &Value, model: &Model) -> Vec<Path> {
        let body = self.body(Some(live));
        match self.instruction.mode {
            Mode::ServerSideApply => self.apply(&body).leftovers(live, model),
            // Whoever makes an object by an update owns its defaults too, so only the last manifest tells them apart.
            Mode::MergePatch | Mode::StrategicMergePatch if defaults::are_known(live) => {
                let (last, others) = (patch::last_applied(live), managed::union(self.others(live)));
                let sets = |manifest: &Value, path: &Path| {
                    path.get(manifest).is_some() || Shape(Some(&others)).under(path, live).is_some()
                };
                let merged = self.patched(&body, live, model);
                defaults::outdated(live, &merged, |path| sets(&last, path), |path| sets(&body, path)).removable
            }
            _ => Vec::new(),
        }
    }

    /// A field that we have set and no longer send, and that only a new object would be rid of.
    pub fn stuck(&self, live: &Value) -> Option<Path> {
        let path = defaults::stuck(live, &self.desired.body).filter(|path| !self.instruction.ignored.contains(path))?;
        let (owns, drops) =
            (|entry: Entry<'_>| entry.owns(&path, live), self.instruction.mode != Mode::AdditiveMergePatch);
        (drops && managed::entries(live).any(owns) && !self.others(live).any(owns)).then_some(path)
    }

    /// The entries of the managers whose fields do not become ours.
    pub fn others<'b>(&self, live: &'b Value) -> impl Iterator<Item = Entry<'b>> {
        managed::entries(live).filter(|entry| !entry.is_capstan() && !entry.becomes_ours(&self.instruction.take_over))
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::managed::tests::sample;

    #[test]
    fn owners_are_given_only_if_they_are_the_whole_patch_and_hold_no_secret() {
        let owners = |live: &Value, emptied: &[Path]| {
            let take_over = vec!["mesh".into()];
            let instruction = Instruction { take_over, emptied: emptied.into(), ..Instruction::default() };
            Write { desired: &Desired::of(sample()), instruction: &instruction }.owners(live)
        };
        let mut live = sample();
        assert!(owners(&live, &[]).is_some_and(|owners| owners.contains("proxy") && !owners.contains("mesh")));
        assert_eq!(owners(&live, &[Path::fields(["spec", "containers"])]), None);
        meta::put(&mut live, "annotations", meta::SENSITIVE, "/spec/containers/2/name");
        assert_eq!(owners(&live, &[]), None);
    }
}
