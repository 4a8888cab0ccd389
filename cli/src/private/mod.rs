//! Private Postgres and NATS servers, started from the installed programs, with their data in one folder.

mod nats;
mod postgres;
mod process;

use std::{
    fs::{self, File, TryLockError},
    io::Write,
    net::{SocketAddr, TcpListener},
    os::unix::fs::{DirBuilderExt, OpenOptionsExt},
    path::{Path, PathBuf},
};

use anyhow::{Context, Result};
use retrace_workflows::user::generate_secret;
use url::Url;

use process::Server;

/// A data folder that this process alone runs servers in.
pub(crate) struct DataDir {
    folder: PathBuf,
    servers: Vec<Server>,
    _lock: File,
}

impl DataDir {
    /// `None` if another process has it.
    pub(crate) fn try_claim(folder: &Path) -> Result<Option<Self>> {
        fs::DirBuilder::new()
            .recursive(true)
            .mode(0o700)
            .create(folder)
            .with_context(|| format!("can't create {}", folder.display()))?;
        let lock = File::create(folder.join("lock"))
            .with_context(|| format!("can't write in {}", folder.display()))?;
        match lock.try_lock() {
            Ok(()) => Ok(Some(Self {
                folder: folder.canonicalize()?,
                servers: Vec::new(),
                _lock: lock,
            })),
            Err(TryLockError::WouldBlock) => Ok(None),
            Err(TryLockError::Error(error)) => Err(error.into()),
        }
    }

    /// Returns when a server has ended by itself, and says which.
    pub(crate) async fn failure(&mut self) -> anyhow::Error {
        if self.servers.is_empty() {
            return std::future::pending().await;
        }
        futures::future::select_all(
            self.servers
                .iter_mut()
                .map(|server| Box::pin(server.ended())),
        )
        .await
        .0
    }

    pub(crate) async fn stop(self) {
        futures::future::join_all(self.servers.into_iter().map(Server::stop)).await;
    }

    /// A server's address and password. They stay as they were last time, so that robots find it again.
    fn endpoint(&self, url_file: &str, wanted: Option<SocketAddr>) -> Result<(SocketAddr, String)> {
        let last = fs::read_to_string(self.folder.join(url_file))
            .ok()
            .and_then(|url| Url::parse(url.trim()).ok());
        let free = |port| {
            TcpListener::bind(("127.0.0.1", port)).and_then(|listener| listener.local_addr())
        };
        let address = match wanted {
            Some(wanted) => TcpListener::bind(wanted)
                .and_then(|listener| listener.local_addr())
                .with_context(|| format!("can't listen on {wanted}"))?,
            None => {
                // Below the ports that the system hands out, where no passing connection takes one while we are down.
                let candidates = last
                    .as_ref()
                    .and_then(Url::port)
                    .into_iter()
                    .chain((0..100).map(|_| rand::random_range(20_000..32_000)));
                candidates
                    .filter_map(|port| free(port).ok())
                    .next()
                    .context("no port is free")?
            }
        };
        Ok((
            address,
            last.as_ref()
                .and_then(Url::password)
                .map_or_else(|| generate_secret(32), str::to_owned),
        ))
    }

    fn write_private(&self, name: &str, text: &str) -> Result<PathBuf> {
        let (file, draft) = (
            self.folder.join(name),
            self.folder.join(format!("{name}.tmp")),
        );
        let mut out = File::options()
            .write(true)
            .create(true)
            .truncate(true)
            .mode(0o600)
            .open(&draft)?;
        writeln!(out, "{text}")?;
        out.sync_all()?;
        fs::rename(draft, &file)?;
        Ok(file)
    }
}
