//! Runs the dispatcher, which gives queued tasks to robots, as soon as the working set changes.

use std::{sync::Arc, time::Duration};

use retrace_domain::control::Dispatcher;
use tokio::time::{sleep, timeout};

use crate::{error::Result, isolation::decide_off_thread, term::Term};

/// Changes gather for this long after each round.
const MIN_INTERVAL: Duration = Duration::from_millis(10);
/// After this long, the dispatcher runs even though the working set has not changed.
const MAX_WAIT_FOR_CHANGE: Duration = Duration::from_millis(100);

pub(crate) async fn run(term: Arc<Term>) -> Result<()> {
    let mut dispatcher = Dispatcher::default();
    let mut snapshots = term.snapshot.subscribe();
    loop {
        let inputs = term.inputs();
        let decided =
            decide_off_thread(dispatcher, move |dispatcher| dispatcher.tick(&inputs)).await?;
        dispatcher = decided.controller;
        term.commit_each(decided.output).await?;

        sleep(MIN_INTERVAL).await;
        let _ = timeout(MAX_WAIT_FOR_CHANGE, snapshots.changed()).await;
    }
}
