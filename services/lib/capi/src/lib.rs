//! One status model for every version of Cluster API, and the verdict on it. No I/O.
//!
//! - A [`Record`] is one object, read from v1beta2, v1beta1, or a provider's contract, and judged by its own status.
//! - A [`Fleet`] groups records into clusters, and finds each one's verdict and root cause.
//! - [`forecast`] says which Machines a change replaces.
//! - [`judge`] is the verdict on a single object, for those who cannot see the rest of its tree.
//!
//! ```
//! use capstan_api::inspect::v1::Verdict;
//!
//! let unseen = serde_json::json!({
//!     "apiVersion": "cluster.x-k8s.io/v1beta2", "kind": "Cluster", "metadata": {"name": "prod", "generation": 1},
//! });
//! assert_eq!(capstan_capi::judge(&unseen).map(|health| health.verdict), Some(Verdict::Progressing));
//! ```

mod advice;
mod cause;
mod conditions;
mod context;
mod fields;
mod finding;
mod fleet;
pub mod forecast;
mod index;
mod kind;
mod lag;
mod metadata;
mod onset;
mod record;
mod scaling;
mod settings;
mod status;
#[cfg(test)]
mod tests;
mod topology;
mod tree;

use capstan_api::inspect::v1::Verdict;
pub use fleet::Fleet;
pub use index::Coverage;
pub use kind::{CLUSTER_LABEL, Kind, VERSIONS};
pub use record::Record;
use serde::Deserialize;
use serde_json::Value;

/// How one object is doing, by its own status.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Health {
    /// The verdict. Only `Failed` is final.
    pub verdict: Verdict,
    /// Why it is not well.
    pub why: String,
}

/// Judges an object. `None` unless it is of one of Cluster API's own kinds, in a version that is known here.
pub fn judge(object: &Value) -> Option<Health> {
    Kind::of(object["apiVersion"].as_str()?, object["kind"].as_str()?)?;
    let object = Record::deserialize(object).ok()?.object;
    Some(Health { verdict: object.verdict(), why: object.why.unwrap_or_default() })
}
