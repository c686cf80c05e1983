//! The template engine and the chart loader.

use capstan_helm::{Capabilities, Chart, File, Ignore, Instance, LIBRARY, Release, Values, unpack};
use capstan_template::{CallSite, Host, Machine, Map, Recipe, Result, Str, Template, Templates, Value};

/// Gives stand-ins, which are quick, and the same each time.
struct Sketches;

impl Host for Sketches {
    fn generate(&mut self, recipe: &Recipe, _: CallSite) -> Result<Str> {
        recipe.sketch(b"")
    }
}

/// An error names a line of the text, and a template that parses prints the same twice.
pub fn template(input: &[u8]) {
    let lines = input.iter().filter(|byte| **byte == b'\n').count() + 1;
    let mut templates = Templates::default();
    match Template::parse(input.into(), &LIBRARY) {
        Ok(template) => templates.add("t", template.into()),
        Err(error) => return assert!(error.trace().first().is_some_and(|place| place.line as usize <= lines)),
    }
    let render = || {
        let dot = Map::of([("a", Value::list(["b".into(), 1.5.into(), Value::Nil])), ("m", Map::default().into())]);
        Machine::new(&templates, &LIBRARY, &mut Sketches).render(b"t", &dot.into()).map_err(|error| error.to_string())
    };
    assert_eq!(render(), render());
}

/// The input is an archive, or files that each have their name on the first line. No name leads out of the chart.
pub fn chart(input: &[u8]) {
    let written = || {
        crate::parts(input).filter_map(|part| part.split_once('\n')).map(|(name, text)| File::new(name, text)).collect()
    };
    let unpacked = unpack(input).inspect(|files| {
        assert!(files.iter().all(|file| !file.name.starts_with(['/']) && !file.name.starts_with("..")))
    });
    let files: Vec<File> = unpacked.unwrap_or_else(|_| written());
    if let Ok(ignore) = Ignore::parse(input) {
        files.iter().for_each(|file| _ = ignore.leaves_out(&file.name, false));
    }
    let (Ok(chart), values) = (Chart::load(files), Values::default()) else { return };
    if let Ok(instance) = Instance::new(&chart, &values) {
        let rendered = instance.render(&Release::first("a", "b"), &Capabilities::default(), &mut Sketches);
        assert!(rendered.map_or(true, |rendered| rendered.print(&instance.definitions()).ends_with(b"\n")));
    }
}
