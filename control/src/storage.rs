//! Keeps telemetry within its limits, and warns when the room for the data runs out.

use std::{path::PathBuf, sync::Arc, time::Duration};

use bytesize::ByteSize;
use chrono::TimeDelta;
use nix::sys::statvfs::statvfs;
use retrace_domain::control::report_disk;
use retrace_eventlog::{Log, now};
use tokio::time::sleep;

use crate::{error::Result, term::Term};

const INTERVAL: Duration = Duration::from_secs(5);

#[derive(Clone)]
pub struct StorageLimits {
    /// `None` keeps telemetry for ever.
    pub telemetry_retention: Option<TimeDelta>,
    pub telemetry_max_size: Option<ByteSize>,
    /// That of the private servers. No other server's disk can be seen from here.
    pub disk: Option<Disk>,
}

/// The disk that holds a folder.
#[derive(Clone)]
pub struct Disk {
    pub folder: PathBuf,
    pub min_free: ByteSize,
}

impl Disk {
    /// A sentence that says what is wrong, if less is free than should be.
    pub fn warning(&self) -> Option<String> {
        let folder = self.folder.display();
        let status = match statvfs(&self.folder) {
            Ok(status) => status,
            Err(error) => return Some(format!("The disk of {folder} can't be measured: {error}")),
        };
        let free = ByteSize(status.blocks_available() * status.fragment_size());
        metrics::gauge!("retrace_disk_free_bytes").set(free.as_u64() as f64);
        (free < self.min_free).then(|| {
            format!(
                "Only {free} are free on the disk of {folder}. Make room, or lower \
                 --telemetry-max-size"
            )
        })
    }
}

pub(crate) async fn run(term: Arc<Term>, limits: StorageLimits) -> Result<()> {
    loop {
        let telemetry_warning = limit_telemetry(&term.fleet.log, &limits).await?;
        let disk_warning = limits.disk.as_ref().and_then(Disk::warning);
        let is_store_short = term.fleet.link.health().is_store_short;
        let store_warning = is_store_short.then(|| {
            "JetStream's store is nearly full. Robots' messages are lost once it is".to_owned()
        });

        let warning = disk_warning.or(store_warning).or(telemetry_warning);
        let decision = report_disk(&term.inputs(), warning);
        term.commit_each(decision.into_iter().collect()).await?;
        sleep(INTERVAL).await;
    }
}

/// Returns a warning if today's telemetry alone is over the limit.
async fn limit_telemetry(log: &Log, limits: &StorageLimits) -> Result<Option<String>> {
    if let Some(retention) = limits.telemetry_retention {
        log.expire_telemetry(now() - retention).await?;
    }

    let max_size = limits.telemetry_max_size.unwrap_or(ByteSize(u64::MAX));
    let size = ByteSize(log.shrink_telemetry(max_size.as_u64()).await?);
    metrics::gauge!("retrace_telemetry_bytes").set(size.as_u64() as f64);
    Ok((size > max_size).then(|| {
        format!("Today's telemetry alone takes {size}, and --telemetry-max-size is {max_size}")
    }))
}
