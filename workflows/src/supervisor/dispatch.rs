//! Gives queued tasks to robots, the most urgent first, and says of the others why they wait.

use std::{
    cmp::Reverse,
    collections::{HashMap, HashSet},
};

use retrace_domain::{
    Claim, Entity, MapVersionId, Reason, Refusal, RobotId,
    map::{Constraints, Place},
    mission::Plan,
    robot::{Reading, Robot},
    task::{Command, Task, TaskStatus, TaskType},
    teach::Ask,
    user::{Role, User},
};

use super::Supervisor;
use crate::{Error, Result, new_id, route::legs, unit::Unit};

/// A robot with less charge is given no task that does not name it.
const MIN_BATTERY_PCT: f64 = 20.0;

/// Later moves are found impossible when the robot comes to them.
const VETTED_MOVES: usize = 20;

#[derive(Clone)]
enum Verdict {
    Assign(RobotId, Option<MapVersionId>),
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
                Verdict::Assign(id, _) => idle.retain(|(robot, _)| robot.robot_id != *id),
                Verdict::Wait(reason) if task.waiting_reason.as_ref() == Some(reason) => continue,
                Verdict::Wait(_) | Verdict::Fail(_) => {}
            }
            verdicts.push((task.id(), verdict));
        }
        self.each(verdicts, |unit, (id, verdict)| async move {
            let command = match verdict {
                Verdict::Assign(robot_id, map_version_id) => Command::Assign { robot_id, map_version_id },
                Verdict::Wait(reason) => Command::Wait(reason),
                Verdict::Fail(reason) => Command::Fail(reason),
            };
            self.fleet.step_task(&unit, id, command).await?;
            self.fleet.push_route(&unit, id, None).await
        })
        .await?;
        Ok(true)
    }

    async fn judge_named(&self, reader: &Unit, task: &Task, id: &RobotId, idle: &[Idle<'_>]) -> Result<Verdict> {
        if let Some(Err(offline)) = self.robots.get(id.as_str()).map(Robot::require_online) {
            return Ok(Verdict::Wait(offline.into()));
        }
        let Some((robot, state)) = idle.iter().find(|(robot, _)| robot.robot_id == *id) else {
            return Ok(Verdict::Wait(Claim::Robot(id.clone()).refusal().into()));
        };
        // Its capabilities or limits may have changed while the task waited.
        let (plan, map) =
            (self.fleet.plan_of(reader, task).await?, task.map_version_id.or(self.map_of(reader, robot).await?));
        let vetted = async {
            plan.fits(robot)?;
            self.vet(reader, &plan, map, state.pose.map(|pose| Place::Robot(pose.into()))).await
        };
        Ok(refusal_of(vetted.await)?.map_or(Verdict::Assign(id.clone(), map), |refusal| Verdict::Fail(refusal.into())))
    }

    /// The published map that a robot is on.
    async fn map_of(&self, reader: &Unit, robot: &Robot) -> Result<Option<MapVersionId>> {
        let Some(id) = robot.map() else { return Ok(None) };
        Ok(reader.published_map(id).await?.map(|_| id))
    }

    /// Refuses a plan whose moves can't all be made, one after the other, from `start` on.
    async fn vet(&self, reader: &Unit, plan: &Plan, map: Option<MapVersionId>, mut start: Option<Place>) -> Result<()> {
        let Some(map) = map else {
            let names_a_point = legs(plan).any(|leg| matches!(leg.goal, Place::Element(_)));
            return if names_a_point {
                Err(Refusal::invalid("", "no_route", "a move names a point, and the robot is on no map").into())
            } else {
                Ok(())
            };
        };
        let graph = self.fleet.graph(reader, map).await?;
        for leg in legs(plan).take(VETTED_MOVES) {
            graph.plan(
                new_id(),
                Vec::new(),
                start.replace(leg.goal).unwrap_or(leg.goal),
                leg.goal,
                Constraints::default(),
                reader.stamp(),
            )?;
        }
        Ok(())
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
        let on_map = |robot: &Robot| task.map_version_id.is_none_or(|map| robot.map() == Some(map));
        let capable = |robot: &Robot| {
            robot.identity.is_some() && robot.simulation.is_none() && permitted(robot) && plan.fits(robot).is_ok()
        };
        let charged = |state: &Reading| {
            task.task_type == TaskType::Charge || state.battery_pct.is_none_or(|charge| charge >= MIN_BATTERY_PCT)
        };
        let candidates: Vec<&Idle<'_>> = idle
            .iter()
            .filter(|(robot, state)| state.health() == "RUNNING" && charged(state) && on_map(robot) && capable(robot))
            .collect();
        let others = || {
            self.robots.iter().filter(|robot| {
                robot.registration.map_version_id.is_none_or(|own| task.map_version_id.is_none_or(|map| map == own))
                    && capable(robot)
            })
        };
        if candidates.is_empty() {
            return Ok(Verdict::Wait(match others().next() {
                Some(_) => Reason::new(
                    "no_robot_available",
                    "every robot that could do it is busy, offline, unwell, low on charge or not on the map",
                ),
                None => Reason::new("no_capable_robot", "no robot that its creator may use can do it"),
            }));
        }
        let (mut refusal, ranked) = (None, self.by_arrival(reader, task, &plan, &candidates).await?);
        for (robot, state) in ranked {
            let map = self.map_of(reader, robot).await?;
            refusal = refusal_of(self.vet(reader, &plan, map, state.pose.map(|pose| Place::Robot(pose.into()))).await)?;
            if refusal.is_none() {
                return Ok(Verdict::Assign(robot.id(), map));
            }
        }
        // A robot that is busy now may be somewhere else, unless the task is impossible from anywhere.
        let hopeless = others().count() <= candidates.len()
            || (task.map_version_id.is_some()
                && refusal_of(self.vet(reader, &plan, task.map_version_id, None).await)?.is_some());
        let reason = refusal.map_or_else(|| Reason::new("no_route", "no robot can get there"), Into::into);
        Ok(if hopeless { Verdict::Fail(reason) } else { Verdict::Wait(reason) })
    }

    /// The robots in the order in which they would reach the first move's goal: over the map, or else in a straight line.
    async fn by_arrival<'r>(
        &self,
        reader: &Unit,
        task: &Task,
        plan: &Plan,
        robots: &[&'r Idle<'r>],
    ) -> Result<Vec<&'r Idle<'r>>> {
        let Some(goal) = legs(plan).next().map(|leg| leg.goal) else { return Ok(robots.to_vec()) };
        let graph = match task.map_version_id {
            Some(map) => Some(self.fleet.graph(reader, map).await?),
            None => None,
        };
        // One search serves all robots of the same speed.
        let mut searches = HashMap::new();
        let mut timed: Vec<(f64, &Idle<'_>)> = robots
            .iter()
            .map(|&idle @ (robot, state)| {
                let speed = robot.settings().drive().speed.filter(|speed| *speed > 0.0);
                let seconds = state.pose.and_then(|pose| match (&graph, goal) {
                    (Some(graph), _) => searches
                        .entry(speed.map(f64::to_bits))
                        .or_insert_with(|| graph.times_to(goal, speed).ok())
                        .as_ref()?(pose.into()),
                    (None, Place::Near(spot)) => Some(spot.distance(pose.into()) / speed.unwrap_or(1.0)),
                    (None, _) => None,
                });
                (seconds.unwrap_or(f64::MAX), idle)
            })
            .collect();
        timed.sort_by(|a, b| a.0.total_cmp(&b.0));
        Ok(timed.into_iter().map(|(_, idle)| idle).collect())
    }
}

fn refusal_of(outcome: Result<()>) -> Result<Option<Refusal>> {
    match outcome {
        Err(Error::Refused(refusal)) => Ok(Some(refusal)),
        outcome => outcome.map(|()| None),
    }
}
