//! Plans a directory, applies that very plan, and lists any Cluster API clusters: `deploy ROOT PATH SET`.

use std::{
    env,
    error::Error,
    io::{self, Write},
    process::ExitCode,
};

use capstan_client::{
    Credentials,
    apply::v1::{ApplyRequest, apply_service_client::ApplyServiceClient, event::Kind},
    common::v1::Reason,
    connect, directory,
    inspect::v1::{ListClustersRequest, inspect_service_client::InspectServiceClient},
    plan::v1::{PlanRequest, plan_service_client::PlanServiceClient},
    reply::Reader,
};

#[tokio::main]
async fn main() -> ExitCode {
    deploy().await.inspect_err(|error| eprintln!("{error}")).map_or(ExitCode::FAILURE, |()| ExitCode::SUCCESS)
}

async fn deploy() -> Result<(), Box<dyn Error>> {
    let [_, root, path, set] = &env::args().collect::<Vec<_>>()[..] else {
        return Err("usage: deploy ROOT PATH SET".into());
    };
    let credentials = Credentials {
        token: env::var("CAPSTAN_TOKEN").ok().map(Into::into),
        token_file: env::var_os("CAPSTAN_TOKEN_FILE").map(Into::into),
        ca_file: env::var_os("CAPSTAN_CA_FILE").map(Into::into),
        certificate: None,
    };
    let channel = connect(&env::var("CAPSTAN_ENDPOINT")?, &credentials)?;
    let (source, mut out) = (Some(directory(root, path)?), io::stdout());

    let request = PlanRequest { source: source.clone(), set: set.clone(), save: true, ..Default::default() };
    let mut replies = Reader::new(PlanServiceClient::new(channel.clone()).plan(request).await)?;
    let mut plan = String::new();
    while let Some(reply) = replies.next().await? {
        plan += &reply.saved_plan;
        if let Some(summary) = reply.summary {
            writeln!(out, "plan: {} to create, {} to update", summary.create, summary.update)?;
        }
    }

    // An apply runs only while its reply is read, and fails at the end of it.
    let request = ApplyRequest { source, set: set.clone(), plan: Some(plan), ..Default::default() };
    let mut replies = Reader::new(ApplyServiceClient::new(channel.clone()).apply(request).await)?;
    while let Some(reply) = replies.next().await? {
        for event in reply.events {
            if let Some(Kind::Totals(totals)) = event.kind {
                writeln!(out, "apply: {} changed", totals.changed)?;
            }
        }
    }

    let request = ListClustersRequest { all_namespaces: true, ..Default::default() };
    let listing = async {
        let mut replies = Reader::new(InspectServiceClient::new(channel).list_clusters(request).await)?;
        let mut clusters = Vec::new();
        while let Some(reply) = replies.next().await? {
            clusters.extend(reply.clusters);
        }
        Ok::<_, capstan_client::Error>(clusters)
    };
    match listing.await {
        // The cluster has no Cluster API, or the endpoint has no inspect service.
        Err(error) if matches!(error.reason(), Reason::UnknownKind | Reason::Unsupported) => {
            writeln!(out, "no clusters to list")?
        }
        clusters => {
            for cluster in clusters? {
                writeln!(out, "cluster {}: {}", cluster.cluster, cluster.verdict().as_str_name())?;
            }
        }
    }
    Ok(())
}
