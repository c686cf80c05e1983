//! `capstan completions`.

use capstan_api::Result;
use clap_complete::Shell;

use super::Outcome;
use crate::render::output;

/// The arguments of `capstan completions`.
#[derive(clap::Args)]
pub struct Args {
    /// The shell, as in: source <(capstan completions bash)
    shell: Shell,
}

/// Prints the script.
pub fn run(args: &Args, mut cli: clap::Command) -> Result<Outcome> {
    let mut script = Vec::new();
    clap_complete::generate(args.shell, &mut cli, "capstan", &mut script);
    output::raw(&script)?;
    Ok(Outcome::Done)
}
