//! A chart as it is stored.

mod archive;
mod file;
mod ignore;
mod load;
mod metadata;

pub use archive::unpack;
pub use file::{CHART_BYTES, File};
pub use ignore::Ignore;
pub use load::Chart;
pub use metadata::{Dependency, Metadata};
