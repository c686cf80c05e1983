//! Puts the cluster in the place of the base. It only reads.
//!
//! Each live object becomes a state of the base, under the owner whose inventory lists it. Each object of the head
//! becomes what its owner's tool would make of the live one. So the rules for two revisions serve here too.

use std::{
    collections::{HashMap, HashSet},
    sync::Arc,
};

use capstan_api::{
    Error, Fault, Reason, Result, blocking,
    build::v1::{self, Manifest, Tool},
};
use capstan_kube::{Cluster, Discovery, Resource};
use capstan_object::{
    Desired, Id, SetName, delivery, meta,
    schema::{Document, Model},
};
use capstan_state::inventory::Inventory;
use futures::future::join_all;
use itertools::Itertools;
use serde_json::Value;

use super::{
    owners::{Owner, Owners, id_of},
    predict,
};
use crate::{
    decide::live::{Live, LiveObjects},
    observe::{self, document},
};

/// As deep as declarations are followed.
const DEPTH: usize = 32;

/// An object of an inventory, and its API version.
type Member = (Id, String);

struct Reading {
    cluster: Cluster,
    discovery: Arc<Discovery>,
    objects: LiveObjects,
}

/// An owner of the head, with what it sends.
struct Wanted {
    owner: Owner,
    desired: Vec<(Desired, Manifest)>,
}

/// An owner as the cluster has it.
struct Found {
    about: v1::Owner,
    members: Vec<Member>,
}

#[tracing::instrument(name = "read live", skip_all)]
pub async fn against(cluster: Cluster, mut head: Owners) -> Result<Owners> {
    if head.has_several_entries {
        let entries = head.all.iter().map(|owner| &owner.about.entry).dedup().join(", ");
        let fault = Fault::new(Reason::InvalidRequest, format!("the repository has several entry points: {entries}"));
        return Err(fault.with_hint("name the one that is for this cluster").into());
    }
    let mut reading = Reading { discovery: cluster.discover().await?, cluster, objects: LiveObjects::default() };
    let mut wanted: Vec<_> = std::mem::take(&mut head.all).into_iter().map(|owner| reading.want(owner)).collect();
    let declarations = wanted.iter().map(|it| (id_of(&it.owner.object), it.owner.object.api_version.clone()));
    let sent = wanted.iter().flat_map(|it| &it.desired).map(|(it, _)| (it.id.clone(), it.api_version().into()));
    reading.read(&declarations.chain(sent).collect_vec()).await;

    let mut visited: HashSet<_> = wanted.iter().map(|it| id_of(&it.owner.object)).collect();
    let sent: HashSet<_> = wanted.iter().flat_map(|it| &it.desired).map(|(it, _)| it.id.clone()).collect();
    let (mut found, mut level) = (Vec::new(), wanted.iter().map(|it| it.owner.about.clone()).collect_vec());
    for _ in 0..DEPTH {
        let owners =
            join_all(level.drain(..).map(|about| reading.find(about))).await.into_iter().flatten().collect_vec();
        reading.read(&owners.iter().flat_map(|it| it.members.clone()).collect_vec()).await;
        // A declaration that has left the source takes its own objects along, or leaves them.
        for Found { about, members } in &owners {
            for (id, api_version) in members.iter().filter(|(id, _)| !sent.contains(id)) {
                let Some(tool) = delivery::tool_of(api_version, &id.kind).filter(|_| visited.insert(id.clone())) else {
                    continue;
                };
                let (object, parent) = (Some(id.reference(api_version)), about.id.clone());
                let (entry, release) = (about.entry.clone(), format!("{}/{}", id.namespace, id.name));
                level.push(v1::Owner {
                    id: id.to_string(),
                    object,
                    parent,
                    entry,
                    release,
                    tool: tool.into(),
                    ..Default::default()
                });
            }
        }
        found.extend(owners);
    }

    let versions = wanted.iter().flat_map(|it| &it.desired).filter(|(it, _)| reading.objects.found(&it.id).is_some());
    let resources =
        versions.filter_map(|(it, _)| reading.resource(it.api_version(), &it.id)).unique_by(|it| it.api_version());
    let documents =
        join_all(resources.map(async |it| Some((it.api_version(), document(&reading.cluster, it).await?)))).await;
    let documents: HashMap<_, _> = documents.into_iter().flatten().collect();
    blocking(move || {
        wanted.iter_mut().for_each(|wanted| reading.predict(wanted, &documents));
        reading.assemble(head, wanted, found)
    })
    .await
}

impl Reading {
    fn resource(&self, api_version: &str, id: &Id) -> Option<&Resource> {
        self.discovery.readable(api_version, &id.kind)
    }

    async fn read(&mut self, objects: &[Member]) {
        let served = objects.iter().filter_map(|(id, version)| Some((id, self.discovery.readable(version, &id.kind)?)));
        let served = served.filter(|(id, _)| !id.name.is_empty()).unique_by(|(id, _)| *id).collect();
        observe::live::look_up(&self.cluster, &mut self.objects, served).await;
    }

    fn live(&self, id: &Id) -> Option<Value> {
        self.objects.found(id).map(Live::parse)
    }

    fn want(&self, mut owner: Owner) -> Wanted {
        let (about, manifests, mut desired) = (&mut owner.about, std::mem::take(&mut owner.manifests), Vec::new());
        if !about.cluster.is_empty()
            && about.cluster != self.cluster.context()
            && about.cluster != self.cluster.server()
        {
            about.faults = vec![Fault::new(Reason::Unsupported, format!("it is for the cluster {}", about.cluster))];
            return Wanted { owner, desired };
        }
        (about.touched, about.cluster) = (true, String::new());
        for manifest in manifests {
            let object = manifest.object.clone().unwrap_or_default();
            let is_global =
                self.resource(&object.api_version, &id_of(&object)).is_some_and(|resource| !resource.namespaced);
            let named = if object.namespace.is_empty() { self.cluster.default_namespace() } else { &object.namespace };
            match predict::desired(&manifest, if is_global { "" } else { named }) {
                // A hook comes and goes with a sync.
                Ok(ready)
                    if ready.directives.hook.is_some() || meta::annotation(&ready.body, "helm.sh/hook").is_some() => {}
                Ok(ready)
                    if ready.fresh.iter().any(|field| field == "/metadata/name" || field == "/metadata/namespace") =>
                {
                    about.faults.push(ready.blame(Fault::new(Reason::Unsupported, "only the cluster knows its name")));
                }
                Ok(ready) => desired.push((ready, manifest)),
                Err(error) => about.faults.extend(error.into_faults()),
            }
        }
        Wanted { owner, desired }
    }

    /// `None` for an owner that the cluster lacks.
    async fn find(&self, mut about: v1::Owner) -> Option<Found> {
        let (tool, object) = (about.tool(), about.object.clone()?);
        let declaration = self.live(&id_of(&object));
        if declaration.is_none() && !object.api_version.is_empty() {
            return None;
        }
        let declaration = declaration.unwrap_or_default();
        let members = match tool {
            // What is not rendered has not left.
            _ if !about.faults.is_empty() => Vec::new(),
            Tool::Capstan => {
                let set = SetName::parse(&about.release, self.cluster.default_namespace()).ok()?;
                match Inventory::read(&self.cluster, &set).await {
                    Ok(inventory) => {
                        inventory?.members.into_iter().map(|(id, member)| (id, member.api_version)).collect()
                    }
                    Err(error) => {
                        about.faults = error.into_faults();
                        Vec::new()
                    }
                }
            }
            _ => delivery::inventory(tool, &declaration),
        };
        let policy = Some(delivery::policy(tool, &declaration));
        Some(Found { about: v1::Owner { base: true, policy, charts: HashMap::new(), ..about }, members })
    }

    /// Makes the manifests of an owner what the cluster would hold.
    fn predict(&self, Wanted { owner, desired }: &mut Wanted, documents: &HashMap<String, Arc<Document>>) {
        let declaration = self.live(&id_of(&owner.object)).unwrap_or_default();
        // It may have been suspended by hand.
        if owner.policy.suspended.is_empty() && !declaration.is_null() && owner.about.tool() != Tool::ArgoApplication {
            owner.policy.suspended = delivery::policy(owner.about.tool(), &declaration).suspended;
        }
        for (desired, manifest) in desired.drain(..) {
            let Id { group, kind, .. } = &desired.id;
            let body = match self.objects.get(&desired.id).map(|live| live.map(|live| live.parse())) {
                Ok(Some(live)) => {
                    let model = documents.get(desired.api_version()).and_then(|document| document.model(group, kind));
                    let model = model.unwrap_or_else(|| Model::inferred(&live));
                    predict::predict(owner.about.tool(), &declaration, &desired, &live, &model)
                }
                Ok(None) => desired.body.clone(),
                Err(error) => {
                    owner.about.faults.extend(Error::from(error).into_faults().into_iter().map(|it| desired.blame(it)));
                    continue;
                }
            };
            let (object, text, fresh_fields) = (Some(desired.reference()), body.to_string(), desired.fresh);
            let mut manifest = Manifest { object, text, fresh_fields, ..manifest };
            // The live value of a stand-in may be a secret.
            manifest.sensitive_fields.extend(manifest.fresh_fields.iter().map(|field| any_item(field)));
            owner.manifests.push(manifest);
        }
    }

    fn assemble(&self, mut owners: Owners, wanted: Vec<Wanted>, found: Vec<Found>) -> Owners {
        let state = |id: &Id| {
            let live = self.objects.found(id)?;
            let object = Some(id.reference(&live.metadata.api_version));
            Some(Manifest { object, text: live.parse().to_string(), ..Manifest::default() })
        };
        let (mut base, mut listed) = (HashMap::new(), HashSet::new());
        let sent: HashSet<_> = wanted
            .iter()
            .flat_map(|it| &it.owner.manifests)
            .filter_map(|it| it.object.as_ref().map(Id::from))
            .collect();
        let faulty: HashSet<_> =
            wanted.iter().filter(|it| !it.owner.about.faults.is_empty()).map(|it| &it.owner.about.id).collect();
        let mut order = Vec::new();
        for Found { mut about, members } in found {
            let members = members.into_iter().map(|(id, _)| id);
            let members = members.filter(|id| !faulty.contains(&about.id) || sent.contains(id)).collect_vec();
            let unread = members.iter().filter(|id| !sent.contains(id)).filter_map(|id| self.objects.get(id).err());
            about.faults.retain(|_| !faulty.contains(&about.id));
            about.faults.extend(unread.take(1).flat_map(|error| Error::from(error).into_faults()));
            about.touched = true;
            let mut owner = Owner::new(about);
            owner.manifests = members.iter().filter_map(state).collect();
            listed.extend(members);
            order.push(owner.about.id.clone());
            base.insert(owner.about.id.clone(), owner);
        }
        // An object that no inventory lists is taken to be its owner's already.
        for Wanted { owner, .. } in &wanted {
            let ids = owner.manifests.iter().filter_map(|it| it.object.as_ref().map(Id::from));
            for manifest in ids.filter(|id| listed.insert(id.clone())).filter_map(|id| state(&id)) {
                let new = || {
                    order.push(owner.about.id.clone());
                    Owner::new(v1::Owner { base: true, faults: Vec::new(), ..owner.about.clone() })
                };
                base.entry(owner.about.id.clone()).or_insert_with(new).manifests.push(manifest);
            }
        }
        let all = wanted.into_iter().map(|it| it.owner).chain(order.iter().filter_map(|id| base.remove(id)));
        all.for_each(|owner| owners.add(owner));
        owners
    }
}

/// A JSON pointer with `*` for each place in a list.
fn any_item(pointer: &str) -> String {
    pointer.split('/').map(|step| if step.parse::<usize>().is_ok() { "*" } else { step }).join("/")
}
