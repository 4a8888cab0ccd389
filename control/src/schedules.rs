//! Places the order of each schedule whose time has come.

use std::{sync::Arc, time::Duration};

use retrace_domain::schedule::Schedule;
use retrace_eventlog::now;
use tokio::time::sleep;

use crate::{error::Result, term::Term};

const TICK: Duration = Duration::from_millis(250);

pub(crate) async fn run(term: Arc<Term>) -> Result<()> {
    loop {
        let working_set = term.working_set();
        let schedules = working_set.all::<Schedule>();
        let due: Vec<&Schedule> = schedules
            .filter(|schedule| schedule.is_due(now()))
            .collect();
        for schedule in due {
            // One that fails is still due at the next tick, and must not keep the others waiting.
            if let Err(error) = term.fleet.schedules.fire(schedule).await {
                let id = schedule.schedule_id;
                tracing::warn!(%error, schedule = %id, "a schedule could not fire");
            }
        }
        sleep(TICK).await;
    }
}
