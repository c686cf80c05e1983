//! Where the keys of a source come from.

use std::{collections::HashMap, env, fs, path::PathBuf, time::Duration};

use capstan_api::{Error, Reason, Result, build::v1::Decryption};
use parking_lot::Mutex;
use tokio::process::Command;

use super::{
    identities::Identities,
    keyservice::KeyService,
    wrapped::{Groups, Wrapped},
};
use crate::{
    faults::{hinted, is_final},
    program,
    session::{
        Session,
        settings::{KeyServiceAddress, user_directory, variable},
    },
};

const HINT: &str = "give an age key with --age-key-file or --age-key-secret, or in SOPS_AGE_KEY_FILE; \
    for cloud keys, Vault and PGP, give --sops-keyservice";

/// The variables that hold a command which prints a key.
const COMMANDS: [&str; 2] = ["SOPS_AGE_SSH_PRIVATE_KEY_CMD", "SOPS_AGE_KEY_CMD"];
/// A password manager may wait for its user.
const COMMAND_TIMEOUT: Duration = Duration::from_secs(120);
/// A file chooses its recipients, and each costs a run of the commands, or a call to the key services.
const MOST_RECIPIENTS: usize = 100;

/// Identities, and what was wrong with the places that gave none. As for sops, that matters only if no key fits.
#[derive(Default)]
struct Ring {
    identities: Identities,
    troubles: Vec<String>,
}

impl Ring {
    fn add(&mut self, place: &str, text: Result<String, String>) {
        let added = text.and_then(|text| self.identities.add(&text).map_err(String::from));
        self.troubles.extend(added.err().map(|trouble| format!("{place} {trouble}")));
    }
}

pub(super) struct Keys<'a> {
    session: &'a Session,
    stored: Ring,
    /// Each variable of [`COMMANDS`] that counts, with its command.
    commands: Vec<(&'static str, String)>,
    /// What the commands gave for each recipient.
    asked: Mutex<HashMap<String, Ring>>,
    services: Vec<KeyService>,
    /// What they made of each copy. A source may be rendered many times, and a cloud charges for each call.
    served: Mutex<HashMap<Wrapped, Result<Vec<u8>>>>,
}

impl<'a> Keys<'a> {
    /// The keys that the request gives or names, or else this account's own.
    pub fn load(session: &'a Session, decryption: Option<&Decryption>) -> Result<Self> {
        let Decryption { age_keys: mut texts, secrets, key_services } = decryption.cloned().unwrap_or_default();
        let named = key_services.iter().map(|text| KeyServiceAddress::parse(text));
        let addresses = named.chain(session.settings.key_services.iter().cloned().map(Ok));
        let services = addresses.map(|address| address.map(KeyService::new)).collect::<Result<_>>()?;
        let (stored, commands, asked, served) = Default::default();
        let mut keys = Self { session, stored, commands, asked, services, served };
        if texts.is_empty() && secrets.is_empty() {
            keys.add_own()?;
        }
        for reference in &secrets {
            let data = session.rights.secret(reference)?.into_iter();
            texts.extend(
                data.filter(|(key, _)| !reference.key.is_empty() || key.ends_with(".agekey")).map(|(_, text)| text),
            );
        }
        for text in texts {
            keys.stored.identities.add(&text).map_err(|trouble| Error::bad_request(format!("an age key {trouble}")))?;
        }
        if keys.stored.identities.is_empty() && keys.commands.is_empty() && keys.services.is_empty() {
            return Err(keys.failure("this is encrypted with SOPS, and there is no key for it"));
        }
        Ok(keys)
    }

    /// Adds the server's `--age-key-file`, or else the keys that sops itself would find.
    fn add_own(&mut self) -> Result<()> {
        let (mut files, mut text): (Vec<PathBuf>, _) =
            (self.session.settings.age_key_file.iter().cloned().collect(), None);
        if files.is_empty() {
            files.extend(["SOPS_AGE_KEY_FILE", "SOPS_AGE_SSH_PRIVATE_KEY_FILE"].into_iter().filter_map(variable));
            let config = user_directory("XDG_CONFIG_HOME", ".config").map(|config| config.join("sops/age/keys.txt"));
            let ssh = [".ssh/id_ed25519", ".ssh/id_rsa"].map(|file| Some(variable("HOME")?.join(file)));
            files.extend([config].into_iter().chain(ssh).flatten().filter(|file| file.exists()));
            text = env::var("SOPS_AGE_KEY").ok();
            self.commands.extend(COMMANDS.into_iter().filter_map(|name| Some((name, env::var(name).ok()?))));
        }
        if !files.is_empty() || text.is_some() || !self.commands.is_empty() {
            self.session.rights.may_use("age")?;
        }
        if let Some(text) = text {
            self.stored.add("SOPS_AGE_KEY", Ok(text));
        }
        for file in files {
            let text = fs::read(&file).map_err(|error| format!("cannot be read: {error}"));
            self.stored
                .add(&file.display().to_string(), text.map(|bytes| String::from_utf8_lossy(&bytes).into_owned()));
        }
        Ok(())
    }

    /// The file's own key, from the copies of it that were made for each recipient.
    pub fn unwrap_key(&self, groups: &Groups) -> Result<Vec<u8>> {
        if groups.all.is_empty() || groups.needed > groups.all.len() {
            return Err(Error::new(Reason::Unsupported, "this SOPS file names too few keys to be opened"));
        }
        let (mut shares, mut failure) = (Vec::new(), None);
        for group in &groups.all {
            match self.open_any(group) {
                Ok(share) => shares.push(share),
                Err(error) if is_final(&error) => return Err(error),
                Err(error) => failure = failure.or(Some(error)),
            }
            if shares.len() == groups.needed {
                return Ok(groups.combine(shares));
            }
        }
        let counted = format!("; it takes {} of its key groups, and {} can be opened", groups.needed, shares.len());
        Err(failure.expect("a group has failed").map(|mut fault| {
            fault.message += if groups.all.len() > 1 { &counted } else { "" };
            fault
        }))
    }

    /// What the copies of one group hold.
    fn open_any(&self, copies: &[Wrapped]) -> Result<Vec<u8>> {
        let for_age = || copies.iter().filter(|copy| copy.kind == "age");
        let stored = for_age().find_map(|copy| self.stored.identities.open(copy.field("enc")));
        let key = stored.or_else(|| for_age().find_map(|copy| self.open_by_command(copy)));
        self.session.proceed()?;
        match key {
            Some(key) => Ok(key),
            None if !self.services.is_empty() => self.open_by_service(copies),
            None if for_age().next().is_none() => {
                Err(hinted(Reason::Unsupported, "this SOPS file has no age recipient", HINT))
            }
            None => Err(self.failure("none of the age keys opens this SOPS file")),
        }
    }

    fn open_by_service(&self, copies: &[Wrapped]) -> Result<Vec<u8>> {
        self.session.rights.may_use("age")?;
        let mut troubles: Vec<Error> = Vec::new();
        for copy in copies.iter().take(MOST_RECIPIENTS) {
            let known = self.served.lock().get(copy).cloned();
            let opened = known.unwrap_or_else(|| {
                let mut tries = self.services.iter().map(|service| service.open(self.session, copy));
                let first = tries.next().expect("there is a service");
                first.or_else(|error| tries.find(Result::is_ok).unwrap_or(Err(error)))
            });
            self.served.lock().insert(copy.clone(), opened.clone());
            match opened {
                Err(error) if !is_final(&error) => troubles.extend((!troubles.contains(&error)).then_some(error)),
                opened => return opened,
            }
        }
        // One that another try may mend comes first, and so decides the status.
        troubles.sort_by_key(|error| error.reason() != Reason::Unavailable);
        Error::check(troubles.into_iter().flat_map(Error::into_faults).collect()).map(|()| Vec::new())
    }

    fn open_by_command(&self, copy: &Wrapped) -> Option<Vec<u8>> {
        let (mut asked, recipient) = (self.asked.lock(), copy.field("recipient"));
        if !asked.contains_key(recipient) && asked.len() < MOST_RECIPIENTS {
            let mut ring = Ring::default();
            self.commands.iter().for_each(|(name, line)| ring.add(name, self.run(line, recipient)));
            asked.insert(recipient.into(), ring);
        }
        asked.get(recipient)?.identities.open(copy.field("enc"))
    }

    /// What a command prints. It is split into words as a shell would, but no shell runs it.
    fn run(&self, line: &str, recipient: &str) -> Result<String, String> {
        let words = shlex::split(line).unwrap_or_default();
        let (name, arguments) = words.split_first().ok_or("is not a command")?;
        let mut command = Command::new(name);
        command.args(arguments).env("SOPS_AGE_RECIPIENT", recipient);
        let output = self.session.wait(program::run(self.session, command, &[], COMMAND_TIMEOUT, Reason::Forbidden));
        output.map(|bytes| String::from_utf8_lossy(&bytes).into_owned()).map_err(|error| match error.reason() {
            // What it wrote to standard error may hold the key.
            Reason::Forbidden => "failed".into(),
            _ => format!("failed: {error}"),
        })
    }

    fn failure(&self, message: &str) -> Error {
        let asked = self.asked.lock();
        let mut troubles: Vec<_> = asked.values().chain([&self.stored]).flat_map(|ring| &ring.troubles).collect();
        troubles.sort();
        troubles.dedup();
        let message = troubles.into_iter().fold(message.to_owned(), |message, trouble| format!("{message}; {trouble}"));
        hinted(Reason::InvalidSource, message, HINT)
    }
}
