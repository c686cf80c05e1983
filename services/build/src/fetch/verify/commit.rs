//! The SSH signature of a commit. git itself judges it, in a repository that has that commit and nothing else.

use std::{fs, time::Duration};

use capstan_api::{Error, Reason, Result};
use tokio::process::Command;

use super::verdict::Verdict;
use crate::{
    faults::{from_scratch, hinted},
    fetch::{
        git::{Commit, hash_name},
        tree::Tree,
    },
    program,
    session::Session,
};

const TIMEOUT: Duration = Duration::from_secs(60);
/// The principal that a bare public key is given.
const ANYONE: &str = "*";

/// The lines of an allowed signers file for `text`, which has such lines, or public keys.
pub(super) fn allowed_signers(text: &str) -> Result<Vec<String>> {
    let lines =
        text.lines().flat_map(|line| line.split('\r')).map(|line| line.trim_start_matches('\u{feff}').trim()).zip(1..);
    let entries = lines.filter(|(line, _)| !line.is_empty() && !line.starts_with('#')).map(|(line, number)| {
        // The base64 of a key starts with the length of its type's name, and comes after that name.
        match line.split_whitespace().position(|word| word.starts_with("AAAA")) {
            Some(1) => Ok(format!("{ANYONE} {line}")),
            Some(2..) => Ok(line.to_owned()),
            _ => {
                let message = format!("line {number} of the allowed signers has no SSH public key");
                Err(hinted(Reason::InvalidRequest, message, "write [PRINCIPAL] TYPE KEY, such as ssh-ed25519 AAAA..."))
            }
        }
    });
    entries.collect()
}

pub(super) fn verify(session: &Session, commit: &Commit, allowed: &str) -> Result<Verdict> {
    let id = commit.id();
    let refuse = |what: &str, hint: &str| Ok(Err(hinted(Reason::Unverified, format!("the commit {id} {what}"), hint)));
    let headers = commit.object().split(|byte| *byte == b'\n').take_while(|line| !line.is_empty());
    match headers.into_iter().find(|line| line.starts_with(b"gpgsig")) {
        None => return refuse("has no signature", "sign it with `git -c gpg.format=ssh commit --gpg-sign`"),
        Some(line) if !line.ends_with(b"-----BEGIN SSH SIGNATURE-----") => {
            return refuse("is not signed with an SSH key", "a forge signs its own merges with PGP: push a signed one");
        }
        Some(_) => {}
    }
    let store = Tree::temporary().map_err(from_scratch)?;
    let git = |arguments: &[&str], input: &[u8]| {
        let mut command = Command::new("git");
        program::isolate(&mut command);
        command.current_dir(&store.top).env("HOME", &store.top).env("GIT_DIR", ".").env("GIT_CONFIG_NOSYSTEM", "1");
        command.args(["-c", "gpg.ssh.allowedSignersFile=signers", "-c", "gpg.program=false"]);
        command.args(["-c", "gpg.x509.program=false"]).args(arguments);
        let output = session.wait(program::run(session, command, input, TIMEOUT, Reason::Misconfigured))?;
        Ok::<_, Error>(String::from_utf8_lossy(&output).into_owned())
    };
    git(&["init", "--quiet", "--bare", "--template=", "--object-format", hash_name(id)], &[])?;
    git(&["hash-object", "-t", "commit", "-w", "--literally", "--stdin"], commit.object())?;
    for (name, text) in [("shallow", id), ("signers", allowed)] {
        fs::write(store.top.join(name), format!("{text}\n")).map_err(from_scratch)?;
    }
    // The commit is found by its id only if its text still hashes to that.
    let report = git(&["log", "--no-walk", "--format=%G?%n%GK%n%GS", id, "--"], &[])?;
    match report.lines().collect::<Vec<_>>()[..] {
        ["G", key, principal] => Ok(Ok(if principal == ANYONE { key } else { principal }.into())),
        ["U", key, ..] => refuse(&format!("is signed by {key}, which is not an allowed signer"), ""),
        _ => refuse(
            "has a signature that is wrong, or that its key is not allowed to make",
            "checking takes git 2.34 and ssh-keygen",
        ),
    }
}
