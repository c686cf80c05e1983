//! The plans of a project as one comment on a pull request.

/// As for one set: GitHub refuses a comment of more than 65,536 characters.
const MAX_BYTES: usize = 65_000;
/// Room for the words that say what was left out.
const RESERVE: usize = 300;
/// Where each diff of a set's report begins. No text of a user's can look so.
const DIFF: &str = "\n<details>";

/// What there is to say about one set. Its name has no sign that means something in a code span.
pub struct Report<'a> {
    pub name: &'a str,
    pub is_valid: bool,
    pub has_changes: bool,
    /// The report of each of its clusters that has one.
    pub texts: Vec<&'a str>,
}

/// What a reviewer most needs to see comes first. Diffs are left out before any set is.
pub fn join(mut reports: Vec<Report<'_>>) -> String {
    reports.sort_by_key(|report| (report.is_valid, !report.has_changes));
    let changed = reports.iter().filter(|report| report.has_changes).count();
    let mut out = match reports.iter().filter(|report| !report.is_valid).count() {
        0 => format!("## The project has changes in {changed} of {} sets\n", reports.len()),
        invalid => {
            format!("## The project cannot be applied: {invalid} of {} sets have no valid plan\n", reports.len())
        }
    };
    let parts: Vec<(String, &str)> = reports.iter().flat_map(parts).collect();
    let heads: usize = parts.iter().map(|(head, _)| head.len()).sum();
    let mut room = (MAX_BYTES - RESERVE).saturating_sub(out.len() + heads);
    let (mut sharing, mut is_cut) = (parts.iter().filter(|(_, diffs)| !diffs.is_empty()).count(), false);
    for (done, (head, diffs)) in parts.iter().enumerate() {
        if out.len() + head.len() > MAX_BYTES - RESERVE {
            out += &format!("\n{} more plans do not fit in a comment.\n", parts.len() - done);
            break;
        }
        let share = room / sharing.max(1);
        let ends = diffs.match_indices(DIFF).map(|(end, _)| end).chain([diffs.len()]);
        let end = ends.take_while(|end| *end <= share).last().unwrap_or_default();
        out.extend([head, &diffs[..end]]);
        (room, sharing, is_cut) = (room - end, sharing - usize::from(!diffs.is_empty()), is_cut || end < diffs.len());
    }
    out + if is_cut { "\nSome diffs do not fit in a comment. `capstan plan` shows them all.\n" } else { "" }
}

/// For each cluster, all but the diffs, and the diffs.
fn parts<'a>(report: &Report<'a>) -> Vec<(String, &'a str)> {
    let split = |text: &&'a str| text.split_at(text.find(DIFF).unwrap_or(text.len()));
    let mut parts: Vec<_> = report.texts.iter().map(split).map(|(head, diffs)| (format!("\n{head}"), diffs)).collect();
    if !report.is_valid {
        parts.insert(0, (format!("\n### `{}` has no valid plan\n\nThe command's errors say why.\n", report.name), ""));
    }
    parts
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn huge_plans_lose_diffs_and_no_set() {
        let text = format!("### The plan\n{}", format!("{DIFF}{}</details>\n", "é".repeat(500)).repeat(60));
        let report = |is_valid| Report { name: "web", is_valid, has_changes: true, texts: vec![&text] };
        let all = join((0..20).map(|number| report(number != 7)).collect());
        assert!((55_000..=MAX_BYTES).contains(&all.len()), "{}", all.len());
        assert_eq!(all.matches("### The plan").count(), 20);
        assert_eq!(all.matches("<details>").count(), all.matches("</details>").count());
        assert!(all.starts_with("## The project cannot be applied: 1 of 20") && all.contains("Some diffs do not fit"));
    }
}
