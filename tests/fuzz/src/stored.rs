//! The formats that Capstan stores.

use std::io::Write;

use base64::{Engine, prelude::BASE64_STANDARD};
use capstan_plan::SavedPlan;
use capstan_state::inventory::{Inventory, TOOLING};
use flate2::{Compression, write::GzEncoder};
use serde_json::json;

use crate::parts;

/// The input is tried as the parent Secret, as its packed members, and as those members unpacked.
pub fn inventory(input: &[u8]) {
    if let Ok(parent) = serde_json::from_slice(input) {
        Inventory::from_parent(&parent).ok();
    }
    let mut packed = GzEncoder::new(Vec::new(), Compression::none());
    packed.write_all(input).expect("memory takes any bytes");
    for members in [input, &packed.finish().expect("memory takes any bytes")] {
        let data = json!({"format": "MQ==", "key": "a2V5", "members.json.gz": BASE64_STANDARD.encode(members)});
        let parent = json!({"metadata": {"annotations": {TOOLING: "capstan/v0"}}, "data": data});
        if let Ok(inventory) = Inventory::from_parent(&parent) {
            assert!(inventory.key().is_some());
        }
    }
}

/// A plan approves itself after it is saved again, and can be compared with any other.
pub fn saved_plan(input: &[u8]) {
    let plans: Vec<_> = parts(input).filter_map(|text| SavedPlan::parse(text).ok()).collect();
    for plan in &plans {
        let again = SavedPlan::parse(&plan.to_text()).expect("a saved plan opens");
        plan.approves(&again).expect("a plan approves itself");
        plan.approves(&plans[0]).map_err(|error| error.to_string()).ok();
    }
}
