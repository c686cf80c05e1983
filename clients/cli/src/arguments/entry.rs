//! An entry point of a GitOps repository, for `build --follow` and `diff`.

use std::path::Path;

use capstan_api::{
    Channel, Error, Result,
    build::v1::{Entry, Mirror},
};

use crate::{
    backend::{Backend, Service, Services},
    calls::build::ON_SERVER,
};

/// The heading of these flags in the help.
pub const FOLLOWING: &str = "Following";

/// Where the sources are that an entry point leads to.
#[derive(clap::Args, Default)]
#[command(about = None, long_about = None)]
pub struct MirrorArgs {
    /// Take the sources at or below URL from PLACE: a directory, a git repository or another URL; may be repeated
    #[arg(long, value_name = "URL=PLACE", help_heading = FOLLOWING)]
    pub mirror: Vec<String>,
}

impl MirrorArgs {
    /// `entry` at the place that `argument` names, and the channel to the `service` that can read it.
    ///
    /// A server cannot read this machine's repository, so that is rendered in this process.
    pub fn locate(
        &self,
        argument: &str,
        entry: Entry,
        service: Service,
        backend: &Backend,
    ) -> Result<(Entry, Channel)> {
        let mirror = |text: &String| {
            let (url, place) = text.split_once('=').ok_or_else(|| Error::bad_request("--mirror takes URL=PLACE"))?;
            Ok(Mirror { url: url.into(), place: place.into() })
        };
        let mirrors = self.mirror.iter().map(mirror).collect::<Result<_>>()?;
        let entry = Entry { mirrors, namespace: backend.namespace(), ..entry };
        let repository = capstan_kustomize::GitUrl::parse(argument).filter(|_| !Path::new(argument).exists());
        Ok(match (argument.strip_prefix(ON_SERVER).filter(|_| backend.is_remote()), repository) {
            (Some(path), _) => (Entry { path: path.into(), ..entry }, backend.channel(service)?),
            (None, Some(git)) if git.reference.is_some() => {
                return Err(Error::bad_request("give the URL without a ref: --base and --head name the revisions"));
            }
            (None, Some(git)) => {
                (Entry { url: git.repository, path: git.subdirectory, ..entry }, backend.channel(service)?)
            }
            (None, None) => {
                (Entry { path: argument.into(), ..entry }, Services::local(&backend.flags).channel(service))
            }
        })
    }
}
