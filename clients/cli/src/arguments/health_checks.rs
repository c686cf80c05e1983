//! The `--health-checks` flag.

use std::path::PathBuf;

use capstan_api::{Error, Fault, Location, Reason, Result, apply::v1::HealthCheck};
use capstan_yaml::{Dialect, Limits};

use crate::files;

/// Custom health rules.
#[derive(clap::Args)]
#[command(about = None, long_about = None)]
pub struct HealthCheckArgs {
    /// A YAML list of custom health checks, each with apiVersion, kind, and CEL for current, failed and inProgress
    #[arg(long, value_name = "FILE")]
    health_checks: Option<PathBuf>,
}

impl HealthCheckArgs {
    /// Reads the file, if one was named.
    pub fn read(&self) -> Result<Vec<HealthCheck>> {
        let Some(path) = &self.health_checks else { return Ok(Vec::new()) };
        let invalid = |line, problem: String| {
            Error::from(
                Fault::new(Reason::InvalidRequest, problem).at(Location { file: path.display().to_string(), line }),
            )
        };
        let unreadable = |error: capstan_yaml::Error| invalid(error.line, error.problem.to_string());
        let text = files::text("the health checks", path)?;
        let documents = capstan_yaml::parse(&text, Dialect::Kubectl, &Limits::default()).map_err(unreadable)?;
        if documents.is_empty() {
            return Err(invalid(0, "the file has no health checks".into()));
        }
        let checks = documents.iter().flat_map(|document| document.as_seq().unwrap_or(std::slice::from_ref(document)));
        checks
            .map(|check| {
                serde_json::from_value(check.to_value())
                    .map_err(|error| invalid(check.line, format!("not a health check: {error}")))
            })
            .collect()
    }
}
