//! Runs the watchdog, and tells it of retired robots that are still heard. The working set does not
//! have those, so they are looked up in the log.

use std::{sync::Arc, time::Duration};

use chrono::TimeDelta;
use retrace_domain::{
    RobotId,
    alert::{Alert, AlertKind},
    control::{Inputs, Watchdog},
    robot::Robot,
};
use retrace_eventlog::Log;
use strum::IntoEnumIterator;
use tokio::time::{Instant, sleep};

use crate::{error::Result, isolation::decide_off_thread, load::load_all, term::Term};

const TICK: Duration = Duration::from_millis(100);
/// Robots that are heard and are not in the working set are looked up this often.
const LOOKUP_INTERVAL: Duration = Duration::from_secs(1);
const MAX_ROBOTS_PER_LOOKUP: usize = 200;
/// What is known of such a robot is dropped when it has been silent for this long.
const FORGET_AFTER: TimeDelta = TimeDelta::seconds(60);

pub(crate) async fn run(term: Arc<Term>) -> Result<()> {
    let mut watchdog = Watchdog::default();
    let mut retired_robots: Arc<Vec<Robot>> = Arc::default();
    let mut next_lookup = Instant::now();
    loop {
        if Instant::now() >= next_lookup {
            let inputs = term.inputs();
            record_open_alerts(&inputs);
            let still_heard = prune_untracked_robots(&term, &inputs);
            let retired = load_retired(&term.fleet.log, &still_heard).await?;
            retired_robots = Arc::new(retired);
            next_lookup = Instant::now() + LOOKUP_INTERVAL;
        }

        let inputs = term.inputs();
        let retired = Arc::clone(&retired_robots);
        let decided =
            decide_off_thread(watchdog, move |watchdog| watchdog.tick(&inputs, &retired)).await?;
        watchdog = decided.controller;
        term.commit_each(decided.output).await?;

        sleep(TICK).await;
    }
}

/// Of the robots outside the working set, forgets the silent ones and returns the others.
fn prune_untracked_robots(term: &Term, inputs: &Inputs) -> Vec<RobotId> {
    let mut still_heard = Vec::new();
    for id in inputs.observations.robots() {
        if inputs.fleet.get::<Robot>(id).is_some() {
            continue;
        }

        let observation = inputs.observations.of(id);
        let last_heard_at = observation.heard_at.max(observation.state.at);
        if last_heard_at.is_some_and(|at| inputs.now - at < FORGET_AFTER) {
            still_heard.push(id.clone());
        } else if inputs.is_current() {
            term.fleet.link.presence().observations().forget(id);
        }
    }
    still_heard
}

/// Those of the robots that are retired.
async fn load_retired(log: &Log, robot_ids: &[RobotId]) -> Result<Vec<Robot>> {
    let ids = robot_ids
        .iter()
        .take(MAX_ROBOTS_PER_LOOKUP)
        .map(ToString::to_string)
        .collect();
    let robots = load_all::<Robot>(log, ids).await?;

    Ok(robots
        .into_iter()
        .map(|robot| robot.value)
        .filter(|robot| robot.retired_at.is_some())
        .collect())
}

/// Sets the metric of every kind, so that one whose last alert has closed goes back to zero.
fn record_open_alerts(inputs: &Inputs) {
    for kind in AlertKind::iter() {
        let open_count = inputs
            .fleet
            .all::<Alert>()
            .filter(|alert| alert.cause.kind == kind)
            .count();
        metrics::gauge!("retrace_alerts_open", "kind" => kind.to_string()).set(open_count as f64);
    }
}
