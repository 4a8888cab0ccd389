//! Presence, and the end of every wait. Only silence that we would have heard counts against a robot.

use chrono::TimeDelta;
use retrace_domain::{
    DateTime, Entity, Reason,
    replay::{self, ReplaySession},
    robot::{self, Order, Robot},
    task::{self, Task, TaskStatus},
    teach::{self, Ask, TeachSession},
};
use retrace_eventlog::now;

use super::Supervisor;
use crate::Result;

/// How often a robot that is online and silent is told to leave teach mode, each time that it connects.
const RELEASE_ATTEMPTS: u32 = 3;

/// From when, and until when, every robot message has been stored and reacted to.
#[derive(Clone, Copy)]
struct Watched(Option<(DateTime, DateTime)>);

impl Watched {
    fn exceeds(self, start: DateTime, limit: TimeDelta) -> bool {
        self.0.is_some_and(|(since, until)| until - start.max(since) > limit)
    }
}

fn span(limit: TimeDelta) -> String {
    format!("{} s", limit.as_seconds_f64())
}

impl Supervisor<'_> {
    pub(super) async fn watch(&mut self, watched: Option<(DateTime, DateTime)>) -> Result<()> {
        let (tasks, sessions) = (&self.tasks, &self.sessions);
        self.reminders.retain(|id, _| tasks.get(id).is_some() || sessions.get(id).is_some());
        self.watch_presence(Watched(watched)).await?;
        self.watch_sessions(Watched(watched)).await?;
        self.watch_tasks(Watched(watched)).await?;
        let ended =
            self.replays.iter().filter(|replay| replay.cursor_at(now()) == replay.to_time).map(Entity::id).collect();
        self.each(ended, |unit, id| async move {
            unit.execute::<ReplaySession>(&id, replay::Command::Complete).await.map(drop)
        })
        .await
    }

    async fn watch_presence(&self, watched: Watched) -> Result<()> {
        let (limit, now) = (self.fleet.timing.robot, now());
        let heard = |robot: &Robot| self.fleet.link.presence().last_heard(robot.robot_id.as_str());
        let back = self.robots.iter().filter(|robot| {
            !robot.connected && robot.identity.is_some() && heard(robot).is_some_and(|at| now - at < limit)
        });
        self.each(back.collect(), |unit, robot| async move { self.welcome(&unit, &robot.robot_id).await }).await?;

        let gone: Vec<&Robot> = self
            .robots
            .iter()
            .filter(|robot| robot.connected && watched.exceeds(heard(robot).unwrap_or(robot.since), limit))
            .collect();
        if gone.is_empty() {
            return Ok(());
        }
        // A read model that has stopped must not keep a lost robot online.
        let states = self
            .fleet
            .views
            .states(&gone, None)
            .await
            .unwrap_or_else(|_| gone.iter().map(|robot| robot.last_state.clone()).collect());
        self.each(gone.into_iter().zip(states).collect(), |unit, (robot, mut state)| async move {
            state.at = state.at.max(heard(robot));
            unit.execute::<Robot>(&robot.robot_id, robot::Command::GoOffline(state)).await.map(drop)
        })
        .await
    }

    /// Whether it is time for another reminder. The first message counts as sent at `first`.
    fn remind(
        reminders: &mut std::collections::HashMap<String, (u32, DateTime)>,
        id: String,
        first: DateTime,
        every: TimeDelta,
        at_most: u32,
    ) -> bool {
        let (count, last) = reminders.entry(id).or_insert((0, first));
        let due = *count < at_most && now() - *last >= every;
        if due {
            (*count, *last) = (*count + 1, now());
        }
        due
    }

    async fn watch_sessions(&mut self, watched: Watched) -> Result<()> {
        let (fleet, limit) = (self.fleet, self.fleet.timing.ack);
        let (mut failed, mut unreleased, mut overtaken) = (Vec::new(), Vec::new(), Vec::new());
        for session in self.sessions.iter() {
            let (id, Some(robot)) = (session.id().to_string(), self.robots.get(session.robot_id.as_str())) else {
                continue;
            };
            match &session.awaited {
                Some(awaited) if awaited.ask == Ask::Release => {
                    let others = || {
                        self.sessions
                            .iter()
                            .filter(|other| other.robot_id == session.robot_id && other.id() != session.id())
                    };
                    let working = self
                        .tasks
                        .iter()
                        .any(|task| task.is_active() && task.robot_id.as_ref() == Some(&robot.robot_id));
                    if others().any(|other| other.holds_robot() || other.finished_at > session.finished_at) {
                        overtaken.push((session, awaited));
                    } else if !robot.connected {
                        self.reminders.insert(id, (0, DateTime::UNIX_EPOCH));
                    } else if !working && Self::remind(&mut self.reminders, id, awaited.since, limit, RELEASE_ATTEMPTS)
                    {
                        unreleased.push((session, robot, awaited));
                    }
                }
                _ if !robot.connected => failed.push((session, Reason::new("robot_offline", "the robot went offline"))),
                Some(awaited) if watched.exceeds(awaited.since, limit) => {
                    let what = if awaited.ask == Ask::Stop { "stop" } else { "start" };
                    failed.push((
                        session,
                        Reason::new(
                            "robot_no_response",
                            format!("the robot did not acknowledge the {what} within {}", span(limit)),
                        ),
                    ));
                }
                Some(_) | None => {}
            }
        }
        self.each(failed, |unit, (seen, reason)| async move {
            unit.continuing(&seen.correlation_id);
            if unit.get::<TeachSession>(&seen.id()).await?.awaited == seen.awaited {
                fleet.fail_session(&unit, seen.id(), reason).await
            } else {
                Ok(())
            }
        })
        .await?;
        self.each(unreleased, |unit, (seen, robot, awaited)| async move {
            unit.continuing(&seen.correlation_id);
            unit.rely_on::<TeachSession>(&seen.id()).await?;
            if unit.get::<TeachSession>(&seen.id()).await?.awaited == seen.awaited {
                fleet.repeat(&unit, robot, &Order::StopTeaching(seen.id()), &awaited.message_id);
            }
            Ok(())
        })
        .await?;
        self.each(overtaken, |unit, (seen, awaited)| async move {
            unit.execute::<TeachSession>(&seen.id(), teach::Command::Confirm { message_id: awaited.message_id.clone() })
                .await
                .map(drop)
        })
        .await
    }

    async fn watch_tasks(&mut self, watched: Watched) -> Result<()> {
        let (fleet, timing) = (self.fleet, self.fleet.timing);
        let (mut failed, mut unanswered) = (Vec::new(), Vec::new());
        for task in self.tasks.iter() {
            let robot = task.robot_id.as_ref().and_then(|id| self.robots.get(id.as_str())).filter(|_| task.is_active());
            let not_taken_up = task.assigned_at.filter(|_| task.started_at.is_none());
            let reason = if now() - task.created_at > timing.task_lifetime {
                Reason::new("task_expired", format!("it did not end within {}", span(timing.task_lifetime)))
            } else if not_taken_up.is_some_and(|assigned| watched.exceeds(assigned, timing.task_pickup)) {
                Reason::new(
                    "robot_no_response",
                    format!("the robot did not take it up within {}", span(timing.task_pickup)),
                )
            } else if robot.is_some_and(|robot| !robot.connected && watched.exceeds(robot.since, timing.robot_lost)) {
                Reason::new("robot_lost", format!("the robot has been offline for {}", span(timing.robot_lost)))
            } else if task.status == TaskStatus::Running
                && watched.exceeds(task.updated_at, timing.task_stall)
                && self.has_stalled(task, watched).await?
            {
                Reason::new("task_stalled", format!("the robot reported no progress for {}", span(timing.task_stall)))
            } else {
                if not_taken_up.is_some_and(|assigned| {
                    Self::remind(&mut self.reminders, task.id().to_string(), assigned, timing.task_pickup / 3, 2)
                }) {
                    unanswered.push(task);
                }
                continue;
            };
            failed.push((task.id(), reason));
        }
        self.each(failed, |unit, (id, reason)| async move {
            fleet.step_task(&unit, id, task::Command::Fail(reason)).await.map(drop)
        })
        .await?;
        self.each(unanswered, |unit, seen| async move {
            unit.continuing(&seen.correlation_id);
            unit.rely_on::<Task>(&seen.id()).await?;
            if unit.get::<Task>(&seen.id()).await?.status == TaskStatus::Assigned {
                fleet.send_assignment(&unit, seen).await
            } else {
                Ok(())
            }
        })
        .await
    }

    /// A mission's own waits don't count as a stall.
    async fn has_stalled(&self, task: &Task, watched: Watched) -> Result<bool> {
        let plan = self.fleet.plan_of(&crate::unit::Unit::new(&self.fleet.log, &self.context()), task).await?;
        Ok(watched.exceeds(
            task.updated_at,
            self.fleet.timing.task_stall + TimeDelta::seconds(plan.derived().estimated_action_time_seconds as i64),
        ))
    }
}
