//! The owners of two revisions, with their objects.

use std::collections::HashMap;

use capstan_api::{
    Call, Channel, MAX_REQUEST_BYTES, ObjectRef, Result,
    build::v1::{self, FollowRequest, Manifest, Policy, follow_service_client::FollowServiceClient},
    diff,
    reply::Reader,
};
use capstan_object::Id;

/// Which revision.
pub const BASE: usize = 0;
pub const HEAD: usize = 1;

pub struct Owner {
    pub about: v1::Owner,
    /// Its declaration.
    pub object: ObjectRef,
    pub policy: Policy,
    pub manifests: Vec<Manifest>,
}

#[derive(Default)]
pub struct Owners {
    /// In each revision, an owner comes after its parent.
    pub all: Vec<Owner>,
    places: [HashMap<String, usize>; 2],
    pub commits: [String; 2],
    /// How many the head has, of which not all are here.
    pub count: u32,
    pub has_several_entries: bool,
}

impl Owner {
    pub fn new(about: v1::Owner) -> Self {
        let (object, policy) = (about.object.clone().unwrap_or_default(), about.policy.clone().unwrap_or_default());
        Self { about, object, policy, manifests: Vec::new() }
    }

    pub fn side(&self) -> usize {
        if self.about.base { BASE } else { HEAD }
    }
}

/// The identity that a manifest states. A kind that has no namespace is often given one by the way.
pub fn id_of(object: &ObjectRef) -> Id {
    let is_global = capstan_kustomize::is_cluster_scoped(&object.api_version, &object.kind);
    if is_global { Id { namespace: String::new(), ..object.into() } } else { object.into() }
}

impl Owners {
    /// Asks the follow service behind `channel`.
    pub async fn follow(channel: Channel, call: &Call, request: FollowRequest) -> Result<Self> {
        let mut client = FollowServiceClient::new(channel).max_decoding_message_size(MAX_REQUEST_BYTES);
        let (mut reply, mut owners) = (Reader::new(client.follow(call.request(request)).await)?, Self::default());
        while let Some(part) = reply.next().await? {
            if part.owner_count > 0 {
                (owners.commits, owners.count) = ([part.base, part.head], part.owner_count);
            }
            part.owners.into_iter().for_each(|about| owners.add(Owner::new(about)));
            for objects in part.objects {
                if let Some(owner) = owners.all.get_mut(objects.owner as usize) {
                    owner.manifests.extend(objects.manifests);
                }
            }
        }
        owners.has_several_entries = part_of_several(&owners.all);
        Ok(owners)
    }

    pub fn add(&mut self, owner: Owner) {
        self.places[owner.side()].insert(owner.about.id.clone(), self.all.len());
        self.all.push(owner);
    }

    pub fn get(&self, side: usize, id: &str) -> Option<&Owner> {
        self.all.get(*self.places[side].get(id)?)
    }

    /// The same owner in the other revision.
    pub fn twin(&self, owner: &Owner) -> Option<&Owner> {
        self.get(1 - owner.side(), &owner.about.id)
    }

    pub fn parent(&self, owner: &Owner) -> Option<&Owner> {
        self.get(owner.side(), &owner.about.parent)
    }

    /// Each owner once: as the head has it, or else as the base does.
    pub fn latest(&self) -> impl Iterator<Item = &Owner> {
        let of = |side| self.all.iter().filter(move |owner| owner.side() == side);
        of(HEAD).chain(of(BASE).filter(|owner| self.twin(owner).is_none()))
    }

    /// An owner as the contract names it.
    pub fn name(&self, Owner { about, object, .. }: &Owner) -> diff::v1::Owner {
        let entry = if self.has_several_entries { about.entry.clone() } else { String::new() };
        diff::v1::Owner { object: Some(object.clone()), entry, cluster: about.cluster.clone() }
    }
}

fn part_of_several(owners: &[Owner]) -> bool {
    owners.windows(2).any(|pair| pair[0].about.entry != pair[1].about.entry)
}
