//! Finds the database for a command: by its URL, through a running server's data folder, or by
//! starting it.

use std::{env, fs, path::PathBuf};

use anyhow::{Context, Result, anyhow, ensure};
use clap::Args;
use futures::{FutureExt, future::LocalBoxFuture};
use retrace_eventlog::Log;
use retrace_projections::Views;
use retrace_replay_tools::History;

use crate::{environment, output::ReportFormat, private::DataDir, signals::StopSignals};

// Where the data is.
#[derive(Args)]
pub(crate) struct LocationArgs {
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

impl LocationArgs {
    pub(crate) fn database_url(&self) -> Option<String> {
        self.database_url
            .clone()
            .or_else(|| environment::variable("DATABASE_URL"))
    }

    pub(crate) fn data_dir(&self) -> Result<PathBuf> {
        if let Some(data_dir) = &self.data_dir {
            return Ok(data_dir.clone());
        }
        if let Some(data_home) = environment::variable("XDG_DATA_HOME") {
            return Ok(PathBuf::from(data_home).join("retrace"));
        }
        let home = env::home_dir().context("there is no home folder; give --data-dir")?;
        Ok(home.join(".local/share/retrace"))
    }
}

// The flags of every command that works on the database without serving.
#[derive(Args)]
pub(crate) struct StoreArgs {
    #[command(flatten)]
    pub(crate) location: LocationArgs,
    /// Report as JSON
    #[arg(long, env = "RETRACE_JSON", global = true)]
    json: bool,
}

/// What a command does when the data folder has no database yet.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum IfMissing {
    Create,
    Fail,
}

/// Boxed, so that the code which opens the database is compiled once for all commands.
type BoxedCommand<'a> = Box<dyn FnOnce(History) -> LocalBoxFuture<'a, Result<()>> + 'a>;

impl StoreArgs {
    pub(crate) fn report_format(&self) -> ReportFormat {
        if self.json {
            ReportFormat::Json
        } else {
            ReportFormat::Text
        }
    }

    /// Runs a command against the database, and stops any server that it had to start for that.
    pub(crate) async fn with_history(
        &self,
        if_missing: IfMissing,
        command: impl AsyncFnOnce(History) -> Result<()>,
    ) -> Result<()> {
        let command: BoxedCommand = Box::new(move |history| command(history).boxed_local());
        self.run(if_missing, command).await
    }

    async fn run(&self, if_missing: IfMissing, command: BoxedCommand<'_>) -> Result<()> {
        let mut stop_signals = StopSignals::listen()?;
        let mut data_dir = None;

        let outcome = async {
            let url = self.find_database(if_missing, &mut data_dir).await?;
            let history = open(&url).await?;
            let log = history.log.clone();
            let outcome = tokio::select! {
                outcome = command(history) => outcome,
                () = stop_signals.received() => Err(anyhow!("interrupted")),
            };
            log.close();
            outcome
        }
        .await;

        if let Some(data_dir) = data_dir {
            data_dir.stop().await;
        }
        outcome
    }

    /// Returns the database's URL. If it has to start Postgres, it leaves the data folder in
    /// `claimed`, even when the start fails, for the caller to stop.
    async fn find_database(
        &self,
        if_missing: IfMissing,
        claimed: &mut Option<DataDir>,
    ) -> Result<String> {
        if let Some(url) = self.location.database_url() {
            return Ok(url);
        }

        let folder = self.location.data_dir()?;
        let url_file = folder.join(DataDir::DATABASE_URL_FILE);
        ensure!(
            if_missing == IfMissing::Create || url_file.exists(),
            "{} holds no data; give --data-dir or --database-url",
            folder.display()
        );

        *claimed = DataDir::try_claim(&folder)?;
        match claimed {
            Some(data_dir) => data_dir.start_postgres().await,
            // Another process runs Postgres in this folder.
            None => Ok(fs::read_to_string(url_file)?.trim().to_owned()),
        }
    }
}

/// Opens the log and the read models.
pub(crate) async fn open(url: &str) -> Result<History> {
    let log = Log::open(url, retrace_domain::upcasters())
        .await
        .context("can't open the database")?;
    let views = Views::open(log.clone(), retrace_robot_link::read).await?;
    Ok(History { log, views })
}
