//! The jobs that only tick a controller and commit what it decides: dispatch, the watchdog, and simulations.

use std::{sync::Arc, time::Duration};

use chrono::TimeDelta;
use retrace_domain::{
    RobotId,
    alert::{Alert, AlertKind},
    control::{Dispatcher, Inputs, Simulations, Watchdog},
    robot::Robot,
};
use strum::IntoEnumIterator;
use tokio::time::{Instant, sleep, timeout};

use crate::{
    Result,
    recovery::load_all,
    term::{Term, think},
};

const TICK: Duration = Duration::from_millis(100);
/// Dispatch wakes as soon as the working set changes, but leaves this long for changes to gather.
const DISPATCH_REST: Duration = Duration::from_millis(10);
/// Robots that are heard and are not in the working set are looked up this often, so many at a time.
const STRANGER_INTERVAL: Duration = Duration::from_secs(1);
const STRANGERS_AT_ONCE: usize = 200;
/// What is known of such a robot is dropped when it has been silent for this long.
const STRANGER_MEMORY: TimeDelta = TimeDelta::seconds(60);

pub(crate) async fn run_dispatcher(term: Arc<Term>) -> Result<()> {
    let mut dispatcher = Dispatcher::default();
    let mut changes = term.snapshot.subscribe();
    loop {
        let inputs = term.inputs();
        let decisions;
        (dispatcher, decisions) =
            think(dispatcher, move |dispatcher| dispatcher.tick(&inputs)).await?;
        term.commit_each(decisions).await?;
        sleep(DISPATCH_REST).await;
        let _ = timeout(TICK, changes.changed()).await;
    }
}

pub(crate) async fn run_simulations(term: Arc<Term>) -> Result<()> {
    let mut simulations = Simulations::default();
    loop {
        let inputs = term.inputs();
        let decisions;
        (simulations, decisions) =
            think(simulations, move |simulations| simulations.tick(&inputs)).await?;
        term.commit_each(decisions).await?;
        sleep(TICK).await;
    }
}

pub(crate) async fn run_watchdog(term: Arc<Term>) -> Result<()> {
    let mut watchdog = Watchdog::default();
    let mut retired: Arc<[Robot]> = Arc::new([]);
    let mut next_lookup = Instant::now();
    loop {
        if Instant::now() >= next_lookup {
            let inputs = term.inputs();
            publish_open_alerts(&inputs);
            let strangers = strangers_heard(&term, &inputs);
            retired = retired_among(&term, strangers).await?.into();
            next_lookup = Instant::now() + STRANGER_INTERVAL;
        }
        let inputs = term.inputs();
        let retired = retired.clone();
        let decisions;
        (watchdog, decisions) =
            think(watchdog, move |watchdog| watchdog.tick(&inputs, &retired)).await?;
        term.commit_each(decisions).await?;
        sleep(TICK).await;
    }
}

/// The robots outside the working set that have been heard lately. The others are forgotten.
fn strangers_heard(term: &Term, inputs: &Inputs) -> Vec<RobotId> {
    let mut heard = Vec::new();
    for id in inputs
        .observations
        .robots()
        .filter(|id| inputs.fleet.get::<Robot>(id).is_none())
    {
        let observation = inputs.observations.of(id);
        if observation
            .heard_at
            .max(observation.state.at)
            .is_some_and(|at| inputs.now - at < STRANGER_MEMORY)
        {
            heard.push(id.clone());
        } else if inputs.is_current() {
            term.fleet.link.presence().observations().forget(id);
        }
    }
    heard
}

async fn retired_among(term: &Term, robots: Vec<RobotId>) -> Result<Vec<Robot>> {
    let ids = robots
        .iter()
        .take(STRANGERS_AT_ONCE)
        .map(ToString::to_string)
        .collect();
    let loaded = load_all::<Robot>(&term.fleet.log, ids).await?;
    Ok(loaded
        .into_iter()
        .map(|robot| robot.value)
        .filter(|robot| robot.retired_at.is_some())
        .collect())
}

fn publish_open_alerts(inputs: &Inputs) {
    for kind in AlertKind::iter() {
        let open = inputs
            .fleet
            .all::<Alert>()
            .filter(|alert| alert.cause.kind == kind)
            .count();
        metrics::gauge!("retrace_alerts_open", "kind" => kind.to_string()).set(open as f64);
    }
}
