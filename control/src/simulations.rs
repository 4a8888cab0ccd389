//! Runs the controller of simulation sessions.

use std::{sync::Arc, time::Duration};

use retrace_domain::control::Simulations;
use tokio::time::sleep;

use crate::{error::Result, isolation::decide_off_thread, term::Term};

const TICK: Duration = Duration::from_millis(100);

pub(crate) async fn run(term: Arc<Term>) -> Result<()> {
    let mut simulations = Simulations::default();
    loop {
        let inputs = term.inputs();
        let decided =
            decide_off_thread(simulations, move |simulations| simulations.tick(&inputs)).await?;
        simulations = decided.controller;
        term.commit_each(decided.output).await?;

        sleep(TICK).await;
    }
}
