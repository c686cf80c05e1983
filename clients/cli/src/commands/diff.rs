//! `capstan diff`.

use std::path::Path;

use capstan_api::{
    Error, Result,
    build::v1::{Entry, Revisions},
    diff::v1::{DiffRequest, DiffResponse, diff_service_client::DiffServiceClient},
    reply::Reader,
};

use super::{Outcome, plan::Format};
use crate::{
    arguments::{
        chart::CHARTS,
        entry::{FOLLOWING, MirrorArgs},
    },
    backend::{Backend, Service},
    render::{diff::render, output, plan::Detail},
};

/// The arguments of `capstan diff`.
#[derive(clap::Args)]
pub struct Args {
    /// An entry point, kustomization or chart; at the top of a repository, its entry points are searched for
    #[arg(default_value = ".")]
    path: String,
    /// The earlier revision [default: the merge base of the default branch]
    #[arg(long, value_name = "REF")]
    base: Option<String>,
    /// The later revision [default: the work tree]
    #[arg(long, value_name = "REF")]
    head: Option<String>,
    /// Compare the head with the cluster, which is only read
    #[arg(long)]
    live: bool,
    /// Show each change as a unified diff
    #[arg(long)]
    diff: bool,
    /// Show every new object whole, also among many
    #[arg(long, conflicts_with_all = ["diff", "brief"])]
    full: bool,
    /// Show each change as one line
    #[arg(long, conflicts_with = "diff")]
    brief: bool,
    /// The notation of the result
    #[arg(short, long, value_name = "FORMAT", default_value = "text")]
    output: Format,
    #[command(flatten)]
    mirrors: MirrorArgs,
    /// A host to fetch from although only the head names the source: HOST, HOST:PORT, *.DOMAIN or *
    #[arg(long, value_name = "HOST", value_delimiter = ',', help_heading = FOLLOWING)]
    allow_host: Vec<String>,
    /// The release's name, if PATH is a chart
    #[arg(long, value_name = "NAME", help_heading = CHARTS)]
    release: Option<String>,
    /// A file of values in the repository, if PATH is a chart; each revision has its own
    #[arg(long, value_name = "FILE", help_heading = CHARTS)]
    values: Vec<String>,
    /// The Kubernetes version that charts see
    #[arg(long, value_name = "VERSION", help_heading = CHARTS)]
    helm_kube_version: Option<String>,
    /// The API versions that charts see, beside the built-in ones
    #[arg(long, value_name = "VERSION", value_delimiter = ',', help_heading = CHARTS)]
    helm_api_versions: Vec<String>,
}

/// Runs the command.
pub async fn run(args: Args, backend: &Backend) -> Result<Outcome> {
    if args.live && backend.is_remote() && Path::new(&args.path).exists() {
        let message =
            "--live with --endpoint needs a repository that the server can read: give its URL, or server:PATH";
        return Err(Error::bad_request(message));
    }
    let entry = Entry {
        release: args.release.unwrap_or_default(),
        values_files: args.values,
        helm_kube_version: args.helm_kube_version.unwrap_or_default(),
        helm_api_versions: args.helm_api_versions,
        ..Entry::default()
    };
    let (entry, channel) = args.mirrors.locate(&args.path, entry, Service::Diff, backend)?;
    let [base, head] = [args.base, args.head].map(Option::unwrap_or_default);
    let request = DiffRequest {
        entry: Some(entry),
        revisions: Some(Revisions { base, head, allowed_hosts: args.allow_host }),
        live: args.live,
        markdown: args.output == Format::Markdown,
    };
    let mut replies = Reader::new(DiffServiceClient::new(channel).diff(backend.call().request(request)).await)?;
    let mut diff = DiffResponse::default();
    let end = loop {
        match replies.next().await {
            Ok(Some(part)) => diff.append(part),
            Ok(None) => break Ok(()),
            // What is known is shown, even if some is not.
            Err(error) if diff.summary.is_some() => break Err(error),
            Err(error) => return Err(error),
        }
    };
    diff.faults = end.as_ref().err().map(|error| error.faults().to_vec()).unwrap_or_default();
    match args.output {
        Format::Text => output::text(&render(&diff, Detail::of_flags(args.brief, args.diff, args.full)))?,
        Format::Json => output::json(&diff)?,
        Format::Yaml => output::yaml(&diff)?,
        Format::Markdown => output::raw(diff.markdown.as_bytes())?,
    }
    let has_changes = diff.summary.and_then(|summary| summary.totals).is_some_and(|totals| totals.has_changes);
    end.map(|()| if has_changes { Outcome::Pending } else { Outcome::Done })
}
