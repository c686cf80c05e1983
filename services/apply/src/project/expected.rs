//! What a set's dependencies will have brought by the time that it is applied.

use capstan_api::{
    Call, Result,
    build::v1::{Provision, SecretRef, Source, Target, values::From},
    plan::v1::Options,
    source,
};
use capstan_object::Id;

use super::{request::Set, site::Place};

/// A set that has been planned.
pub struct Dependency<'a> {
    pub set: &'a Set,
    pub place: &'a Place,
    pub provisions: Vec<&'a Provision>,
    /// What it was planned in the light of.
    pub expected: &'a [Provision],
}

/// The provisions of those `dependencies` that are behind the same API server. The ConfigMaps and Secrets that the
/// source of `set` reads come with their content, which no plan has, so their sets are built for that.
pub async fn of(set: &Set, place: &Place, dependencies: Vec<Dependency<'_>>, call: &Call) -> Result<Vec<Provision>> {
    let read = set.apply.source.as_ref().map(|source| inputs(source, &place.namespace)).unwrap_or_default();
    let id = |provision: &Provision| provision.object.as_ref().map(Id::from).unwrap_or_default();
    let is_read = |provision: &Provision| provision.cluster.is_empty() && read.contains(&id(provision));
    let mut all = Vec::new();
    for dependency in dependencies.into_iter().filter(|dependency| dependency.place.server == place.server) {
        let mut provisions: Vec<_> = dependency.provisions.iter().copied().cloned().collect();
        if provisions.iter().any(is_read) {
            let manifests = build(&dependency, call).await?.manifests;
            for provision in provisions.iter_mut().filter(|provision| is_read(provision)) {
                let wanted = id(provision);
                let named = |namespace: &str| {
                    let wanted = Some(Id { namespace: namespace.into(), ..wanted.clone() });
                    manifests.iter().find(|manifest| manifest.object.as_ref().map(Id::from) == wanted)
                };
                provision.text =
                    named(&wanted.namespace).or_else(|| named("")).map(|it| it.text.clone()).unwrap_or_default();
            }
        }
        all.append(&mut provisions);
    }
    Ok(all)
}

async fn build(Dependency { set, place, expected, .. }: &Dependency<'_>, call: &Call) -> Result<source::Built> {
    let options = Options { cluster: place.cluster.clone(), ..set.options().clone() };
    let target = Target { expected: expected.to_vec(), ..source::target(&set.apply.set, &options) };
    source::build(place.site.channels.build.clone(), call, set.apply.source.clone().unwrap_or_default(), target).await
}

/// The ConfigMaps and Secrets that a source names. `namespace` is the context's.
fn inputs(source: &Source, namespace: &str) -> Vec<Id> {
    let id =
        |kind: &str, given: &str, name: &str| Id::new("", kind, if given.is_empty() { namespace } else { given }, name);
    let variables = source.variables_from.iter().map(|from| id(&from.kind, &from.namespace, &from.name));
    let values = source.chart.iter().flat_map(|chart| &chart.values).filter_map(|values| match &values.from {
        Some(From::Object(object)) => Some(id(&object.kind, &object.namespace, &object.name)),
        _ => None,
    });
    let secrets = (source.credentials.iter().flat_map(|credentials| &credentials.secret))
        .chain(source.decryption.iter().flat_map(|decryption| &decryption.secrets))
        .chain(source.verification.iter().flat_map(|verification| &verification.secrets))
        .map(|SecretRef { namespace, name, .. }| id("Secret", namespace, name));
    variables
        .chain(values)
        .chain(secrets)
        .chain(source.sources.iter().flat_map(|part| inputs(part, namespace)))
        .collect()
}
