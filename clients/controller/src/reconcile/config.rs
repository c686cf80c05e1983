//! What a spec asks of the services, and as whom. A reference in it never leaves the ManifestSet's namespace, but for a Flux
//! source and a dependency.

use std::{sync::Arc, time::Duration};

use capstan_api::{
    Call, Result,
    apply::v1::{ApplyRequest, DestroyRequest, ForgetRequest},
    build::v1::Source,
    fleet::Operation,
    history::v1::RollbackRequest,
    plan::v1::{Options, PlanRequest},
};
use capstan_object::{SetName, group_of};
pub use capstan_spec::Place as Target;
use capstan_spec::{
    FluxSource, Spec,
    manifest_set::{API_VERSION, KIND, Metadata, status::Status},
};

use crate::{
    account::{account, call_as},
    notify::Audience,
    options,
    secrets::SecretName,
    watches::{Cause, Input, Interests},
};

/// What a history keeps of a revision's name.
const REVISION_BYTES: usize = 500;

/// A spec that has been checked.
pub struct Config {
    pub spec: Spec,
    /// The ManifestSet's.
    pub namespace: String,
    pub name: String,
    /// The user whom all is done as.
    pub account: String,
    pub set: SetName,
    pub target: Target,
    pub interval: Duration,
    pub timeout: Duration,
    /// Who is told of its rounds, if anyone.
    pub audience: Option<Arc<Audience>>,
    /// The apply, but for its source.
    apply: ApplyRequest,
}

impl Config {
    pub fn new(metadata: &Metadata, spec: Spec, status: &Status, options: &options::Options) -> Result<Self> {
        let namespace = metadata.namespace.clone();
        let mut target = spec.place(&namespace);
        if let Target::Fleet(fleet) = &mut target {
            fleet.first.clone_from(&status.halted_by);
        }
        let account = account(&namespace, &spec, options)?;
        let set = SetName::parse(&metadata.name, spec.home(&namespace))?;
        let audience = (!spec.notify.is_empty()).then(|| Audience {
            metadata: metadata.clone(),
            account: account.clone(),
            source: spec.source.url.clone(),
            destinations: spec.notify.clone(),
        });
        let manifest_set = format!("{namespace}/{}", metadata.name);
        Ok(Self {
            name: metadata.name.clone(),
            audience: audience.map(Arc::new),
            interval: spec.interval()?,
            timeout: spec.timeout()?,
            apply: ApplyRequest { manifest_set, ..spec.apply(&set.to_string(), &namespace, Source::default())? },
            account,
            set,
            target,
            namespace,
            spec,
        })
    }

    pub fn call(&self) -> Call {
        call_as(&self.account)
    }

    /// Whether the source is fetched, and so can be out of reach.
    pub fn fetches(&self) -> bool {
        !self.spec.source.url.is_empty() || self.spec.source.flux.is_some()
    }

    /// The Flux source, with its namespace.
    pub fn flux_source(&self) -> Option<FluxSource> {
        self.spec.source.flux_source(&self.namespace)
    }

    /// The source, but for the artifact of a Flux source.
    pub fn source(&self) -> Result<Source> {
        self.spec.source(&self.namespace)
    }

    /// The Secret that a push must have proof of.
    pub fn receiver(&self) -> Option<SecretName> {
        let name = self.spec.receiver.as_ref()?.secret_ref.name.clone();
        Some(SecretName { account: self.account.clone(), namespace: self.namespace.clone(), name })
    }

    /// All that calls for a round.
    pub fn interests(&self) -> Interests {
        let (source, namespace) = (&self.spec.source, &self.namespace);
        let secret = |name: &str| Input::named("", "Secret", namespace, name, Cause::Due);
        let secrets = (source.credentials.iter().map(|credentials| &credentials.secret_ref))
            .chain(&source.decryption_keys)
            .chain(source.verify.iter().flat_map(|verify| &verify.keys_from));
        let mut inputs: Vec<_> = secrets.map(|key| secret(&key.name)).collect();
        let values = source.chart.iter().flat_map(|chart| &chart.values_from).map(|from| (from.kind, &from.name));
        let values = values.chain(source.variables_from.iter().map(|from| (from.kind, &from.name)));
        inputs.extend(values.map(|(kind, name)| Input::named("", kind.name(), namespace, name, Cause::Values)));
        inputs.extend(self.flux_source().map(|FluxSource { kind, namespace, name }| {
            Input::named(FluxSource::GROUP, kind.name(), &namespace, &name, Cause::Source)
        }));
        inputs.extend(self.spec.target.as_ref().map(|target| match self.target {
            Target::One(_) => secret(&format!("{}-kubeconfig", target.cluster)),
            Target::Fleet(_) => Input::any("cluster.x-k8s.io", "Cluster", namespace),
        }));
        let dependency =
            |(namespace, name)| Input::named(group_of(API_VERSION), KIND, namespace, name, Cause::Dependency);
        inputs.extend(self.spec.dependencies(namespace).map(dependency));
        Interests {
            account: self.account.clone(),
            name: (namespace.clone(), self.name.clone()),
            set: self.set.id().into(),
            health: self.apply.wait,
            inputs,
            receiver: self.receiver(),
        }
    }

    /// The apply of `source`, which is of `revision`. A failure is rolled back only if it `may_roll_back`.
    pub fn apply(&self, source: Source, revision: &str, may_roll_back: bool) -> Operation {
        Operation::Apply(ApplyRequest {
            source: Some(source),
            source_revision: revision[..revision.floor_char_boundary(REVISION_BYTES)].into(),
            rollback_on_failure: self.apply.rollback_on_failure && may_roll_back,
            ..self.apply.clone()
        })
    }

    pub fn destroy(&self) -> Operation {
        let (set, options, timeout) = (self.set.to_string(), Some(self.whole_options()), Some(self.timeout.into()));
        Operation::Destroy(DestroyRequest { set, options, timeout, ..Default::default() })
    }

    /// The saved plan of an apply or a destroy.
    pub fn plan(&self, change: &Operation) -> Operation {
        let request = PlanRequest { set: self.set.to_string(), save: true, ..Default::default() };
        Operation::Plan(match change.clone() {
            Operation::Apply(ApplyRequest { source, options, rollback_on_failure, .. }) => {
                PlanRequest { source, options, rollback_on_failure, ..request }
            }
            _ => PlanRequest { options: Some(self.whole_options()), destroy: true, ..request },
        })
    }

    /// The apply of a revision of the set's history in `cluster`.
    pub fn restore(&self, cluster: &str, revision: u32) -> RollbackRequest {
        let ApplyRequest { set, timeout, health_checks, manifest_set, .. } = self.apply.clone();
        let options = Some(Options { cluster: cluster.into(), ..self.whole_options() });
        RollbackRequest { set, revision, options, timeout, health_checks, manifest_set, ..Default::default() }
    }

    pub fn forget(&self) -> Operation {
        Operation::Forget(ForgetRequest { set: self.set.to_string(), ..Default::default() })
    }

    /// The options, for all members.
    fn whole_options(&self) -> Options {
        Options { selector: String::new(), ..self.spec.options(&self.namespace) }
    }
}
