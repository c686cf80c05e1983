//! Deletes exactly the object that was planned against.

use capstan_api::ObjectRef;
use capstan_object::{Instruction, meta, receipt::tenure};
use serde_json::json;

use super::{ATTEMPTS, WriteError, Writer};
use crate::{Request, Resource};

/// How far a delete has got.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Deleted {
    /// The object with the planned uid no longer exists.
    Gone,
    /// It waits for its finalizers or its grace period.
    Terminating,
}

impl Writer {
    /// Deletes the object with the instruction's uid, unless it has changed hands or been protected since the plan.
    /// An instruction with no fingerprint and no resourceVersion is bound to the uid alone.
    pub async fn delete(&self, object: &ObjectRef, instruction: &Instruction) -> Result<Deleted, WriteError> {
        self.remove(object, instruction, false).await
    }

    /// Asks whether the object with the instruction's uid may be deleted.
    pub async fn dry_run_delete(&self, object: &ObjectRef, instruction: &Instruction) -> Result<(), WriteError> {
        self.remove(object, &instruction.by_uid(&instruction.uid), true).await.map(drop)
    }

    async fn remove(
        &self,
        object: &ObjectRef,
        instruction: &Instruction,
        dry_run: bool,
    ) -> Result<Deleted, WriteError> {
        let resource =
            Resource::new(&object.api_version, &object.kind, &instruction.plural, !object.namespace.is_empty());
        let read = async || {
            let live = self.cluster.get(&resource, &object.namespace, &object.name).await?;
            Ok::<_, WriteError>(live.filter(|live| meta::text(live, "uid") == instruction.uid))
        };
        let mut version = instruction.resource_version.clone();
        for _ in 0..ATTEMPTS {
            let options = json!({
                "propagationPolicy": if self.foreground { "Foreground" } else { "Background" },
                "dryRun": dry_run.then_some(["All"]),
                "preconditions": {"uid": instruction.uid, "resourceVersion": (!version.is_empty()).then_some(&version)},
            });
            let request = Request::delete(resource.path(&object.namespace, &object.name), options.to_string().into());
            // The server reads `dryRun` from the body. In the query it only shows a dry run in the audit log.
            match self.send(if dry_run { request.query("dryRun", "All") } else { request }, []).await {
                Ok(response) if meta::is_terminating(&response.json()?) => return Ok(Deleted::Terminating),
                Ok(_) => return Ok(Deleted::Gone),
                Err(WriteError::Refused(error)) if error.is_not_found() => return Ok(Deleted::Gone),
                // A webhook may have quoted the object, which only the server holds.
                Err(WriteError::Refused(error)) if error.code != 0 => {
                    return Err(super::scrubbed(error, read().await?.as_ref()).into());
                }
                Err(WriteError::Refused(error)) => return Err(error.into()),
                Err(WriteError::Changed) => match read().await? {
                    None => return Ok(Deleted::Gone),
                    Some(live) if meta::is_terminating(&live) => return Ok(Deleted::Terminating),
                    Some(live) if tenure(&live) == instruction.fingerprint => {
                        version = meta::text(&live, "resourceVersion").into()
                    }
                    Some(_) => break,
                },
            }
        }
        Err(WriteError::Changed)
    }
}
