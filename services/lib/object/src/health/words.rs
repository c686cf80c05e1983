//! What the usual names of conditions and phases mean.

/// What a condition means when it is true, or what a phase means.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Sense {
    Good,
    Busy,
    Bad,
}

/// Good as a phase, and as the last word of a condition's type.
const GOOD: &str = "accepted admitted applied available bound complete completed compliant configured deployed \
    established healthy installed programmed provisioned ready reconciled resolved succeeded success successful synced \
    synchronized valid";
/// Good as a phase only. A condition of such a name is false of many a healthy object.
const GOOD_PHASES: &str = "active connected created done exists green ok online operational running uptodate";
const BUSY: &str = "applying bootstrapping building configuring creating deleting deploying expanding initialising \
    initializing installing issuing migrating pending preparing processing progress progressing provisioning \
    reconciling recovering restarting restoring scaling scheduling starting stopping syncing terminating updating \
    upgrading waiting";
const BAD: &str = "aborted conflicted degraded denied error errored errors failed failing failure invalid noncompliant \
    red rejected stalled unavailable unhealthy unreachable unready";

fn among(list: &str, word: &str) -> bool {
    list.split(' ').any(|known| known == word)
}

/// The words of `CamelCase`, `UPPER_CASE` or a sentence, in lower case.
fn split(name: &str) -> Vec<String> {
    let letters: Vec<char> = name.chars().collect();
    let mut spaced = String::new();
    for (at, letter) in letters.iter().enumerate() {
        let is_lower = |at: Option<usize>| at.and_then(|at| letters.get(at)).is_some_and(|next| next.is_lowercase());
        if letter.is_uppercase() && (is_lower(at.checked_sub(1)) || is_lower(Some(at + 1))) {
            spaced.push(' ');
        }
        spaced.push(if letter.is_alphanumeric() { letter.to_ascii_lowercase() } else { ' ' });
    }
    spaced.split_whitespace().map(String::from).collect()
}

/// The sense of a condition's type, which may have a domain before it.
pub(super) fn of_condition(kind: &str) -> Option<Sense> {
    let words = split(kind.rsplit('/').next().unwrap_or(kind));
    let words: Vec<&str> = words.iter().map(String::as_str).collect();
    Some(match words.as_slice() {
        // News, the absence of something, or a step that is taken only on some occasion.
        [.., "update" | "updates" | "upgrade" | "upgrades", "available"] | ["no" | "on", ..] | [] => return None,
        [.., "not" | "non" | "partially", last] if among(GOOD, last) => Sense::Bad,
        [.., "not", _] => return None,
        ["resolved", "refs"] | [.., "up", "to", "date"] => Sense::Good,
        [.., last] if among(GOOD, last) => Sense::Good,
        [.., last] if among(BAD, last) => Sense::Bad,
        [first, ..] if among(BAD, first) => Sense::Bad,
        [.., last] if among(BUSY, last) => Sense::Busy,
        _ => return None,
    })
}

/// The sense of a phase or a state.
pub(super) fn of_phase(phase: &str) -> Option<Sense> {
    let words = split(phase);
    let has = |list: &str| words.iter().any(|word| among(list, word));
    let is_good = |word: &str| among(GOOD, word) || among(GOOD_PHASES, word);
    if is_good(&words.concat()) {
        Some(Sense::Good)
    } else if has("no without") {
        None
    } else if has(BAD) || words.windows(2).any(|pair| among("not non", &pair[0]) && is_good(&pair[1])) {
        Some(Sense::Bad)
    } else {
        has(BUSY).then_some(Sense::Busy)
    }
}

/// Whether the reason of a condition says that the work is over, as that of a Deployment's `Progressing` does.
pub(super) fn is_over(reason: &str) -> bool {
    of_condition(reason) == Some(Sense::Good)
}
