//! What a spec asks of the services, and as whom. A reference in it never leaves the ManifestSet's namespace, but for a Flux source.

use std::time::Duration;

use capstan_api::{
    Call, Result,
    apply::v1::{ApplyRequest, DestroyRequest, Fleet, ForgetRequest, HealthCheck},
    build::v1::{Credentials, Decryption, Overrides, SecretRef, Source, VariableSource},
    fleet::Operation,
    plan::v1::{IgnoreRule, Mode, Options, PlanRequest},
};
use capstan_object::SetName;

use crate::{
    account::{account, call_as},
    manifest_set::{
        Metadata,
        spec::{self, FluxSource, SecretKey, Spec, invalid},
        status::Status,
    },
    options,
    watches::{Input, Interests},
};

const SHORTEST: Duration = Duration::from_secs(1);
const LONGEST: Duration = Duration::from_secs(7 * 24 * 3600);

/// Where a set is.
pub enum Target {
    /// In one cluster: `NAMESPACE/NAME`, or nothing for the controller's own.
    One(String),
    Fleet(Fleet),
}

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
}

impl Config {
    pub fn new(metadata: &Metadata, spec: Spec, status: &Status, options: &options::Options) -> Result<Self> {
        let namespace = metadata.namespace.clone();
        let (target, home) = match &spec.target {
            None => (Target::One(String::new()), &namespace),
            Some(target) if target.cluster_selector.is_empty() => {
                (Target::One(format!("{namespace}/{}", target.cluster)), &target.set_namespace)
            }
            Some(target) => {
                let fleet = Fleet {
                    selector: target.cluster_selector.clone(),
                    namespace: namespace.clone(),
                    all_namespaces: false,
                    parallel: target.parallel,
                    include_unwell: target.include_unwell,
                    first: status.halted_by.clone(),
                };
                (Target::Fleet(fleet), &target.set_namespace)
            }
        };
        Ok(Self {
            account: account(&namespace, &spec, options)?,
            set: SetName::parse(&metadata.name, home)?,
            interval: duration("spec.interval", &spec.interval)?,
            timeout: duration("spec.timeout", &spec.timeout)?,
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
        let asked = &self.spec.source;
        // With none of these, the path would be one on the server.
        if asked.inline.is_empty() && asked.files.is_empty() && asked.url.is_empty() && asked.flux.is_none() {
            return Err(invalid("spec.source", "needs one of inline, files, url and flux"));
        }
        let secret = |SecretKey { name, key }: &SecretKey| SecretRef {
            namespace: self.namespace.clone(),
            name: name.clone(),
            key: key.clone(),
        };
        let variables_from = asked.variables_from.iter().map(|from| VariableSource {
            kind: from.kind.name().into(),
            namespace: self.namespace.clone(),
            name: from.name.clone(),
            optional: from.optional,
        });
        let keys: Vec<_> = asked.decryption_keys.iter().map(secret).collect();
        Ok(Source {
            text: asked.inline.clone(),
            files: asked.files.clone().into_iter().collect(),
            url: asked.url.clone(),
            path: match asked.path.as_str() {
                "" if !asked.inline.is_empty() => "spec.source.inline".into(),
                path => path.into(),
            },
            digest: asked.digest.clone(),
            plain_http: asked.plain_http,
            credentials: asked.credentials.as_ref().map(|credentials| Credentials {
                username: credentials.username.clone(),
                secret: Some(secret(&credentials.secret_ref)),
                ..Credentials::default()
            }),
            recursive: asked.recursive,
            flux: asked.build_as_flux || asked.flux.is_some(),
            enable_helm: asked.enable_helm,
            chart: asked.chart.as_ref().map(|chart| super::chart::to_request(chart, &self.namespace)),
            overrides: asked.overrides.clone().map(
                |spec::Overrides { namespace, name_prefix, name_suffix, images, labels, annotations }| Overrides {
                    namespace,
                    name_prefix,
                    name_suffix,
                    images,
                    labels,
                    annotations,
                },
            ),
            variables: asked.variables.clone(),
            variables_from: variables_from.collect(),
            lenient_variables: asked.lenient_variables,
            decryption: (!keys.is_empty()).then(|| Decryption { secrets: keys, ..Decryption::default() }),
            ..Source::default()
        })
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
        let (set, options, timeout) =
            (self.set.to_string(), Some(self.options(source.is_none())), Some(self.timeout.into()));
        if source.is_none() {
            return Operation::Destroy(DestroyRequest { set, options, timeout, plan: None });
        }
        let check = |spec::HealthCheck { api_version, kind, in_progress, failed, current }| HealthCheck {
            api_version,
            kind,
            in_progress,
            failed,
            current,
        };
        let (wait, health_checks) = (self.spec.wait, self.spec.health_checks.iter().cloned().map(check).collect());
        Operation::Apply(ApplyRequest { source, set, options, wait, timeout, health_checks, plan: None })
    }

    pub fn forget(&self) -> Operation {
        Operation::Forget(ForgetRequest { set: self.set.to_string(), ..Default::default() })
    }

    fn options(&self, destroy: bool) -> Options {
        let spec = &self.spec;
        let mode = match spec.mode.unwrap_or_default() {
            spec::Mode::ServerSideApply => Mode::Unspecified,
            spec::Mode::MergePatch => Mode::MergePatch,
            spec::Mode::StrategicMergePatch => Mode::StrategicMergePatch,
            spec::Mode::AdditiveMergePatch => Mode::AdditiveMergePatch,
            spec::Mode::Replace => Mode::Replace,
            spec::Mode::EnsureExists => Mode::EnsureExists,
        };
        let rule = |spec::IgnoreRule { kind, namespace, name, paths, managers }| IgnoreRule {
            kind,
            namespace,
            name,
            paths,
            managers,
        };
        Options {
            regenerate: Vec::new(),
            namespace: spec.namespace.clone(),
            default_namespace: self.set.namespace().into(),
            selector: if destroy { String::new() } else { spec.selector.clone() },
            force_conflicts: spec.force_conflicts,
            adopt: spec.adopt,
            recreate: spec.recreate,
            allow_mass_prune: spec.allow_mass_prune,
            allow_data_loss: spec.allow_data_loss,
            thorough: spec.thorough,
            mode: mode.into(),
            ignore: spec.ignore.iter().cloned().map(rule).collect(),
            cluster: String::new(),
        }
    }
}

fn duration(field: &str, text: &str) -> Result<Duration> {
    let duration = capstan_runtime::parse_duration(text).map_err(|problem| invalid(field, problem))?;
    if (SHORTEST..=LONGEST).contains(&duration) {
        Ok(duration)
    } else {
        Err(invalid(field, "must be from a second to a week"))
    }
}
