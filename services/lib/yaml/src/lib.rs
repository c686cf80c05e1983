//! YAML as kustomize and kubectl read it, and as kustomize prints it.
//!
//! [`decode`] turns bytes into text and [`parse`] turns text into [`Node`]s, by the rules of a [`Dialect`]. A node
//! prints with [`Node::to_yaml`] and [`Node::to_json`], and converts with [`Node::to_value`].
//!
//! ```
//! use capstan_yaml::{Dialect, Limits, parse};
//!
//! let documents = parse("b: yes\na: 0x10\n", Dialect::Kubectl, &Limits::default())?;
//! assert_eq!(documents[0].to_yaml(), "a: 16\nb: true\n");
//! # Ok::<(), capstan_yaml::Error>(())
//! ```

mod emit;
mod error;
mod json;
mod node;
mod parse;
mod rules;
mod scalar;
mod settle;
#[cfg(test)]
mod tests;
mod text;
mod timestamp;
mod walk;

pub use emit::{Document, sort_by_key, string_style, value_to_yaml};
pub use error::{Error, Problem};
pub use node::{Content, Entry, Node, Style, Tag, Text};
pub use parse::{parse, parse_first, parse_noting_loss, parse_settings};
pub use rules::{Dialect, Limits};
pub use scalar::{classify, format_float};
pub use text::decode;
pub use walk::Extent;
