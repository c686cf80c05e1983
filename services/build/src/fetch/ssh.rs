//! Giving ssh the key of a source, which is the file `identity` beside a `known_hosts`.

use std::{fs, io::Write, os::unix::fs::OpenOptionsExt, path::Path, time::Duration};

use capstan_api::{Reason, Result};
use tokio::process::Command;

use crate::{
    faults::{from_scratch, hinted},
    program,
    session::Session,
};

/// Reads its two files from the environment, so that no path is ever part of a shell command.
pub(super) const WITH_KEY: &str = "ssh -F /dev/null -o BatchMode=yes -o IdentitiesOnly=yes -o IdentityAgent=none \
    -o StrictHostKeyChecking=yes -o GlobalKnownHostsFile=/dev/null -o UserKnownHostsFile=\"$CAPSTAN_SSH/known_hosts\" \
    -i \"$CAPSTAN_SSH/identity\"";

/// Answers OpenSSH's question from the environment, since any user can read a command line.
const ASKPASS: &str = "#!/bin/sh\nprintf '%s\\n' \"$CAPSTAN_PASSPHRASE\"\n";
const TIMEOUT: Duration = Duration::from_secs(60);

/// Takes the passphrase off the key in `directory`, if it has one. ssh asks for none in batch mode.
pub(super) fn unlock(session: &Session, directory: &Path, passphrase: &str) -> Result<()> {
    if passphrase.is_empty() {
        return Ok(());
    }
    let askpass = directory.join("askpass");
    let file = fs::OpenOptions::new().write(true).create_new(true).mode(0o700).open(&askpass);
    file.and_then(|mut file| file.write_all(ASKPASS.as_bytes())).map_err(from_scratch)?;
    let mut command = Command::new("ssh-keygen");
    program::isolate(&mut command);
    command.args(["-q", "-p", "-N", "", "-f"]).arg(directory.join("identity"));
    command.env("SSH_ASKPASS", askpass).env("SSH_ASKPASS_REQUIRE", "force").env("CAPSTAN_PASSPHRASE", passphrase);
    match session.wait(program::run(session, command, &[], TIMEOUT, Reason::Forbidden)) {
        Err(error) if error.reason() == Reason::Forbidden => Err(hinted(
            Reason::Forbidden,
            "the password does not open the SSH key",
            "give the key's passphrase as the password",
        )),
        result => result.map(drop),
    }
}
