//! The flags that say how much of a plan is shown, by `plan` and before a question alike.

use crate::render::plan::Detail;

/// How much of a plan to show.
#[derive(clap::Args)]
#[command(about = None, long_about = None)]
pub struct DetailArgs {
    /// Show each change as a unified diff
    #[arg(long)]
    diff: bool,
    /// Show every new object whole, also in a large plan
    #[arg(long, conflicts_with_all = ["diff", "brief"])]
    full: bool,
    /// Show each change as one line
    #[arg(long, conflicts_with = "diff")]
    brief: bool,
}

impl DetailArgs {
    /// What the flags come to.
    pub fn detail(&self) -> Detail {
        Detail::of_flags(self.brief, self.diff, self.full)
    }
}
