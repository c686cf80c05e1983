//! The contents of files, from one `git cat-file` that stays for the call.

use std::{
    io::{self, BufRead, BufReader, Read, Write},
    process::{Child, ChildStdin, ChildStdout, Command, Stdio},
    sync::Arc,
};

use capstan_api::{Error, Reason, Result};
use foldhash::HashMap;
use parking_lot::{Mutex, RwLock};

use crate::session::limits;

/// So many requests fit into a pipe at once.
const MOST_AHEAD: usize = 200;
/// What is larger is not kept.
const KEPT_BYTES: u64 = 1 << 20;
const ALL_KEPT_BYTES: u64 = 256 << 20;

/// Reads the blobs of one repository.
///
/// A question to git costs more than its answer. So with each blob come some of the manifests that follow it in its
/// listing, and the more of them the more has been asked for.
pub(crate) struct Blobs {
    known: RwLock<HashMap<Box<str>, Arc<[u8]>>>,
    state: Mutex<State>,
}

struct State {
    command: Command,
    process: Option<Process>,
    /// The blobs that are likely to be read, and the place of each among them.
    likely: Vec<Box<str>>,
    places: HashMap<Box<str>, usize>,
    misses: usize,
    kept: u64,
}

struct Process {
    child: Child,
    input: ChildStdin,
    output: BufReader<ChildStdout>,
}

impl Drop for Process {
    fn drop(&mut self) {
        self.child.kill().and_then(|()| self.child.wait()).ok();
    }
}

impl Blobs {
    /// `git` is the command for the repository, with no verb yet.
    pub fn new(mut git: Command) -> Self {
        git.args(["cat-file", "--batch"]).stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::null());
        let (likely, places) = Default::default();
        let state = State { command: git, process: None, likely, places, misses: 0, kept: 0 };
        Self { known: RwLock::default(), state: Mutex::new(state) }
    }

    /// Says which blobs are worth reading ahead, in order.
    pub fn expect<'a>(&self, ids: impl Iterator<Item = &'a str>) {
        let State { likely, places, .. } = &mut *self.state.lock();
        for id in ids {
            if !places.contains_key(id) {
                places.insert(id.into(), likely.len());
                likely.push(id.into());
            }
        }
    }

    pub fn read(&self, id: &str) -> Result<Arc<[u8]>> {
        let known = || self.known.read().get(id).cloned();
        if let Some(content) = known() {
            return Ok(content);
        }
        let state = &mut *self.state.lock();
        if let Some(content) = known() {
            return Ok(content);
        }
        state.misses += 1;
        let mut ids = vec![Box::from(id)];
        if let Some(place) = state.places.get(id) {
            let (known, ahead) = (self.known.read(), state.misses.saturating_pow(2).min(MOST_AHEAD));
            ids.extend(state.likely.iter().skip(place + 1).take(ahead).filter(|id| !known.contains_key(*id)).cloned());
        }
        let contents = state.ask(&ids).map_err(|error| {
            state.process = None;
            Error::new(Reason::Unavailable, format!("git cannot read the repository: {}", error.kind()))
        })?;
        let mut known = self.known.write();
        for (id, content) in ids.into_iter().zip(&contents) {
            if let Some(content) = content.as_ref().ok().filter(|content| content.len() as u64 <= KEPT_BYTES)
                && state.kept < ALL_KEPT_BYTES
            {
                state.kept += content.len() as u64;
                known.insert(id, content.clone());
            }
        }
        contents[0].clone()
    }
}

impl State {
    fn ask(&mut self, ids: &[Box<str>]) -> io::Result<Vec<Result<Arc<[u8]>>>> {
        let Process { input, output, .. } = match &mut self.process {
            Some(process) => process,
            slot @ None => {
                let mut child = self.command.spawn()?;
                let (input, output) = child.stdin.take().zip(child.stdout.take()).ok_or(io::ErrorKind::BrokenPipe)?;
                slot.insert(Process { child, input, output: BufReader::with_capacity(64 << 10, output) })
            }
        };
        input.write_all((ids.join("\n") + "\n").as_bytes())?;
        let mut answer = |is_wanted: bool| {
            let mut header = String::new();
            if output.read_line(&mut header)? == 0 {
                return Err(io::ErrorKind::UnexpectedEof.into());
            }
            let Some(size) = header.split_whitespace().nth(2).and_then(|size| size.parse::<u64>().ok()) else {
                return Ok(Err(Error::new(Reason::Unavailable, "the repository lacks the content of this file")));
            };
            // A line break follows the content.
            let mut body = output.by_ref().take(size + 1);
            if size > if is_wanted { limits::FILE_BYTES.most } else { KEPT_BYTES } {
                return io::copy(&mut body, &mut io::sink()).map(|_| Err(limits::FILE_BYTES.exceeded()));
            }
            let mut content = vec![0; size as usize + 1];
            body.read_exact(&mut content).map(|()| Ok(content[..size as usize].into()))
        };
        (0..ids.len()).map(|place| answer(place == 0)).collect()
    }
}
