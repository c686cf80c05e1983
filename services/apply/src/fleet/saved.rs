//! The saved plans of a fleet or of a project, as one text.

use std::collections::BTreeMap;

use capstan_api::{Error, Reason, Result};
use serde::{Deserialize, Serialize};
use serde_json::Value;

const FORMAT: u32 = 1;

/// Its plans are by the cluster's `NAMESPACE/NAME`.
pub const ROLLOUT: Bundle = Bundle {
    kind: "capstan.dev/saved-rollout",
    part: "cluster",
    whose: "a rollout's, as `capstan plan --cluster-selector --save` writes it",
};
/// Its plans are by the set's name in the project. That of a set with a fleet is a rollout's.
pub const PROJECT: Bundle = Bundle {
    kind: "capstan.dev/saved-project",
    part: "set",
    whose: "a project's, as `capstan plan --save` writes it with no SOURCE",
};

/// Saved plans, by the name of what each is for.
pub type Plans = BTreeMap<String, String>;

/// A kind of file that holds several saved plans.
pub struct Bundle {
    kind: &'static str,
    part: &'static str,
    whose: &'static str,
}

#[derive(Serialize, Deserialize)]
struct Stored {
    kind: String,
    format: u32,
    #[serde(default)]
    plans: BTreeMap<String, Value>,
}

impl Bundle {
    pub fn to_text(&self, plans: &Plans) -> Result<String> {
        let plans = plans.iter().map(|(name, plan)| Ok((name.clone(), serde_json::from_str(plan)?)));
        let stored =
            plans.collect::<Result<_, _>>().map(|plans| Stored { kind: self.kind.into(), format: FORMAT, plans });
        let text = stored.and_then(|stored| serde_json::to_string_pretty(&stored));
        text.map(|text| text + "\n").map_err(|_| Error::new(Reason::Internal, "a saved plan is not JSON"))
    }

    pub fn parse(&self, text: &str) -> Result<Plans> {
        let invalid = |message: &str| Err(Error::bad_request(message));
        let text = text.trim_start_matches('\u{feff}');
        match serde_json::from_str::<Stored>(text).ok().filter(|stored| stored.kind == self.kind) {
            Some(Stored { format: FORMAT, plans, .. }) if plans.is_empty() => {
                invalid(&format!("no {} has a plan to approve", self.part))
            }
            Some(Stored { format: FORMAT, plans, .. }) => {
                Ok(plans.into_iter().map(|(name, plan)| (name, plan.to_string())).collect())
            }
            Some(_) => invalid("the saved plans have a later format; upgrade Capstan to read them"),
            None if text.trim().is_empty() => invalid("the saved plan is empty"),
            None => invalid(&format!("the saved plan is not {}", self.whose)),
        }
    }
}
