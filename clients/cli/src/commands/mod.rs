//! The commands, a file each.

mod apply;
mod argocd;
mod build;
mod completions;
mod control;
mod controller;
mod destroy;
mod diff;
mod forget;
mod get;
mod graph;
mod history;
mod inspect;
mod lock;
mod outcome;
mod plan;
mod rollback;
mod scale;
mod schema;
mod serve;
mod status;
mod ui;

use capstan_api::Result;
use capstan_runtime::Telemetry;
use clap::{CommandFactory, Parser, Subcommand};

pub use self::outcome::Outcome;
use crate::{
    arguments::CONSENT,
    backend::{Backend, Flags},
};

/// Plan and apply for Kubernetes manifests.
#[derive(Parser)]
#[command(
    name = "capstan",
    version,
    max_term_width = 120,
    after_help = "Exit status: 0 done or no changes, 1 changes found or a cluster unsettled, 2 error."
)]
pub struct Cli {
    /// What to do.
    #[command(subcommand)]
    pub command: Command,
    /// The flags that every command takes.
    #[command(flatten)]
    pub flags: Flags,
}

impl Cli {
    /// The command line with the arguments of every command, as help needs it. A run builds only those of its own.
    pub fn whole() -> clap::Command {
        let (outline, mut whole) = (Self::command(), Self::command());
        whole.build();
        // The comment on a command's arguments has taken the place of its description.
        whole.mut_subcommands(|command| {
            match outline.find_subcommand(command.get_name()).and_then(|it| it.get_about()) {
                Some(about) => command.about(about.clone()).long_about(None),
                None => command,
            }
        })
    }

    /// The command line with a `-h` that fits on a screen: rare flags, and most groups, are left to `--help`.
    pub fn with_short_help() -> clap::Command {
        let shorten = |command: clap::Command| {
            command.mut_args(|flag| {
                let is_rare = match flag.get_long() {
                    Some("context" | "namespace") => false,
                    Some(
                        "brief" | "diff" | "health-checks" | "ignore" | "ignore-manager" | "mode" | "print-roles"
                        | "thorough",
                    ) => true,
                    _ => flag.get_help_heading().is_some_and(|heading| heading != CONSENT),
                };
                flag.hide_short_help(is_rare)
            })
        };
        shorten(Self::whole()).mut_subcommands(shorten)
    }
}

/// What to do.
#[derive(Subcommand)]
#[command(defer = true)]
pub enum Command {
    /// Print the objects of kustomizations and manifests, as kustomize does
    Build(Box<build::Args>),
    /// Show what apply would do, and write nothing; exit status 1 means that there are changes
    Plan(Box<plan::Args>),
    /// Show what a change to a GitOps repository will do, with no cluster; exit status 1 means that there are changes
    Diff(Box<diff::Args>),
    /// Write a source to the cluster in order, and prune what has left its set
    Apply(Box<apply::Args>),
    /// Delete the members of a set, and the set
    Destroy(destroy::Args),
    /// Delete a set, and none of its members
    Forget(forget::Args),
    /// Show the health of a set's members, or list the sets
    Status(status::Args),
    /// Show the revisions of a set, or what differs between two
    History(history::Args),
    /// Take a set back to an earlier revision, with no source
    Rollback(Box<rollback::Args>),
    /// Show the live objects that a source names
    Get(Box<get::Args>),
    /// Show the order in which a source is applied
    Graph(Box<graph::Args>),
    /// Stop all of Capstan's writes to the cluster
    Lock(lock::Args),
    /// Allow writes again
    Unlock(lock::UnlockArgs),
    /// Show the state of Cluster API clusters, and the root cause of any trouble
    Inspect(inspect::Args),
    /// Set the replicas of a Cluster API control plane, deployment or pool
    Scale(scale::Args),
    /// Serve a web page that shows sets, plans and clusters, and acts on them
    Ui(capstan_web::Options),
    /// Run services for gRPC clients
    Serve(Box<serve::Args>),
    /// Keep the ManifestSets of a cluster applied, or with -n those of one namespace
    Controller(Box<controller::Args>),
    /// Ask the controller for a round of a ManifestSet
    Reconcile(control::Args),
    /// Stop the controller from applying a ManifestSet
    Suspend(control::Args),
    /// Let it apply that ManifestSet again
    Resume(control::Args),
    /// Show the plan of a ManifestSet that awaits approval, and approve it
    Approve(control::ApproveArgs),
    /// Act as a Config Management Plugin of Argo CD
    #[command(subcommand)]
    Argocd(argocd::Args),
    /// Print the script that completes commands in a shell
    Completions(completions::Args),
    /// Print the JSON Schema of capstan.yaml, for editors
    Schema,
}

impl Command {
    /// Runs the command.
    pub async fn run(self, backend: &Backend) -> Result<Outcome> {
        match self {
            Self::Build(args) => build::run(*args, backend).await,
            Self::Plan(args) => args.time.bound(plan::run(*args, backend)).await,
            Self::Diff(args) => diff::run(*args, backend).await,
            Self::Get(args) => args.time.bound(get::run(*args, backend)).await,
            Self::Graph(args) => args.time.bound(graph::run(*args, backend)).await,
            Self::Apply(args) => apply::run(*args, backend).await,
            Self::Destroy(args) => destroy::run(args, backend).await,
            Self::Forget(args) => args.time.bound(forget::run(args, backend)).await,
            Self::Status(args) => args.time.bound(status::run(args, backend)).await,
            Self::History(args) => history::run(args, backend).await,
            Self::Rollback(args) => rollback::run(*args, backend).await,
            Self::Lock(args) => lock::lock(args, backend).await,
            Self::Unlock(args) => lock::unlock(args, backend).await,
            Self::Inspect(args) => inspect::run(args, backend).await,
            Self::Scale(args) => scale::run(args, backend).await,
            Self::Ui(options) => ui::run(options, backend).await,
            Self::Serve(args) => serve::run(&args, &backend.flags).await,
            Self::Controller(args) => controller::run(*args, backend).await,
            Self::Reconcile(args) => control::reconcile(args, backend).await,
            Self::Suspend(args) => control::suspend(args, backend).await,
            Self::Resume(args) => control::resume(args, backend).await,
            Self::Approve(args) => control::approve(args, backend).await,
            Self::Argocd(args) => argocd::run(args, backend).await,
            Self::Completions(args) => completions::run(&args, Cli::whole()),
            Self::Schema => schema::run(),
        }
    }

    /// Starts logs and traces.
    pub fn telemetry(&self, verbosity: u8) -> Telemetry {
        match self {
            Self::Serve(args) => Telemetry::for_server(args.name(), verbosity),
            Self::Controller(_) => Telemetry::for_server("capstan-controller", verbosity),
            Self::Ui(_) => Telemetry::for_server("capstan-ui", verbosity),
            _ => Telemetry::for_command(verbosity),
        }
    }

    /// Whether it runs until it is told to stop, and mostly idles.
    pub fn lives_long(&self) -> bool {
        matches!(self, Self::Serve(_) | Self::Controller(_) | Self::Ui(_))
    }

    /// Whether worker threads are worth their start-up time.
    pub fn needs_threads(&self) -> bool {
        !matches!(self, Self::Argocd(_) | Self::Build(_) | Self::Completions(_) | Self::Schema)
    }
}

#[cfg(test)]
mod tests {
    use clap::CommandFactory;

    #[test]
    fn no_two_flags_collide() {
        super::Cli::command().debug_assert();
    }
}
