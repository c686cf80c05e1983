//! What a spec asks of the services.
//!
//! `namespace` is everywhere that of the ManifestSet, or of an entry's `set`. A reference never leaves it.

use std::time::Duration;

use capstan_api::{
    Result,
    apply::v1::{ApplyRequest, Fleet, HealthCheck},
    build::v1::{
        Chart, Credentials, Decryption, Overrides, Patch, PatchTarget, SecretRef, Source, Values, ValuesObject,
        VariableSource, Verification, values::From,
    },
    plan::v1::{IgnoreRule, Mode, Options},
};
use jiff::fmt::friendly::SpanParser;

use crate::spec::{self, SecretKey, Spec, invalid};

const SHORTEST: Duration = Duration::from_secs(1);
const LONGEST: Duration = Duration::from_secs(7 * 24 * 3600);

/// Where a set is.
pub enum Place {
    /// In one cluster: `NAMESPACE/NAME`, or nothing for the one that the services reach.
    One(String),
    /// In each cluster of a fleet.
    Fleet(Fleet),
}

impl Spec {
    /// The cluster or clusters of the set.
    pub fn place(&self, namespace: &str) -> Place {
        match &self.target {
            None => Place::One(String::new()),
            Some(target) if target.cluster_selector.is_empty() => Place::One(within(namespace, &target.cluster)),
            Some(target) => Place::Fleet(Fleet {
                selector: target.cluster_selector.clone(),
                namespace: namespace.into(),
                parallel: target.parallel,
                include_unwell: target.include_unwell,
                ..Fleet::default()
            }),
        }
    }

    /// The namespace, in those clusters, of the inventory and of objects that name none.
    pub fn home<'a>(&'a self, namespace: &'a str) -> &'a str {
        self.target.as_ref().map_or(namespace, |target| &target.set_namespace)
    }

    /// The namespace and name of each ManifestSet that it depends on.
    pub fn dependencies<'a>(&'a self, namespace: &'a str) -> impl Iterator<Item = (&'a str, &'a str)> {
        self.depends_on
            .iter()
            .map(move |on| (if on.namespace.is_empty() { namespace } else { &on.namespace }, &*on.name))
    }

    /// The longest time between two rounds.
    pub fn interval(&self) -> Result<Duration> {
        duration("spec.interval", &self.interval)
    }

    /// How long the build may take, and the apply to one cluster.
    pub fn timeout(&self) -> Result<Duration> {
        duration("spec.timeout", &self.timeout)
    }

    /// The source, but for the artifact of a Flux source. One that [is a path](spec::Source::is_path) is an error.
    pub fn source(&self, namespace: &str) -> Result<Source> {
        if self.source.is_path() {
            // It would be a path on the server.
            return Err(invalid("spec.source", "needs one of inline, files, url and flux"));
        }
        self.source.to_request(namespace)
    }

    /// The apply of `source` as `set`. It names no cluster.
    pub fn apply(&self, set: &str, namespace: &str, source: Source) -> Result<ApplyRequest> {
        Ok(ApplyRequest {
            source: Some(source),
            set: set.into(),
            options: Some(self.options(namespace)),
            wait: self.wait || self.rollback_on_failure,
            rollback_on_failure: self.rollback_on_failure,
            history_limit: self.history_limit,
            timeout: Some(self.timeout()?.into()),
            health_checks: self.checks(),
            ..ApplyRequest::default()
        })
    }

    /// Its health checks.
    pub fn checks(&self) -> Vec<HealthCheck> {
        let check = |spec::HealthCheck { api_version, kind, in_progress, failed, current }| HealthCheck {
            api_version,
            kind,
            in_progress,
            failed,
            current,
        };
        self.health_checks.iter().cloned().map(check).collect()
    }

    /// The options of a plan or an apply. They name no cluster.
    pub fn options(&self, namespace: &str) -> Options {
        let mode = match self.mode.unwrap_or_default() {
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
            namespace: self.namespace.clone(),
            default_namespace: self.home(namespace).into(),
            create_namespace: self.create_namespace,
            selector: self.selector.clone(),
            force_conflicts: self.force_conflicts,
            adopt: self.adopt,
            recreate: self.recreate,
            allow_mass_prune: self.allow_mass_prune,
            allow_data_loss: self.allow_data_loss,
            thorough: self.thorough,
            mode: mode.into(),
            ignore: self.ignore.iter().cloned().map(rule).collect(),
            ..Options::default()
        }
    }
}

impl spec::Source {
    /// Whether it is only a `path`, as a project's may be.
    pub fn is_path(&self) -> bool {
        self.inline.is_empty() && self.files.is_empty() && self.url.is_empty() && self.flux.is_none()
    }

    /// Its Flux source, with the namespace filled in.
    pub fn flux_source(&self, namespace: &str) -> Option<spec::FluxSource> {
        let mut source = self.flux.clone()?;
        if source.namespace.is_empty() {
            source.namespace = namespace.into();
        }
        Some(source)
    }

    pub(crate) fn to_request(&self, namespace: &str) -> Result<Source> {
        let secret = |SecretKey { name, key }: &SecretKey| SecretRef {
            namespace: namespace.into(),
            name: name.clone(),
            key: key.clone(),
        };
        let variables_from = self.variables_from.iter().map(|from| VariableSource {
            kind: from.kind.name().into(),
            namespace: namespace.into(),
            name: from.name.clone(),
            optional: from.optional,
        });
        let keys: Vec<_> = self.decryption_keys.iter().map(secret).collect();
        Ok(Source {
            text: self.inline.clone(),
            files: self.files.clone().into_iter().collect(),
            url: self.url.clone(),
            path: match self.path.as_str() {
                "" if !self.inline.is_empty() => "spec.source.inline".into(),
                path => path.into(),
            },
            digest: self.digest.clone(),
            tag_range: self.tag_range.clone(),
            verification: self.verify.as_ref().map(|verify| Verification {
                cosign_keys: verify.cosign_keys.clone(),
                allowed_signers: verify.allowed_signers.clone(),
                secrets: verify.keys_from.iter().map(secret).collect(),
            }),
            plain_http: self.plain_http,
            credentials: self.credentials.as_ref().map(|credentials| Credentials {
                username: credentials.username.clone(),
                secret: Some(secret(&credentials.secret_ref)),
                ..Credentials::default()
            }),
            recursive: self.recursive,
            flux: self.build_as_flux || self.flux.is_some(),
            enable_helm: self.enable_helm,
            chart: self.chart.as_ref().map(|asked| chart(asked, namespace)),
            overrides: self.overrides.clone().map(overrides),
            variables: self.variables.clone(),
            variables_from: variables_from.collect(),
            lenient_variables: self.lenient_variables,
            decryption: (!keys.is_empty()).then(|| Decryption { secrets: keys, ..Decryption::default() }),
            ..Source::default()
        })
    }
}

fn overrides(asked: spec::Overrides) -> Overrides {
    let spec::Overrides { namespace, name_prefix, name_suffix, images, labels, annotations, patches, components } =
        asked;
    let target = |spec::PatchTarget { group, version, kind, name, namespace, label_selector, annotation_selector }| {
        PatchTarget { group, version, kind, name, namespace, label_selector, annotation_selector }
    };
    let patches =
        patches.into_iter().map(|asked| Patch { patch: asked.patch, target: asked.target.map(target) }).collect();
    Overrides { namespace, name_prefix, name_suffix, images, labels, annotations, patches, components }
}

fn chart(chart: &spec::Chart, namespace: &str) -> Chart {
    let spec::Chart { name, version, release, values, values_from, skip_crds, skip_schema } = chart.clone();
    let stored = values_from.into_iter().map(|spec::ValuesSource { kind, name, key, target_path, optional }| {
        let object = ValuesObject { kind: kind.name().into(), namespace: namespace.into(), name, key, optional };
        Values { from: Some(From::Object(object)), key: target_path, ..Values::default() }
    });
    let inline = values.map(|values| Values {
        from: Some(From::Text(serde_json::Value::Object(values).to_string())),
        name: "spec.source.chart.values".into(),
        ..Values::default()
    });
    Chart { name, version, release, values: stored.chain(inline).collect(), skip_crds, skip_schema }
}

/// `NAMESPACE/NAME`, or the name alone if the namespace is left to the kubeconfig.
pub(crate) fn within(namespace: &str, name: &str) -> String {
    if namespace.is_empty() { name.into() } else { format!("{namespace}/{name}") }
}

fn duration(field: &str, text: &str) -> Result<Duration> {
    match SpanParser::new().parse_unsigned_duration(text) {
        Ok(duration) if (SHORTEST..=LONGEST).contains(&duration) => Ok(duration),
        Ok(_) => Err(invalid(field, "must be from a second to a week")),
        Err(_) => Err(invalid(field, "write a duration such as 90s, 5m or 1h30m")),
    }
}
