//! The marks that steer how an object is applied, in Capstan's spelling and in its peers'.

use capstan_api::{Fault, Reason};
use serde_json::Value;

use crate::{Id, Path, SetName, meta};

/// What an object's labels and annotations ask for.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Directives {
    /// Lower waves are applied, and healthy, before higher ones start.
    pub wave: i64,
    /// Set when the object is a hook.
    pub hook: Option<Hook>,
    /// Objects that must be healthy first.
    pub depends_on: Vec<Id>,
    /// What keeps the object from being deleted.
    pub protection: Protection,
    /// Leave the object as it is.
    pub hold: bool,
    /// Replace the object when an immutable field changes.
    pub recreate: bool,
    /// How to write the object, if it says.
    pub mode: Option<Mode>,
    /// Fields to leave alone.
    pub ignore_paths: Vec<Path>,
    /// Field managers whose fields are left alone.
    pub ignore_managers: Vec<String>,
}

/// How an object is written.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Mode {
    /// Server-side apply.
    #[default]
    ServerSideApply,
    /// A three-way merge patch.
    MergePatch,
    /// A three-way strategic merge patch, or a merge patch for kinds that take none.
    StrategicMergePatch,
    /// A merge patch that removes nothing.
    AdditiveMergePatch,
    /// The whole object is replaced, but for its live finalizers and metadata.
    Replace,
    /// The object is created if it is missing, and never changed.
    EnsureExists,
}

/// What an object's marks say about deleting it, from the weakest to the strongest.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub enum Protection {
    /// Nothing.
    #[default]
    None,
    /// Someone has to confirm it.
    UntilApproved,
    /// It is never deleted.
    Always,
}

/// When a hook runs, in the order of an apply.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Phase {
    /// Before any member is written.
    Before,
    /// Among the members, in its wave.
    During,
    /// After every member is written and healthy.
    After,
    /// Only if the apply fails.
    OnFailure,
    /// Before a destroy.
    BeforeDestroy,
    /// After a destroy.
    AfterDestroy,
}

impl Phase {
    /// Whether it is part of a destroy, and not of an apply.
    pub fn is_of_destroy(self) -> bool {
        matches!(self, Self::BeforeDestroy | Self::AfterDestroy)
    }
}

/// An object that is made at a certain point of an apply.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Hook {
    /// When it runs. Empty for a hook that is skipped, such as a Helm test.
    pub runs: Vec<(Phase, Occasion)>,
    /// Among the hooks of a phase and wave, lower weights run first.
    pub weight: i64,
    /// Whether it takes turns with such hooks of its weight, by name, as Helm's do.
    pub serial: bool,
    /// When it is deleted, besides before it runs again.
    pub delete: DeletePolicy,
}

impl Hook {
    /// Whether some apply or destroy would run both in one phase.
    pub fn meets(&self, other: &Self) -> bool {
        let together = |a: Occasion, b: Occasion| a == b || a == Occasion::Always || b == Occasion::Always;
        self.runs.iter().any(|(phase, a)| other.runs.iter().any(|(same, b)| phase == same && together(*a, *b)))
    }
}

/// Which applies a hook takes part in.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Occasion {
    /// All.
    Always,
    /// The first.
    Install,
    /// All but the first.
    Upgrade,
}

/// When a finished hook is deleted.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct DeletePolicy {
    /// After it has succeeded.
    pub on_success: bool,
    /// After it has failed.
    pub on_failure: bool,
}

#[derive(Clone, Copy)]
enum Meaning {
    Hold,
    Recreate,
    Mode(Mode),
}

const ARGO_OPTIONS: &str = "argocd.argoproj.io/sync-options";
const FLUX_SSA: &str = "kustomize.toolkit.fluxcd.io/ssa";

/// A key, one of the values in its comma list, and what that means.
const SWITCHES: &[(&str, &str, Meaning)] = &[
    ("capstan.dev/hold", "true", Meaning::Hold),
    ("deploy.razee.io/debug", "true", Meaning::Hold),
    ("kustomize.toolkit.fluxcd.io/reconcile", "disabled", Meaning::Hold),
    (FLUX_SSA, "Ignore", Meaning::Hold),
    ("capstan.dev/recreate", "true", Meaning::Recreate),
    ("kustomize.toolkit.fluxcd.io/force", "enabled", Meaning::Recreate),
    ("kapp.k14s.io/update-strategy", "fallback-on-replace", Meaning::Recreate),
    (ARGO_OPTIONS, "Force=true", Meaning::Recreate),
    (ARGO_OPTIONS, "Replace=true", Meaning::Mode(Mode::Replace)),
    (FLUX_SSA, "IfNotPresent", Meaning::Mode(Mode::EnsureExists)),
];

/// The marks that protect: a key, the start of a word in its comma list, and the rests of that word that do not.
/// Any other value protects, since whoever wrote it meant something, and a delete cannot be taken back.
const PROTECTIONS: &[(&str, &str, &[&str])] = &[
    ("capstan.dev/keep", "", &["false"]),
    ("capstan.dev/hold", "", &["false"]),
    (ARGO_OPTIONS, "Prune=", &["true"]),
    (ARGO_OPTIONS, "Delete=", &["true"]),
    ("kustomize.toolkit.fluxcd.io/prune", "", &["enabled"]),
    ("kustomize.toolkit.fluxcd.io/reconcile", "", &["enabled"]),
    ("helm.sh/resource-policy", "", &[]),
    ("cli-utils.sigs.k8s.io/on-remove", "", &[]),
    ("client.lifecycle.config.k8s.io/deletion", "", &[]),
    ("kapp.k14s.io/delete-strategy", "", &[]),
    ("deploy.razee.io/Reconcile", "", &["true"]),
    ("deploy.razee.io/debug", "", &["false"]),
];

/// The annotation that answers Argo CD's `Prune=confirm` and `Delete=confirm`.
const DELETION_APPROVED: &str = "argocd.argoproj.io/deletion-approved";

const MODES: &[(&str, Mode)] = &[
    ("ServerSideApply", Mode::ServerSideApply),
    ("Apply", Mode::ServerSideApply),
    ("MergePatch", Mode::MergePatch),
    ("StrategicMergePatch", Mode::StrategicMergePatch),
    ("AdditiveMergePatch", Mode::AdditiveMergePatch),
    ("Replace", Mode::Replace),
    ("EnsureExists", Mode::EnsureExists),
];

type Run = Option<(Phase, Occasion)>;

const fn always(phase: Phase) -> Run {
    Some((phase, Occasion::Always))
}

/// The keys that make a hook, each with its words. The first key that an object has counts.
const HOOKS: &[(&str, &[(&str, Run)])] = &[
    (
        "capstan.dev/hook",
        &[
            ("before", always(Phase::Before)),
            ("during", always(Phase::During)),
            ("after", always(Phase::After)),
            ("on-failure", always(Phase::OnFailure)),
            ("before-destroy", always(Phase::BeforeDestroy)),
            ("after-destroy", always(Phase::AfterDestroy)),
            ("skip", None),
        ],
    ),
    (
        "argocd.argoproj.io/hook",
        &[
            ("PreSync", always(Phase::Before)),
            ("Sync", always(Phase::During)),
            ("PostSync", always(Phase::After)),
            ("SyncFail", always(Phase::OnFailure)),
            ("PreDelete", always(Phase::BeforeDestroy)),
            ("PostDelete", always(Phase::AfterDestroy)),
            ("Skip", None),
        ],
    ),
    (
        "helm.sh/hook",
        &[
            ("pre-install", Some((Phase::Before, Occasion::Install))),
            ("pre-upgrade", Some((Phase::Before, Occasion::Upgrade))),
            ("post-install", Some((Phase::After, Occasion::Install))),
            ("post-upgrade", Some((Phase::After, Occasion::Upgrade))),
            ("pre-delete", always(Phase::BeforeDestroy)),
            ("post-delete", always(Phase::AfterDestroy)),
            ("pre-rollback", None),
            ("post-rollback", None),
            ("test", None),
            ("test-success", None),
            ("test-failure", None),
        ],
    ),
];

const DELETE_POLICY_KEYS: [&str; 3] =
    ["capstan.dev/hook-delete-policy", "argocd.argoproj.io/hook-delete-policy", "helm.sh/hook-delete-policy"];

/// Each word, and whether it deletes after success and after failure.
const DELETE_POLICIES: &[(&str, (bool, bool))] = &[
    ("before-hook-creation", (false, false)),
    ("hook-succeeded", (true, false)),
    ("hook-failed", (false, true)),
    ("BeforeHookCreation", (false, false)),
    ("HookSucceeded", (true, false)),
    ("HookFailed", (false, true)),
];

const DEPENDS_ON: &str = "config.kubernetes.io/depends-on";
const IGNORE_FIELDS: &str = "capstan.dev/ignore-fields";

impl Directives {
    /// Reads the marks, and passes over those that are malformed. For live objects, which anyone can mark.
    pub fn of(object: &Value) -> Self {
        Self::checked(object).0
    }

    /// Reads the marks, with a fault for each that is malformed. For manifests.
    pub fn checked(object: &Value) -> (Self, Vec<Fault>) {
        let (mut marks, mut directives) = (Marks::of(object), Self::default());
        if marks.entries.is_empty() {
            return (directives, marks.faults);
        }

        for (key, word, meaning) in SWITCHES {
            match meaning {
                _ if !marks.words(key).any(|given| given.eq_ignore_ascii_case(word)) => {}
                Meaning::Hold => directives.hold = true,
                Meaning::Recreate => directives.recreate = true,
                Meaning::Mode(mode) => directives.mode = Some(*mode),
            }
        }
        for key in ["capstan.dev/keep", "capstan.dev/hold", "capstan.dev/recreate"] {
            marks.choices(key, &[("true", ()), ("false", ())]);
        }
        for key in ["deploy.razee.io/mode", "capstan.dev/mode"] {
            directives.mode = marks.choices(key, MODES).pop().or(directives.mode);
        }
        directives.protection = marks.protection();
        directives.wave = marks.number(&["capstan.dev/wave", "argocd.argoproj.io/sync-wave"]);
        directives.hook = marks.hook();
        directives.depends_on = marks.parsed(DEPENDS_ON, marks.words(DEPENDS_ON).collect(), dependency);
        directives.ignore_managers = marks.words("capstan.dev/ignore-managers").map(str::to_owned).collect();
        let paths = meta::annotation(object, IGNORE_FIELDS).map(split_paths).unwrap_or_default();
        directives.ignore_paths = marks.parsed(IGNORE_FIELDS, paths, str::parse);
        (directives, marks.faults)
    }
}

struct Marks<'a> {
    object: &'a Value,
    /// The annotations, and then the labels, that may be marks. Most objects have none.
    entries: Vec<(&'a str, &'a str)>,
    faults: Vec<Fault>,
}

impl<'a> Marks<'a> {
    fn of(object: &'a Value) -> Self {
        // Every mark has a dotted prefix.
        let may_be_mark = |key: &str| {
            key.contains('/') && !key.starts_with("app.") && ![SetName::PART_OF, SetName::ANNOTATION].contains(&key)
        };
        let sections = ["annotations", "labels"].into_iter().filter_map(|name| object["metadata"][name].as_object());
        let entries = sections.flatten().filter(|(key, _)| may_be_mark(key));
        let entries = entries.filter_map(|(key, value)| Some((key.as_str(), value.as_str()?))).collect();
        Self { object, entries, faults: Vec::new() }
    }

    /// The comma-separated words of a mark, whether it is an annotation or a label.
    fn words(&self, key: &str) -> impl Iterator<Item = &'a str> + use<'a> {
        let mut found = self.entries.iter().filter(|entry| entry.0 == key).map(|entry| entry.1);
        let values = [found.next(), found.next()];
        values.into_iter().flatten().flat_map(|list| list.split(',')).map(str::trim).filter(|word| !word.is_empty())
    }

    fn parsed<T>(&mut self, key: &str, words: Vec<&str>, parse: impl Fn(&str) -> Result<T, String>) -> Vec<T> {
        let mut report = |message| {
            let section = if meta::annotation(self.object, key).is_some() { "annotations" } else { "labels" };
            let field = Path::fields(["metadata", section, key]).to_string();
            self.faults.push(Fault::new(Reason::InvalidObject, message).in_field(field));
        };
        words.into_iter().filter_map(|word| parse(word).map_err(&mut report).ok()).collect()
    }

    fn choices<T: Copy>(&mut self, key: &str, table: &[(&str, T)]) -> Vec<T> {
        self.parsed(key, self.words(key).collect(), |word| {
            let found = table.iter().find(|(known, _)| known.eq_ignore_ascii_case(word)).map(|(_, value)| *value);
            found.ok_or_else(|| {
                let known: Vec<_> = table.iter().map(|(known, _)| *known).collect();
                format!("{word:?} is not one of {}", known.join(", "))
            })
        })
    }

    fn number(&mut self, keys: &[&str]) -> i64 {
        let parse = |word: &str| word.parse().map_err(|_| format!("{word:?} is not an integer"));
        keys.iter().find_map(|key| self.parsed(key, self.words(key).collect(), parse).first().copied()).unwrap_or(0)
    }

    fn protection(&self) -> Protection {
        let approved = self.words(DELETION_APPROVED).any(|word| !word.eq_ignore_ascii_case("false"));
        let of_row = |&(key, start, harmless): &'static (&str, &str, &[&str])| {
            self.words(key).filter_map(move |word| {
                let (own, value) = word.split_at_checked(start.len())?;
                let is = |known: &str| value.trim().eq_ignore_ascii_case(known);
                match key == ARGO_OPTIONS && is("confirm") {
                    _ if !own.eq_ignore_ascii_case(start) || harmless.iter().copied().any(is) => None,
                    true => (!approved).then_some(Protection::UntilApproved),
                    false => Some(Protection::Always),
                }
            })
        };
        PROTECTIONS.iter().flat_map(of_row).max().unwrap_or_default()
    }

    fn hook(&mut self) -> Option<Hook> {
        // Helm 2 marked CRDs as hooks to have them installed first, which the graph does anyway.
        let (key, words) = HOOKS.iter().find(|(key, _)| self.words(key).any(|word| word != "crd-install"))?;
        let policies: Vec<_> = DELETE_POLICY_KEYS.iter().flat_map(|key| self.choices(key, DELETE_POLICIES)).collect();
        Some(Hook {
            runs: self.choices(key, words).into_iter().flatten().collect(),
            weight: self.number(&["capstan.dev/hook-weight", "helm.sh/hook-weight"]),
            serial: key.starts_with("helm.sh/"),
            delete: DeletePolicy {
                on_success: policies.iter().any(|policy| policy.0),
                on_failure: policies.iter().any(|policy| policy.1),
            },
        })
    }
}

fn dependency(word: &str) -> Result<Id, String> {
    match word.split('/').collect::<Vec<_>>()[..] {
        [group, "namespaces", namespace, kind, name] => Ok(Id::new(group, kind, namespace, name)),
        [group, kind, name] => Ok(Id::new(group, kind, "", name)),
        _ => Err(format!("{word:?} is neither GROUP/namespaces/NAMESPACE/Kind/NAME nor GROUP/Kind/NAME")),
    }
}

/// Splits a list of paths at line ends, and at commas outside brackets.
pub(crate) fn split_paths(list: &str) -> Vec<&str> {
    let mut inside = false;
    let separates = |c: char| {
        inside = (inside || c == '[') && c != ']';
        c == '\n' || (c == ',' && !inside)
    };
    list.split(separates).map(str::trim).filter(|path| !path.is_empty()).collect()
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    fn read(annotations: Value) -> (Directives, Vec<Fault>) {
        Directives::checked(&json!({"metadata": {"annotations": annotations}}))
    }

    #[test]
    fn peers_marks_keep_their_meaning() {
        let (argo, _) = read(json!({ARGO_OPTIONS: "Validate=false, Prune=false,Replace=true"}));
        assert!(argo.protection == Protection::Always && !argo.recreate && argo.mode == Some(Mode::Replace));
        let flux = json!({"metadata": {"labels": {"kustomize.toolkit.fluxcd.io/reconcile": "Disabled"}}});
        assert!(Directives::of(&flux).hold);
        let (helm, _) = read(json!({
            "helm.sh/hook": "pre-install,post-upgrade", "helm.sh/hook-weight": "-5",
            "helm.sh/hook-delete-policy": "before-hook-creation,hook-succeeded",
        }));
        let runs = vec![(Phase::Before, Occasion::Install), (Phase::After, Occasion::Upgrade)];
        let delete = DeletePolicy { on_success: true, on_failure: false };
        assert_eq!(helm.hook, Some(Hook { runs, weight: -5, serial: true, delete }));
        assert_eq!(read(json!({"helm.sh/hook": "test"})).0.hook.unwrap().runs, []);
    }

    #[test]
    fn a_protection_mark_protects_unless_its_value_is_known_not_to() {
        for (marks, protection) in [
            (json!({ARGO_OPTIONS: "Prune=true,PruneLast=true,Validate=false"}), Protection::None),
            (json!({ARGO_OPTIONS: "Prune=confirm"}), Protection::UntilApproved),
            (json!({ARGO_OPTIONS: "Delete=Confirm", DELETION_APPROVED: "false"}), Protection::UntilApproved),
            (json!({ARGO_OPTIONS: "Prune=confirm", DELETION_APPROVED: "2027-01-01T00:00:00Z"}), Protection::None),
            (json!({ARGO_OPTIONS: "Prune=confirm,Delete=false", DELETION_APPROVED: "true"}), Protection::Always),
            (json!({ARGO_OPTIONS: "Prune=never"}), Protection::Always),
            (json!({"kustomize.toolkit.fluxcd.io/prune": "Enabled", "helm.sh/resource-policy": ""}), Protection::None),
            (json!({"kustomize.toolkit.fluxcd.io/prune": "false"}), Protection::Always),
            (json!({"helm.sh/resource-policy": "retain"}), Protection::Always),
            (json!({"capstan.dev/keep": "yes"}), Protection::Always),
            (json!({"capstan.dev/keep": "false"}), Protection::None),
        ] {
            assert_eq!(read(marks.clone()).0.protection, protection, "{marks}");
        }
    }

    #[test]
    fn lists_of_paths_and_dependencies_are_split() {
        let (read, faults) = read(json!({
            IGNORE_FIELDS: "spec.replicas, spec.ports[port=53,protocol=UDP].name\n/data/a",
            DEPENDS_ON: "/namespaces/a/ConfigMap/b,rbac.authorization.k8s.io/ClusterRole/c",
        }));
        assert_eq!((read.ignore_paths.len(), faults.len()), (3, 0));
        assert_eq!(read.depends_on[0], Id::new("", "ConfigMap", "a", "b"));
    }

    #[test]
    fn a_malformed_mark_is_a_fault_that_names_it() {
        let (_, faults) =
            read(json!({"capstan.dev/keep": "yes", "capstan.dev/wave": "one", "capstan.dev/hook": "soon"}));
        assert_eq!(faults.len(), 3);
        assert_eq!(
            faults[0].to_string(),
            r#"metadata.annotations["capstan.dev/keep"]: "yes" is not one of true, false"#
        );
    }
}
