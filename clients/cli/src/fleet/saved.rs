//! The saved plans of a fleet, as one file.

use std::collections::{BTreeMap, HashMap};

use capstan_api::{Error, Reason, Result};
use serde::{Deserialize, Serialize};
use serde_json::Value;

const KIND: &str = "capstan.dev/saved-rollout";
const FORMAT: u32 = 1;

#[derive(Serialize, Deserialize)]
struct File {
    kind: String,
    format: u32,
    /// By the cluster's `NAMESPACE/NAME`.
    plans: BTreeMap<String, Value>,
}

/// The text of the file.
pub fn to_text(plans: &HashMap<String, String>) -> Result<String> {
    let plans = plans.iter().map(|(cluster, plan)| Ok((cluster.clone(), serde_json::from_str(plan)?)));
    let file = plans.collect::<Result<_, _>>().map(|plans| File { kind: KIND.into(), format: FORMAT, plans });
    let text = file.and_then(|file| serde_json::to_string_pretty(&file));
    text.map(|text| text + "\n").map_err(|_| Error::new(Reason::Internal, "a saved plan is not JSON"))
}

/// The plans of a file, by cluster.
pub fn parse(text: &str) -> Result<HashMap<String, String>> {
    let invalid = |message: &str| Error::bad_request(message);
    match serde_json::from_str::<File>(text).ok().filter(|file| file.kind == KIND) {
        Some(File { format: FORMAT, plans, .. }) => {
            Ok(plans.into_iter().map(|(cluster, plan)| (cluster, plan.to_string())).collect())
        }
        Some(_) => Err(invalid("the saved plans have a later format; upgrade Capstan to read them")),
        None => Err(invalid("the approved plan is not a file that `capstan plan --cluster-selector --save` wrote")),
    }
}
