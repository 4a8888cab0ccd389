//! The key that signs checkpoints, and the folder that gets one every hour.

use std::{
    fs,
    io::Write,
    path::{Path, PathBuf},
    time::Duration,
};

use anyhow::{Context, Result};
use clap::Args;
use retrace_eventlog::{Log, SigningKey};
use tokio::time::sleep;

use crate::{archive::PartialFile, store::LocationArgs};

const DEFAULT_KEY_FILE: &str = "signing.key";
const CHECKPOINT_INTERVAL: Duration = Duration::from_secs(3600);
const RETRY_INTERVAL: Duration = Duration::from_secs(60);
/// A checkpoint is no secret, so the user's umask decides who may read it.
const CHECKPOINT_MODE: u32 = 0o666;

#[derive(Args)]
pub(crate) struct SigningArgs {
    /// The Ed25519 key that signs checkpoints, as PEM. It is made if it is missing, with FILE.pub
    /// beside it [default: signing.key in the data folder]
    #[arg(long, env = "RETRACE_SIGNING_KEY", value_name = "FILE")]
    signing_key: Option<PathBuf>,
}

impl SigningArgs {
    pub(crate) fn is_given(&self) -> bool {
        self.signing_key.is_some()
    }

    pub(crate) fn key_file(&self, location: &LocationArgs) -> Result<PathBuf> {
        match &self.signing_key {
            Some(file) => Ok(file.clone()),
            None => Ok(location.data_dir()?.join(DEFAULT_KEY_FILE)),
        }
    }
}

pub(crate) struct CheckpointFolder {
    pub(crate) folder: PathBuf,
    pub(crate) key: SigningKey,
}

impl CheckpointFolder {
    pub(crate) async fn write_checkpoint(&self, log: &Log) -> Result<()> {
        let checkpoint = log.sign_checkpoint(&self.key).await?;
        let name = checkpoint
            .signed_at
            .format("checkpoint-%Y%m%dT%H%M%S%.3fZ.json");
        write_whole(
            &self.folder,
            &name.to_string(),
            &serde_json::to_vec_pretty(&checkpoint)?,
        )
    }

    /// Never returns.
    pub(crate) async fn write_every_hour(self, log: Log) {
        loop {
            sleep(CHECKPOINT_INTERVAL).await;
            while let Err(error) = self.write_checkpoint(&log).await {
                tracing::error!(
                    error = format!("{error:#}"),
                    "a checkpoint could not be written"
                );
                sleep(RETRY_INTERVAL).await;
            }
        }
    }
}

fn write_whole(folder: &Path, name: &str, content: &[u8]) -> Result<()> {
    fs::create_dir_all(folder).with_context(|| format!("can't make {}", folder.display()))?;
    let mut partial = PartialFile::create(&folder.join(name), CHECKPOINT_MODE)?;
    partial.file.write_all(content)?;
    partial.finish()
}
