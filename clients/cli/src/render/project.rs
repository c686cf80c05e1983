//! A project, set by set.

use std::collections::{BTreeMap, HashMap};

use anstyle::Style;
use capstan_api::{
    Fault, Result,
    apply::v1::{
        ClusterResult, Outcome, ProjectSummary, RolloutResponse, RunProjectRequest, RunProjectResponse, SetResult,
        StatusResponse, rollout_response::News, run_project_request::Work,
    },
    plan::v1::{Action, PlanResponse, Summary},
};

use super::{
    fleet::View,
    gathered::Gathered,
    output::{self, Format},
    plan::{self, Detail},
    status,
    table::{Cell, cell, table},
    terminal::{BOLD, DIM, GREEN, RED, YELLOW, plain, styled},
};

/// Shows an apply's sets as they end. Plans and statuses are shown together, in the order of the project.
pub struct Screen {
    view: View,
    work: Work,
    /// Whether a status lists the members.
    is_narrowed: bool,
    sets: Vec<Set>,
    positions: HashMap<String, usize>,
    summary: Option<ProjectSummary>,
    markdown: String,
}

#[derive(Default)]
struct Set {
    name: String,
    /// By the cluster's name, which is empty unless the set has a fleet.
    clusters: BTreeMap<String, (Gathered, Option<ClusterResult>)>,
    result: Option<SetResult>,
}

impl Screen {
    /// One that has shown nothing yet.
    pub fn new(request: &RunProjectRequest, work: &Work, view: View) -> Self {
        let sets: Vec<_> = request.sets.iter().map(|set| Set { name: set.name.clone(), ..Set::default() }).collect();
        let positions = sets.iter().enumerate().map(|(position, set)| (set.name.clone(), position)).collect();
        let is_narrowed = !request.only.is_empty();
        Self { view, work: work.clone(), is_narrowed, sets, positions, summary: None, markdown: String::new() }
    }

    /// Takes the next part of the reply.
    pub fn show(&mut self, part: RunProjectResponse) -> Result<()> {
        if let View::Result(format @ (Format::Json | Format::Yaml), _) = self.view
            && part != RunProjectResponse::default()
        {
            format.print(&part, |_| String::new())?;
        }
        self.markdown += &part.markdown;
        self.summary = part.summary.or(self.summary);
        let Some(&position) = self.positions.get(&part.name) else { return Ok(()) };
        let set = &mut self.sets[position];
        let RolloutResponse { cluster, news, warnings, .. } = part.news.unwrap_or_default();
        warnings.iter().for_each(|warning| output::warn(&format!("{}: {warning}", set.name)));
        if let Some(news) = news {
            let label = set.label(&cluster);
            match (set.clusters.entry(cluster).or_insert_with(|| (Gathered::new(&label), None)), news) {
                ((_, end), News::Result(result)) => *end = Some(result),
                ((gathered, _), news) => gathered.take(news)?,
            }
        }
        if part.result.is_some() {
            set.result = part.result;
            if matches!(self.work, Work::Apply(_)) {
                let text = set.applied();
                self.view.print(&text)?;
            }
        }
        Ok(())
    }

    /// Prints the remarks that are due.
    pub fn tick(&mut self) {
        let running = self.sets.iter_mut().filter(|set| set.result.is_none()).flat_map(|set| set.clusters.values_mut());
        running.filter(|(_, end)| end.is_none()).for_each(|(gathered, _)| gathered.progress.tick());
    }

    /// Prints what was kept for the end, which came with these `faults`. Gives the clusters whose plans have changes.
    pub fn close(mut self, faults: &[Fault]) -> Result<(ProjectSummary, Vec<String>)> {
        if let View::Result(format @ (Format::Json | Format::Yaml), _) = self.view
            && !faults.is_empty()
        {
            format.print(&RunProjectResponse { faults: faults.into(), ..Default::default() }, |_| String::new())?;
        }
        let Some(summary) = self.summary else {
            // What an apply had done when it was cut short.
            let unfinished =
                self.sets.iter_mut().filter(|set| set.result.is_none()).flat_map(|set| set.clusters.values_mut());
            let text: String = unfinished.map(|(gathered, _)| gathered.progress.take_lines()).collect();
            return self.view.print(&text).map(|()| Default::default());
        };
        self.sets.retain(|set| set.result.is_some());
        match &self.work {
            Work::Plan(plan) if plan.markdown => output::raw(self.markdown.as_bytes())?,
            Work::Plan(_) => self.view.print(&self.plans(&summary))?,
            Work::Apply(_) => self.view.print(&format!("{}\n", styled(BOLD, count_sets(&summary, "changed"))))?,
            Work::Status(_) => self.view.print(&self.statuses())?,
        }
        let summaries = self.sets.iter().flat_map(Set::plans).filter_map(|plan| plan.summary.as_ref());
        Ok((summary, summaries.filter(|summary| summary.has_changes).map(Summary::cluster).collect()))
    }

    fn plans(&self, summary: &ProjectSummary) -> String {
        let all = || self.sets.iter().flat_map(Set::plans);
        let detail = match self.view.detail() {
            Detail::Fitting if plan::is_large(all()) => Detail::Folded,
            detail => detail,
        };
        let destroys = |set: &Set| {
            set.plans()
                .flat_map(|plan| &plan.changes)
                .any(|it| matches!(it.action(), Action::Delete | Action::Recreate))
        };
        let mut texts: Vec<_> = self.sets.iter().map(|set| (destroys(set), set.planned(detail))).collect();
        // The sets with nothing to show take a line each, and what destroys stands last, next to the question.
        texts.sort_by_key(|(destroys, text)| (text.starts_with('\n'), *destroys));
        let mut out: String = texts.into_iter().map(|(_, text)| text).collect();
        out += "\n";
        if detail == Detail::Folded {
            out += &plan::folding_note();
        }
        let (verdict, counts) =
            (count_sets(summary, "to change"), plan::counts(all().filter_map(|plan| plan.summary.as_ref())));
        let objects = if counts.is_empty() { String::new() } else { format!(" Objects: {counts}.") };
        format!("{}{}{objects}\n", out.trim_start_matches('\n'), styled(BOLD, format_args!("{verdict}.")))
    }

    fn statuses(&self) -> String {
        let (mut rows, mut members) = (Vec::new(), String::new());
        for set in &self.sets {
            let (result, end) = (set.result.clone().unwrap_or_default(), set.end());
            let row = |cluster: &str, status: Option<&StatusResponse>, end: &ClusterResult| {
                let (health, cause) =
                    status.filter(|_| end.outcome() == Outcome::Done).map_or_else(|| absent(end), health);
                let count = status.map(|status| status.members.len().to_string()).unwrap_or_default();
                let revision = status.and_then(|status| status.set.as_ref()?.revision.as_ref());
                let revision = revision.map(|revision| revision.number.to_string()).unwrap_or_default();
                let place = if cluster.is_empty() { place(&result) } else { cluster.into() };
                [cell(&set.name), cell(&result.set), health, cell(count), cell(revision), cell(place), cell(cause)]
            };
            rows.extend(set.clusters.is_empty().then(|| row("", None, &end)));
            for (cluster, (Gathered { status, .. }, own)) in &set.clusters {
                rows.push(row(cluster, status.as_ref(), own.as_ref().unwrap_or(&end)));
                status
                    .iter()
                    .flat_map(|status| &status.warnings)
                    .for_each(|it| output::warn(&format!("{}: {it}", set.name)));
                if let Some(status) = status.as_ref().filter(|_| self.is_narrowed) {
                    members += &format!("\n{}\n{}", styled(BOLD, set.label(cluster)), status::members(status));
                }
            }
        }
        table(["NAME", "SET", "HEALTH", "MEMBERS", "REVISION", "CLUSTER", "CAUSE"], &rows) + &members
    }
}

impl Set {
    fn label(&self, cluster: &str) -> String {
        if cluster.is_empty() { self.name.clone() } else { format!("{} in {cluster}", self.name) }
    }

    fn end(&self) -> ClusterResult {
        self.result.as_ref().and_then(|result| result.end.clone()).unwrap_or_default()
    }

    fn plans(&self) -> impl Iterator<Item = &PlanResponse> {
        self.clusters.values().filter_map(|(gathered, _)| gathered.plan.as_ref())
    }

    /// A line, or a paragraph that begins with an empty one.
    fn planned(&self, detail: Detail) -> String {
        let (end, mut out) = (self.end(), String::new());
        for (cluster, (gathered, own)) in &self.clusters {
            let (end, title) = (own.as_ref().unwrap_or(&end), styled(BOLD, self.label(cluster)));
            out += &match gathered.plan.as_ref().filter(|plan| plan.summary.is_some()) {
                None => format!("{title}: {}\n", ending(end)),
                Some(plan) if end.faults.is_empty() && plan::is_quiet(plan) => {
                    let summary = plan.summary.clone().unwrap_or_default();
                    format!("{title}: no changes for {} in {}\n", plain(&summary.set), plain(summary.cluster()))
                }
                Some(plan) => format!("\n{title}:\n{}", plan::render_part(plan, detail, end.faults.is_empty())),
            };
        }
        if out.is_empty() { format!("{}: {}\n", styled(BOLD, &self.name), ending(&end)) } else { out }
    }

    fn applied(&mut self) -> String {
        let (result, end, mut out) = (self.result.clone().unwrap_or_default(), self.end(), String::new());
        for (cluster, (mut gathered, own)) in std::mem::take(&mut self.clusters) {
            let (end, title) = (own.as_ref().unwrap_or(&end), styled(BOLD, self.label(&cluster)));
            let lines = gathered.progress.take_lines();
            out += &match lines.lines().collect::<Vec<_>>()[..] {
                // The cluster and the totals are all that there is.
                [place, totals] if end.outcome() == Outcome::Done => {
                    format!("{title}: {totals} in {}\n", place.trim_start_matches("Cluster: "))
                }
                ref lines => {
                    lines.iter().fold(format!("{title}: {}\n", ending(end)), |out, line| out + "  " + line + "\n")
                }
            };
        }
        if out.is_empty() {
            format!("{} in {}: {}\n", styled(BOLD, &self.name), plain(place(&result)), ending(&end))
        } else {
            out
        }
    }
}

fn place(SetResult { context, server, .. }: &SetResult) -> String {
    Summary { context: context.clone(), server: server.clone(), ..Summary::default() }.cluster()
}

fn ending(end: &ClusterResult) -> String {
    match end.outcome() {
        Outcome::Done => styled(GREEN, "done").to_string(),
        Outcome::Skipped => format!("{}: {}", styled(YELLOW, "skipped"), plain(&end.message)),
        Outcome::Failed | Outcome::Unspecified => styled(RED, "failed").to_string(),
    }
}

fn count_sets(summary: &ProjectSummary, with_changes: &str) -> String {
    let ProjectSummary { done, failed, skipped, suspended, .. } = *summary;
    let counts = match failed {
        0 => [(summary.with_changes, with_changes), (done.saturating_sub(summary.with_changes), "unchanged")],
        _ => [(done, "done"), (failed, "failed")],
    };
    let counts =
        counts.into_iter().chain([(skipped, "skipped"), (suspended, "suspended")]).filter(|(count, _)| *count > 0);
    format!("Sets: {}", counts.map(|(count, what)| format!("{count} {what}")).collect::<Vec<_>>().join(", "))
}

fn health(status: &StatusResponse) -> (Cell, String) {
    let set = status.set.clone().unwrap_or_default();
    (status::health(set.health()), set.message)
}

fn absent(end: &ClusterResult) -> (Cell, String) {
    let (style, word): (Style, _) = if end.outcome() == Outcome::Skipped { (DIM, "Absent") } else { (RED, "Unknown") };
    ((style, word.into()), end.message.clone())
}
