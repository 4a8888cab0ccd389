//! The Postgres and the NATS of a node: those whose URLs were given, and private ones for the rest.

use std::future::pending;

use anyhow::{Context, Result};

use super::args::NodeArgs;
use crate::private::DataDir;

pub(super) struct Servers {
    /// `None` if both URLs were given.
    data_dir: Option<DataDir>,
}

pub(super) struct ServerUrls {
    pub(super) database: String,
    pub(super) nats: String,
}

impl Servers {
    /// Claims the data folder, if a private server is needed.
    pub(super) fn new(args: &NodeArgs) -> Result<Self> {
        if args.location.database_url().is_some() && args.nats.url().is_some() {
            return Ok(Self { data_dir: None });
        }

        let folder = args.location.data_dir()?;
        let data_dir = DataDir::try_claim(&folder)?
            .with_context(|| format!("another retrace is using {}", folder.display()))?;
        Ok(Self {
            data_dir: Some(data_dir),
        })
    }

    /// Starts a private server for each URL that was left out.
    pub(super) async fn start(&mut self, args: &NodeArgs) -> Result<ServerUrls> {
        let nats = match args.nats.url() {
            Some(url) => url,
            None => self.data_dir()?.start_nats(args.nats_listen).await?,
        };
        let database = match args.location.database_url() {
            Some(url) => url,
            None => self.data_dir()?.start_postgres().await?,
        };
        Ok(ServerUrls { database, nats })
    }

    /// Returns when a private server has ended by itself, and says which.
    pub(super) async fn failure(&mut self) -> anyhow::Error {
        match &mut self.data_dir {
            Some(data_dir) => data_dir.failure().await,
            None => pending().await,
        }
    }

    /// Stops the private servers.
    pub(super) async fn stop(self) {
        if let Some(data_dir) = self.data_dir {
            data_dir.stop().await;
        }
    }

    fn data_dir(&mut self) -> Result<&mut DataDir> {
        self.data_dir.as_mut().context("no data folder was claimed")
    }
}
