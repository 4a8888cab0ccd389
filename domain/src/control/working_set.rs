//! The aggregates that are still going on, in memory.
//!
//! The collections are persistent, so a copy costs next to nothing and each controller has its own.

use std::{cmp::Reverse, sync::Arc};

use imbl::{OrdMap, OrdSet};

use super::{
    dependencies::Dependencies,
    tracked::{Table, Tracked, Versioned},
};
use crate::{
    AlertId, DateTime, Entity, HoldId, MapVersionId, Refusal, RobotId, Stamp, Stamped, TaskId,
    activity::RobotActivity,
    alert::{Alert, AlertKind, Cause},
    device::DeviceRequests,
    execution::Execution,
    map::{Graph, MapName, MapSummary, Route},
    mission::{Pin, Plan},
    policy::{MapPolicy, Policy},
    program::LoadedProgram,
    replay::ReplaySession,
    robot::{Lading, Robot},
    schedule::Schedule,
    sim::SimSession,
    task::{Task, TaskStatus},
    teach::{Ask, TeachSession},
    traffic::{hold::TrafficHold, incident::TrafficIncident},
    user::User,
    vehicle_order::VehicleOrders,
    webhook::Webhook,
};

/// A task's place in the queue, which has the most urgent first, then the nearest deadline, and
/// then the oldest.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct QueuePosition {
    priority: Reverse<i32>,
    deadline_at: DateTime,
    created_at: DateTime,
    pub(super) task_id: TaskId,
}

impl QueuePosition {
    fn of(task: &Task) -> Self {
        Self {
            priority: Reverse(task.priority),
            deadline_at: task.deadline_at.unwrap_or(DateTime::MAX_UTC),
            created_at: task.created_at,
            task_id: task.task_id,
        }
    }

    pub(super) fn has_priority_of(self, other: Self) -> bool {
        self.priority == other.priority
    }
}

#[derive(Debug, Clone, Default)]
pub struct WorkingSet {
    // The aggregates.
    pub(super) robots: Table<Robot>,
    pub(super) tasks: Table<Task>,
    pub(super) executions: Table<Execution>,
    pub(super) routes: Table<Route>,
    pub(super) sessions: Table<TeachSession>,
    pub(super) replays: Table<ReplaySession>,
    pub(super) simulations: Table<SimSession>,
    pub(super) holds: Table<TrafficHold>,
    pub(super) incidents: Table<TrafficIncident>,
    pub(super) alerts: Table<Alert>,
    pub(super) users: Table<User>,
    pub(super) maps: Table<MapSummary>,
    pub(super) policies: Table<MapPolicy>,
    pub(super) schedules: Table<Schedule>,
    pub(super) webhooks: Table<Webhook>,
    pub(super) vehicle_orders: Table<VehicleOrders>,
    pub(super) device_requests: Table<DeviceRequests>,
    pub(super) activities: Table<RobotActivity>,

    // What whoever keeps the working set works out from the log, and adds.
    pub(super) graphs: OrdMap<MapVersionId, Versioned<Graph>>,
    pub(super) plans: OrdMap<Pin, Plan>,
    /// By the task that has the recipe.
    pub(super) programs: OrdMap<TaskId, Arc<LoadedProgram>>,

    // Indexes, which `Tracked::index` keeps up to date.
    pub(super) queue: OrdSet<QueuePosition>,
    /// The last task that each robot was sent, also when that has ended.
    pub(super) last_tasks: OrdMap<RobotId, Arc<Task>>,
    /// The run that holds each robot.
    runs: OrdMap<RobotId, Arc<Task>>,
    /// Each robot's last route for a task, also when that has ended.
    pub(super) last_routes: OrdMap<RobotId, Arc<Route>>,
    pub(super) open_alerts: OrdMap<Cause, AlertId>,
    pub(super) policies_by_map: OrdMap<MapName, Policy>,
    pub(super) dependencies: Dependencies,
}

/// What came of an event from the log.
#[derive(Debug, PartialEq, Eq)]
pub enum Applied {
    /// It has been taken in, or was of no concern.
    Yes,
    /// Its aggregate had left memory, and has to be loaded and handed to [`WorkingSet::track`].
    AggregateMissing,
}

impl WorkingSet {
    pub fn get<E: Tracked>(&self, id: &E::Id) -> Option<&E> {
        E::table(self).get(id).map(|versioned| &*versioned.entity)
    }

    pub fn require<E: Tracked>(&self, id: &E::Id) -> Result<&E, Refusal> {
        self.get(id).ok_or_else(|| Refusal::not_found(E::TYPE, id))
    }

    /// The sequence of an aggregate's last event, or 0.
    pub fn sequence<E: Tracked>(&self, id: &E::Id) -> i64 {
        E::table(self)
            .get(id)
            .map_or(0, |versioned| versioned.sequence)
    }

    /// All aggregates of a type, in the order of their ids.
    pub fn all<E: Tracked>(&self) -> impl Iterator<Item = &E> {
        E::table(self).values().map(|versioned| &*versioned.entity)
    }

    /// Adds an aggregate for one decision, whether it needs attention or not.
    pub fn include<E: Tracked>(&mut self, entity: E, sequence: i64) {
        let entity = Arc::new(entity);
        entity.index(self);
        E::table_mut(self).insert(entity.id(), Versioned { entity, sequence });
    }

    /// Takes in an aggregate's latest state, and keeps it only while it needs attention.
    pub fn track<E: Tracked>(&mut self, entity: E, sequence: i64) {
        let id = entity.id();
        let needs_attention = entity.needs_attention();
        self.include(entity, sequence);
        if !needs_attention {
            E::table_mut(self).remove(&id);
        }
    }

    /// Takes in a stored event. One of a type that is not followed changes nothing.
    pub fn apply(
        &mut self,
        aggregate_type: &str,
        id: &str,
        sequence: i64,
        payload: &str,
    ) -> serde_json::Result<Applied> {
        let apply = match aggregate_type {
            Robot::TYPE => Self::apply_to::<Robot>,
            Task::TYPE => Self::apply_to::<Task>,
            Execution::TYPE => Self::apply_to::<Execution>,
            Route::TYPE => Self::apply_to::<Route>,
            TeachSession::TYPE => Self::apply_to::<TeachSession>,
            ReplaySession::TYPE => Self::apply_to::<ReplaySession>,
            SimSession::TYPE => Self::apply_to::<SimSession>,
            TrafficHold::TYPE => Self::apply_to::<TrafficHold>,
            TrafficIncident::TYPE => Self::apply_to::<TrafficIncident>,
            Alert::TYPE => Self::apply_to::<Alert>,
            User::TYPE => Self::apply_to::<User>,
            MapSummary::TYPE => Self::apply_to_map,
            MapPolicy::TYPE => Self::apply_to::<MapPolicy>,
            Schedule::TYPE => Self::apply_to::<Schedule>,
            Webhook::TYPE => Self::apply_to::<Webhook>,
            VehicleOrders::TYPE => Self::apply_to::<VehicleOrders>,
            DeviceRequests::TYPE => Self::apply_to::<DeviceRequests>,
            RobotActivity::TYPE => Self::apply_to::<RobotActivity>,
            _ => return Ok(Applied::Yes),
        };
        apply(self, id, sequence, payload)
    }

    fn apply_to<E: Tracked>(
        &mut self,
        id: &str,
        sequence: i64,
        payload: &str,
    ) -> serde_json::Result<Applied> {
        let Ok(id) = id.parse::<E::Id>() else {
            return Ok(Applied::Yes);
        };
        if self.sequence::<E>(&id) >= sequence {
            return Ok(Applied::Yes);
        }

        let Stamped { at, by, change } = serde_json::from_str::<Stamped<E::Event>>(payload)?;
        let stamp = Stamp { at, by };
        if let Some(mut entity) = self.get::<E>(&id).cloned() {
            entity.evolve(change, stamp);
            self.track(entity, sequence);
        } else if sequence == 1
            && let Some(entity) = E::begin(change, stamp)
        {
            self.track(entity, sequence);
        } else {
            return Ok(Applied::AggregateMissing);
        }
        Ok(Applied::Yes)
    }

    /// A graph that is there follows the event at once, so that no grant crosses a closure that is
    /// in the log.
    fn apply_to_map(
        &mut self,
        id: &str,
        sequence: i64,
        payload: &str,
    ) -> serde_json::Result<Applied> {
        if let Ok(version) = id.parse::<MapVersionId>()
            && let Some(graph) = self.graphs.get(&version)
            && graph.sequence + 1 == sequence
        {
            let Stamped { at, by, change } = serde_json::from_str(payload)?;
            let mut map = graph.entity.map.clone();
            map.evolve(change, Stamp { at, by });
            let updated = graph.entity.updated(map);
            self.add_graph(Arc::new(updated), sequence);
        }
        self.apply_to::<MapSummary>(id, sequence, payload)
    }

    /// Drops what ends without an event: holds that have run out, and plans that no task has.
    pub fn forget_what_has_ended(&mut self, now: DateTime) {
        self.forget_expired_holds(now);
        self.forget_unused_plans();
        self.forget_unawaited_predecessors();
    }

    fn forget_expired_holds(&mut self, now: DateTime) {
        let expired: Vec<HoldId> = self
            .all::<TrafficHold>()
            .filter(|hold| hold.is_over(now))
            .map(|hold| hold.hold_id)
            .collect();
        for id in expired {
            self.holds.remove(&id);
        }
    }

    pub(super) fn forget_work_of(&mut self, robot: &RobotId) {
        self.last_tasks.remove(robot);
        self.last_routes.remove(robot);
    }

    pub(super) fn index_task(&mut self, task: &Arc<Task>) {
        // The table still has the task as it was, which may have had another place.
        let earlier = self
            .tasks
            .get(&task.task_id)
            .map(|known| known.entity.clone());
        let earlier_position = earlier.as_deref().map(QueuePosition::of);
        let position = QueuePosition::of(task);
        if let Some(moved_from) = earlier_position.filter(|&earlier| earlier != position) {
            self.queue.remove(&moved_from);
        }
        if task.status == TaskStatus::Queued && !task.is_held() && !task.is_deferred {
            self.queue.insert(position);
        } else {
            self.queue.remove(&position);
        }

        self.dependencies.index(earlier.as_deref(), task);
        self.free_failed_robots(task);
        self.keep_program_up_with(task);
        if task.run.is_some() {
            self.index_run(task);
        } else if task.assigned_at.is_some()
            && let Some(robot) = &task.robot_id
            && self
                .last_task_of(robot)
                .is_none_or(|last| supersedes(task, last))
        {
            self.last_tasks.insert(robot.clone(), task.clone());
        }
    }

    /// A task that has gone back to the queue is no longer its earlier robots' work.
    fn free_failed_robots(&mut self, task: &Task) {
        let is_this_task = |work: &Arc<Task>| work.task_id == task.task_id;
        for robot in &task.failed_robots {
            if self.last_tasks.get(robot).is_some_and(is_this_task) {
                self.last_tasks.remove(robot);
            }
            if self.runs.get(robot).is_some_and(is_this_task) {
                self.runs.remove(robot);
            }
        }
    }

    fn index_run(&mut self, task: &Arc<Task>) {
        let Some(robot) = &task.robot_id else {
            return;
        };
        if task.is_active() {
            self.runs.insert(robot.clone(), task.clone());
        } else if self
            .runs
            .get(robot)
            .is_some_and(|run| run.task_id == task.task_id)
        {
            self.runs.remove(robot);
        }
    }

    /// The tasks that the backend runs itself, and that have a robot.
    pub fn active_runs(&self) -> impl Iterator<Item = &Task> {
        self.runs.values().map(Arc::as_ref)
    }

    /// The task that holds a robot: a run, or else the one that it was sent.
    pub fn work_of(&self, robot: &RobotId) -> Option<&Task> {
        let run = self.runs.get(robot).map(Arc::as_ref);
        run.or_else(|| self.active_task_of(robot))
    }

    /// The robot that a task names or was assigned to, unless that has been retired.
    pub(super) fn robot_of(&self, task: &Task) -> Option<&Robot> {
        self.get(task.robot_id.as_ref()?)
    }

    pub(super) fn creator_of(&self, task: &Task) -> Option<&User> {
        self.get(task.created_by.as_ref()?)
    }

    /// The task that a robot was last sent, which may have ended.
    pub fn last_task_of(&self, robot: &RobotId) -> Option<&Task> {
        self.last_tasks.get(robot).map(Arc::as_ref)
    }

    pub fn active_task_of(&self, robot: &RobotId) -> Option<&Task> {
        self.last_task_of(robot).filter(|task| task.is_active())
    }

    pub fn active_tasks(&self) -> impl Iterator<Item = &Task> {
        self.last_tasks
            .values()
            .map(Arc::as_ref)
            .filter(|task| task.is_active())
    }

    /// The route that a task's robot was last given for it.
    pub fn route_of(&self, task: &Task) -> Option<&Arc<Route>> {
        let route = self.last_routes.get(task.robot_id.as_ref()?)?;
        (task.current_route_id == Some(route.route_id)).then_some(route)
    }

    /// A session has its robot until that has acknowledged the stop.
    pub fn is_in_teach_session(&self, robot: &RobotId) -> bool {
        self.all::<TeachSession>()
            .filter(|session| session.robot_id == *robot)
            .any(|session| session.holds_robot() || session.ask() == Some(Ask::Stop))
    }

    pub(super) fn is_busy(&self, robot: &RobotId) -> bool {
        self.work_of(robot).is_some() || self.is_in_teach_session(robot)
    }

    /// A robot is given the room for a load from when it has a task to pick one, so that the room is
    /// there at the pick.
    pub(super) fn lading_of(&self, robot: &Robot) -> Lading {
        match self.work_of(&robot.robot_id) {
            Some(task) => lading_for(robot, task),
            None => robot.lading(),
        }
    }

    /// That of the map which a robot is on. Simulated robots have none.
    pub(super) fn policy_for(&self, robot: &Robot) -> Policy {
        if self.policies_by_map.is_empty() || robot.simulation.is_some() {
            return Policy::default();
        }
        let map = self.map_name(robot.map());
        let policy = map.and_then(|map| self.policies_by_map.get(map));
        policy.copied().unwrap_or_default()
    }

    pub fn open_alert(&self, cause: &Cause) -> Option<&Alert> {
        self.get(self.open_alerts.get(cause)?)
    }

    /// Whether an alert says that two robots report under this id.
    pub(super) fn is_duplicate(&self, robot: &RobotId) -> bool {
        let cause = Cause::of_robot(AlertKind::DuplicateRobot, robot);
        self.open_alerts.contains_key(&cause)
    }
}

/// The room that a robot needs for a task.
pub(super) fn lading_for(robot: &Robot, task: &Task) -> Lading {
    if task.picks() {
        Lading::Loaded
    } else {
        robot.lading()
    }
}

/// Whether a task takes the place of its robot's last. Tasks may be loaded in any order.
fn supersedes(task: &Task, last: &Task) -> bool {
    if task.task_id == last.task_id || task.is_active() {
        return true;
    }
    !last.is_active() && last.assigned_at < task.assigned_at
}
