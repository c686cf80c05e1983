//! Commands that act on Cluster API clusters, and not on the kubeconfig's own.

pub mod saved;

use std::collections::HashMap;

use capstan_api::{
    Error, Fault, MAX_REQUEST_BYTES, Reason, Result,
    apply::v1::{
        self, ClusterResult, Event, Fleet, RolloutRequest, RolloutResponse, StatusResponse,
        apply_service_client::ApplyServiceClient, rollout_request::Work, rollout_response::News,
    },
    plan::v1::PlanResponse,
    reply::Reader,
};
use clap::{builder::NonEmptyStringValueParser, value_parser};

use crate::{
    backend::Backend,
    commands::{Outcome, status},
    faults,
    output::{self, Format},
    plan::{self, text::Detail},
    progress,
    services::Service,
    terminal::{BOLD, GREEN, RED, YELLOW, plain, styled},
};

const FLEET: &str = "Cluster API clusters";

/// Which Cluster API clusters to act on.
#[derive(clap::Args)]
#[command(about = None, long_about = None)]
pub struct TargetArgs {
    /// Act on this Cluster, through its kubeconfig Secret
    #[arg(long, value_name = "[NAMESPACE/]NAME", value_parser = NonEmptyStringValueParser::new(), help_heading = FLEET)]
    cluster: Option<String>,
    /// Act on every Cluster with these labels: one first, then a few at a time, and no more after a failure
    #[arg(long, value_name = "SELECTOR", conflicts_with = "cluster", help_heading = FLEET)]
    cluster_selector: Option<String>,
    /// The namespace of those Clusters, or * for all [default: the context's]
    #[arg(long, value_name = "NAME", requires = "cluster_selector", help_heading = FLEET)]
    cluster_namespace: Option<String>,
    /// How many of them to work on at once [default: 3]
    #[arg(long, value_name = "COUNT", value_parser = value_parser!(u32).range(1..))]
    #[arg(requires = "cluster_selector", help_heading = FLEET)]
    parallel: Option<u32>,
    /// Do not skip those that are progressing or degraded
    #[arg(long, requires = "cluster_selector", help_heading = FLEET)]
    include_unwell: bool,
}

impl TargetArgs {
    /// The value of `--cluster`, or nothing, as requests take it.
    pub fn cluster(&self) -> String {
        self.cluster.clone().unwrap_or_default()
    }

    /// The clusters of a rollout, if one is asked for.
    pub fn fleet(&self) -> Option<Fleet> {
        let namespace = self.cluster_namespace.clone().unwrap_or_default();
        Some(Fleet {
            selector: self.cluster_selector.clone()?,
            all_namespaces: namespace == "*",
            namespace: if namespace == "*" { String::new() } else { namespace },
            parallel: self.parallel.unwrap_or_default(),
            include_unwell: self.include_unwell,
            first: Vec::new(),
        })
    }
}

/// How a rollout is shown.
#[derive(Clone, Copy)]
pub enum View {
    /// As the command's result.
    Result(Format, Detail),
    /// On standard error, as the plans that are about to be approved.
    Preview,
}

impl From<Format> for View {
    fn from(format: Format) -> Self {
        Self::Result(format, Detail::Fields)
    }
}

/// What a rollout came to.
#[derive(Default)]
pub struct Tally {
    done: usize,
    failed: usize,
    skipped: usize,
    /// Whether any plan has changes.
    pub has_changes: bool,
    /// The saved plans, by cluster.
    pub plans: HashMap<String, String>,
}

impl Tally {
    /// A cluster that was skipped still has its changes to come.
    pub fn outcome(&self) -> Outcome {
        if self.has_changes || self.skipped > 0 { Outcome::Pending } else { Outcome::Done }
    }
}

/// The news of a cluster, kept until its result so that clusters are not mixed up on the screen.
#[derive(Default)]
struct Gathered {
    plan: Option<PlanResponse>,
    events: Vec<Event>,
    status: Option<StatusResponse>,
}

/// Makes a rollout, and shows each cluster as it ends.
pub async fn roll_out(
    fleet: Fleet,
    work: Work,
    approved_plans: HashMap<String, String>,
    view: View,
    backend: &Backend,
) -> Result<Tally> {
    let request = backend.call().request(RolloutRequest { fleet: Some(fleet), work: Some(work), approved_plans });
    let mut client =
        ApplyServiceClient::new(backend.channel(Service::Apply)?).max_decoding_message_size(MAX_REQUEST_BYTES);
    let mut screen = Screen { view, clusters: HashMap::new(), tally: Tally::default() };
    let reading = async {
        let mut reply = Reader::new(client.rollout(request).await)?;
        while let Some(part) = reply.next().await? {
            screen.take(part)?;
        }
        Ok(())
    };
    // A signal handler stays for good, and would keep Ctrl-C from ending the question that follows a preview.
    let end = match view {
        View::Preview => reading.await,
        View::Result(..) => {
            let end = progress::unless_interrupted(reading).await;
            backend.wind_down().await;
            end
        }
    };
    let Tally { done, failed, skipped, .. } = screen.tally;
    if done + failed + skipped == 0 {
        let nothing = Fault::new(Reason::NotFound, "no Cluster matches the selector");
        return end.and(Err(nothing.with_hint("--cluster-namespace says where to look").into()));
    }
    screen.print(&format!(
        "{}\n",
        styled(BOLD, format_args!("Clusters: {done} done, {failed} failed, {skipped} skipped"))
    ))?;
    end.map(|()| screen.tally)
}

struct Screen {
    view: View,
    clusters: HashMap<String, Gathered>,
    tally: Tally,
}

impl Screen {
    fn take(&mut self, part: RolloutResponse) -> Result<()> {
        match self.view {
            View::Result(format @ (Format::Json | Format::Yaml), _) if part != RolloutResponse::default() => {
                format.print(&part, |_| String::new())?;
            }
            _ => part.warnings.iter().for_each(|warning| output::warn(warning)),
        }
        let Some(news) = part.news else { return Ok(()) };
        let gathered = self.clusters.entry(part.cluster.clone()).or_default();
        match news {
            News::Plan(plan) => plan::gather(gathered.plan.get_or_insert_default(), plan),
            News::Progress(progress) => {
                if gathered.events.is_empty() {
                    output::note(&format!("working on {}\n", plain(&part.cluster)));
                }
                gathered.events.extend(progress.events);
            }
            News::Status(status) => {
                gathered.status.get_or_insert_default().members.extend(status.members);
            }
            News::Result(result) => self.finish(part.cluster, result)?,
        }
        Ok(())
    }

    fn finish(&mut self, cluster: String, result: ClusterResult) -> Result<()> {
        let Gathered { plan, events, status } = self.clusters.remove(&cluster).unwrap_or_default();
        let (style, word, count) = match result.outcome() {
            v1::Outcome::Done => (GREEN, "done", &mut self.tally.done),
            v1::Outcome::Skipped => (YELLOW, "skipped: ", &mut self.tally.skipped),
            _ => (RED, "failed", &mut self.tally.failed),
        };
        *count += 1;
        let title = styled(BOLD, format!("Cluster {cluster}"));
        self.print(&format!("{title}: {}{}\n", styled(style, word), plain(&result.message)))?;
        if let Some(plan) = plan {
            let plan = PlanResponse { faults: result.faults.clone(), ..plan };
            let detail = if let View::Result(_, detail) = self.view { detail } else { Detail::Fields };
            self.print(&plan::text::render(&plan, detail))?;
            self.tally.has_changes |= plan.summary.is_some_and(|summary| summary.has_changes);
            self.tally.plans.insert(cluster, plan.saved_plan);
        }
        if let Some(status) = status {
            self.print(&status::render(&status))?;
        }
        if matches!(self.view, View::Result(Format::Text, _)) {
            progress::replay(events)?;
        }
        // The first fault of each cluster ends the command.
        if result.faults.len() > 1 {
            output::note(&faults::render(&result.faults));
        }
        self.print("\n")
    }

    fn print(&self, text: &str) -> Result<(), Error> {
        match self.view {
            View::Result(Format::Text, _) => return output::text(text),
            View::Result(..) => {}
            View::Preview => output::note(text),
        }
        Ok(())
    }
}
