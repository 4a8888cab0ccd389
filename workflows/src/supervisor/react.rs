//! Turns what robots report into events. The checkpoint commits with them, so each fact takes effect once.

use retrace_domain::{
    RobotId, TaskId,
    robot::{self, Identity, Order, Registration, Report, Robot, Settings, TaskUpdate},
    task::{self, Task, TaskAction, TaskStatus},
};
use retrace_eventlog::{Fact, now};

use super::{REACTOR, Supervisor};
use crate::{Error, Result, unit::Unit};

pub(super) const BATCH: usize = 200;
/// A checkpoint that has passed only facts with no effect is saved this rarely.
const IDLE_SAVE: i64 = 2000;

impl Supervisor<'_> {
    /// Says whether anything was committed.
    pub(super) async fn react(&mut self, facts: &[Fact]) -> Result<bool> {
        let Some(last) = facts.last().map(|fact| fact.position) else { return Ok(false) };
        let reports: Vec<(&Fact, Report)> = facts
            .iter()
            .filter(|fact| fact.is_news())
            .filter_map(|fact| Some((fact, retrace_robot_link::read(&fact.subject, &fact.body)?)))
            .filter(|(fact, report)| match report {
                Report::State(state) => map_of(state).is_some_and(|map| {
                    self.robots.get(&fact.robot_id).is_none_or(|robot| robot.reported_map != Some(map))
                }),
                other => !matches!(other, Report::Alarm(_)),
            })
            .collect();
        let commits = !reports.is_empty() || last - self.saved > IDLE_SAVE;
        if commits {
            let (this, reports) = (&*self, &reports);
            self.context()
                .run(&self.fleet.log, |unit| async move {
                    for (fact, report) in reports {
                        unit.because_of(fact);
                        match this.apply(&unit, fact, report.clone()).await {
                            // Whatever a robot says, the next message is still read.
                            Err(error @ (Error::Refused(_) | Error::Broken(_))) => {
                                tracing::debug!(%error, position = fact.position, "a fact had no effect")
                            }
                            outcome => outcome?,
                        }
                    }
                    unit.advance(REACTOR, this.saved, last);
                    Ok(())
                })
                .await?;
            self.saved = last;
        }
        self.reacted = last;
        Ok(commits)
    }

    async fn apply(&self, unit: &Unit, fact: &Fact, report: Report) -> Result<()> {
        let Ok(robot_id) = fact.robot_id.parse::<RobotId>() else { return Ok(()) };
        match report {
            Report::Identity(identity, settings) => self.identify(unit, fact, &robot_id, identity, settings).await?,
            Report::Settings(settings) => {
                // A robot may report its settings before its identity.
                register(unit, &robot_id).await?;
                unit.execute::<Robot>(&robot_id, robot::Command::ReportSettings(settings)).await?;
            }
            Report::Ack { command_id, refusal } => {
                let awaiting = self.sessions.iter().find(|session| {
                    session.robot_id == robot_id
                        && session.awaited.as_ref().is_some_and(|awaited| awaited.message_id == command_id)
                });
                if let Some(session) = awaiting {
                    self.fleet.session_answered(unit, session.teach_session_id, &command_id, refusal).await?;
                } else if self.robots.get(&fact.robot_id).is_some_and(|robot| !robot.pending.is_empty()) {
                    unit.execute::<Robot>(&robot_id, robot::Command::Answer { message_id: command_id, refusal })
                        .await?;
                }
            }
            Report::Task { task_id, update } => {
                if let Ok(id) = task_id.parse() {
                    self.report_task(unit, robot_id, id, update).await?
                }
            }
            Report::RouteRequest(ask) => {
                self.fleet
                    .answer_route_request(unit, &robot_id, ask, fact.correlation_id.clone().unwrap_or_default())
                    .await?
            }
            Report::State(state) => {
                if let Some(map) = map_of(&state) {
                    unit.execute::<Robot>(&robot_id, robot::Command::ReportMap(map)).await?;
                }
            }
            Report::Alarm(_) => {}
        }
        Ok(())
    }

    async fn identify(
        &self,
        unit: &Unit,
        fact: &Fact,
        id: &RobotId,
        identity: Identity,
        settings: Settings,
    ) -> Result<()> {
        let before = register(unit, id).await?;
        let same_dialect = before.identity.as_ref().is_some_and(|known| known.dialect == identity.dialect);
        let robot = unit.execute::<Robot>(id, robot::Command::Identify(identity, settings)).await?.value;
        if !same_dialect && robot.desired != Settings::default() {
            // What was sent so far was in the wrong dialect.
            self.fleet.desire(unit, &robot, robot.desired.clone()).await?;
        } else if robot.connected {
            // It may have restarted too quickly to be missed.
            self.fleet.repeat_settings(unit, &robot);
        }
        if !robot.connected && now() - fact.received_at < self.fleet.timing.robot {
            self.welcome(unit, id).await?;
        }
        Ok(())
    }

    /// Marks a robot as online, and repeats what it may have missed.
    pub(super) async fn welcome(&self, unit: &Unit, id: &RobotId) -> Result<()> {
        let robot = unit.get::<Robot>(id).await?;
        if robot.connected {
            return Ok(());
        }
        unit.execute::<Robot>(id, robot::Command::ComeOnline).await?;
        self.fleet.repeat_settings(unit, &robot);
        if let Some(last_heard) = robot.last_state.at {
            self.fleet
                .link
                .task_controls_since(id.as_str(), last_heard)
                .await?
                .into_iter()
                .for_each(|fact| unit.send(fact));
        }
        Ok(())
    }

    async fn report_task(&self, unit: &Unit, robot_id: RobotId, id: TaskId, update: TaskUpdate) -> Result<()> {
        let task = unit.get::<Task>(&id).await?;
        unit.continuing(&task.correlation_id);
        // A robot that carries on against our word has missed it.
        let missed = match task.status {
            TaskStatus::Canceled | TaskStatus::Failed => Some(TaskAction::Cancel),
            TaskStatus::Paused => Some(TaskAction::Pause),
            TaskStatus::Queued | TaskStatus::Assigned | TaskStatus::Running | TaskStatus::Completed => None,
        };
        if let Some(action) =
            missed.filter(|_| matches!(update, TaskUpdate::Running { .. }) && task.robot_id.as_ref() == Some(&robot_id))
        {
            self.fleet.tell(unit, &task, &Order::ControlTask(id, action)).await?;
        }
        let plan = Some(self.fleet.plan_of(unit, &task).await?);
        let step = if let TaskUpdate::Running { step_id, .. } = &update {
            step_id.clone().filter(|_| task.robot_id.as_ref() == Some(&robot_id))
        } else {
            None
        };
        self.fleet.step_task(unit, id, task::Command::Report { robot_id, update, plan }).await?;
        match step {
            Some(step) => self.fleet.push_route(unit, id, Some(&step)).await,
            None => Ok(()),
        }
    }
}

async fn register(unit: &Unit, id: &RobotId) -> Result<Robot> {
    match unit.peek(id).await? {
        Some(robot) => Ok(robot),
        None => Ok(unit.create(id, Robot::register(id.clone(), Registration::default())?).await?.value),
    }
}

fn map_of(state: &robot::Reading) -> Option<retrace_domain::MapVersionId> {
    state.map_version_id.as_ref()?.parse().ok()
}
