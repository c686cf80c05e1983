//! Files that call each other by name.

use std::sync::Arc;

use foldhash::HashMap;

use crate::{Str, Template};

/// A set of files, and the templates that they define.
#[derive(Default)]
pub struct Templates {
    pub(super) files: Vec<(String, Arc<Template>)>,
    /// The file and the block of each name.
    pub(super) blocks: HashMap<Str, (u32, u32)>,
}

impl Templates {
    /// Adds a file under `name`. What it defines replaces earlier templates, unless it is only white space.
    pub fn add(&mut self, name: &str, template: Arc<Template>) {
        let file = self.files.len() as u32;
        let defines = template.defines.iter().cloned();
        for (name, block) in std::iter::once((name.into(), 0)).chain(defines) {
            let known = self.blocks.entry(name).or_insert((file, block));
            if *known != (file, block) && !template.is_blank(block as usize) {
                *known = (file, block);
            }
        }
        self.files.push((name.into(), template));
    }

    /// Whether `text` is a whole string in one of the files, and so is no secret of a run.
    pub fn spell_out(&self, text: &str) -> bool {
        let forms = [format!("\"{}\"", text.replace('"', "\\\"").replace('\n', "\\n")), format!("`{text}`")];
        let holds = |source: &[u8]| forms.iter().any(|form| bstr::ByteSlice::contains_str(source, form));
        self.files.iter().any(|(_, template)| holds(template.source()))
    }
}
