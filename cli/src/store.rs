//! Finds the database for a command: by its URL, through a running server's data folder, or by starting it.

use std::path::PathBuf;

use anyhow::{Context, Result};
use clap::Args;
use retrace_eventlog::Log;
use retrace_projections::Views;
use retrace_replay_tools::History;

use crate::{args::variable, private::DataDir};

#[derive(Args)]
pub(crate) struct Location {
    /// Postgres. Also read from DATABASE_URL
    #[arg(
        long,
        env = "RETRACE_DATABASE_URL",
        hide_env_values = true,
        global = true
    )]
    database_url: Option<String>,
    /// Where private servers keep their data and their URLs [default: ~/.local/share/retrace]
    #[arg(long, env = "RETRACE_DATA_DIR", global = true)]
    data_dir: Option<PathBuf>,
}

impl Location {
    pub(crate) fn database_url(&self) -> Option<String> {
        self.database_url
            .clone()
            .or_else(|| variable("DATABASE_URL"))
    }

    pub(crate) fn data_dir(&self) -> Result<PathBuf> {
        let shared = variable("XDG_DATA_HOME")
            .map(PathBuf::from)
            .or_else(|| Some(std::env::home_dir()?.join(".local/share")));
        self.data_dir
            .clone()
            .or(shared.map(|shared| shared.join("retrace")))
            .context("there is no home folder; give --data-dir")
    }
}

#[derive(Args)]
pub(crate) struct Store {
    #[command(flatten)]
    location: Location,
    /// Report as JSON
    #[arg(long, env = "RETRACE_JSON", global = true)]
    pub(crate) json: bool,
}

pub(crate) async fn open(url: &str) -> Result<History> {
    let log = Log::open(url, retrace_domain::upcasters())
        .await
        .context("can't open the database")?;
    Ok(History {
        views: Views::open(log.clone(), retrace_robot_link::read).await?,
        log,
    })
}

impl Store {
    /// Runs a command against the database, and stops any server that it had to start for that.
    /// Only with `may_create` does it make a database where there is none.
    pub(crate) async fn with(
        &self,
        may_create: bool,
        command: impl AsyncFnOnce(History) -> Result<()>,
    ) -> Result<()> {
        let (stopped, mut private) = (crate::stop_signal()?, None);
        let outcome = async {
            let url = match self.location.database_url() {
                Some(url) => url,
                None => {
                    let folder = self.location.data_dir()?;
                    anyhow::ensure!(
                        may_create || folder.join("database.url").exists(),
                        "{} holds no data; give --data-dir or --database-url",
                        folder.display()
                    );
                    private = DataDir::try_claim(&folder)?;
                    match &mut private {
                        Some(private) => private.start_postgres().await?,
                        None => std::fs::read_to_string(folder.join("database.url"))?
                            .trim()
                            .to_owned(),
                    }
                }
            };
            let history = open(&url).await?;
            tokio::select! {
                outcome = command(history) => outcome,
                () = stopped => Err(anyhow::anyhow!("interrupted")),
            }
        }
        .await;
        if let Some(private) = private {
            private.stop().await;
        }
        outcome
    }
}
