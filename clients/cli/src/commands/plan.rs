//! `capstan plan`.

use std::path::{Path, PathBuf};

use capstan_api::{
    Error, Result,
    apply::v1::{ApplyRequest, ProjectPlan, run_project_request::Work},
    fleet::Operation,
    plan::v1::PlanRequest,
};
use clap::{ValueEnum, builder::NonEmptyStringValueParser};

use super::Outcome;
use crate::{
    arguments::{DetailArgs, OptionArgs, ProjectArgs, SourceArgs, TimeoutArgs},
    backend::Backend,
    calls, files,
    render::{fleet::View, output, plan::render},
};

/// The arguments of `capstan plan`.
#[derive(clap::Args)]
pub struct Args {
    /// The set that remembers the objects, so that those which have left the source are pruned
    #[arg(long, value_name = "[NAMESPACE/]NAME", value_parser = NonEmptyStringValueParser::new())]
    set: Option<String>,
    #[command(flatten)]
    project: ProjectArgs,
    /// Save the plan, for `capstan apply --plan`
    #[arg(long, value_name = "FILE")]
    save: Option<PathBuf>,
    /// Make no dry run, so that the right to read is enough; changes are then unconfirmed
    #[arg(long, conflicts_with = "thorough")]
    read_only: bool,
    /// Print the Roles that --read-only needs for this source, in place of the plan
    #[arg(long, conflicts_with_all = ["thorough", "save", "output"])]
    print_roles: bool,
    /// Plan `capstan destroy` of the set
    #[arg(long, requires = "set", conflicts_with = "sources")]
    destroy: bool,
    /// Say what `capstan apply --rollback-on-failure` would go back to
    #[arg(long, conflicts_with = "destroy", hide_short_help = true)]
    rollback_on_failure: bool,
    #[command(flatten)]
    detail: DetailArgs,
    /// The time allowed.
    #[command(flatten)]
    pub time: TimeoutArgs,
    /// Apply's, which makes no difference to a plan
    #[arg(long, hide = true)]
    wait: bool,
    /// Likewise
    #[arg(short, long, hide = true)]
    yes: bool,
    /// The notation of the plan
    #[arg(short, long, value_name = "FORMAT", default_value = "text")]
    output: Format,
    #[command(flatten)]
    options: OptionArgs,
    #[command(flatten)]
    source: SourceArgs,
}

/// The notation of a plan or a diff.
#[derive(Clone, Copy, PartialEq, Eq, ValueEnum)]
pub enum Format {
    /// For people
    Text,
    /// The protobuf JSON of the contract
    Json,
    /// The same as YAML
    Yaml,
    /// For a comment on a pull request
    Markdown,
}

impl Args {
    /// How the plans of several sets or clusters are shown.
    fn view(&self) -> View {
        let format = match self.output {
            Format::Text | Format::Markdown => output::Format::Text,
            Format::Json => output::Format::Json,
            Format::Yaml => output::Format::Yaml,
        };
        View::Result(format, self.detail.detail())
    }
}

async fn project(file: &Path, args: &Args, backend: &Backend) -> Result<Outcome> {
    if args.print_roles {
        return Err(Error::bad_request("--print-roles is for one set: give its SOURCE"));
    }
    let (source, options) = (Some(args.source.for_project(backend)?), Some(args.options.options(backend)));
    let flags = ApplyRequest {
        source,
        options,
        timeout: args.time.timeout.map(Into::into),
        rollback_on_failure: args.rollback_on_failure,
        ..ApplyRequest::default()
    };
    let request = args.project.request(file, flags, &args.options.target, backend).await?;
    let (read_only, save, markdown) = (args.read_only, args.save.is_some(), args.output == Format::Markdown);
    let end = calls::project::run(request, Work::Plan(ProjectPlan { read_only, save, markdown }), args.view(), backend)
        .await?;
    if let Some(path) = &args.save {
        files::write(path, &end.saved_plan)?;
    }
    Ok(if end.summary.with_changes > 0 { Outcome::Pending } else { Outcome::after_project(&end.summary) })
}

/// Runs the command.
pub async fn run(args: Args, backend: &Backend) -> Result<Outcome> {
    if let Some(file) =
        args.project.file(!args.source.sources.is_empty() || args.set.is_some() || args.options.target.is_given())?
    {
        return project(&file, &args, backend).await;
    }
    let (detail, view) = (args.detail.detail(), args.view());
    let request = PlanRequest {
        source: if args.destroy { None } else { Some(args.source.source(backend).await?) },
        set: args.set.unwrap_or_default(),
        options: Some(args.options.options(backend)),
        read_only: args.read_only || args.print_roles,
        save: args.save.is_some(),
        markdown: args.output == Format::Markdown,
        destroy: args.destroy,
        roles: args.print_roles,
        rollback_on_failure: args.rollback_on_failure,
        ..Default::default()
    };
    if let Some(fleet) = args.options.target.fleet() {
        if args.print_roles || args.output == Format::Markdown {
            return Err(Error::bad_request("Markdown and Roles are for one cluster: use --cluster"));
        }
        let end = calls::fleet::roll_out(fleet, Operation::Plan(request), view, backend).await?;
        if let Some(path) = &args.save {
            files::write(path, &end.saved_plan)?;
        }
        return Ok(if end.summary.has_changes { Outcome::Pending } else { Outcome::after_change(&end.summary) });
    }
    let (mut plan, end) = calls::plan::fetch(request, backend).await?;
    if args.print_roles {
        return end.and_then(|()| output::raw(plan.roles.as_bytes())).map(|()| Outcome::Done);
    }
    let saved = std::mem::take(&mut plan.saved_plan);
    if let Some(path) = args.save.filter(|_| end.is_ok()) {
        files::write(&path, &saved)?;
    }
    match args.output {
        Format::Text => output::text(&render(&plan, detail))?,
        Format::Json => output::json(&plan)?,
        Format::Yaml => output::yaml(&plan)?,
        Format::Markdown => output::raw(plan.markdown.as_bytes())?,
    }
    end?;
    Ok(if plan.summary.is_some_and(|summary| summary.has_changes) { Outcome::Pending } else { Outcome::Done })
}
