//! Go's `text/template`, with Go's formatting of values and the functions of Sprig. It does no I/O.
//!
//! A [`Template`] is one parsed file, and [`Templates`] are files that call each other by name. A [`Machine`] runs
//! them on [`Value`]s, which keep the Go type that a template can observe. It counts its work against [`limits`], and
//! asks a [`Host`] for whatever differs from run to run: random values, the time and lookups.
//!
//! ```
//! use capstan_template::{Fresh, Library, Machine, Template, Templates, Value};
//!
//! let library = Library::new(&[]);
//! let mut templates = Templates::default();
//! templates.add("greeting", Template::parse("{{ . | upper | quote }}".into(), &library)?.into());
//! let mut host = Fresh::default();
//! let text = Machine::new(&templates, &library, &mut host).render(b"greeting", &Value::from("hello"))?;
//! assert_eq!(&*text, b"\"HELLO\"");
//! # Ok::<(), capstan_template::Error>(())
//! ```

mod error;
mod function;
mod functions;
mod generate;
pub mod go;
mod host;
pub mod limits;
mod run;
pub mod semver;
mod syntax;
#[cfg(test)]
mod tests;
mod value;

pub use error::{Error, Place, Result};
pub use function::{Function, Library, function};
pub use generate::{Certificate, KeyKind, Recipe, expiry};
pub use host::{CallSite, Fresh, Host, Lookup};
pub use run::{Machine, Templates};
pub use syntax::Template;
pub use value::{Integer, List, ListType, Map, MapType, Object, Str, Value, types};
