//! The folder that holds the private servers' data, addresses and passwords.

use std::{
    fs::{self, DirBuilder, File, TryLockError},
    future::pending,
    io::{self, Write},
    net::{Ipv4Addr, SocketAddr, TcpListener},
    ops::Range,
    os::unix::fs::{DirBuilderExt, OpenOptionsExt},
    path::{Path, PathBuf},
};

use anyhow::{Context, Result, bail};
use futures::future::{join_all, select_all};
use retrace_workflows::user::generate_secret;
use tokio::task::JoinSet;
use url::Url;

use super::process::Server;

pub(super) const OWNER_ONLY_FOLDER: u32 = 0o700;
const OWNER_ONLY_FILE: u32 = 0o600;
const PASSWORD_LENGTH: usize = 32;
/// These are below the ports that the system hands out, so no passing connection takes ours while
/// we are down.
const PORTS: Range<u16> = 20_000..32_000;
const PORT_ATTEMPTS: usize = 100;

/// A data folder that this process alone runs servers in.
pub(crate) struct DataDir {
    pub(super) folder: PathBuf,
    servers: Vec<Server>,
    /// They end when this is dropped.
    pub(super) background_jobs: JoinSet<()>,
    /// The folder is ours for as long as this is open.
    _lock: File,
}

/// Where a server listens, and the password that it asks for.
pub(super) struct Endpoint {
    pub(super) address: SocketAddr,
    pub(super) password: String,
}

impl DataDir {
    /// Returns `None` if another process has the folder.
    pub(crate) fn try_claim(folder: &Path) -> Result<Option<Self>> {
        DirBuilder::new()
            .recursive(true)
            .mode(OWNER_ONLY_FOLDER)
            .create(folder)
            .with_context(|| format!("can't create {}", folder.display()))?;
        let lock = File::create(folder.join("lock"))
            .with_context(|| format!("can't write in {}", folder.display()))?;

        match lock.try_lock() {
            Ok(()) => Ok(Some(Self {
                folder: folder.canonicalize()?,
                servers: Vec::new(),
                background_jobs: JoinSet::new(),
                _lock: lock,
            })),
            Err(TryLockError::WouldBlock) => Ok(None),
            Err(TryLockError::Error(error)) => Err(error.into()),
        }
    }

    /// Returns when a server has ended by itself, and says which.
    pub(crate) async fn failure(&mut self) -> anyhow::Error {
        if self.servers.is_empty() {
            return pending().await;
        }
        let failures = self
            .servers
            .iter_mut()
            .map(|server| Box::pin(server.failure()));
        let (error, _index, _others) = select_all(failures).await;
        error
    }

    pub(crate) async fn stop(self) {
        join_all(self.servers.into_iter().map(Server::stop)).await;
    }

    /// Makes a server one of those that [`Self::stop`] stops, even if it never becomes ready.
    pub(super) fn adopt(&mut self, server: Server) -> &mut Server {
        let index = self.servers.len();
        self.servers.push(server);
        &mut self.servers[index]
    }

    /// The address and the password stay as `url_file` has them from last time, so that robots find
    /// the server again.
    pub(super) fn choose_endpoint(
        &self,
        url_file: &str,
        wanted_address: Option<SocketAddr>,
    ) -> Result<Endpoint> {
        let last_url = self.read_url(url_file);
        let last_port = last_url.as_ref().and_then(Url::port);
        let last_password = last_url.as_ref().and_then(Url::password);

        let address = match wanted_address {
            Some(wanted) => {
                try_bind(wanted).with_context(|| format!("can't listen on {wanted}"))?
            }
            None => free_loopback_address(last_port)?,
        };
        let password = match last_password {
            Some(password) => password.to_owned(),
            None => generate_secret(PASSWORD_LENGTH),
        };
        Ok(Endpoint { address, password })
    }

    /// Replaces a file in one step, with one that only its owner can read.
    pub(super) fn write_secret(&self, name: &str, text: &str) -> Result<()> {
        let temporary_path = self.folder.join(format!("{name}.tmp"));
        let mut file = File::options()
            .write(true)
            .create(true)
            .truncate(true)
            .mode(OWNER_ONLY_FILE)
            .open(&temporary_path)?;
        writeln!(file, "{text}")?;
        file.sync_all()?;

        fs::rename(temporary_path, self.folder.join(name))?;
        Ok(())
    }

    fn read_url(&self, url_file: &str) -> Option<Url> {
        let text = fs::read_to_string(self.folder.join(url_file)).ok()?;
        Url::parse(text.trim()).ok()
    }
}

fn free_loopback_address(preferred_port: Option<u16>) -> Result<SocketAddr> {
    let try_port = |port| try_bind(SocketAddr::from((Ipv4Addr::LOCALHOST, port)));

    if let Some(port) = preferred_port
        && let Ok(address) = try_port(port)
    {
        return Ok(address);
    }
    for _ in 0..PORT_ATTEMPTS {
        if let Ok(address) = try_port(rand::random_range(PORTS)) {
            return Ok(address);
        }
    }
    bail!("no port is free")
}

/// Binds the address and frees it again. In the result, a port of 0 has become a real one.
fn try_bind(address: SocketAddr) -> io::Result<SocketAddr> {
    TcpListener::bind(address)?.local_addr()
}
