//! Scales a Cluster API control plane, deployment or pool, unless something else sets its replicas.

use capstan_api::{
    Error, Fault, ObjectRef, Reason, Result,
    apply::v1::{ScaleRequest, ScaleResponse},
    inspect::v1::{Object, ScaledBy, Scaling},
};
use capstan_capi::{Kind, Record, VERSIONS};
use capstan_kube::{Cluster, Discovery, Request, Resource};
use capstan_object::{managed, meta::SCALE_MANAGER};
use capstan_state::lock;
use serde::Deserialize;
use serde_json::{Value, json};

const SHORT_NAMES: [(&str, Kind); 4] = [
    ("kcp", Kind::KubeadmControlPlane),
    ("md", Kind::MachineDeployment),
    ("mp", Kind::MachinePool),
    ("ms", Kind::MachineSet),
];
/// The write is bound to the object that was checked, which its controller may change meanwhile.
const ATTEMPTS: usize = 8;

pub(crate) async fn scale(cluster: &Cluster, request: ScaleRequest) -> Result<ScaleResponse> {
    let Some(replicas) = request.replicas.filter(|_| !request.name.is_empty()) else {
        return Err(Error::bad_request("name and replicas are required"));
    };
    let discovery = cluster.discover().await?;
    let resource = scalable(&discovery, &request.kind)?;
    let namespace = if request.namespace.is_empty() { cluster.default_namespace() } else { &request.namespace };
    let target = ObjectRef {
        api_version: resource.api_version(),
        kind: resource.kind.clone(),
        namespace: namespace.into(),
        name: request.name.clone(),
    };
    let about = |error: Error| error.map(|fault| fault.about(target.clone()));

    for attempt in 0..ATTEMPTS {
        let live = cluster.get(resource, namespace, &request.name).await?;
        let live = live.ok_or_else(|| about(Error::new(Reason::NotFound, "does not exist")))?;
        let record = read(&live)?;
        let owner = owning_cluster(cluster, &discovery, &record).await?;
        let previous = record.object().replicas.and_then(|replicas| replicas.desired);
        // An earlier attempt may have been carried out, with its reply lost.
        let expected = request.current_replicas.filter(|_| attempt == 0 || previous != Some(replicas));
        check(record.object(), record.scaling(owner.as_ref()), replicas, expected).map_err(about)?;
        if !request.dry_run {
            lock::check(cluster).await?;
        }

        let patch = json!({"metadata": {"resourceVersion": live["metadata"]["resourceVersion"]}, "spec": {"replicas": replicas}});
        let path = resource.path(namespace, &request.name) + "/scale";
        let write = Request::patch(path, "application/merge-patch+json", patch.to_string().into_bytes());
        let write = write.query("fieldManager", SCALE_MANAGER);
        let mut warnings = match cluster.send(if request.dry_run { write.query("dryRun", "All") } else { write }).await
        {
            Ok(response) => response.warnings,
            Err(error) if error.is_conflict() => continue,
            Err(error) => return Err(about(error.into())),
        };
        if record.object().paused() || owner.is_some_and(|owner| owner.pauses_all()) {
            warnings.push("it is paused, so no Machine comes or goes until the pause is lifted".into());
        }
        if managed::ours(&live).is_some_and(|entry| entry.fields["f:spec"].get("f:replicas").is_some()) {
            warnings.push("its manifest sets replicas, so the next apply sets them back".into());
        }
        return Ok(ScaleResponse {
            object: Some(target),
            previous_replicas: previous,
            replicas: Some(replicas),
            warnings,
        });
    }
    Err(about(Error::new(Reason::ChangedMeanwhile, "keeps changing")))
}

fn scalable<'a>(discovery: &'a Discovery, word: &str) -> Result<&'a Resource> {
    let word =
        SHORT_NAMES.iter().find(|(short, _)| short.eq_ignore_ascii_case(word)).map_or(word, |(_, kind)| kind.name());
    let groups = [Kind::MachineDeployment.group(), Kind::KubeadmControlPlane.group()];
    let named = |resource: &&Resource| {
        groups.contains(&resource.group.as_str())
            && [&resource.kind, &resource.plural].iter().any(|it| it.eq_ignore_ascii_case(word))
    };
    let found = discovery.resources().find(named).filter(|resource| resource.has("scale")).ok_or_else(|| {
        Fault::new(Reason::UnknownKind, format!("the server has no Cluster API kind {word:?} that can be scaled"))
            .with_hint("Name a control plane's kind, MachineDeployment, MachinePool or MachineSet.")
    })?;
    Ok(Kind::named(&found.group, &found.kind).and_then(|kind| known_version(discovery, kind)).unwrap_or(found))
}

fn known_version(discovery: &Discovery, kind: Kind) -> Option<&Resource> {
    VERSIONS.iter().find_map(|version| discovery.find(&format!("{}/{version}", kind.group()), kind.name()))
}

/// `None` also if the caller may not read it, which leaves what a topology made to the topology.
async fn owning_cluster(cluster: &Cluster, discovery: &Discovery, record: &Record) -> Result<Option<Record>> {
    let Some((clusters, name)) = known_version(discovery, Kind::Cluster).zip(record.cluster()) else { return Ok(None) };
    match cluster.get(clusters, &record.object().namespace, name).await {
        Ok(live) => live.as_ref().map(read).transpose(),
        Err(error) if error.is_forbidden() => Ok(None),
        Err(error) => Err(error.into()),
    }
}

fn read(live: &Value) -> Result<Record> {
    Record::deserialize(live).map_err(|_| Error::new(Reason::Internal, "the server sent an object without metadata"))
}

fn check(object: &Object, scaling: Option<Scaling>, replicas: i32, expected: Option<i32>) -> Result<()> {
    let scaling = scaling.ok_or_else(|| Error::bad_request("has no replicas"))?;
    let owned = |message: &str, hint| Err(Fault::new(Reason::OwnedElsewhere, message).with_hint(hint).into());
    let invalid = |message: String| Err(Error::bad_request(message));
    let now = object.replicas.and_then(|replicas| replicas.desired);
    match scaling.scaled_by() {
        ScaledBy::Topology => {
            owned("its Cluster's topology sets its replicas", "Change them in the Cluster's spec.topology.")
        }
        ScaledBy::Autoscaler => owned("an autoscaler sets its replicas", "Change the autoscaler's bounds instead."),
        ScaledBy::Owner => owned("its MachineDeployment sets its replicas", "Scale the MachineDeployment instead."),
        ScaledBy::Unspecified if !scaling.allowed() => invalid("is being deleted".into()),
        ScaledBy::Unspecified if replicas < scaling.min() => {
            invalid(format!("cannot have fewer replicas than {}", scaling.min()))
        }
        ScaledBy::Unspecified if scaling.odd_only() && replicas % 2 == 0 => {
            invalid("needs an odd number of replicas, since each is a member of etcd".into())
        }
        ScaledBy::Unspecified => match expected {
            Some(expected) if now != Some(expected) => {
                let now = now.map_or("not set".into(), |now| now.to_string());
                Err(Error::new(Reason::ChangedMeanwhile, format!("its replicas are {now}, not {expected}")))
            }
            _ => Ok(()),
        },
    }
}
