//! Runs a traffic controller for each floor. Its grants go straight to the robots, and it waits for
//! no commit.

use std::{
    collections::BTreeMap,
    sync::Arc,
    time::{Duration, Instant},
};

use chrono::TimeDelta;
use futures::future::BoxFuture;
use retrace_domain::{
    DateTime,
    control::{Decision, FloorKey, TrafficController},
};
use retrace_eventlog::now;
use retrace_robot_link::{LiveChannel, restart_on_failure};
use tokio::{
    task::JoinSet,
    time::{MissedTickBehavior, interval, sleep},
};

use crate::{
    error::Result,
    isolation::{catch_panic, decide_off_thread},
    term::{CommitOutcome, Term},
};

const TICK: Duration = Duration::from_millis(100);
/// After this long a tick puts off most of its planning, so that grants are renewed on time.
const PLANNING_TIME: Duration = Duration::from_millis(150);
/// With a working set that is older than this, a hold or a cancellation may have been missed, and
/// nothing is granted.
const MAX_WORKING_SET_AGE: TimeDelta = TimeDelta::seconds(5);
/// Beyond this many, a decision is dropped. Its controller makes it again.
const MAX_COMMITS_UNDER_WAY: usize = 1024;

/// Keeps one job running for each floor in use, and follows robots' motion while there is any.
pub(crate) async fn run(term: Arc<Term>) -> Result<()> {
    let channel = term.fleet.link.open_live_channel().await?;
    let took_over_at = now();

    // Until ingestion has caught up, a robot may be far beyond its last pose.
    while !term.inputs().is_current() {
        sleep(TICK).await;
    }

    let mut floor_tasks = BTreeMap::new();
    let mut motion_task = None;
    loop {
        let floors_in_use = term.working_set().floors();
        floor_tasks.retain(|key, _| floors_in_use.contains_key(key));
        for key in floors_in_use.into_keys() {
            floor_tasks.entry(key).or_insert_with_key(|key| {
                let job = FloorJob {
                    term: term.clone(),
                    channel: channel.clone(),
                    key: key.clone(),
                };
                spawn_until_dropped(Box::pin(job.keep_running(took_over_at)))
            });
        }

        if floor_tasks.is_empty() {
            motion_task = None;
        } else if motion_task.is_none() {
            let job = follow_motion(channel.clone());
            motion_task = Some(spawn_until_dropped(Box::pin(job)));
        }
        sleep(TICK).await;
    }
}

/// The task ends when the set is dropped.
fn spawn_until_dropped(job: BoxFuture<'static, ()>) -> JoinSet<()> {
    let mut task = JoinSet::new();
    task.spawn(job);
    task
}

async fn follow_motion(channel: LiveChannel) {
    restart_on_failure("robots' motion", || channel.follow_motion()).await;
}

/// Traffic control for one floor.
#[derive(Clone)]
struct FloorJob {
    term: Arc<Term>,
    channel: LiveChannel,
    key: FloorKey,
}

impl FloorJob {
    async fn keep_running(self, mut took_over_at: DateTime) {
        let _report_guard = ReportGuard {
            term: &self.term,
            key: &self.key,
        };
        loop {
            let attempt = self.clone().control(took_over_at);
            if let Err(error) = catch_panic(Box::pin(attempt)).await {
                tracing::error!(%error, map = %self.key.map, "traffic control starts over");
            }

            // A controller that starts over takes the grants of the one before it for a former
            // leader's.
            took_over_at = now();
            sleep(TICK).await;
        }
    }

    async fn control(self, took_over_at: DateTime) -> Result<()> {
        let mut controller = TrafficController::new(self.key.clone(), took_over_at);
        let mut commits = JoinSet::new();
        let mut ticks = interval(TICK);
        ticks.set_missed_tick_behavior(MissedTickBehavior::Delay);

        loop {
            ticks.tick().await;
            if self.is_working_set_stale() {
                continue;
            }
            let inputs = self.term.inputs();
            let started_at = inputs.now;
            let Some(floor) = inputs.fleet.floors().remove(&self.key) else {
                continue;
            };

            let deadline = Instant::now() + PLANNING_TIME;
            let decided = decide_off_thread(controller, move |controller| {
                controller.tick(&inputs, &floor, &|| Instant::now() >= deadline)
            })
            .await?;
            controller = decided.controller;
            let output = decided.output;

            // A node that was paused past its lease must not grant what it decided before.
            if self.term.lease.is_held() {
                for grant in output.grants {
                    self.channel.send_grant(grant).await?;
                }
            }

            let tick_seconds = (now() - started_at).as_seconds_f64();
            metrics::histogram!("retrace_traffic_tick_seconds").record(tick_seconds);
            self.term.report_traffic(&self.key, output.report);
            self.commit_in_background(&mut commits, output.decisions);
        }
    }

    fn is_working_set_stale(&self) -> bool {
        now() - self.term.snapshot.borrow().confirmed_at > MAX_WORKING_SET_AGE
    }

    fn commit_in_background(
        &self,
        commits: &mut JoinSet<Result<CommitOutcome>>,
        decisions: Vec<Decision>,
    ) {
        // Commits that have ended make room, whatever came of them.
        while commits.try_join_next().is_some() {}
        let room = MAX_COMMITS_UNDER_WAY.saturating_sub(commits.len());

        for decision in decisions.into_iter().take(room) {
            let term = self.term.clone();
            commits.spawn(async move { term.commit(decision, None).await });
        }
    }
}

/// Takes a floor's report back when its job ends.
struct ReportGuard<'a> {
    term: &'a Term,
    key: &'a FloorKey,
}

impl Drop for ReportGuard<'_> {
    fn drop(&mut self) {
        self.term.withdraw_traffic_report(self.key);
    }
}
