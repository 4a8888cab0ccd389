//! Runs a traffic controller for each floor. Its grants go straight to the robots, and it waits for no commit.

use std::{collections::BTreeMap, sync::Arc, time::Duration};

use chrono::TimeDelta;
use retrace_domain::{
    DateTime,
    control::{FloorKey, TrafficController, TrafficOutput},
};
use retrace_eventlog::now;
use retrace_robot_link::{LiveChannel, restart_on_failure};
use tokio::{
    task::JoinSet,
    time::{MissedTickBehavior, interval, sleep},
};

use crate::{
    Result, isolated,
    term::{Term, think},
};

const TICK: Duration = Duration::from_millis(100);
/// With a working set that is older than this, a hold or a cancellation may have been missed, and nothing is granted.
const STALE: TimeDelta = TimeDelta::seconds(5);
/// Beyond this many, a decision is dropped. Its controller makes it again.
const COMMITS_UNDER_WAY: usize = 1024;

pub(crate) async fn run(term: Arc<Term>) -> Result<()> {
    let channel = term.fleet.link.open_live_channel().await?;
    let took_over_at = now();
    // Until ingestion has caught up, a robot may be far beyond its last pose.
    while !term.inputs().is_current() {
        sleep(TICK).await;
    }
    // Dropping a set ends its task.
    let mut floors: BTreeMap<FloorKey, JoinSet<()>> = BTreeMap::new();
    let mut motion: Option<JoinSet<()>> = None;
    loop {
        let in_use = term.working_set().floors();
        floors.retain(|key, _| in_use.contains_key(key));
        for key in in_use.into_keys() {
            let start = |key: &FloorKey| {
                JoinSet::from_iter([keep_running(
                    term.clone(),
                    channel.clone(),
                    key.clone(),
                    took_over_at,
                )])
            };
            floors.entry(key).or_insert_with_key(start);
        }
        if floors.is_empty() {
            motion = None;
        } else {
            motion.get_or_insert_with(|| JoinSet::from_iter([follow_motion(channel.clone())]));
        }
        sleep(TICK).await;
    }
}

async fn follow_motion(channel: LiveChannel) {
    restart_on_failure("robots' motion", || channel.follow_motion()).await;
}

/// A controller that starts over takes the grants of the one before it for a former leader's.
async fn keep_running(
    term: Arc<Term>,
    channel: LiveChannel,
    key: FloorKey,
    took_over_at: DateTime,
) {
    let _report = ReportWhileRunning {
        term: &term,
        key: &key,
    };
    let mut took_over_at = took_over_at;
    loop {
        if let Err(error) = isolated(control_floor(
            term.clone(),
            channel.clone(),
            key.clone(),
            took_over_at,
        ))
        .await
        {
            tracing::error!(%error, map = %key.map, "traffic control starts over");
        }
        took_over_at = now();
        sleep(TICK).await;
    }
}

async fn control_floor(
    term: Arc<Term>,
    channel: LiveChannel,
    key: FloorKey,
    took_over_at: DateTime,
) -> Result<()> {
    let mut controller = TrafficController::new(key.clone(), took_over_at);
    let mut commits = JoinSet::new();
    let mut ticks = interval(TICK);
    ticks.set_missed_tick_behavior(MissedTickBehavior::Delay);
    loop {
        ticks.tick().await;
        if now() - term.snapshot.borrow().confirmed_at > STALE {
            continue;
        }
        let inputs = term.inputs();
        let started = inputs.now;
        let Some(floor) = inputs.fleet.floors().remove(&key) else {
            continue;
        };
        let output;
        (controller, output) = think(controller, move |controller| {
            controller.tick(&inputs, &floor)
        })
        .await?;
        let TrafficOutput {
            grants,
            decisions,
            report,
        } = output;

        // A node that was paused past its lease must not grant what it decided before.
        if term.lease.is_held() {
            for grant in grants {
                channel.send_grant(grant).await?;
            }
        }
        metrics::histogram!("retrace_traffic_tick_seconds")
            .record((now() - started).as_seconds_f64());
        term.report_traffic(&key, Some(report));
        while commits.try_join_next().is_some() {}
        for decision in decisions
            .into_iter()
            .take(COMMITS_UNDER_WAY.saturating_sub(commits.len()))
        {
            let term = term.clone();
            commits.spawn(async move { term.commit(decision, None).await });
        }
    }
}

/// Takes a floor's report back when its job ends.
struct ReportWhileRunning<'a> {
    term: &'a Term,
    key: &'a FloorKey,
}

impl Drop for ReportWhileRunning<'_> {
    fn drop(&mut self) {
        self.term.report_traffic(self.key, None);
    }
}
