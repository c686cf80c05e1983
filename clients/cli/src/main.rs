//! The `capstan` command.
//!
//! Each of the [`commands`] turns its [`arguments`] into gRPC [`calls`], and has the replies shown by [`render`]. The
//! [`backend`] carries a call to a running Capstan, or to the services in this process.

mod arguments;
mod backend;
mod calls;
mod commands;
mod files;
mod memory;
mod render;

use std::{num::NonZero, process::ExitCode};

use capstan_api::{Error, Reason, Result};
use clap::{CommandFactory, FromArgMatches};
use tokio::runtime::{Builder, Runtime};
use tracing::Instrument;

use crate::{
    arguments::habits,
    backend::Backend,
    commands::{Cli, Command, Outcome},
    render::{faults, output},
};

/// A call mostly waits for the API server, so more threads than this only cost start-up time.
const CLIENT_THREADS: usize = 8;

fn main() -> ExitCode {
    let outcome = parse().and_then(|(name, cli)| run(&name, cli));
    memory::abandon();
    match outcome {
        Ok(Outcome::Done) => ExitCode::SUCCESS,
        Ok(Outcome::Pending) => ExitCode::from(1),
        Err(error) => {
            output::note(&faults::render(error.faults()));
            ExitCode::from(2)
        }
    }
}

/// The command's name and its arguments. Help, and an error that comes of no other tool's habit, end the process here.
fn parse() -> Result<(String, Cli)> {
    let words: Vec<_> = std::env::args_os().collect();
    Error::check(habits::value_as_set(&words).into_iter().collect())?;
    let explained = || if words.iter().any(|word| word == "-h") { Cli::with_short_help() } else { Cli::whole() };
    let matches = Cli::command().try_get_matches_from(&words).or_else(|_| explained().try_get_matches_from(&words));
    let mut matches = matches.map_err(|error| {
        Error::from(habits::advice(&error).unwrap_or_else(|| habits::without_dangerous_guess(error).exit()))
    })?;
    let name = matches.subcommand_name().unwrap_or_default().to_owned();
    Ok((name, Cli::from_arg_matches_mut(&mut matches).unwrap_or_else(|error| error.exit())))
}

fn run(name: &str, Cli { command, flags }: Cli) -> Result<Outcome> {
    flags.color.choose();
    let runtime = runtime(&command).map_err(|error| Error::new(Reason::Internal, format!("cannot start: {error}")))?;
    let (telemetry, lives_long) = (command.telemetry(flags.verbose), command.lives_long());
    let backend = Backend::new(flags)?;
    let outcome = runtime.block_on(async {
        tokio::select! {
            outcome = Box::pin(command.run(&backend).instrument(telemetry.command_span(name))) => outcome,
            never = memory::keep_returning(), if lives_long => match never {},
        }
    });
    // Dropping the runtime would wait for a thread that still reads standard input.
    runtime.shutdown_background();
    outcome
}

fn runtime(command: &Command) -> std::io::Result<Runtime> {
    if !command.needs_threads() {
        return Builder::new_current_thread().enable_all().build();
    }
    let cores = std::thread::available_parallelism().map_or(1, NonZero::get);
    let mut builder = Builder::new_multi_thread();
    if command.lives_long() {
        memory::hold_little(&mut builder);
    }
    builder.worker_threads(cores.min(CLIENT_THREADS)).enable_all().build()
}
