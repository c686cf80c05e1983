//! The saved plans of a fleet, as one text.

use std::collections::BTreeMap;

use capstan_api::{Error, Reason, Result};
use serde::{Deserialize, Serialize};
use serde_json::Value;

const KIND: &str = "capstan.dev/saved-rollout";
const FORMAT: u32 = 1;

/// Saved plans, by the cluster's `NAMESPACE/NAME`.
pub type Plans = BTreeMap<String, String>;

#[derive(Serialize, Deserialize)]
struct Stored {
    kind: String,
    format: u32,
    #[serde(default)]
    plans: BTreeMap<String, Value>,
}

pub fn to_text(plans: &Plans) -> Result<String> {
    let plans = plans.iter().map(|(cluster, plan)| Ok((cluster.clone(), serde_json::from_str(plan)?)));
    let stored = plans.collect::<Result<_, _>>().map(|plans| Stored { kind: KIND.into(), format: FORMAT, plans });
    let text = stored.and_then(|stored| serde_json::to_string_pretty(&stored));
    text.map(|text| text + "\n").map_err(|_| Error::new(Reason::Internal, "a saved plan is not JSON"))
}

pub fn parse(text: &str) -> Result<Plans> {
    let invalid = |message: &str| Err(Error::bad_request(message));
    let text = text.trim_start_matches('\u{feff}');
    match serde_json::from_str::<Stored>(text).ok().filter(|stored| stored.kind == KIND) {
        Some(Stored { format: FORMAT, plans, .. }) if plans.is_empty() => invalid("no cluster has a plan to approve"),
        Some(Stored { format: FORMAT, plans, .. }) => {
            Ok(plans.into_iter().map(|(cluster, plan)| (cluster, plan.to_string())).collect())
        }
        Some(_) => invalid("the saved plans have a later format; upgrade Capstan to read them"),
        None if text.trim().is_empty() => invalid("the saved plan is empty"),
        None => invalid("the saved plan is not a rollout's, as `capstan plan --cluster-selector --save` writes it"),
    }
}
