//! How objects, places, faults and effects are written for people.

use std::{collections::BTreeSet, fmt};

use crate::{
    Fault, Location, ObjectRef,
    plan::v1::{Change, Summary},
};

/// `Deployment shop/web`, or `Namespace shop`.
impl fmt::Display for ObjectRef {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.namespace.as_str() {
            "" => write!(f, "{} {}", self.kind, self.name),
            namespace => write!(f, "{} {namespace}/{}", self.kind, self.name),
        }
    }
}

/// `file:line`, or the file alone.
impl fmt::Display for Location {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.line {
            0 => f.write_str(&self.file),
            line => write!(f, "{}:{line}", self.file),
        }
    }
}

/// `file:line: object: field: message`, without the parts that are unknown.
impl fmt::Display for Fault {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if let Some(location) = &self.location {
            write!(f, "{location}: ")?;
        }
        if let Some(object) = &self.object {
            write!(f, "{object}: ")?;
        }
        if !self.field.is_empty() {
            write!(f, "{}: ", self.field)?;
        }
        f.write_str(&self.message)
    }
}

impl Summary {
    /// The cluster that a plan is for: `prod (https://prod.example.com)`, or the server alone.
    pub fn cluster(&self) -> String {
        if self.context.is_empty() { self.server.clone() } else { format!("{} ({})", self.context, self.server) }
    }
}

impl Change {
    /// What follows from it: for Machines, for Pods, and for the fields of other managers. The texts are not escaped.
    pub fn effects(&self) -> Vec<String> {
        let managers: BTreeSet<_> = self.conflicts.iter().map(|it| format!("changed by {}", it.manager)).collect();
        let restarts = self.restarts_pods.then(|| "restarts its Pods".into());
        self.machines.iter().map(ToString::to_string).chain(restarts).chain(managers).collect()
    }
}
