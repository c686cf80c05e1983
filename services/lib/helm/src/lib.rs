//! Helm charts, rendered byte for byte as helm 4.2.0 renders them. It does no I/O.
//!
//! A [`Chart`] is loaded from its files, or from an archive, and is parsed once however often it is rendered.
//! [`Values`] are what a user gives. Together they make an [`Instance`], which knows the subcharts that are turned
//! on. That is rendered for a [`Release`] in a cluster with certain [`Capabilities`], and asks a
//! [`Host`](capstan_template::Host) for lookups and random values.
//!
//! ```
//! use capstan_helm::{Capabilities, Chart, File, Instance, Release, Values};
//!
//! let chart = Chart::load(vec![
//!     File::new("Chart.yaml", "{apiVersion: v2, name: web, version: 1.0.0}"),
//!     File::new("templates/a.yaml", "name: {{ .Release.Name }}-{{ .Values.size }}"),
//! ])?;
//! let mut values = Values::default();
//! values.merge_yaml("values", b"size: 2")?;
//! let release = Release::first("shop", "default");
//! let mut host = capstan_template::Fresh::default();
//! let rendered = Instance::new(&chart, &values)?.render(&release, &Capabilities::default(), &mut host)?;
//! assert_eq!(&*rendered.manifests[0].text, b"name: shop-2");
//! # Ok::<(), capstan_helm::Error>(())
//! ```

mod chart;
mod error;
mod fields;
mod functions;
mod glob;
pub mod keep;
mod render;
#[cfg(test)]
mod tests;
mod values;

pub use chart::{CHART_BYTES, Chart, Dependency, File, Ignore, Metadata, unpack};
pub use error::{Error, Result};
pub use functions::{FUNCTIONS, LIBRARY};
pub use glob::Glob;
pub use render::{Capabilities, Document, Instance, Release, Rendered};
pub use values::{Assignment, Values};
