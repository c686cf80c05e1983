//! What to tell someone who types what kubectl or helm would take.

use std::ffi::OsString;

use capstan_api::{Fault, Reason};
use clap::error::{ContextKind, ErrorKind};

/// Other tools' commands, and what to do here.
const COMMANDS: &[(&[&str], &str)] = &[
    (
        &["install", "upgrade", "deploy", "create", "sync"],
        "`capstan apply SOURCE --set NAME` installs and upgrades, and with no SOURCE takes capstan.yaml",
    ),
    (&["template", "kustomize", "render"], "`capstan build SOURCE` prints the manifests"),
    (
        &["rollout", "undo", "revert"],
        "`capstan history --set NAME` lists the revisions, and `capstan rollback` goes back",
    ),
    (&["list", "ls"], "`capstan status` lists the sets"),
    (&["describe"], "`capstan status --set NAME` shows each member's health, and `capstan get` the live objects"),
    (&["delete", "prune"], "drop the object from the source, and `capstan apply SOURCE --set NAME` prunes it"),
    (&["uninstall"], "`capstan plan --destroy --set NAME` shows what removing a set would delete"),
];

/// Their flags, likewise.
const FLAGS: &[(&[&str], &str)] = &[
    (
        &["-f", "--filename"],
        "give manifests with no flag, as in `capstan apply FILE`, and a chart's values with --values",
    ),
    (&["-k", "--kustomize"], "give the directory with no flag, as in `capstan apply DIR`"),
    (&["--dry-run"], "`capstan plan` takes the same arguments as apply, and writes nothing"),
    (&["--prune", "--applyset"], "--set NAME remembers the objects, and prunes those that leave the source"),
    (&["--server-side", "--install"], "that is what Capstan does anyway, so leave it out"),
    (&["--force"], "say which: --force-conflicts takes other controllers' fields, and --recreate replaces objects"),
    (&["--atomic"], "it is --rollback-on-failure"),
    (&["--history-max"], "it is --history-limit, where 0 keeps none"),
    (&["--to-revision", "--revision"], "it is --to N"),
    (&["--version"], "a chart's version is --chart-version, and `capstan --version` is Capstan's own"),
    (&["--reuse-values", "--reset-values"], "a chart gets only the values that are given, so keep them in a file"),
    (
        &["--wait", "--wait-for-jobs"],
        "`capstan apply --wait` waits for health, of Jobs too; a delete always is waited for",
    ),
    (&["--debug"], "-v logs each stage, and -vv each request"),
    (&["--request-timeout"], "it is --timeout, for the whole command"),
    (&["--concurrency"], "it is --parallel"),
    (&["--take-ownership"], "--adopt takes objects from another set or tool"),
    (&["--kube-context"], "it is --context, as in kubectl"),
    (&["--set-string", "--set-json", "--set-file"], "a chart takes --value-string, --value-json and --value-file"),
];

/// The fault of a `--set` that holds a chart's value. The value is not repeated, since it may be a password.
pub fn value_as_set(words: &[OsString]) -> Option<Fault> {
    let words: Vec<_> = words.iter().filter_map(|word| word.to_str()).take_while(|word| *word != "--").collect();
    let following = words.windows(2).filter(|pair| pair[0] == "--set").map(|pair| pair[1]);
    let mut sets = following.chain(words.iter().filter_map(|word| word.strip_prefix("--set=")));
    sets.any(|set| set.contains('=') && !set.starts_with('-')).then(|| {
        Fault::new(Reason::InvalidRequest, "--set names the set, and is never a value")
            .with_hint("give a chart's value with --value KEY=VALUE, and a variable with --var NAME=VALUE")
    })
}

/// The fault with advice, if the error comes of a habit.
pub fn advice(error: &clap::Error) -> Option<Fault> {
    let (what, context, table) = match error.kind() {
        ErrorKind::InvalidSubcommand => ("command", ContextKind::InvalidSubcommand, COMMANDS),
        ErrorKind::UnknownArgument => ("flag", ContextKind::InvalidArg, FLAGS),
        _ => return None,
    };
    let typed = error.get(context)?.to_string();
    if what == "flag"
        && !typed.starts_with('-')
        && error.get(ContextKind::Usage).is_some_and(|it| takes_a_set(&it.to_string()))
    {
        // It is not repeated, since it may be the stray half of a password.
        let fault = Fault::new(Reason::InvalidRequest, "this command takes no argument without a flag");
        return Some(fault.with_hint("name the set with --set NAME"));
    }
    let (_, hint) = table.iter().find(|(words, _)| words.contains(&typed.as_str()))?;
    Some(Fault::new(Reason::InvalidRequest, format!("there is no {what} {typed} here")).with_hint(*hint))
}

/// Whether a usage line is that of a command about one set, which helm would take by its name alone.
fn takes_a_set(usage: &str) -> bool {
    usage.split_whitespace().any(|word| ["destroy", "forget", "history", "rollback", "status"].contains(&word))
}

/// Takes back a guess that a slip of the fingers meant to destroy.
pub fn without_dangerous_guess(mut error: clap::Error) -> clap::Error {
    let guesses = [ContextKind::SuggestedSubcommand, ContextKind::SuggestedArg, ContextKind::Suggested];
    if guesses.iter().filter_map(|&guess| error.get(guess)).any(|guess| guess.to_string().contains("destroy")) {
        // The usage repeats the guess.
        guesses.into_iter().chain([ContextKind::Usage]).for_each(|kind| drop(error.remove(kind)));
    }
    error
}
