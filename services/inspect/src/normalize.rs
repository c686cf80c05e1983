//! Judges objects that the caller supplies.

use std::collections::HashSet;

use capstan_api::{
    Error, Fault, Location, Reason, Result, blocking,
    inspect::v1::{ClusterStatus, NormalizeRequest, NormalizeResponse, Object, Presence, Reference},
    reply::Sender,
};
use capstan_capi::{Fleet, Kind, Record, VERSIONS};
use capstan_yaml::{Dialect, Limits, Node};
use serde::Deserialize;

use crate::chunks;

pub(crate) async fn run(request: NormalizeRequest, out: Sender<NormalizeResponse>) -> Result<()> {
    let (clusters, objects) = blocking(move || judge(&request)).await??;
    out.send_all(clusters, |clusters| NormalizeResponse { clusters, ..Default::default() }).await?;
    out.send_all(objects, |objects| NormalizeResponse { objects, ..Default::default() }).await
}

fn judge(request: &NormalizeRequest) -> Result<(Vec<ClusterStatus>, Vec<Object>)> {
    let records = read(request)?;
    // A file with no object of a kind says nothing about that kind.
    let kinds: HashSet<_> = records.iter().map(|record| (record.group(), record.object().kind.as_str())).collect();
    let coverage = |reference: &Reference| match kinds.contains(&(&*reference.group, &*reference.kind)) {
        true => Presence::Absent,
        false => Presence::Unspecified,
    };
    let fleet = Fleet::new(&records, &coverage, jiff::Timestamp::now().into());
    let statuses = fleet.clusters().map(|cluster| fleet.status(cluster));
    Ok((statuses.flat_map(chunks::split).collect(), fleet.strays()))
}

fn read(request: &NormalizeRequest) -> Result<Vec<Record>> {
    let file = if request.file.is_empty() { "manifests" } else { &request.file };
    let fault = |reason, line, message: String| Fault::new(reason, message).at(Location { file: file.into(), line });
    let text = request.manifests.trim_start_matches('\u{feff}');
    let documents = capstan_yaml::parse(text, Dialect::Kubectl, &Limits::default()).map_err(|error| {
        let reason = if error.problem.is_limit() { Reason::LimitExceeded } else { Reason::InvalidSource };
        fault(reason, error.line, error.problem.to_string())
    })?;

    let (mut records, mut faults, mut seen) = (Vec::new(), Vec::new(), HashSet::new());
    for node in documents.iter().flat_map(items) {
        match record(node) {
            Ok(Some(record)) => {
                let Object { kind, namespace, name, .. } = record.object();
                if !seen.insert([record.group(), kind, namespace, name].map(String::from)) && record.kind().is_some() {
                    faults.push(fault(Reason::InvalidObject, node.line, format!("{kind} {name} is given twice")));
                }
                records.push(record);
            }
            Ok(None) => {}
            Err(message) => faults.push(fault(Reason::InvalidObject, node.line, message)),
        }
    }
    Error::check(faults)?;
    if records.iter().all(|record| record.kind().is_none()) {
        return Err(fault(Reason::NotFound, 0, "there is no object of Cluster API".into()).into());
    }
    Ok(records)
}

/// The items of a list, or the document itself.
fn items(document: &Node) -> &[Node] {
    let is_list = document.get("kind").and_then(Node::as_str).is_some_and(|kind| kind.ends_with("List"));
    document.get("items").and_then(Node::as_seq).filter(|_| is_list).unwrap_or(std::slice::from_ref(document))
}

/// `None` for an unreadable object that is not Cluster API's.
fn record(node: &Node) -> Result<Option<Record>, String> {
    let text = |key| node.get(key).and_then(Node::as_str);
    let (api_version, kind) =
        text("apiVersion").zip(text("kind")).ok_or("this is no object with an apiVersion and a kind")?;
    let own = api_version.split_once('/').is_some_and(|(group, _)| Kind::named(group, kind).is_some());
    if own && Kind::of(api_version, kind).is_none() {
        return Err(format!("this {kind} is {api_version}, and Capstan reads {}", VERSIONS.join(" and ")));
    }
    match Record::deserialize(node.to_value()) {
        Err(_) if own => Err(format!("the metadata of this {kind} has no name, or a field of the wrong type")),
        read => Ok(read.ok()),
    }
}
