//! The kinds of object that name a source and say how to render it. A new kind is a new row.

mod application;
mod application_set;
pub(super) mod entry;
mod flux_source;
mod helm_release;
mod kustomization;
mod set;

use capstan_api::{Result, build::v1::Tool};
use capstan_object::delivery;

use super::run::Run;
use crate::object::Object;

pub(super) struct Kind {
    pub tool: Tool,
    /// The objects of its source.
    pub render: fn(&mut Run<'_>) -> Result<Vec<Object>>,
    /// The cluster that they are for. Empty for that of the declaration.
    pub cluster: fn(&Object) -> String,
}

pub(super) const ENTRY: Kind = Kind { tool: Tool::Unspecified, render: entry::render, cluster: |_| String::new() };

/// An entry of `capstan.yaml`.
pub(super) const SET: Kind = Kind { tool: Tool::Capstan, render: set::render_of_project, cluster: set::cluster };

const DECLARATIONS: &[Kind] = &[
    Kind { tool: Tool::FluxKustomize, render: kustomization::render, cluster: flux_source::cluster },
    Kind { tool: Tool::FluxHelm, render: helm_release::render, cluster: flux_source::cluster },
    Kind { tool: Tool::ArgoApplication, render: application::render, cluster: application::cluster },
    Kind { tool: Tool::ArgoApplicationSet, render: application_set::render, cluster: |_| String::new() },
    Kind { tool: Tool::Capstan, render: set::render, cluster: set::cluster },
];

impl Kind {
    /// The row for `object`, if it is a declaration.
    pub fn of(object: &Object) -> Option<&'static Self> {
        let tool = delivery::tool_of(object.text(&["apiVersion"]), object.text(&["kind"]))?;
        DECLARATIONS.iter().find(|row| row.tool == tool)
    }
}
