//! The flags of an apply that are about its set's history.

use capstan_api::apply::v1::ApplyRequest;
use clap::value_parser;

const HISTORY: &str = "History";

/// What an apply stores, and what follows its failure.
#[derive(clap::Args)]
#[command(about = None, long_about = None)]
pub struct HistoryArgs {
    /// Wait, and after a failure put what was touched back as the last good revision has it
    #[arg(long)]
    pub rollback_on_failure: bool,
    /// How many revisions the set keeps from now on; 0 keeps none [default: as before, at first 10]
    #[arg(long, value_name = "COUNT", value_parser = value_parser!(u32).range(..=100), help_heading = HISTORY)]
    history_limit: Option<u32>,
    /// What the history is to say of the source, such as its commit [default: what was fetched]
    #[arg(long, value_name = "TEXT", help_heading = HISTORY)]
    source_revision: Option<String>,
}

impl HistoryArgs {
    /// A request with nothing but these flags.
    pub fn request(&self) -> ApplyRequest {
        ApplyRequest {
            rollback_on_failure: self.rollback_on_failure,
            history_limit: self.history_limit,
            source_revision: self.source_revision.clone().unwrap_or_default(),
            ..ApplyRequest::default()
        }
    }
}
