//! Fuzz targets. Each takes any bytes, and panics only if Capstan does or breaks a rule. None touches a file or socket.

mod chart;
mod engine;
mod service;
mod stored;
mod text;

/// Checks one input.
pub type Target = fn(&[u8]);

/// The targets, by name.
pub const TARGETS: &[(&str, Target)] = &[
    ("yaml", text::yaml),
    ("selectors", text::selectors_and_paths),
    ("git_urls", text::git_url),
    ("kustomizations", engine::kustomization),
    ("patches", engine::patch),
    ("templates", chart::template),
    ("charts", chart::chart),
    ("substitution", service::substitution),
    ("sops", service::sops),
    ("inventories", stored::inventory),
    ("saved_plans", stored::saved_plan),
];

/// The parts of an input, which a line of `====` divides.
fn parts(input: &[u8]) -> impl Iterator<Item = &str> {
    str::from_utf8(input).unwrap_or_default().split("\n====\n")
}
