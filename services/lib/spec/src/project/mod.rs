//! The project file, `capstan.yaml`: the sets of an environment.
//!
//! ```
//! let text = "version: 1\nsets:\n  web: {set: shop/web, source: {path: overlays/prod}}\n";
//! let project = capstan_spec::project::Project::parse("envs/capstan.yaml", text)?;
//! let source = project.sets[0].source(&mut |path| unreachable!("no values are in {path}"))?;
//! assert_eq!(source.path, "envs/overlays/prod");
//! # Ok::<(), capstan_api::Error>(())
//! ```

mod schema;
mod set;
mod shape;
#[cfg(test)]
mod tests;

use capstan_api::{Error, Result};
use capstan_yaml::{Dialect, Limits, Node};

use self::{schema::VERSION, shape::wrong};
pub use self::{
    schema::{Entry, schema},
    set::Set,
};
use crate::order::Order;

/// The name by which a project file is found.
pub const FILE: &str = "capstan.yaml";

/// A project file that has been checked.
pub struct Project {
    /// Its sets, as it lists them. Each dependency is among them, and there is no circle.
    pub sets: Vec<Set>,
}

impl Project {
    /// Reads the `text` of the file at the path `file`. Each fault names that file and a line.
    pub fn parse(file: &str, text: &str) -> Result<Self> {
        let mut root = document(file, text)?;
        let later = |version: &&Node| version.to_value().as_u64().is_some_and(|version| version > VERSION.into());
        if let Some(version) = root.get("version").filter(later) {
            return Err(wrong(file, version.line, "the file has a later format; upgrade Capstan to read it").into());
        }
        Error::check(shape::check(file, &mut root, &schema()))?;

        let (mut sets, mut faults) = (Vec::new(), Vec::new());
        for entry in root.get("sets").and_then(Node::as_map).unwrap_or_default() {
            match Set::new(file, entry) {
                Ok(set) => sets.push(set),
                Err(error) => faults.extend(error.into_faults()),
            }
        }
        Error::check(faults)?;

        let names: Vec<_> = sets.iter().map(|set| (set.name.as_str(), set.depends_on().collect())).collect();
        Order::of(&names)
            .map_err(|unmet| sets[unmet.set].fault(&format!("dependsOn.{}", unmet.dependency), unmet.message))?;
        Ok(Self { sets })
    }
}

/// Whether the content of a file that is called [`FILE`] is meant as a project, and not as a manifest.
pub fn is_project(bytes: &[u8]) -> bool {
    let root = capstan_yaml::decode(bytes)
        .and_then(|text| capstan_yaml::parse_first(&text, Dialect::Kubectl, &Limits::default()));
    root.is_ok_and(|root| root.get("sets").is_some() && root.get("kind").is_none())
}

fn document(file: &str, text: &str) -> Result<Node> {
    let unreadable = |error: capstan_yaml::Error| wrong(file, error.line, error.problem.to_string());
    let (documents, loss) =
        capstan_yaml::parse_noting_loss(text, Dialect::Kubectl, &Limits::default()).map_err(unreadable)?;
    if let Some(loss) = loss {
        return Err(unreadable(loss).into());
    }
    match <[Node; 1]>::try_from(documents) {
        Ok([root]) => Ok(root),
        Err(documents) => Err(match documents.get(1) {
            Some(second) => wrong(file, second.line, "a project is one document, and a second begins here"),
            None => wrong(file, 1, "the file is empty").with_hint("Begin with `version: 1` and `sets:`."),
        }
        .into()),
    }
}
