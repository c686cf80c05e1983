//! What a plan means for Machines, in words.

use std::fmt;

use crate::plan::v1::{MachineEffect, Machines};

impl MachineEffect {
    /// How many Machines will be replaced, and how many more may be.
    pub fn counts(&self) -> (u32, u32) {
        let count = |machines: &Option<Machines>| machines.as_ref().map_or(0, |machines| machines.count);
        (count(&self.replaced), count(&self.perhaps_replaced))
    }
}

/// As in `MachineDeployment fleet/prod-md: replaces 3 Machines (it goes to v1.34.0)`. The text is not escaped.
impl fmt::Display for MachineEffect {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        let machines = |count| if count == 1 { "1 Machine".into() } else { format!("{count} Machines") };
        let replacing = match self.counts() {
            (0, 0) if self.replicas_after.is_some() => None,
            (0, 0) => Some("which Machines roll is not known".into()),
            (0, perhaps) => Some(format!("may replace {}", machines(perhaps))),
            (surely, 0) => Some(format!("replaces {}", machines(surely))),
            (surely, perhaps) => Some(format!("replaces {}, and perhaps {perhaps} more", machines(surely))),
        };
        let scaling = self.replicas_after.map(|after| format!("scales from {} to {after}", self.replicas_before()));
        let parts = [
            replacing.map(|replacing| format!("{replacing} ({})", self.reasons.join("; "))),
            scaling,
            (!self.hold.is_empty()).then(|| self.hold.clone()),
        ];
        let parts: Vec<_> = parts.into_iter().flatten().collect();
        write!(out, "{} {}/{}: {}", self.kind, self.namespace, self.name, parts.join("; "))
    }
}
