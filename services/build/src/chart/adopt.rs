//! Taking over a release that Helm has installed.

use std::io::Read;

use capstan_api::{Reason, Result};
use capstan_helm::{Chart, Instance, Release, Values};
use capstan_kube::{Query, Resource};
use capstan_object::{meta, redact};
use serde::Deserialize;
use serde_json::{Value, value::RawValue};

use super::faults::from_chart;
use crate::{
    faults::{hinted, invalid},
    session::{Session, charts::Place, limits},
};

/// What is needed of Helm's record.
#[derive(Deserialize)]
struct Record {
    version: u32,
    chart: Packaged,
    config: Option<Box<RawValue>>,
}

#[derive(Deserialize)]
struct Packaged {
    metadata: Named,
}

#[derive(Deserialize)]
struct Named {
    name: String,
    version: String,
}

/// The revision of Helm's release of this name, if there is one. It must be of the same chart, with the same values.
#[tracing::instrument(name = "adopt release", skip_all)]
pub(super) fn revision(
    session: &Session,
    place: &Place,
    release: &Release,
    chart: &Chart,
    instance: &Instance<'_>,
) -> Result<Option<u32>> {
    let Release { name, namespace, .. } = release;
    release.check().map_err(from_chart)?;
    let query = Query {
        namespace: namespace.clone(),
        labels: format!("owner=helm,status=deployed,name={name}"),
        ..Query::default()
    };
    let secrets = session.wait(async { Ok(place.cluster.list(&Resource::secrets(), &query).await?.items) })?;
    let Some(secret) =
        secrets.iter().max_by_key(|secret| meta::label(secret, "version").and_then(|text| text.parse::<u32>().ok()))
    else {
        return Ok(None);
    };
    let record =
        decode(secret).ok_or_else(|| invalid(format!("Helm's record of the release {name} cannot be read")))?;
    let (theirs, ours) = (&record.chart.metadata, &chart.metadata);
    if (&theirs.name, &theirs.version) != (&ours.name, &ours.version) {
        let message = format!(
            "Helm's release {name} is of {} {}, not {} {}",
            theirs.name, theirs.version, ours.name, ours.version
        );
        return Err(hinted(
            Reason::OwnedElsewhere,
            message,
            format!("adopt it with version {}, and upgrade afterwards", theirs.version),
        ));
    }
    let mut installed = Values::default();
    let config = record.config.as_ref().map(|config| config.get()).filter(|text| text.starts_with('{'));
    installed.assign(config.unwrap_or_default(), capstan_helm::Assignment::Json).map_err(from_chart)?;
    if Instance::new(chart, &installed)
        .and_then(|theirs| Ok(theirs.values()? != instance.values()?))
        .map_err(from_chart)?
    {
        let hint = format!(
            "adopt it with those of `helm get values {name} -n {namespace} -o yaml > values.yaml`, and change them afterwards"
        );
        return Err(hinted(Reason::OwnedElsewhere, format!("Helm's release {name} has other values"), hint));
    }
    session.charts.seen.lock().warnings.insert(format!(
        "Helm's records of the release {name} stay, so `helm uninstall` or a HelmRelease of it could still delete the set's \
         members. To finish the move: kubectl delete secret -n {namespace} -l owner=helm,name={name}"
    ));
    Ok(Some(record.version))
}

fn decode(secret: &Value) -> Option<Record> {
    let packed = redact::decode(std::str::from_utf8(&redact::decode(secret["data"]["release"].as_str()?)?).ok()?)?;
    let mut text = Vec::new();
    flate2::read::GzDecoder::new(&*packed).take(limits::FILE_BYTES.most).read_to_end(&mut text).ok()?;
    serde_json::from_slice(&text).ok()
}
