//! What a spec asks of the services, and as whom. A reference in it never leaves the ManifestSet's namespace, but for a Flux source.

use std::time::Duration;

use capstan_api::{
    Call, Result,
    apply::v1::{ApplyRequest, DestroyRequest, ForgetRequest},
    build::v1::Source,
    fleet::Operation,
    plan::v1::{Options, PlanRequest},
};
use capstan_object::SetName;
pub use capstan_spec::Place as Target;

use crate::{
    account::{account, call_as},
    manifest_set::{
        Metadata,
        spec::{FluxSource, Spec},
        status::Status,
    },
    options,
    watches::{Input, Interests},
};

/// A spec that has been checked.
pub struct Config {
    pub spec: Spec,
    /// The ManifestSet's.
    pub namespace: String,
    /// The user whom all is done as.
    pub account: String,
    pub set: SetName,
    pub target: Target,
    pub interval: Duration,
    pub timeout: Duration,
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
        Ok(Self {
            interval: spec.interval()?,
            timeout: spec.timeout()?,
            apply: spec.apply(&set.to_string(), &namespace, Source::default())?,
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
        let mut source = self.spec.source.flux.clone()?;
        if source.namespace.is_empty() {
            source.namespace.clone_from(&self.namespace);
        }
        Some(source)
    }

    /// The source, but for the artifact of a Flux source.
    pub fn source(&self) -> Result<Source> {
        self.spec.source(&self.namespace)
    }

    /// The objects whose change calls for a round.
    pub fn interests(&self) -> Interests {
        let (source, namespace) = (&self.spec.source, &self.namespace);
        let secrets =
            source.credentials.iter().map(|credentials| &credentials.secret_ref).chain(&source.decryption_keys);
        let mut inputs: Vec<_> = secrets.map(|secret| Input::named("", "Secret", namespace, &secret.name)).collect();
        inputs
            .extend(source.variables_from.iter().map(|from| Input::named("", from.kind.name(), namespace, &from.name)));
        let values = source.chart.iter().flat_map(|chart| &chart.values_from);
        inputs.extend(values.map(|from| Input::named("", from.kind.name(), namespace, &from.name)));
        inputs.extend(
            self.flux_source()
                .map(|flux| Input::named(FluxSource::GROUP, flux.kind.name(), &flux.namespace, &flux.name)),
        );
        inputs.extend(self.spec.target.as_ref().map(|target| match self.target {
            Target::One(_) => Input::named("", "Secret", namespace, &format!("{}-kubeconfig", target.cluster)),
            Target::Fleet(_) => Input::any("cluster.x-k8s.io", "Cluster", namespace),
        }));
        Interests { account: self.account.clone(), set: self.set.id().into(), inputs }
    }

    /// The saved plan of an apply of `source`, or without one of a destroy.
    pub fn plan(&self, source: Option<Source>) -> Operation {
        let (set, destroy) = (self.set.to_string(), source.is_none());
        Operation::Plan(PlanRequest {
            source,
            set,
            options: Some(self.options(destroy)),
            save: true,
            destroy,
            ..Default::default()
        })
    }

    /// The apply of `source`, or without one the destroy.
    pub fn change(&self, source: Option<Source>) -> Operation {
        if source.is_some() {
            return Operation::Apply(ApplyRequest { source, ..self.apply.clone() });
        }
        let (set, options, timeout) = (self.set.to_string(), Some(self.options(true)), Some(self.timeout.into()));
        Operation::Destroy(DestroyRequest { set, options, timeout, ..Default::default() })
    }

    pub fn forget(&self) -> Operation {
        Operation::Forget(ForgetRequest { set: self.set.to_string(), ..Default::default() })
    }

    fn options(&self, destroy: bool) -> Options {
        let options = self.spec.options(&self.namespace);
        if destroy { Options { selector: String::new(), ..options } } else { options }
    }
}
