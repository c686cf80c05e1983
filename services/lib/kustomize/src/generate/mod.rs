//! Runs a kustomization's generators.

pub(crate) mod absorb;
mod data;
mod helm;

use capstan_yaml::{Node, Text};

use self::{
    absorb::{Behavior, Generated},
    data::new_object,
};
use crate::{
    error::{Error, Errors, Location, Result},
    load::{
        args::{GeneratorOptions, HelmChart, HelmGlobals, Metadata, SecretArgs},
        kustomization::Kustomization,
        loader::Loader,
        plugin::{self, Configurations},
    },
    objects::{origin::Author, resource::Resource},
    parse::manifests::Manifest,
    tree::{
        decode::record,
        edit::{string_map, untyped},
    },
};

record! {
    DataPlugin { "metadata" => metadata: Metadata, .. => args: SecretArgs }
    HelmPlugin { .. => globals: HelmGlobals, .. => chart: HelmChart }
    IamPlugin { "cloud" => cloud: Text, "kubernetesService" => account: Metadata, "serviceAccount" => google: GoogleAccount }
    GoogleAccount { "name" => name: Text, "projectId" => project: Text }
}

/// Runs every generator of a kustomization. helm is not run once there are `errors`.
pub(crate) fn run(
    loader: &Loader<'_>,
    kustomization: &Kustomization,
    plugins: &Configurations<'_>,
    errors: &mut Errors,
) -> Generated {
    let mut all = Generated::new();
    let mut add =
        |errors: &mut Errors, author: Option<Author>, location: &Location, made: Result<Generated, Errors>| {
            for (mut resource, behavior) in
                errors.keep(made.map_err(|errors| errors.under(location))).into_iter().flatten()
            {
                if let Some(author) = &author {
                    author.claim(&mut resource);
                }
                all.push((resource, behavior));
            }
        };
    let author = |kind| loader.origin.as_ref().map(|origin| origin.of_builtin(kustomization.file_name, kind));
    let config_maps = kustomization.config_maps.iter().map(|args| ("ConfigMapGenerator", &args.value, None, args.line));
    let secrets =
        kustomization.secrets.iter().map(|args| ("SecretGenerator", &args.data, Some(&*args.secret_type), args.line));
    for (kind, args, secret_type, line) in config_maps.chain(secrets) {
        let location = kustomization.at(line);
        add(
            errors,
            author(kind),
            &location,
            data::generate(loader, &location, args, secret_type, &kustomization.generator_options),
        );
    }
    for chart in &kustomization.helm_charts {
        let namespaces = [&chart.namespace, &kustomization.namespace, &loader.helm_namespace];
        let namespace = namespaces.into_iter().find(|namespace| !namespace.is_empty()).cloned().unwrap_or_default();
        let (location, chart) = (kustomization.at(chart.line), HelmChart { namespace, ..chart.value.clone() });
        if errors.is_empty() {
            let made =
                helm::generate(loader, &location, &chart, &kustomization.helm_globals.clone().unwrap_or_default());
            add(errors, author("HelmChartInflationGenerator"), &location, made);
        }
    }
    if !kustomization.generators.is_empty() {
        for config in errors.keep(plugins(&kustomization.generators)).into_iter().flatten() {
            add(errors, Author::of_plugin(&config), &config.location, run_plugin(loader, &config));
        }
    }
    all
}

fn run_plugin(loader: &Loader<'_>, config: &Resource) -> Result<Generated, Errors> {
    match config.id.gvk.kind.as_str() {
        kind @ ("ConfigMapGenerator" | "SecretGenerator") => {
            let DataPlugin { metadata, args: SecretArgs { mut data, secret_type } } = plugin::settings(config)?;
            for (own, fallback) in [(&mut data.name, metadata.name), (&mut data.namespace, metadata.namespace)] {
                if own.is_empty() {
                    *own = fallback;
                }
            }
            // Only a kustomization knows the older `env`.
            data.env = Default::default();
            let secret_type = (kind == "SecretGenerator").then_some(&*secret_type);
            data::generate(loader, &config.location, &data, secret_type, &GeneratorOptions::default())
        }
        "HelmChartInflationGenerator" => {
            let HelmPlugin { globals, chart } = plugin::settings(config)?;
            helm::generate(loader, &config.location, &chart, &globals)
        }
        "IAMPolicyGenerator" => {
            let node = service_account(plugin::settings(config)?)?;
            let manifest = Manifest::new(node, config.location.clone());
            Ok(vec![(Resource::new(manifest, &loader.session.schemas), Behavior::Create)])
        }
        _ => Err(plugin::unknown(config, "generator")),
    }
}

fn service_account(IamPlugin { cloud, account, google }: IamPlugin) -> Result<Node> {
    if cloud != "gke" {
        return Err(Error::invalid("cloud must be gke"));
    }
    let mut node = new_object("ServiceAccount", untyped(account.name), &account.namespace);
    let address = format!("{}@{}.iam.gserviceaccount.com", google.name, google.project);
    if let Some(metadata) = node.get_mut("metadata") {
        metadata.set("annotations", string_map([("iam.gke.io/gcp-service-account".into(), address.into())]));
    }
    Ok(node)
}
