//! Reads a whole collection, in pages.

use itertools::Itertools;
use serde::{Deserialize, de::DeserializeOwned};
use serde_json::Value;

use crate::{ApiError, Cluster, Request, Resource, Response, error::NoAnswer};

const PAGE: &str = "5000";
/// After a page that was too large. This many objects of the largest size that etcd takes fit in one answer.
const SMALL_PAGE: &str = "64";
/// Of all pages together.
const MAX_LIST_BYTES: usize = 2 << 30;
/// How often a list starts over because its continue token expired.
const RESTARTS: u32 = 3;
/// A larger page is parsed off the threads that serve other requests.
const INLINE_BYTES: usize = 256 << 10;

const METADATA_LIST: &str = "application/json;as=PartialObjectMetadataList;g=meta.k8s.io;v=v1,application/json";

/// Which objects of a kind are meant.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct Query {
    /// Empty for all namespaces.
    pub namespace: String,
    /// A label selector.
    pub labels: String,
    /// A field selector.
    pub fields: String,
    /// Asks for each object's `metadata` alone.
    pub metadata_only: bool,
    /// Reports a fault of the server's or of a conversion webhook at once.
    pub once: bool,
}

impl Query {
    /// The field selector for all objects but those of these names.
    pub fn all_but<'a>(names: impl IntoIterator<Item = &'a str>) -> String {
        let escaped = |name: &str| name.replace('\\', r"\\").replace(',', r"\,").replace('=', r"\=");
        names.into_iter().map(|name| format!("metadata.name!={}", escaped(name))).join(",")
    }

    pub(crate) fn request(&self, resource: &Resource) -> Request {
        [("labelSelector", &self.labels), ("fieldSelector", &self.fields)]
            .into_iter()
            .filter(|(_, selector)| !selector.is_empty())
            .fold(Request::get(resource.path(&self.namespace, "")), |request, (key, value)| request.query(key, value))
    }

    fn list_request(&self, resource: &Resource) -> Request {
        let request = self.request(resource);
        let request = if self.metadata_only { request.accept(METADATA_LIST) } else { request };
        if self.once { request.once() } else { request }
    }
}

/// The objects of a collection at one moment.
#[derive(Clone, Default)]
pub struct List<T = Value> {
    /// The objects.
    pub items: Vec<T>,
    /// The moment, from which a watch can go on.
    pub resource_version: String,
}

#[derive(Deserialize)]
struct Page<T> {
    metadata: Position,
    items: Option<Vec<T>>,
}

/// The `metadata` of a list, or of an object in a watch.
#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub(crate) struct Position {
    pub resource_version: String,
    r#continue: String,
}

impl Cluster {
    /// Lists objects, each with its `apiVersion` and `kind`.
    pub async fn list(&self, resource: &Resource, query: &Query) -> Result<List, ApiError> {
        let mut list = self.list_as(resource, query).await?;
        list.items.iter_mut().for_each(|item| name_kind(item, resource));
        Ok(list)
    }

    /// Lists objects in one request. `None` if there are more than `most`, of which no more than that many are read.
    pub async fn list_few<T>(&self, resource: &Resource, query: &Query, most: usize) -> Result<Option<Vec<T>>, ApiError>
    where
        T: DeserializeOwned + Send + 'static,
    {
        let page: Page<T> =
            parse(self.send(query.list_request(resource).query("limit", most.to_string())).await?).await?;
        Ok(page.metadata.r#continue.is_empty().then(|| page.items.unwrap_or_default()))
    }

    /// Lists objects into a type that reads only what it needs. Built-in kinds come without `apiVersion` and `kind`.
    pub async fn list_as<T>(&self, resource: &Resource, query: &Query) -> Result<List<T>, ApiError>
    where
        T: DeserializeOwned + Send + 'static,
    {
        let request = query.list_request(resource);
        let (mut size, mut restarts) = (PAGE, 0);
        let (mut items, mut bytes, mut token) = (Vec::new(), 0, String::new());
        loop {
            let next = request.clone().query("limit", size);
            let response = match self.send(if token.is_empty() { next } else { next.query("continue", &token) }).await {
                Ok(response) => response,
                Err(error) if error.is(NoAnswer::TooLarge) && size == PAGE => {
                    size = SMALL_PAGE;
                    continue;
                }
                Err(error) if error.is_expired() && restarts < RESTARTS => {
                    (items, bytes, token, restarts) = (Vec::new(), 0, String::new(), restarts + 1);
                    continue;
                }
                Err(error) => return Err(error),
            };
            bytes += response.body.len();
            if bytes > MAX_LIST_BYTES {
                return Err(ApiError::too_large(format_args!("the list of {}", resource.plural), MAX_LIST_BYTES));
            }
            let page: Page<T> = parse(response).await?;
            items.extend(page.items.into_iter().flatten());
            token = page.metadata.r#continue;
            if token.is_empty() {
                return Ok(List { items, resource_version: page.metadata.resource_version });
            }
        }
    }
}

async fn parse<T: DeserializeOwned + Send + 'static>(response: Response) -> Result<T, ApiError> {
    if response.body.len() <= INLINE_BYTES {
        return response.json();
    }
    let parsed = tokio::task::spawn_blocking(move || response.json()).await;
    parsed.map_err(|_| NoAnswer::Unreadable.because("reading the server's answer was interrupted"))?
}

/// Lists leave out the kind of their items, and call bare metadata `PartialObjectMetadata`.
pub(crate) fn name_kind(object: &mut Value, resource: &Resource) {
    if let Some(fields) = object.as_object_mut() {
        fields.insert("apiVersion".into(), resource.api_version().into());
        fields.insert("kind".into(), resource.kind.as_str().into());
    }
}
