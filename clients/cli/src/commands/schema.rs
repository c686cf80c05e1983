//! `capstan schema`.

use capstan_api::Result;

use super::Outcome;
use crate::render::output;

/// Runs the command.
pub fn run() -> Result<Outcome> {
    output::json(&capstan_spec::project::schema()).map(|()| Outcome::Done)
}
