//! An apply or a destroy as it goes on: results on standard output, progress on standard error.

use std::{
    collections::HashMap,
    fmt::Write,
    io::{self, IsTerminal},
    time::Duration,
};

use capstan_api::{
    Fault, Result,
    apply::v1::{Activity, ApplyResponse, Event, Log, ObjectResult, Outcome, Progress, Totals, event::Kind},
    plan::v1::{Action, HookPhase, Retry, Summary},
};
use indicatif::{ProgressBar, ProgressStyle};
use tokio::time::Instant;

use super::{
    history,
    output::{self, Format},
    terminal::{BOLD, CYAN, DIM, GREEN, RED, YELLOW, plain, styled},
};

/// A wait or a retry that is over this soon is not worth a line.
const QUIET: Duration = Duration::from_millis(700);

/// What has been shown so far.
pub struct Screen {
    format: Format,
    bar: ProgressBar,
    /// The latest remark on each object that is not finished with.
    remarks: HashMap<String, Remark>,
    /// The events, for a format that prints them as one message.
    kept: Vec<Event>,
    /// What is said with the totals: the objects that stayed, the cluster, and the revision that was made.
    stayed: String,
    cluster: String,
    revision: String,
    /// Among other runs: what stands before each remark, and the results, which wait to be taken.
    label: String,
    held: Option<String>,
}

struct Remark {
    line: String,
    /// When the line is to be printed, unless it has been.
    due: Option<Instant>,
}

impl Screen {
    /// Starts with a spinner, on a terminal.
    pub fn new(format: Format) -> Self {
        let bar = if io::stderr().is_terminal() { ProgressBar::new_spinner() } else { ProgressBar::hidden() };
        bar.set_message("planning");
        let (remarks, kept, stayed, cluster, revision, label, held) = Default::default();
        Self { format, bar, remarks, kept, stayed, cluster, revision, label, held }
    }

    /// For one of several runs at once. Its remarks begin with `label`, and its results wait to be taken.
    pub fn among_others(label: &str) -> Self {
        let (remarks, kept, stayed, cluster, revision) = Default::default();
        let (format, bar, label) = (Format::Text, ProgressBar::hidden(), format!("{label}: "));
        Self { format, bar, remarks, kept, stayed, cluster, revision, label, held: Some(String::new()) }
    }

    /// The results that have waited.
    pub fn take_lines(&mut self) -> String {
        self.held.as_mut().map(std::mem::take).unwrap_or_default()
    }

    /// Says that a plan's dry run is made again.
    pub fn retry(&self, retry: &Retry) {
        self.note(&retrying(retry));
    }

    /// Takes the next events.
    pub fn show(&mut self, events: Vec<Event>) -> Result<()> {
        let mut lines = String::new();
        for kind in events.iter().filter_map(|event| event.kind.as_ref()) {
            match kind {
                Kind::Plan(summary) => self.start(summary),
                Kind::Progress(progress) => self.remark(progress),
                Kind::Result(result) => self.finish(result, &mut lines),
                Kind::Notes(notes) => self.stayed.push_str(&format!(
                    "\n{}\n\n",
                    notes.lines().map(|line| plain(line).to_string()).collect::<Vec<_>>().join("\n")
                )),
                Kind::Log(log) => self.print_log(log),
                Kind::Revision(revision) => self.revision = format!("Revision: {}\n", revision.number),
                Kind::Rollback(target) => lines.push_str(&history::target(target)),
                Kind::Totals(totals) => {
                    lines.extend([&mut self.stayed, &mut self.cluster, &mut self.revision].map(std::mem::take));
                    lines.push_str(&sum_up(totals));
                }
            }
        }
        match self.format {
            Format::Text if lines.is_empty() => {}
            Format::Text if let Some(held) = &mut self.held => held.push_str(&lines),
            Format::Text => self.bar.suspend(|| output::text(&lines))?,
            _ => self.kept.extend(events),
        }
        Ok(())
    }

    /// Ends the display. A format other than text is printed now, with the `faults` that ended the call.
    pub fn close(self, faults: Vec<Fault>) -> Result<()> {
        self.bar.finish_and_clear();
        // A destroy's messages have the same fields.
        self.format.print(&ApplyResponse { events: self.kept, faults }, |_| String::new())
    }

    fn start(&mut self, summary: &Summary) {
        self.remarks.clear();
        self.cluster = format!("Cluster: {}\n", plain(summary.cluster()));
        summary.notes.iter().for_each(|note| self.warn(note));
        self.bar.set_length((summary.create + summary.update + summary.recreate + summary.delete).into());
        if let Ok(style) = ProgressStyle::with_template("{bar:30} {pos}/{len} {elapsed} {wide_msg}") {
            self.bar.set_style(style);
        }
        self.bar.set_position(0);
        self.bar.set_message("");
    }

    fn print_log(&self, Log { pod, container, lines, last, .. }: &Log) {
        let source = styled(DIM, format!("{}{pod}/{container} |", self.label));
        let lines: String = lines.iter().map(|line| format!("{source} {}\n", plain(line))).collect();
        if *last {
            self.note(&format!("the last lines of the container {container} of the Pod {pod}:"));
        }
        self.bar.suspend(|| output::note(&lines));
    }

    fn remark(&mut self, progress: &Progress) {
        let object = progress.object.as_ref().map(|object| format!("{object}: ")).unwrap_or_default();
        let text = format!("{object}{}", progress.message);
        let word = match progress.activity() {
            Activity::Retrying => "retrying",
            Activity::Replanning => return self.note(&format!("planning again: {text}")),
            Activity::Warning => return self.warn(&text),
            Activity::Waiting | Activity::Unspecified => "waiting",
        };
        let line = format!("{word}: {text}");
        self.bar.set_message(plain(&line).to_string());
        let remark = self.remarks.entry(object).or_insert(Remark { line: String::new(), due: None });
        if remark.line != line {
            *remark = Remark { line, due: remark.due.or(Some(Instant::now() + QUIET)) };
        }
    }

    /// Moves the spinner, and prints the remarks that are due.
    pub fn tick(&mut self) {
        self.bar.tick();
        let now = Instant::now();
        let due = self
            .remarks
            .values_mut()
            .filter_map(|remark| remark.due.take_if(|due| *due <= now).map(|_| remark.line.clone()));
        due.collect::<Vec<_>>().iter().for_each(|line| self.note(line));
    }

    fn note(&self, line: &str) {
        self.bar.suspend(|| output::note(&format!("{}\n", styled(DIM, format_args!("{}{line}", self.label)))));
    }

    fn warn(&self, message: &str) {
        self.bar.suspend(|| output::warn(&format!("{}{message}", self.label)));
    }

    fn finish(&mut self, result: &ObjectResult, lines: &mut String) {
        let Some(object) = &result.object else { return };
        if !self.remarks.is_empty() && self.remarks.remove(&format!("{object}: ")).is_some() {
            self.bar.set_message("");
        }
        let (style, word) = match (result.outcome(), result.action()) {
            (Outcome::Failed, _) => (RED.bold(), "failed"),
            (Outcome::Skipped, _) => (YELLOW, "skipped"),
            (_, Action::Unchanged | Action::Unspecified) => return,
            (_, Action::Keep) => (CYAN, "kept"),
            (_, Action::Hold) => (CYAN, "held"),
            (_, Action::Delete) => (RED, "deleted"),
            _ if result.hook() != HookPhase::Unspecified => (GREEN, "ran"),
            (_, Action::Create) => (GREEN, "created"),
            (_, Action::Update) => (YELLOW, "updated"),
            (_, Action::Recreate) => (YELLOW, "recreated"),
        };
        let stays = matches!(result.action(), Action::Keep | Action::Hold);
        self.bar.inc((!stays).into());
        let lines = if stays { &mut self.stayed } else { lines };
        write!(lines, "{:9} {}", styled(style, word), plain(object)).ok();
        // A failure's message follows with the errors.
        if !result.message.is_empty() && result.outcome() != Outcome::Failed {
            write!(lines, ": {}", plain(&result.message)).ok();
        }
        lines.push('\n');
    }
}

/// The line for a dry run that is made again.
pub fn retrying(Retry { object, message }: &Retry) -> String {
    format!("retrying: {}: {message}", object.clone().unwrap_or_default())
}

fn sum_up(Totals { changed, unchanged, failed, skipped }: &Totals) -> String {
    let trouble = if failed + skipped > 0 { format!(", {failed} failed, {skipped} skipped") } else { String::new() };
    format!("{}\n", styled(BOLD, format_args!("{changed} changed, {unchanged} unchanged{trouble}")))
}
