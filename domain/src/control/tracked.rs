//! The aggregates that the working set keeps, and for how long.

use std::sync::Arc;

use imbl::OrdMap;

use super::WorkingSet;
use crate::{
    Entity,
    activity::RobotActivity,
    alert::Alert,
    device::DeviceRequests,
    execution::Execution,
    map::{MapSummary, Route},
    policy::MapPolicy,
    replay::{ReplaySession, ReplayStatus},
    robot::Robot,
    schedule::Schedule,
    sim::SimSession,
    task::Task,
    teach::TeachSession,
    traffic::{hold::TrafficHold, incident::TrafficIncident},
    user::User,
    vehicle_order::VehicleOrders,
    webhook::Webhook,
};

/// The aggregate types whose events [`WorkingSet::apply`] takes in.
pub const FOLLOWED_TYPES: [&str; 18] = [
    Robot::TYPE,
    Task::TYPE,
    Execution::TYPE,
    Route::TYPE,
    TeachSession::TYPE,
    ReplaySession::TYPE,
    SimSession::TYPE,
    TrafficHold::TYPE,
    TrafficIncident::TYPE,
    Alert::TYPE,
    User::TYPE,
    MapSummary::TYPE,
    MapPolicy::TYPE,
    Schedule::TYPE,
    Webhook::TYPE,
    VehicleOrders::TYPE,
    DeviceRequests::TYPE,
    RobotActivity::TYPE,
];

/// A state of an aggregate, with how many events it has.
#[derive(Debug, Clone)]
pub struct Versioned<E> {
    pub(super) entity: Arc<E>,
    /// That of its last event.
    pub(super) sequence: i64,
}

pub(super) type Table<E> = OrdMap<<E as Entity>::Id, Versioned<E>>;

/// An aggregate that the working set keeps while it needs attention.
pub trait Tracked: Entity<Id: Ord> {
    /// The types of event after which it needs no attention, so that a new leader need not even
    /// load it. They are looked up in the log by name, and a test checks that each name exists.
    const CLOSING_EVENTS: &'static [&'static str];

    /// Whether a controller may still have to act on it. If not, it leaves memory.
    fn needs_attention(&self) -> bool;

    /// Where the working set keeps the aggregates of this type.
    fn table(fleet: &WorkingSet) -> &Table<Self>;

    fn table_mut(fleet: &mut WorkingSet) -> &mut Table<Self>;

    /// Brings the working set's indexes up to date with its new state.
    fn index(self: &Arc<Self>, _fleet: &mut WorkingSet) {}
}

impl Tracked for Robot {
    const CLOSING_EVENTS: &'static [&'static str] = &["RobotRetired"];

    fn needs_attention(&self) -> bool {
        self.retired_at.is_none()
    }

    fn table(fleet: &WorkingSet) -> &Table<Self> {
        &fleet.robots
    }

    fn table_mut(fleet: &mut WorkingSet) -> &mut Table<Self> {
        &mut fleet.robots
    }

    fn index(self: &Arc<Self>, fleet: &mut WorkingSet) {
        if self.retired_at.is_some() {
            fleet.forget_work_of(&self.robot_id);
        }
    }
}

impl Tracked for Task {
    const CLOSING_EVENTS: &'static [&'static str] =
        &["TaskCompleted", "TaskFailed", "TaskCanceled"];

    fn needs_attention(&self) -> bool {
        self.is_open()
    }

    fn table(fleet: &WorkingSet) -> &Table<Self> {
        &fleet.tasks
    }

    fn table_mut(fleet: &mut WorkingSet) -> &mut Table<Self> {
        &mut fleet.tasks
    }

    fn index(self: &Arc<Self>, fleet: &mut WorkingSet) {
        fleet.index_task(self);
    }
}

impl Tracked for Execution {
    const CLOSING_EVENTS: &'static [&'static str] = &[
        "ExecutionCompleted",
        "ExecutionFailed",
        "ExecutionCanceled",
        "ExecutionResumed",
    ];

    fn needs_attention(&self) -> bool {
        self.finished_at.is_none()
    }

    fn table(fleet: &WorkingSet) -> &Table<Self> {
        &fleet.executions
    }

    fn table_mut(fleet: &mut WorkingSet) -> &mut Table<Self> {
        &mut fleet.executions
    }
}

/// A route leaves its table at once. Only the last that each robot had for a task is kept.
impl Tracked for Route {
    const CLOSING_EVENTS: &'static [&'static str] = &["RoutePlanned"];

    fn needs_attention(&self) -> bool {
        false
    }

    fn table(fleet: &WorkingSet) -> &Table<Self> {
        &fleet.routes
    }

    fn table_mut(fleet: &mut WorkingSet) -> &mut Table<Self> {
        &mut fleet.routes
    }

    fn index(self: &Arc<Self>, fleet: &mut WorkingSet) {
        if self.task_id.is_some()
            && let Some(robot) = &self.robot_id
        {
            fleet.last_routes.insert(robot.clone(), self.clone());
        }
    }
}

impl Tracked for TeachSession {
    const CLOSING_EVENTS: &'static [&'static str] =
        &["TeachSessionCreated", "RecordingStopped", "RobotReleased"];

    fn needs_attention(&self) -> bool {
        self.holds_robot() || self.awaited.is_some()
    }

    fn table(fleet: &WorkingSet) -> &Table<Self> {
        &fleet.sessions
    }

    fn table_mut(fleet: &mut WorkingSet) -> &mut Table<Self> {
        &mut fleet.sessions
    }
}

impl Tracked for ReplaySession {
    const CLOSING_EVENTS: &'static [&'static str] = &[
        "ReplayCreated",
        "ReplayPaused",
        "ReplayStopped",
        "ReplayCompleted",
    ];

    fn needs_attention(&self) -> bool {
        self.status == ReplayStatus::Playing
    }

    fn table(fleet: &WorkingSet) -> &Table<Self> {
        &fleet.replays
    }

    fn table_mut(fleet: &mut WorkingSet) -> &mut Table<Self> {
        &mut fleet.replays
    }
}

impl Tracked for SimSession {
    const CLOSING_EVENTS: &'static [&'static str] = &[];

    fn needs_attention(&self) -> bool {
        !self.has_ended()
    }

    fn table(fleet: &WorkingSet) -> &Table<Self> {
        &fleet.simulations
    }

    fn table_mut(fleet: &mut WorkingSet) -> &mut Table<Self> {
        &mut fleet.simulations
    }
}

impl Tracked for TrafficHold {
    const CLOSING_EVENTS: &'static [&'static str] = &["HoldReleased"];

    fn needs_attention(&self) -> bool {
        self.released_at.is_none()
    }

    fn table(fleet: &WorkingSet) -> &Table<Self> {
        &fleet.holds
    }

    fn table_mut(fleet: &mut WorkingSet) -> &mut Table<Self> {
        &mut fleet.holds
    }
}

impl Tracked for TrafficIncident {
    const CLOSING_EVENTS: &'static [&'static str] = &["IncidentResolved"];

    fn needs_attention(&self) -> bool {
        self.resolved_at.is_none()
    }

    fn table(fleet: &WorkingSet) -> &Table<Self> {
        &fleet.incidents
    }

    fn table_mut(fleet: &mut WorkingSet) -> &mut Table<Self> {
        &mut fleet.incidents
    }
}

impl Tracked for Alert {
    const CLOSING_EVENTS: &'static [&'static str] = &["AlertResolved"];

    fn needs_attention(&self) -> bool {
        self.is_open()
    }

    fn table(fleet: &WorkingSet) -> &Table<Self> {
        &fleet.alerts
    }

    fn table_mut(fleet: &mut WorkingSet) -> &mut Table<Self> {
        &mut fleet.alerts
    }

    fn index(self: &Arc<Self>, fleet: &mut WorkingSet) {
        if self.is_open() {
            fleet.open_alerts.insert(self.cause.clone(), self.alert_id);
        } else if fleet.open_alerts.get(&self.cause) == Some(&self.alert_id) {
            fleet.open_alerts.remove(&self.cause);
        }
    }
}

impl Tracked for RobotActivity {
    const CLOSING_EVENTS: &'static [&'static str] = &[];

    fn needs_attention(&self) -> bool {
        true
    }

    fn table(fleet: &WorkingSet) -> &Table<Self> {
        &fleet.activities
    }

    fn table_mut(fleet: &mut WorkingSet) -> &mut Table<Self> {
        &mut fleet.activities
    }
}

impl Tracked for User {
    const CLOSING_EVENTS: &'static [&'static str] = &[];

    fn needs_attention(&self) -> bool {
        true
    }

    fn table(fleet: &WorkingSet) -> &Table<Self> {
        &fleet.users
    }

    fn table_mut(fleet: &mut WorkingSet) -> &mut Table<Self> {
        &mut fleet.users
    }
}

impl Tracked for MapSummary {
    const CLOSING_EVENTS: &'static [&'static str] = &[];

    fn needs_attention(&self) -> bool {
        true
    }

    fn table(fleet: &WorkingSet) -> &Table<Self> {
        &fleet.maps
    }

    fn table_mut(fleet: &mut WorkingSet) -> &mut Table<Self> {
        &mut fleet.maps
    }
}

impl Tracked for MapPolicy {
    const CLOSING_EVENTS: &'static [&'static str] = &[];

    fn needs_attention(&self) -> bool {
        true
    }

    fn table(fleet: &WorkingSet) -> &Table<Self> {
        &fleet.policies
    }

    fn table_mut(fleet: &mut WorkingSet) -> &mut Table<Self> {
        &mut fleet.policies
    }

    fn index(self: &Arc<Self>, fleet: &mut WorkingSet) {
        fleet.policies_by_map.insert(self.map.clone(), self.policy);
    }
}

impl Tracked for Schedule {
    const CLOSING_EVENTS: &'static [&'static str] = &["ScheduleDeleted"];

    fn needs_attention(&self) -> bool {
        self.deleted_at.is_none()
    }

    fn table(fleet: &WorkingSet) -> &Table<Self> {
        &fleet.schedules
    }

    fn table_mut(fleet: &mut WorkingSet) -> &mut Table<Self> {
        &mut fleet.schedules
    }
}

/// There is one for each robot, and its next order is decided on it.
impl Tracked for VehicleOrders {
    const CLOSING_EVENTS: &'static [&'static str] = &[];

    fn needs_attention(&self) -> bool {
        true
    }

    fn table(fleet: &WorkingSet) -> &Table<Self> {
        &fleet.vehicle_orders
    }

    fn table_mut(fleet: &mut WorkingSet) -> &mut Table<Self> {
        &mut fleet.vehicle_orders
    }
}

/// There is one for each device that was ever asked, and its next request is decided on it.
impl Tracked for DeviceRequests {
    const CLOSING_EVENTS: &'static [&'static str] = &[];

    fn needs_attention(&self) -> bool {
        true
    }

    fn table(fleet: &WorkingSet) -> &Table<Self> {
        &fleet.device_requests
    }

    fn table_mut(fleet: &mut WorkingSet) -> &mut Table<Self> {
        &mut fleet.device_requests
    }
}

impl Tracked for Webhook {
    const CLOSING_EVENTS: &'static [&'static str] = &["WebhookDeleted"];

    fn needs_attention(&self) -> bool {
        self.deleted_at.is_none()
    }

    fn table(fleet: &WorkingSet) -> &Table<Self> {
        &fleet.webhooks
    }

    fn table_mut(fleet: &mut WorkingSet) -> &mut Table<Self> {
        &mut fleet.webhooks
    }
}

#[cfg(test)]
mod tests {
    use strum::VariantNames;

    use super::*;

    /// Returns the type of the aggregate that it has checked.
    fn assert_closing_events_exist<E: Tracked>() -> &'static str {
        for name in E::CLOSING_EVENTS {
            assert!(
                E::Event::VARIANTS.contains(name),
                "{} has no event {name}",
                E::TYPE
            );
        }
        E::TYPE
    }

    #[test]
    fn every_closing_event_is_an_event_of_its_aggregate() {
        let checked_types = [
            assert_closing_events_exist::<Robot>(),
            assert_closing_events_exist::<Task>(),
            assert_closing_events_exist::<Execution>(),
            assert_closing_events_exist::<Route>(),
            assert_closing_events_exist::<TeachSession>(),
            assert_closing_events_exist::<ReplaySession>(),
            assert_closing_events_exist::<SimSession>(),
            assert_closing_events_exist::<TrafficHold>(),
            assert_closing_events_exist::<TrafficIncident>(),
            assert_closing_events_exist::<Alert>(),
            assert_closing_events_exist::<User>(),
            assert_closing_events_exist::<MapSummary>(),
            assert_closing_events_exist::<MapPolicy>(),
            assert_closing_events_exist::<Schedule>(),
            assert_closing_events_exist::<Webhook>(),
            assert_closing_events_exist::<VehicleOrders>(),
            assert_closing_events_exist::<DeviceRequests>(),
            assert_closing_events_exist::<RobotActivity>(),
        ];
        assert_eq!(checked_types, FOLLOWED_TYPES);
    }
}
