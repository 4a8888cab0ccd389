//! Runs the controller that takes each run from one stretch to the next.

use std::{sync::Arc, time::Duration};

use retrace_domain::control::advance_runs;
use tokio::time::sleep;

use crate::{error::Result, isolation::decide_off_thread, term::Term};

/// A robot stands still for about half of this between two stretches.
const TICK: Duration = Duration::from_millis(50);

pub(crate) async fn run(term: Arc<Term>) -> Result<()> {
    loop {
        let inputs = term.inputs();
        if inputs.fleet.active_runs().next().is_some() {
            let decided = decide_off_thread((), move |()| advance_runs(&inputs)).await?;
            term.commit_each(decided.output).await?;
        }
        sleep(TICK).await;
    }
}
