//! From a chart and values to manifests.

mod capabilities;
mod documents;
mod files;
mod instance;
mod part;
mod scope;

pub use capabilities::Capabilities;
pub use documents::{Document, Rendered};
pub use instance::Instance;
pub use scope::Release;
