//! The Secrets that hold the contents of a set's revisions.

use std::sync::Arc;

use base64::{Engine, prelude::BASE64_STANDARD};
use capstan_api::{Error, Fault, Reason, Result, blocking};
use capstan_kube::{ApiError, Cluster, Request, Resource, write};
use capstan_object::{Id, SetName, meta};
use futures::{StreamExt, TryStreamExt, stream};
use ring::hmac;
use serde_json::json;
use tracing::instrument;

use super::{Contents, Revision, Unreadable};
use crate::gzip;

/// No set's inventory can have a name that begins so.
const PREFIX: &str = "capstan-history.";
const TYPE: &str = "capstan.dev/history";
const KEY: &str = "part.gz";
const NAME_BYTES: usize = 10;
const AT_ONCE: usize = 8;

/// The parts of one set.
#[derive(Clone)]
pub struct Shelf {
    cluster: Cluster,
    set: SetName,
    /// The uid of the inventory, so that the garbage collector takes the parts if that is deleted by hand.
    owner: String,
    /// With the inventory's key, a name tells nothing of the secret values in its part.
    key: hmac::Key,
}

/// A part of some contents. It has no `Debug`, since it holds secret values.
#[derive(Clone)]
pub struct Part {
    /// What a revision knows it by.
    pub name: String,
    bytes: Arc<Vec<u8>>,
}

impl Shelf {
    pub(crate) fn new(cluster: &Cluster, set: &SetName, owner: &str, key: &[u8]) -> Self {
        let key = hmac::Key::new(hmac::HMAC_SHA256, key);
        Self { cluster: cluster.clone(), set: set.clone(), owner: owner.into(), key }
    }

    /// The parts that hold `contents`.
    pub fn cut(&self, contents: &Contents) -> Vec<Part> {
        contents.cut().into_iter().map(|bytes| Part { name: self.name(&bytes), bytes: bytes.into() }).collect()
    }

    /// Stores parts. One that `should_exist` is made only if it does not.
    #[instrument(name = "history.put", skip_all, fields(parts = parts.len()))]
    pub async fn put(&self, parts: Vec<Part>, should_exist: impl Fn(&str) -> bool) -> Result<()> {
        let puts: Vec<_> = parts.into_iter().map(|part| self.put_one(should_exist(&part.name), part)).collect();
        stream::iter(puts).buffer_unordered(AT_ONCE).try_collect().await
    }

    /// The contents of a revision.
    #[instrument(name = "history.get", skip_all, fields(revision = revision.number))]
    pub async fn get(&self, revision: &Revision) -> Result<Contents> {
        let lost = |why: &str| {
            let message = format!("the objects of revision {} of {} {why}", revision.number, self.set);
            Error::from(Fault::new(Reason::NotFound, message).with_hint("`capstan history` lists the other revisions."))
        };
        if revision.parts.is_empty() {
            return Err(lost("could not be stored"));
        }
        let get = async |name: &String| {
            let secret = self.cluster.get(&Resource::secrets(), self.set.namespace(), &self.secret(name)).await?;
            let (shelf, wanted) = (self.clone(), name.clone());
            let open = move || {
                let bytes = gzip::unzip(&BASE64_STANDARD.decode(secret?["data"][KEY].as_str()?).ok()?)?;
                (shelf.name(&bytes) == wanted).then_some(bytes)
            };
            blocking(open).await?.ok_or_else(|| lost(&format!("are lost with the Secret {}", self.secret(name))))
        };
        let gets: Vec<_> = revision.parts.iter().map(get).collect();
        let parts: Vec<_> = stream::iter(gets).buffered(AT_ONCE).try_collect().await?;
        blocking(move || Contents::read(&parts.concat())).await?.map_err(|why| match why {
            Unreadable::Damaged => lost("are damaged"),
            Unreadable::Later => {
                let message = format!("revision {} was written by a later Capstan", revision.number);
                Fault::new(Reason::Misconfigured, message).with_hint("upgrade Capstan").into()
            }
        })
    }

    /// Deletes parts, as far as they exist.
    pub async fn remove(&self, names: impl IntoIterator<Item = &String>) -> Result<()> {
        let remove = async |name: &String| match self.cluster.send(Request::delete(self.path(name), Vec::new())).await {
            Err(error) if !error.is_not_found() => Err(self.blame(name, error)),
            _ => Ok(()),
        };
        let removals: Vec<_> = names.into_iter().map(remove).collect();
        stream::iter(removals).buffer_unordered(AT_ONCE).try_collect().await
    }

    async fn put_one(&self, should_exist: bool, Part { name, bytes }: Part) -> Result<()> {
        if should_exist && self.cluster.send(Request::get(self.path(&name)).accept(write::METADATA)).await.is_ok() {
            return Ok(());
        }
        let owner = json!({"apiVersion": "v1", "kind": "Secret", "name": self.set.parent(), "uid": self.owner});
        let mut secret = json!({"apiVersion": "v1", "kind": "Secret", "type": TYPE, "immutable": true,
            "metadata": {"name": self.secret(&name), "ownerReferences": [owner]}});
        let encode = move || {
            secret["data"] = json!({KEY: BASE64_STANDARD.encode(gzip::zip_quickly(&bytes))});
            (secret.to_string(), secret)
        };
        let (text, secret) = blocking(encode).await?;
        let request = Request::post(Resource::secrets().path(self.set.namespace(), ""), text.into());
        let request = request.query("fieldManager", meta::MANAGER).query("fieldValidation", "Ignore");
        match self.cluster.send(request.accept(write::METADATA)).await {
            Err(error) if !error.is_conflict() => Err(self.blame(&name, write::scrubbed(error, [&secret]))),
            _ => Ok(()),
        }
    }

    fn name(&self, bytes: &[u8]) -> String {
        hex::encode(&hmac::sign(&self.key, bytes).as_ref()[..NAME_BYTES])
    }

    fn secret(&self, name: &str) -> String {
        format!("{PREFIX}{}.{name}", self.set.name())
    }

    fn path(&self, name: &str) -> String {
        Resource::secrets().path(self.set.namespace(), &self.secret(name))
    }

    fn blame(&self, name: &str, error: ApiError) -> Error {
        Fault::from(error).about(Id::new("", "Secret", self.set.namespace(), &self.secret(name)).reference("v1")).into()
    }
}
