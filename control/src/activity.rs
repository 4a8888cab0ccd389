//! Runs the recorder of robots' activities, and keeps the fleet's own metrics up to date.

use std::{sync::Arc, time::Duration};

use retrace_domain::{
    DateTime,
    control::{ActivityRecorder, WorkingSet},
    robot::Activity,
    task::{Task, TaskStatus},
};
use strum::IntoEnumIterator;
use tokio::time::{Instant, sleep};

use crate::{error::Result, isolation::decide_off_thread, term::Term};

const TICK: Duration = Duration::from_millis(200);
const METRICS_INTERVAL: Duration = Duration::from_secs(1);

/// How a leader's term began.
#[derive(Clone, Copy)]
pub(crate) struct Handover {
    /// When anything was last appended to the log before.
    pub(crate) last_written_at: DateTime,
    pub(crate) began_at: DateTime,
}

pub(crate) async fn run(term: Arc<Term>, handover: Handover) -> Result<()> {
    let mut recorder = ActivityRecorder::new(handover.last_written_at, handover.began_at);
    let mut metrics_due_at = Instant::now();
    loop {
        let inputs = term.inputs();
        let decided = decide_off_thread(recorder, move |recorder| recorder.tick(&inputs)).await?;
        recorder = decided.controller;
        term.commit_each(decided.output).await?;

        if Instant::now() >= metrics_due_at {
            record_metrics(&recorder, &term.working_set());
            metrics_due_at = Instant::now() + METRICS_INTERVAL;
        }
        sleep(TICK).await;
    }
}

/// Every series is set, so that one with nothing left in it goes back to zero.
fn record_metrics(recorder: &ActivityRecorder, fleet: &WorkingSet) {
    let census = recorder.census();
    for activity in Activity::iter() {
        let count = census.get(&activity).copied().unwrap_or(0);
        metrics::gauge!("retrace_robots", "activity" => activity.to_string()).set(count as f64);
    }

    let is_live = |task: &&Task| task.part_of.is_none() && !task.is_simulated();
    for status in [TaskStatus::Queued].into_iter().chain(TaskStatus::ACTIVE) {
        let tasks = fleet.all::<Task>().filter(is_live);
        let count = tasks.filter(|task| task.status == status).count();
        metrics::gauge!("retrace_tasks", "status" => status.to_string()).set(count as f64);
    }
}
