//! Gives queued tasks to robots, the most urgent first, and says of the others why they wait.

use std::{cmp::Reverse, collections::HashSet};

use retrace_domain::{
    Claim, Entity, Reason, RobotId,
    robot::{Reading, Robot},
    task::{Command, Task, TaskStatus},
    teach::Ask,
    user::{Role, User},
};

use super::Supervisor;
use crate::{Result, unit::Unit};

/// A robot with less charge is given no task that does not name it.
const MIN_BATTERY_PCT: f64 = 20.0;

#[derive(Clone)]
enum Verdict {
    Assign(RobotId),
    Wait(Reason),
    Fail(Reason),
}

type Idle<'a> = (&'a Robot, Reading);

impl Supervisor<'_> {
    /// Does nothing, and says so, while ingestion is behind: who is online is not known then.
    pub(super) async fn dispatch(&self) -> Result<bool> {
        if !self.fleet.link.presence().is_current() {
            return Ok(false);
        }
        let mut queued: Vec<&Task> = self.tasks.iter().filter(|task| task.status == TaskStatus::Queued).collect();
        if queued.is_empty() {
            return Ok(true);
        }
        queued.sort_by_key(|task| (Reverse(task.priority), task.created_at));
        let teaching = self
            .sessions
            .iter()
            .filter(|session| session.holds_robot() || session.ask() == Some(Ask::Stop))
            .map(|session| &session.robot_id);
        let busy: HashSet<&RobotId> =
            self.tasks.iter().filter(|task| task.is_active()).flat_map(|task| &task.robot_id).chain(teaching).collect();
        let idle: Vec<&Robot> =
            self.robots.iter().filter(|robot| robot.connected && !busy.contains(&robot.robot_id)).collect();
        let states = if idle.is_empty() { Vec::new() } else { self.fleet.views.states(&idle, None).await? };
        let mut idle: Vec<Idle<'_>> = idle.into_iter().zip(states.iter().map(|known| known.reading())).collect();

        let (reader, mut verdicts) = (Unit::new(&self.fleet.log, &self.context()), Vec::new());
        for task in queued {
            let verdict = match &task.robot_id {
                Some(id) => self.judge_named(&reader, task, id, &idle).await?,
                None => self.choose(&reader, task, &idle).await?,
            };
            match &verdict {
                Verdict::Assign(id) => idle.retain(|(robot, _)| robot.robot_id != *id),
                Verdict::Wait(reason) if task.waiting_reason.as_ref() == Some(reason) => continue,
                Verdict::Wait(_) | Verdict::Fail(_) => {}
            }
            verdicts.push((task.id(), verdict));
        }
        self.each(verdicts, |unit, (id, verdict)| async move {
            let command = match verdict {
                Verdict::Assign(robot_id) => Command::Assign { robot_id },
                Verdict::Wait(reason) => Command::Wait(reason),
                Verdict::Fail(reason) => Command::Fail(reason),
            };
            self.fleet.step_task(&unit, id, command).await.map(drop)
        })
        .await?;
        Ok(true)
    }

    async fn judge_named(&self, reader: &Unit, task: &Task, id: &RobotId, idle: &[Idle<'_>]) -> Result<Verdict> {
        if let Some(Err(offline)) = self.robots.get(id.as_str()).map(Robot::require_online) {
            return Ok(Verdict::Wait(offline.into()));
        }
        let Some((robot, _)) = idle.iter().find(|(robot, _)| robot.robot_id == *id) else {
            return Ok(Verdict::Wait(Claim::Robot(id.clone()).refusal().into()));
        };
        // Its capabilities or limits may have changed while the task waited.
        Ok(match self.fleet.plan_of(reader, task).await?.fits(robot) {
            Ok(()) => Verdict::Assign(id.clone()),
            Err(refusal) => Verdict::Fail(refusal.into()),
        })
    }

    /// The reasons name no robot, because whoever reads them may not be allowed to know of it.
    async fn choose(&self, reader: &Unit, task: &Task, idle: &[Idle<'_>]) -> Result<Verdict> {
        let creator = match task.created_by {
            Some(id) => reader.peek::<User>(&id).await?,
            None => None,
        };
        if creator.as_ref().is_some_and(|user| !user.has(Role::Operator)) {
            return Ok(Verdict::Fail(Reason::new("not_permitted", "its creator may no longer run tasks")));
        }
        let permitted = |robot: &Robot| {
            creator.as_ref().is_none_or(|user| user.access.allows(&robot.robot_id, robot.registration.site_id.as_ref()))
        };
        let plan = self.fleet.plan_of(reader, task).await?;
        let capable = |robot: &Robot| robot.identity.is_some() && permitted(robot) && plan.fits(robot).is_ok();
        let ready = |state: &Reading| {
            state.health() == "RUNNING" && state.battery_pct.is_none_or(|charge| charge >= MIN_BATTERY_PCT)
        };
        Ok(match idle.iter().find(|(robot, state)| ready(state) && capable(robot)) {
            Some((robot, _)) => Verdict::Assign(robot.id()),
            None if self.robots.iter().any(capable) => Verdict::Wait(Reason::new(
                "no_robot_available",
                "every robot that could do it is busy, offline, unwell or low on charge",
            )),
            None => Verdict::Wait(Reason::new("no_capable_robot", "no robot that its creator may use can do it")),
        })
    }
}
