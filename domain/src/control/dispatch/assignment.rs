//! Assigns the most urgent task that can be done, together with those that follow it in the queue.

use std::collections::BTreeMap;

use chrono::TimeDelta;

use super::{
    Dispatcher, Matching, TaskDecision,
    eligibility::{self, TaskMap},
    matching::{self, Bids},
    stations::Arrivals,
};
use crate::{
    DateTime, RobotId, TaskId,
    control::{Decision, Inputs, working_set::QueuePosition},
    map::Spot,
    robot::Robot,
    task::{Task, TaskStatus, TaskType, TransportEnd},
};

/// So many tasks are matched at once.
const WINDOW: usize = 48;
/// It is a task's turn when so many from behind it have gone first.
const MAX_OVERTAKERS: usize = 60;
/// A robot that will be done within this time counts, and a task waits no longer than this for one.
const LOOK_AHEAD: TimeDelta = TimeDelta::seconds(10);
/// A robot takes about this long to drop its load and say so.
const FINISHING_SECONDS: f64 = 3.0;

/// A robot, and where and when it can set out.
pub(super) struct Bidder<'a> {
    pub(super) robot: &'a Robot,
    start: Option<Spot>,
    /// Present if it has yet to finish a task.
    busy_for_seconds: Option<f64>,
}

impl<'a> Bidder<'a> {
    pub(super) fn free(inputs: &'a Inputs, id: &RobotId) -> Option<Self> {
        let robot = inputs.fleet.get::<Robot>(id)?;
        Some(Self {
            robot,
            start: inputs.spot_of(robot),
            busy_for_seconds: None,
        })
    }

    /// The robot of a task that is on the last of its way, with nothing holding it up.
    fn finishing(inputs: &'a Inputs, task: &Task) -> Option<Self> {
        let time_left = task.eta? - inputs.now;
        let is_going_well = task.status == TaskStatus::Running && task.waiting_reason.is_none();
        let is_plain_order = task.origin().is_none() && task.pin().is_none() && !task.has_program();
        let is_on_last_move = !task.picks()
            || task.routed_step_id.as_deref() == Some(TransportEnd::Drop.approach_id());
        let stays = task.task_type == TaskType::Charge;
        if time_left.abs() > LOOK_AHEAD
            || !is_going_well
            || !is_plain_order
            || !is_on_last_move
            || stays
        {
            return None;
        }
        Some(Self {
            robot: inputs.fleet.robot_of(task)?,
            start: Some(inputs.fleet.route_of(task)?.end()),
            busy_for_seconds: Some(time_left.as_seconds_f64().max(0.0) + FINISHING_SECONDS),
        })
    }
}

/// What the dispatcher remembers of the queued tasks that it has passed over.
#[derive(Default)]
pub(super) struct Patience {
    overtakers: BTreeMap<TaskId, usize>,
    held_back_since: BTreeMap<TaskId, DateTime>,
}

impl Patience {
    pub(super) fn forget_tasks_that_left(&mut self, inputs: &Inputs) {
        let is_queued = |id: &TaskId| {
            inputs
                .fleet
                .get::<Task>(id)
                .is_some_and(|task| !task.is_active())
        };
        self.overtakers.retain(|id, _| is_queued(id));
        self.held_back_since.retain(|id, _| is_queued(id));
    }

    /// A robot's own tasks and those with deadlines are never taken out of their order.
    fn is_turn_of(&self, task: &Task) -> bool {
        let overtakers = self.overtakers.get(&task.task_id).copied().unwrap_or(0);
        task.robot_id.is_some() || task.deadline_at.is_some() || overtakers >= MAX_OVERTAKERS
    }

    fn may_wait_for_a_robot(&self, inputs: &Inputs, task: &Task) -> bool {
        // A new leader can't know how long the last one has held the task back.
        let leads_since = inputs.watched.map(|watched| watched.since);
        if inputs.is_recent(leads_since, LOOK_AHEAD) || task.robot_id.is_some() {
            return false;
        }
        let since = self.held_back_since.get(&task.task_id);
        since.is_none_or(|&since| inputs.now - since < LOOK_AHEAD)
    }
}

/// What one tick has settled so far.
pub(super) struct Round<'a> {
    pub(super) assignments: Vec<TaskDecision>,
    arrivals: Arrivals,
    /// The robots that are about to finish, and that no task waits for yet.
    finishing: Vec<Bidder<'a>>,
    /// The tasks that have got a robot, or wait for one that is about to finish.
    settled: Vec<QueuePosition>,
}

impl<'a> Round<'a> {
    pub(super) fn begin(inputs: &'a Inputs) -> Self {
        let tasks = inputs.fleet.active_tasks();
        Self {
            assignments: Vec::new(),
            arrivals: Arrivals::of(inputs),
            finishing: tasks
                .filter_map(|task| Bidder::finishing(inputs, task))
                .collect(),
            settled: Vec::new(),
        }
    }

    pub(super) fn has_settled(&self, position: QueuePosition) -> bool {
        self.settled.contains(&position)
    }
}

impl Dispatcher {
    /// Matches the free robots with a task that one of them can take, and with those behind it.
    pub(super) fn assign_from<'a>(
        &mut self,
        inputs: &'a Inputs,
        round: &mut Round<'a>,
        first: QueuePosition,
    ) {
        let free = self
            .free_robots
            .keys()
            .filter_map(|id| Bidder::free(inputs, id));
        let mut bidders: Vec<Bidder<'a>> = free.collect();
        let window_size = match self.matching {
            Matching::NearestRobot => 1,
            Matching::Joint => {
                bidders.append(&mut round.finishing);
                WINDOW
            }
        };

        let queued = inputs.fleet.queue.range(first..);
        let window: Vec<(QueuePosition, &Task)> = queued
            .take_while(|position| position.has_priority_of(first))
            .filter(|&&position| !round.has_settled(position))
            .filter_map(|&position| Some((position, inputs.fleet.get(&position.task_id)?)))
            .take(window_size)
            .collect();
        let bids: Vec<Bids> = window
            .iter()
            .map(|(_, task)| self.bids_for(inputs, round, task, &bidders))
            .collect();

        let mut passed_over: Vec<TaskId> = Vec::new();
        let winners = matching::pair(&bids, bidders.len());
        for ((position, task), winner) in window.into_iter().zip(winners) {
            let Some(winner) = winner else {
                passed_over.push(task.task_id);
                continue;
            };
            let winner = &bidders[winner];
            if winner.busy_for_seconds.is_none() {
                for &id in &passed_over {
                    *self.patience.overtakers.entry(id).or_default() += 1;
                }
            }
            self.award(inputs, round, position, task, winner);
        }
    }

    fn bids_for(
        &mut self,
        inputs: &Inputs,
        round: &Round<'_>,
        task: &Task,
        bidders: &[Bidder<'_>],
    ) -> Bids {
        let seconds = bidders
            .iter()
            .map(|bidder| self.bid_of(inputs, round, bidder, task));
        Bids {
            seconds_by_robot: seconds.map(|bid| bid.map(|(seconds, _)| seconds)).collect(),
            is_its_turn: self.patience.is_turn_of(task),
        }
    }

    /// In how many seconds a robot would be at a task's start, and on which map, if it can take it.
    pub(super) fn bid_of(
        &mut self,
        inputs: &Inputs,
        round: &Round<'_>,
        bidder: &Bidder<'_>,
        task: &Task,
    ) -> Option<(f64, Option<TaskMap>)> {
        let robot = bidder.robot;
        let is_for_another = task
            .robot_id
            .as_ref()
            .is_some_and(|named| *named != robot.robot_id);
        if is_for_another || !eligibility::is_still_permitted(inputs, task) {
            return None;
        }
        let plan = inputs.fleet.plan_of(task).ok()?;
        let map = match bidder.busy_for_seconds {
            None => eligibility::check(inputs, robot, task, &plan).ok()?,
            Some(_) if self.patience.may_wait_for_a_robot(inputs, task) => {
                eligibility::check_once_free(inputs, robot, task, &plan).ok()?
            }
            Some(_) => return None,
        };
        if map
            .as_ref()
            .is_some_and(|map| !round.arrivals.have_room_for(task, &map.graph))
        {
            self.has_postponed = true;
            return None;
        }

        let reachability = &mut self.reachability;
        let seconds = reachability
            .seconds_to_start(inputs, robot, bidder.start, task, &plan, map.as_ref())
            .ok()?;
        if !reachability.has_charge_for(inputs, robot, task, &plan, map.as_ref()) {
            return None;
        }
        Some((seconds + bidder.busy_for_seconds.unwrap_or(0.0), map))
    }

    fn award(
        &mut self,
        inputs: &Inputs,
        round: &mut Round<'_>,
        position: QueuePosition,
        task: &Task,
        winner: &Bidder<'_>,
    ) {
        // An earlier task of this round may have taken the last room at its station.
        let Some((_, map)) = self.bid_of(inputs, round, winner, task) else {
            return;
        };
        round.settled.push(position);
        if winner.busy_for_seconds.is_some() {
            self.patience
                .held_back_since
                .entry(task.task_id)
                .or_insert(inputs.now);
            self.has_postponed = true;
            return;
        }

        self.free_robots.remove(&winner.robot.robot_id);
        round.arrivals.add(task);
        if let Some(decision) = assignment(inputs, task, winner.robot, map) {
            round.assignments.push(TaskDecision { position, decision });
        }
    }
}

fn assignment(
    inputs: &Inputs,
    task: &Task,
    robot: &Robot,
    map: Option<TaskMap>,
) -> Option<Decision> {
    inputs.decide(|transaction| {
        // The robot must not have been taken out of service, or put on another map, meanwhile.
        transaction.rely_on::<Robot>(&robot.robot_id)?;
        transaction.end_upkeep(&robot.robot_id)?;
        transaction.assign_task(task.task_id, robot, map.map(|map| map.version))
    })
}
