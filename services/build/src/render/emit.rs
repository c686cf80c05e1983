//! Between objects and the manifests of the contract.

use std::{num::NonZero, thread};

use capstan_api::{Result, build::v1::Manifest};

use crate::{
    faults::{gather, invalid},
    object::Object,
    read::plain,
    session::{
        Session,
        limits::{self, Budget},
    },
};

/// Fewer objects than this are written sooner than a thread starts.
const OBJECTS_A_THREAD: usize = 200;

#[tracing::instrument(name = "emit", skip_all)]
pub(crate) fn manifests(session: &Session, objects: &[Object], json: bool) -> Result<Vec<Manifest>> {
    let output = Budget::new(limits::OUTPUT_BYTES);
    let write = |objects: &[Object]| {
        gather(objects.iter().map(|object| session.proceed().and_then(|()| manifest(object, json, &output))))
    };
    if objects.len() < 2 * OBJECTS_A_THREAD {
        return write(objects);
    }
    let cores = thread::available_parallelism().map_or(1, NonZero::get);
    let mut shares = objects.chunks(objects.len().div_ceil(cores).max(OBJECTS_A_THREAD));
    let shares = thread::scope(|scope| {
        let own = shares.next().unwrap_or_default();
        let others: Vec<_> = shares.map(|share| scope.spawn(move || write(share))).collect();
        let others =
            others.into_iter().map(|other| other.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic)));
        gather([write(own)].into_iter().chain(others))
    })?;
    Ok(shares.into_iter().flatten().collect())
}

pub(crate) fn manifest(object: &Object, json: bool, output: &Budget) -> Result<Manifest> {
    let text = if json { object.node.to_json() } else { object.node.to_yaml() };
    // The way to a field under a masked one may have a secret key in it.
    let is_covered = |field: &str| field.match_indices('/').any(|(end, _)| object.sensitive.contains(&field[..end]));
    let sensitive_fields: Vec<_> = object.sensitive.iter().filter(|field| !is_covered(field)).cloned().collect();
    let size = text.len() + sensitive_fields.iter().map(String::len).sum::<usize>();
    limits::OBJECT_BYTES.check(size as u64).map_err(|error| object.blame(error))?;
    output.spend(size as u64)?;
    Ok(Manifest {
        object: Some(object.reference()),
        text,
        origin: Some(object.origin.clone()),
        generated_name: object.generated_name.clone(),
        sensitive_fields,
        fresh_fields: object.fresh.iter().cloned().collect(),
        draft_digest: object.draft_digest.clone(),
        free_namespace: object.free_namespace,
        provisional: object.provisional,
    })
}

/// The objects that an earlier build wrote.
pub(crate) fn objects(session: &Session, manifests: &[Manifest]) -> Result<Vec<Object>> {
    gather(manifests.iter().map(|manifest| {
        session.admit(manifest.text.len() as u64)?;
        let origin = manifest.origin.clone().unwrap_or_default();
        let read = plain::objects(session, &origin.file, manifest.text.as_bytes()).and_then(|objects| {
            <[Object; 1]>::try_from(objects).map_err(|_| invalid("a manifest must hold exactly one object"))
        });
        let [Object { node, .. }] = read.map_err(|error| error.map(|fault| fault.at(origin.clone())))?;
        let sensitive = manifest.sensitive_fields.iter().cloned().collect();
        let Manifest { free_namespace, provisional, .. } = *manifest;
        let (generated_name, draft_digest) = (manifest.generated_name.clone(), manifest.draft_digest.clone());
        let fresh = manifest.fresh_fields.iter().cloned().collect();
        Ok(Object { node, origin, generated_name, sensitive, fresh, draft_digest, free_namespace, provisional })
    }))
}
