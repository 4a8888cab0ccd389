//! The one node that holds the lease carries all work forward: it reacts to robots, watches deadlines and dispatches.

mod deadlines;
mod dispatch;
mod mirror;
mod navigate;
mod react;
mod traffic;

use std::{collections::HashMap, time::Duration};

use chrono::TimeDelta;
use futures::{StreamExt, stream};
use retrace_domain::{
    DateTime, Entity, Reason,
    replay::{ReplaySession, ReplayStatus},
    robot::Robot,
    sim::{SimSession, SimStatus},
    task::{self, Task, TaskStatus},
    teach::{self, Ask, TeachSession, TeachStatus},
    traffic::{hold::TrafficHold, incident::TrafficIncident},
};
use retrace_eventlog::{FACTS, Lease, now};
use retrace_projections::Query;
use retrace_robot_link::{OUTBOXES, persevere};
use tokio::time::{sleep, timeout};

use crate::{Context, Error, Fleet, Result, unit::Unit};
use mirror::Mirror;

const REACTOR: &str = "reactor:facts";
/// Is set while an imported history still has open work.
const IMPORTED: &str = "import:unsettled";
/// The checkpoints that an import moves to the end of the facts, so that nothing acts on old ones.
pub const FACT_FOLLOWERS: [&str; 4] = [REACTOR, IMPORTED, OUTBOXES[0], OUTBOXES[1]];

const TICK: Duration = Duration::from_millis(110);
const NAVIGATE_EVERY: TimeDelta = TimeDelta::milliseconds(500);
const HOUSEKEEPING: Duration = Duration::from_secs(600);
const RECEIPT_LIFETIME: TimeDelta = TimeDelta::days(7);
const CONCURRENCY: usize = 128;

impl Fleet {
    /// Takes the lease whenever it is free, and does its jobs while it holds it. Never returns.
    pub async fn lead(&self) {
        loop {
            metrics::gauge!("retrace_leader").set(0);
            let lease = self.log.lease("leader").await;
            metrics::gauge!("retrace_leader").set(1);
            tracing::info!("this node leads");
            tokio::select! {
                () = lease.keep() => tracing::warn!("this node no longer leads"),
                () = self.link.run(&lease) => {}
                () = persevere("supervisor", || Supervisor::run(self, &lease)) => {}
                () = persevere("housekeeping", || self.keep_house()) => {}
            }
        }
    }

    async fn keep_house(&self) -> Result<()> {
        if let Some(retention) = self.timing.telemetry_retention {
            self.log.expire_telemetry(now() - retention).await?;
        }
        self.log.expire_receipts(now() - RECEIPT_LIFETIME).await?;
        sleep(HOUSEKEEPING).await;
        Ok(())
    }
}

struct Supervisor<'a> {
    fleet: &'a Fleet,
    lease: &'a Lease,
    robots: Mirror<Robot>,
    tasks: Mirror<Task>,
    sessions: Mirror<TeachSession>,
    replays: Mirror<ReplaySession>,
    holds: Mirror<TrafficHold>,
    incidents: Mirror<TrafficIncident>,
    sims: Mirror<SimSession>,
    /// The last fact that was reacted to, and the last that the checkpoint knows of.
    reacted: i64,
    saved: i64,
    /// For each task or session that waits for its robot: how often it was reminded, and when last.
    reminders: HashMap<String, (u32, DateTime)>,
}

impl<'a> Supervisor<'a> {
    async fn run(fleet: &'a Fleet, lease: &'a Lease) -> Result<()> {
        use TaskStatus::*;
        let mut news = fleet.log.subscribe(&[FACTS, Robot::TYPE, Task::TYPE, TeachSession::TYPE]);
        let (any, saved) = (Query::default, fleet.log.checkpoint(REACTOR).await?);
        let mut this = Self {
            robots: Mirror::open(fleet, [any()], |_| true).await?,
            tasks: Mirror::open(fleet, [any().with("status", [Queued, Assigned, Running, Paused])], Task::is_open)
                .await?,
            sessions: Mirror::open(
                fleet,
                [any().with("status", [TeachStatus::Recording]), any().with("awaiting", Ask::ALL)],
                |session: &TeachSession| session.holds_robot() || session.awaited.is_some(),
            )
            .await?,
            replays: Mirror::open(fleet, [any().with("status", [ReplayStatus::Playing])], |replay: &ReplaySession| {
                replay.status == ReplayStatus::Playing
            })
            .await?,
            holds: Mirror::open(fleet, [any().with("released", [false])], |hold: &TrafficHold| !hold.is_over(now()))
                .await?,
            incidents: Mirror::open(fleet, [any().with("resolved", [false])], |incident: &TrafficIncident| {
                incident.resolved_at.is_none()
            })
            .await?,
            sims: Mirror::open(
                fleet,
                [any().with("status", [SimStatus::Running, SimStatus::Paused])],
                SimSession::is_live,
            )
            .await?,
            fleet,
            lease,
            reacted: saved,
            saved,
            reminders: HashMap::new(),
        };
        this.settle_import().await?;
        let (mut watched_at, mut dispatched_at, mut changed) = (DateTime::MIN_UTC, DateTime::MIN_UTC, true);
        let mut control = traffic::Control::new(
            this.robots.iter().any(|robot| robot.map().is_some())
                || this.tasks.iter().any(|task| task.current_route_id.is_some()),
        );
        let mut navigated_at = DateTime::MIN_UTC;
        loop {
            let watched = fleet.link.presence().watched();
            let facts = fleet.log.facts_after(this.reacted, react::BATCH).await?;
            // After the facts, so that whatever they answer is known.
            changed |= this.refresh().await?;
            if this.react(&facts).await? {
                changed |= this.refresh().await?;
            }
            let backlog = facts.last().filter(|_| facts.len() == react::BATCH);
            if (now() - watched_at).abs() > TimeDelta::milliseconds(100) {
                watched_at = now();
                this.watch(
                    watched.map(|(since, until)| (since, backlog.map_or(until, |last| until.min(last.received_at)))),
                )
                .await?;
                changed |= this.refresh().await?;
                this.control_traffic(&mut control).await?;
                changed |= this.refresh().await?;
            }
            if (changed || (now() - dispatched_at).abs() > TimeDelta::seconds(1)) && this.dispatch().await? {
                (changed, dispatched_at) = (false, now());
            }
            if (now() - navigated_at).abs() > NAVIGATE_EVERY {
                this.navigate().await?;
                navigated_at = now();
            }
            if backlog.is_none() {
                let _ = timeout(TICK, news.wait()).await;
            }
        }
    }

    async fn refresh(&mut self) -> Result<bool> {
        let log = &self.fleet.log;
        let head = log.head().await?.event_position;
        let changed = tokio::try_join!(
            self.robots.refresh(log, head),
            self.tasks.refresh(log, head),
            self.sessions.refresh(log, head),
            self.replays.refresh(log, head),
            self.holds.refresh(log, head),
            self.incidents.refresh(log, head),
            self.sims.refresh(log, head)
        )?;
        Ok(changed.0 || changed.1 || changed.2)
    }

    fn context(&self) -> Context {
        Context { fence: Some(self.lease.fence()), ..Context::system() }
    }

    /// Runs a command for each item, side by side. A refusal means that the world has moved on, and is no failure.
    async fn each<T: Clone, F: Future<Output = Result<()>>>(
        &self,
        items: Vec<T>,
        command: impl Fn(Unit, T) -> F,
    ) -> Result<()> {
        let command = &command;
        let runs: Vec<_> = items
            .into_iter()
            .map(|item| async move { self.context().run(&self.fleet.log, |unit| command(unit, item.clone())).await })
            .collect();
        for outcome in stream::iter(runs).buffer_unordered(CONCURRENCY).collect::<Vec<_>>().await {
            match outcome {
                Ok(()) | Err(Error::Refused(_)) => {}
                Err(Error::Broken(error)) => tracing::error!(error, "a command of the supervisor failed"),
                Err(error @ Error::Unavailable(..)) => return Err(error),
            }
        }
        Ok(())
    }

    /// Work that was open at another installation is not ours to carry on. It ends here, and no robot is told.
    async fn settle_import(&mut self) -> Result<()> {
        let mark = self.fleet.log.checkpoint(IMPORTED).await?;
        if mark == 0 {
            return Ok(());
        }
        let (this, reason) = (&*self, &Reason::new("imported", "it was open when its history was exported"));
        self.context()
            .run(&self.fleet.log, |unit| async move {
                for task in this.tasks.iter() {
                    this.fleet.step_task(&unit, task.task_id, task::Command::Fail(reason.clone())).await?;
                }
                for id in this.sessions.iter().map(Entity::id) {
                    let failed = unit
                        .execute::<TeachSession>(
                            &id,
                            teach::Command::Fail { reason: reason.clone(), release: String::new() },
                        )
                        .await?;
                    let message_id = failed.value.awaited.map(|awaited| awaited.message_id).unwrap_or_default();
                    unit.execute::<TeachSession>(&id, teach::Command::Confirm { message_id }).await?;
                }
                unit.send_nothing();
                unit.advance(IMPORTED, mark, 0);
                Ok(())
            })
            .await
    }
}
