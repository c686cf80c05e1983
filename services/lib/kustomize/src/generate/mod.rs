//! Generators, and how what they make joins the objects that are there.

mod data;
mod helm;

use capstan_yaml::{Node, Text};
pub(crate) use data::{ConfigMapArgs, GeneratorOptions, SecretArgs};
pub(crate) use helm::{HelmChart, HelmGlobals, OldHelmChart};

use crate::{
    Error, ErrorKind, Location,
    decode::record,
    edit::{new_entry, set_string_map, string_map, string_pairs, text_at, untyped},
    error::{Errors, Result},
    kustomization::{Kustomization, Metadata},
    manifests::Manifest,
    origin::{Author, ORIGIN},
    plugin,
    resource::{Resource, set_identity},
    session::Session,
    set::Set,
    site::Site,
};

/// What to do when the object is there already.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Behavior {
    Create,
    Replace,
    Merge,
}

pub(crate) type Generated = Vec<(Resource, Behavior)>;

record! {
    DataPlugin { "metadata" => metadata: Metadata, .. => args: SecretArgs }
    HelmPlugin { .. => globals: HelmGlobals, .. => chart: HelmChart }
    IamPlugin { "cloud" => cloud: Text, "kubernetesService" => account: Metadata, "serviceAccount" => google: GoogleAccount }
    GoogleAccount { "name" => name: Text, "projectId" => project: Text }
}

/// Runs every generator of a kustomization. helm is not run once there are `errors`.
pub(crate) fn run(site: &Site<'_>, kustomization: &Kustomization, errors: &mut Errors) -> Generated {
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
    let author = |kind| site.origin.as_ref().map(|origin| origin.of_builtin(kustomization.file_name, kind));
    let config_maps = kustomization.config_maps.iter().map(|args| ("ConfigMapGenerator", &args.value, None, args.line));
    let secrets =
        kustomization.secrets.iter().map(|args| ("SecretGenerator", &args.data, Some(&*args.secret_type), args.line));
    for (kind, args, secret_type, line) in config_maps.chain(secrets) {
        let location = kustomization.at(line);
        add(
            errors,
            author(kind),
            &location,
            data::generate(site, &location, args, secret_type, &kustomization.generator_options),
        );
    }
    for chart in &kustomization.helm_charts {
        let namespaces = [&chart.namespace, &kustomization.namespace, &site.helm_namespace];
        let namespace = namespaces.into_iter().find(|namespace| !namespace.is_empty()).cloned().unwrap_or_default();
        let (location, chart) = (kustomization.at(chart.line), HelmChart { namespace, ..chart.value.clone() });
        if errors.is_empty() {
            let made = helm::generate(site, &location, &chart, &kustomization.helm_globals.clone().unwrap_or_default());
            add(errors, author("HelmChartInflationGenerator"), &location, made);
        }
    }
    if !kustomization.generators.is_empty() {
        for config in errors.keep(plugin::load(site, kustomization, &kustomization.generators)).into_iter().flatten() {
            add(errors, Author::of_plugin(&config), &config.location, run_plugin(site, &config));
        }
    }
    all
}

fn run_plugin(site: &Site<'_>, config: &Resource) -> Result<Generated, Errors> {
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
            data::generate(site, &config.location, &data, secret_type, &GeneratorOptions::default())
        }
        "HelmChartInflationGenerator" => {
            let HelmPlugin { globals, chart } = plugin::settings(config)?;
            helm::generate(site, &config.location, &chart, &globals)
        }
        "IAMPolicyGenerator" => {
            let node = service_account(plugin::settings(config)?)?;
            let manifest = Manifest::new(node, config.location.clone());
            Ok(vec![(Resource::new(manifest, &site.session.schemas), Behavior::Create)])
        }
        _ => Err(plugin::unknown(config, "generator")),
    }
}

/// An object of the core API with nothing but a name.
fn new_object(kind: &str, name: Node, namespace: &str) -> Node {
    let mut metadata = vec![new_entry("name", name)];
    metadata.extend((!namespace.is_empty()).then(|| new_entry("namespace", Node::string(namespace))));
    let fields = [("apiVersion", Node::string("v1")), ("kind", Node::string(kind)), ("metadata", Node::map(metadata))];
    Node::map(fields.into_iter().map(|(key, value)| new_entry(key, value)).collect())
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

/// Adds each generated object to `set`, or lets it take the place of the one that has or had its name.
pub(crate) fn absorb(generated: Generated, set: &mut Set, session: &Session<'_>) -> Result<(), Errors> {
    let mut errors = Errors::default();
    for (new, behavior) in generated {
        let fail = |kind, message: String| Error::new(kind, message).at(&new.location).about(&new.id);
        match (&set.find_id(&new.id)[..], behavior) {
            ([], Behavior::Create) => set.push(new),
            ([], _) => errors.add(fail(ErrorKind::Transform, "no base has this object to merge or replace".into())),
            (&[place], Behavior::Create) => {
                let first = &set.items()[place].location;
                errors.add(fail(
                    ErrorKind::Duplicate,
                    format!("the object comes from {first} already; set `behavior` to merge or replace"),
                ));
            }
            (&[place], _) => drop(errors.keep(set.edit(place, session, |old| succeed(old, new, behavior)))),
            _ => errors.add(fail(ErrorKind::Transform, "several objects have had this name".into())),
        }
    }
    errors.or(())
}

/// Puts `new` in the place of `old`, with its name, past, labels and annotations, and on a merge its data.
fn succeed(old: &mut Resource, mut new: Resource, behavior: Behavior) -> Result {
    for field in ["labels", "annotations"] {
        let pairs: Vec<_> =
            [&*old, &new].into_iter().flat_map(|side| string_pairs(side.node.at(&["metadata", field]))).collect();
        if let Some(metadata) = new.node.get_mut("metadata") {
            set_string_map(metadata, field, pairs);
        }
    }
    set_identity(&mut new.node, Some(&old.id.name), &old.id.namespace)?;
    if behavior == Behavior::Merge {
        for field in ["data", "binaryData"] {
            let entries = [&*old, &new].into_iter().filter_map(|side| side.node.get(field)?.as_map()).flatten();
            let pairs: Vec<_> = entries.map(|entry| (entry.key.clone(), text_at(&entry.value, &[]).into())).collect();
            set_string_map(&mut new.node, field, pairs);
        }
        if let Some(origin) = old.annotation(ORIGIN) {
            new.annotate(ORIGIN, origin);
        }
        new.add_inputs(old.sources());
        new.weight += old.weight;
    }
    old.past.needs_hash &= new.past.needs_hash;
    new.past = std::mem::take(&mut old.past);
    new.vars = std::mem::take(&mut old.vars);
    *old = new;
    Ok(())
}
