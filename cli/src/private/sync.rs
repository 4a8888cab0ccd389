//! Puts what the private NATS server writes on the disk within a second.
//!
//! By itself it syncs every two minutes, and version 2.9 has no setting for that. A sync works on a
//! file whoever wrote it, so we do it for the server.

use std::{
    fs::File,
    path::{Path, PathBuf},
    time::{Duration, SystemTime},
};

use tokio::{task::spawn_blocking, time::sleep};
use walkdir::WalkDir;

const INTERVAL: Duration = Duration::from_secs(1);
/// The times of files come from a coarser clock than ours.
const CLOCK_ALLOWANCE: Duration = Duration::from_millis(50);

/// Never returns.
pub(super) async fn sync_continually(folder: PathBuf) {
    let mut synced_until = SystemTime::UNIX_EPOCH;
    loop {
        let started_at = SystemTime::now();
        let folder = folder.clone();
        let _ = spawn_blocking(move || sync_changes(&folder, synced_until)).await;
        synced_until = started_at - CLOCK_ALLOWANCE;
        sleep(INTERVAL).await;
    }
}

fn sync_changes(folder: &Path, since: SystemTime) {
    for path in changed_since(folder, since) {
        // The server may have deleted it meanwhile.
        if let Ok(file) = File::open(&path)
            && let Err(error) = file.sync_all()
        {
            tracing::warn!(%error, file = %path.display(), "could not sync");
        }
    }
}

/// Folders are among them, because a new file survives a power cut only with its folder's entry.
fn changed_since(folder: &Path, since: SystemTime) -> Vec<PathBuf> {
    let mut changed = Vec::new();
    for entry in WalkDir::new(folder).into_iter().flatten() {
        if let Ok(metadata) = entry.metadata()
            && metadata.modified().is_ok_and(|at| at >= since)
        {
            changed.push(entry.into_path());
        }
    }
    changed
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_new_file_is_synced_with_its_folder_and_an_old_one_is_not() -> std::io::Result<()> {
        let store = tempfile::TempDir::new()?;
        let old = File::create(store.path().join("1.blk"))?;
        old.set_modified(SystemTime::UNIX_EPOCH)?;
        let since = SystemTime::now() - CLOCK_ALLOWANCE;

        File::create(store.path().join("2.blk"))?;

        let expected = [store.path().to_owned(), store.path().join("2.blk")];
        assert_eq!(changed_since(store.path(), since), expected);
        Ok(())
    }
}
