//! Drops the receipts that have expired, and keeps the next leader's start short.

use std::{sync::Arc, time::Duration};

use chrono::TimeDelta;
use retrace_domain::{Entity, control::Tracked, execution::Execution, task::Task};
use retrace_eventlog::now;
use tokio::time::sleep;

use crate::{error::Result, term::Term};

const INTERVAL: Duration = Duration::from_secs(600);
const RECEIPT_LIFETIME: TimeDelta = TimeDelta::days(7);

pub(crate) async fn run(term: Arc<Term>) -> Result<()> {
    let log = &term.fleet.log;
    loop {
        log.expire_receipts(now() - RECEIPT_LIFETIME).await?;

        sleep(INTERVAL).await;

        // The results are not needed. Each search for open streams lets the next, which may be a
        // new leader's, begin later in the log.
        log.open_streams(Task::TYPE, Task::CLOSING_EVENTS).await?;
        log.open_streams(Execution::TYPE, Execution::CLOSING_EVENTS)
            .await?;
    }
}
