//! Running other programs, such as git and the helpers that give credentials.

use std::{io, process::Stdio, time::Duration};

use capstan_api::{Error, Reason, Result};
use rustix::process::{Pid, Signal, kill_process_group};
use tokio::{
    io::{AsyncRead, AsyncReadExt, AsyncWriteExt},
    process::Command,
};

use crate::session::{Session, limits};

const STDERR_BYTES: u64 = 4096;

/// What a program is given when it must not see this account's credentials.
const HARMLESS_VARIABLES: &[&str] =
    &["PATH", "TMPDIR", "SSL_CERT_FILE", "SSL_CERT_DIR", "HTTP_PROXY", "HTTPS_PROXY", "NO_PROXY", "ALL_PROXY"];

/// Leaves `command` only the environment that it needs to find programs and to reach the network.
pub(crate) fn isolate(command: &mut Command) {
    let harmless = |name: &str| HARMLESS_VARIABLES.iter().any(|known| known.eq_ignore_ascii_case(name));
    command.env_clear().envs(std::env::vars_os().filter(|(name, _)| name.to_str().is_some_and(harmless)));
}

/// The command for `program`, of which each process may allocate `bytes` at most, whatever a server sends it.
pub(crate) fn within_memory(program: &str, bytes: u64) -> Command {
    // Only the child can set its limit before it runs. If a lower one holds already, that stays.
    let script = format!("ulimit -d {} 2>/dev/null; exec \"$0\" \"$@\"", bytes / 1024);
    let mut command = Command::new("/bin/sh");
    command.args(["-c", &script, program]);
    command
}

/// Ends a program's own children with it.
struct Group(Option<Pid>);

impl Drop for Group {
    fn drop(&mut self) {
        if let Some(leader) = self.0 {
            kill_process_group(leader, Signal::KILL).ok();
        }
    }
}

/// Runs `command` and returns its output. If it fails, the fault has the reason `failure` and quotes its stderr.
///
/// Dropping the future ends the program.
pub(crate) async fn run(
    session: &Session,
    command: Command,
    input: &[u8],
    timeout: Duration,
    failure: Reason,
) -> Result<Vec<u8>> {
    let name = command.as_std().get_program().to_string_lossy().into_owned();
    run_as(session, &name, command, input, timeout, failure).await
}

/// Like [`run`], for a command that errors call `name`.
pub(crate) async fn run_as(
    session: &Session,
    name: &str,
    mut command: Command,
    input: &[u8],
    timeout: Duration,
    failure: Reason,
) -> Result<Vec<u8>> {
    let broken = |error: io::Error| Error::new(Reason::Misconfigured, format!("cannot run {name}: {error}"));
    // At a terminal the program stays in the foreground group, where it can ask for a passphrase and gets Ctrl-C.
    let detached = !session.settings.local;
    if detached {
        command.process_group(0);
    }
    command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped()).kill_on_drop(true);
    let mut child = command.spawn().map_err(broken)?;
    let mut group = Group(child.id().filter(|_| detached).and_then(|id| Pid::from_raw(id.cast_signed())));
    let (Some(mut stdin), Some(stdout), Some(mut stderr)) =
        (child.stdin.take(), child.stdout.take(), child.stderr.take())
    else {
        return Err(broken(io::ErrorKind::BrokenPipe.into()));
    };
    let feed = async move {
        stdin.write_all(input).await.ok();
        Ok(())
    };
    let output = async {
        let output = head(stdout, limits::FILE_BYTES.most + 1).await.map_err(broken)?;
        limits::FILE_BYTES.check(output.len() as u64).map(|()| output)
    };
    let complaints = async {
        let complaints = head(&mut stderr, STDERR_BYTES).await.map_err(broken)?;
        tokio::io::copy(&mut stderr, &mut tokio::io::sink()).await.map_err(broken).map(|_| complaints)
    };
    let finished = async {
        let ((), output, complaints) = tokio::try_join!(feed, output, complaints)?;
        let status = child.wait().await.map_err(broken)?;
        group.0 = None;
        if status.success() {
            return Ok(output);
        }
        let complaints = String::from_utf8_lossy(&complaints);
        let complaints = complaints.split_whitespace().collect::<Vec<_>>().join(" ");
        Err(Error::new(failure, format!("{name} failed ({status}): {complaints}")))
    };
    let late = |_| Err(Error::new(Reason::TimedOut, format!("{name} did not finish in {timeout:?}")));
    tokio::time::timeout(timeout, finished).await.unwrap_or_else(late)
}

async fn head(stream: impl AsyncRead + Unpin, most: u64) -> io::Result<Vec<u8>> {
    let mut bytes = Vec::new();
    stream.take(most).read_to_end(&mut bytes).await.map(|_| bytes)
}
