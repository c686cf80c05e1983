//! Sockets, and what a connection to each proves.

use std::{
    env, fs, io,
    os::unix::fs::{DirBuilderExt, FileTypeExt, PermissionsExt},
    path::{Path, PathBuf},
    sync::Arc,
    time::Duration,
};

use capstan_api::{Fault, Reason, Result};
use capstan_wire::{misconfigured, socket_path};
use futures::{FutureExt, future::BoxFuture};
use tokio::{
    io::{AsyncRead, AsyncWrite},
    net::{TcpListener, TcpStream, UnixListener, UnixSocket, UnixStream, lookup_host},
};

use crate::{stack::Peer, tls};

/// Accepting fails while the process is out of file descriptors, and would spin.
pub(super) const ACCEPT_PAUSE: Duration = Duration::from_millis(100);
const BACKLOG: u32 = 1024;

pub(super) trait Io: AsyncRead + AsyncWrite + Send + Unpin {}
impl<T: AsyncRead + AsyncWrite + Send + Unpin> Io for T {}

/// A connection whose handshake is yet to be made, so that a slow one holds up no other.
pub(super) type Incoming = BoxFuture<'static, io::Result<(Box<dyn Io>, Peer)>>;

pub(super) enum Listener {
    Unix(UnixListener, PathBuf),
    Tcp(TcpListener, Option<Arc<tls::Serving>>),
}

impl Listener {
    pub async fn bind(address: &str, tls: Option<Arc<tls::Serving>>) -> Result<Self> {
        let failed = |error: io::Error| misconfigured(format!("cannot listen on {address}: {error}"));
        if let Some(path) = socket_path(address) {
            return Ok(Self::Unix(bind_private(&path).await.map_err(failed)?, path));
        }
        let host_and_port = if address.starts_with(':') { format!("0.0.0.0{address}") } else { address.into() };
        let sockets: Vec<_> = lookup_host(host_and_port).await.map_err(failed)?.collect();
        if tls.is_none() && !sockets.iter().all(|socket| socket.ip().is_loopback()) {
            let refusal = Fault::new(Reason::Misconfigured, format!("{address} is not on loopback, so it needs TLS"));
            return Err(refusal.with_hint("give --tls-cert and --tls-key").into());
        }
        Ok(Self::Tcp(TcpListener::bind(&sockets[..]).await.map_err(failed)?, tls))
    }

    /// The address as a client names it.
    pub fn endpoint(&self) -> String {
        match self {
            Self::Unix(_, path) => format!("unix://{}", path.display()),
            Self::Tcp(listener, tls) => {
                let address = listener.local_addr().map(|address| address.to_string()).unwrap_or_default();
                format!("{}://{address}", if tls.is_some() { "https" } else { "http" })
            }
        }
    }

    pub async fn accept(&self) -> io::Result<Incoming> {
        match self {
            Self::Unix(listener, _) => {
                let stream: Box<dyn Io> = Box::new(listener.accept().await?.0);
                Ok(async { Ok((stream, Peer::Socket)) }.boxed())
            }
            Self::Tcp(listener, tls) => Ok(secure(listener.accept().await?.0, tls.clone()).boxed()),
        }
    }
}

impl Drop for Listener {
    fn drop(&mut self) {
        if let Self::Unix(_, path) = self {
            fs::remove_file(path).ok();
        }
    }
}

/// The address to listen on when none is given: a socket in a folder that is the user's alone.
pub(super) fn default_address() -> Result<String> {
    let folder = env::var_os("XDG_RUNTIME_DIR").filter(|folder| !folder.is_empty()).map(PathBuf::from);
    let folder = folder.or_else(|| Some(env::home_dir()?.join(".capstan")));
    let folder = folder.ok_or_else(|| misconfigured("there is no home folder for the socket; give --listen"))?;
    let made = fs::DirBuilder::new().recursive(true).mode(0o700).create(&folder);
    made.map_err(|error| misconfigured(format!("cannot make {}: {error}; give --listen", folder.display())))?;
    Ok(format!("unix://{}", folder.join("capstan.sock").display()))
}

async fn bind_private(path: &Path) -> io::Result<UnixListener> {
    // Only the socket of a server that was killed is replaced: never a file, or a socket that is in use.
    if fs::symlink_metadata(path).is_ok_and(|file| file.file_type().is_socket())
        && UnixStream::connect(path).await.is_err_and(|error| error.kind() == io::ErrorKind::ConnectionRefused)
    {
        fs::remove_file(path)?;
    }
    let socket = UnixSocket::new_stream()?;
    socket.bind(path)?;
    // Nobody can connect before `listen`, so the socket is never open to others.
    fs::set_permissions(path, fs::Permissions::from_mode(0o600))?;
    socket.listen(BACKLOG)
}

async fn secure(stream: TcpStream, tls: Option<Arc<tls::Serving>>) -> io::Result<(Box<dyn Io>, Peer)> {
    stream.set_nodelay(true)?;
    let Some(tls) = tls else { return Ok((Box::new(stream), Peer::Unknown)) };
    let stream = tls.acceptor().accept(stream).await?;
    let holder = stream.get_ref().1.peer_certificates().and_then(<[_]>::first).and_then(tls::subject);
    Ok((Box::new(stream), holder.map_or(Peer::Unknown, Peer::Certified)))
}
