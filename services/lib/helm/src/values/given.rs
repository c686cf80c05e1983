//! The values that a user gives.

use capstan_template::{Map, Value, go::json};

use super::{
    assign::{Assignment, assign},
    tree,
};
use crate::{Error, Result};

/// What a user sets over a chart's own values. Whatever is added later is stronger.
#[derive(Default)]
pub struct Values(pub(crate) Map);

impl Values {
    /// Merges a file of YAML or JSON, as `helm --values` does. Errors call it `name`.
    pub fn merge_yaml(&mut self, name: &str, bytes: &[u8]) -> Result<()> {
        let documents = tree::parse(bytes).map_err(|error| error.within(name))?;
        self.0 = tree::merged(std::mem::take(&mut self.0), &documents);
        Ok(())
    }

    /// Sets what a text such as `a.b=1,c[0]=x` says, as `helm --set` and its like do.
    pub fn assign(&mut self, text: &str, how: Assignment<'_>) -> Result<()> {
        if !matches!(how, Assignment::Json) || !text.trim_start().starts_with('{') {
            return assign(&self.0, text, how);
        }
        let object = json::read(text.as_bytes()).map_err(|_| Error::new("the value is not JSON"))?;
        self.0 = tree::merge(std::mem::take(&mut self.0), &object.as_map().cloned().unwrap_or_default());
        Ok(())
    }

    /// All of them as JSON, with sorted keys. Equal values give equal text.
    pub fn to_json(&self) -> Vec<u8> {
        json::write(&Value::Map(self.0.clone()), json::Layout::Compact).unwrap_or_default()
    }
}
