//! Which source lines an error may show. The text may be broken YAML, so the rules look at lines, and err towards no.

const LONGEST: usize = 200;

/// Line `line` (from 1) of a file of manifests, if its document plainly is of a kind that holds no Secret.
pub fn manifest_excerpt(text: &str, line: u32) -> Option<String> {
    let (shown, document) = section(text, line, |line| line.starts_with("---"))?;
    let kind = document.iter().find_map(|line| line.strip_prefix("kind:"))?.trim();
    let secretive = |line: &&str| {
        let line = line.to_ascii_lowercase();
        line.contains("builtin") || line.split_once("kind").is_some_and(|(_, rest)| rest.contains("secret"))
    };
    let plain = !kind.is_empty() && kind.chars().all(|c| c.is_ascii_alphanumeric() || "\"'".contains(c));
    (plain && !document.iter().any(secretive)).then_some(shown)
}

/// Line `line` of a kustomization, unless its top-level field is one that may hold a Secret's value.
pub(crate) fn kustomization_excerpt(text: &str, line: u32) -> Option<String> {
    const HARMLESS: [&str; 14] = [
        "apiversion",
        "bases",
        "buildmetadata",
        "common",
        "components",
        "configurations",
        "crds",
        "image",
        "kind",
        "labels",
        "name",
        "replicas",
        "resource",
        "sortoptions",
    ];
    let (shown, field) = section(text, line, |line| line.starts_with(|c: char| c.is_ascii_alphabetic()))?;
    let name = field.first()?.to_ascii_lowercase();
    let risky = |line: &&str| line.contains(['=', '@', '|', '>']) || line.to_ascii_lowercase().contains("secretgen");
    let bare_key =
        shown == field[0] && shown.trim_end().strip_suffix(':').is_some_and(|key| key.chars().all(char::is_alphabetic));
    (bare_key || (HARMLESS.iter().any(|start| name.starts_with(start)) && !field.iter().any(risky))).then_some(shown)
}

/// The line, cut short, and the lines around it from one that `starts` a section up to the next.
fn section(text: &str, line: u32, starts: impl Fn(&str) -> bool) -> Option<(String, Vec<&str>)> {
    let lines: Vec<&str> = text.lines().collect();
    let index = (line as usize).checked_sub(1).filter(|&index| index < lines.len())?;
    let first = lines[..=index].iter().rposition(|line| starts(line)).unwrap_or(0);
    let length = lines[index + 1..].iter().take_while(|line| !starts(line)).count();
    Some((lines[index].chars().take(LONGEST).collect(), lines[first..=index + length].to_vec()))
}
