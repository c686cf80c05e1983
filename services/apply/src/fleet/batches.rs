//! Which clusters take a rollout, and in which order.

use capstan_api::{
    apply::v1::Fleet,
    inspect::v1::{ClusterStatus, Verdict},
};

/// A cluster's `NAMESPACE/NAME`.
pub fn name(status: &ClusterStatus) -> String {
    format!("{}/{}", status.namespace, status.cluster)
}

/// Why a cluster is not fit for a change.
pub fn unwell(status: &ClusterStatus, fleet: &Fleet) -> Option<String> {
    let word = match status.verdict() {
        Verdict::Well => return None,
        Verdict::Progressing | Verdict::Degraded if fleet.include_unwell => return None,
        Verdict::Progressing | Verdict::Degraded | Verdict::Failed if fleet.first.contains(&name(status)) => {
            return None;
        }
        verdict => verdict.as_str_name().trim_start_matches("VERDICT_").to_lowercase(),
    };
    let cause = status.root_cause.as_ref().map(|cause| format!(": {} {}: {}", cause.kind, cause.name, cause.why));
    Some(format!("the cluster is {word}{}", cause.unwrap_or_default()))
}

/// The batches of a change. Each must succeed before the next begins, so one that is slow to fail is never overtaken.
pub fn of_change(clusters: Vec<String>, first: &[String], size: usize) -> Vec<Vec<String>> {
    let (mut leading, mut rest): (Vec<_>, Vec<_>) = clusters.into_iter().partition(|cluster| first.contains(cluster));
    if leading.is_empty() && !rest.is_empty() {
        leading.push(rest.remove(0));
    }
    leading.chunks(size).chain(rest.chunks(size)).map(<[_]>::to_vec).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn one_cluster_leads_unless_some_are_named() {
        let names = |text: &str| text.chars().map(String::from).collect::<Vec<_>>();
        let batches =
            |all, first| of_change(names(all), &names(first), 2).iter().map(|it| it.concat()).collect::<Vec<_>>();
        assert_eq!(batches("abcdef", ""), ["a", "bc", "de", "f"]);
        assert_eq!(batches("abcde", "dxb"), ["bd", "ac", "e"]);
        assert!(batches("", "a").is_empty());
    }
}
