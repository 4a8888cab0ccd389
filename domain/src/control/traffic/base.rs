//! Keeps all that a vehicle has been released reserved for it.
//!
//! A base never lapses. So its space is freed only when the vehicle has passed it, or when its
//! order has ended. A release that is on its way into the log counts as given.

use super::guidance::Guidance;
use crate::{
    DateTime, OrderId, TaskId,
    control::{Decision, Inputs},
    map::{Route, Spot},
    robot::Robot,
    task::Task,
    traffic::Planner,
    vehicle_order::{Order, VehicleOrders},
};

/// For a vehicle whose factsheet does not say.
const USUAL_DECEL_MPS2: f64 = 0.5;
/// The time for a state to get here, and for an update to get back.
const ROUND_TRIP_SECONDS: f64 = 0.5;
/// A wild factsheet must not take a whole aisle from the other robots.
const MAX_STOPPING_METERS: f64 = 20.0;

#[derive(Default)]
pub(super) struct Base {
    /// The planner's count of finished steps when the vehicle is at the end of it.
    pub(super) ends_at_step: usize,
    /// The open order's last update, as of the last tick.
    known: Option<Update>,
    pub(super) pending: Option<PendingRelease>,
    /// The sequence of the robot's orders on which a withdrawal was last decided, and when.
    pub(super) withdrawal: Option<(i64, DateTime)>,
}

#[derive(Clone, Copy, PartialEq)]
pub(super) struct Update {
    order_id: OrderId,
    update_id: u32,
}

impl Update {
    pub(super) fn of(order: &Order) -> Self {
        Self {
            order_id: order.order_id,
            update_id: order.update_id,
        }
    }
}

/// A release that has been decided, and has not shown up in the log.
pub(super) struct PendingRelease {
    pub(super) decision: Decision,
    pub(super) proposed_at: DateTime,
    pub(super) update: Update,
    pub(super) ends_at_step: usize,
    /// What it was decided on. Once either has changed, it has committed or never will.
    pub(super) orders_sequence: i64,
    pub(super) task_id: TaskId,
    pub(super) task_sequence: i64,
}

impl PendingRelease {
    fn may_still_commit(&self, inputs: &Inputs, robot: &Robot) -> bool {
        let fleet = &inputs.fleet;
        fleet.sequence::<VehicleOrders>(&robot.robot_id) == self.orders_sequence
            && fleet.sequence::<Task>(&self.task_id) == self.task_sequence
    }
}

impl Base {
    /// Whether the vehicle stands, and nothing lets it go on.
    pub(super) fn is_used_up(&self, inputs: &Inputs, robot: &Robot) -> bool {
        if self.pending.is_some() {
            return false;
        }
        let Some(order) = inputs.fleet.open_order_of(&robot.robot_id) else {
            return true;
        };
        let status = inputs.condition(robot).order_status();
        status.is_some_and(|(_, status)| order.is_base_passed(status))
    }

    fn settle_pending_release(&mut self, inputs: &Inputs, robot: &Robot) {
        let settled = self
            .pending
            .take_if(|pending| !pending.may_still_commit(inputs, robot));
        let logged = inputs.fleet.last_order_of(&robot.robot_id).map(Update::of);
        if let Some(release) = settled
            && logged == Some(release.update)
        {
            self.ends_at_step = release.ends_at_step;
            self.known = logged;
        }
    }
}

impl Guidance {
    /// Brings the planner in line with the vehicle's order in the log.
    pub(super) fn keep_base_reserved(
        &mut self,
        planner: &mut Planner,
        inputs: &Inputs,
        robot: &Robot,
        spot: Spot,
    ) {
        let status = inputs.condition(robot).order_status();
        let status = status.map(|(_, status)| status);
        if robot.connected && status.is_some_and(|status| status.is_driving) {
            planner.note_driving(&self.robot_id);
        }

        self.base.settle_pending_release(inputs, robot);
        let order = inputs.fleet.open_order_of(&self.robot_id);
        if order.map(Update::of) == self.base.known {
            return;
        }
        self.base.known = order.map(Update::of);
        let Some(order) = order else {
            planner.halt(&self.robot_id);
            return;
        };

        // This controller did not give that release.
        let passed = status.map_or(0, |status| order.passed_sequence_id(status));
        let segments = order.segments_after(passed);
        planner.place(&self.robot_id, spot);
        planner.assume_granted(&self.robot_id, &segments);
        if let Some(plan_status) = planner.plan_status(&self.robot_id) {
            self.base.ends_at_step = plan_status.finished + segments.len();
        }
        for course in self.course.iter_mut().chain(&mut self.proposal) {
            course.lose_track();
        }
    }
}

/// Whether the vehicle says that it has come to the goal of this task's order.
pub(super) fn is_at_goal(inputs: &Inputs, robot: &Robot, task: &Task) -> bool {
    let order = inputs.fleet.open_order_of(&robot.robot_id);
    let Some((order, (_, status))) = order.zip(inputs.condition(robot).order_status()) else {
        return false;
    };
    order.task_id == task.task_id && order.is_goal_reached(status)
}

/// How much farther than usual a base has to reach, so that the vehicle need not brake for it.
///
/// A vehicle may report only at nodes. It is then taken to have driven on at full speed, up to the
/// next.
pub(super) fn lead_meters(inputs: &Inputs, robot: &Robot, route: &Route) -> f64 {
    let Some((reported_at, status)) = inputs.condition(robot).order_status() else {
        return 0.0;
    };
    let speeds_mps = route.segments.iter().map(|segment| segment.speed_mps);
    let speed_mps = speeds_mps.fold(0.0, f64::max);
    let decel_mps2 = robot.settings().drive().decel.unwrap_or(USUAL_DECEL_MPS2);
    let braking_meters = speed_mps * speed_mps / (2.0 * decel_mps2);
    let stopping_meters = braking_meters + speed_mps * ROUND_TRIP_SECONDS;
    let stopping_meters = stopping_meters.min(MAX_STOPPING_METERS);
    if !status.is_driving {
        return stopping_meters;
    }

    let pose = inputs.observation(robot).state.pose;
    let located_at = pose.map_or(reported_at, |(at, _)| at);
    let unseen_meters = speed_mps * (inputs.now - located_at).as_seconds_f64();
    let lengths_meters = route.segments.iter().map(|segment| segment.length_meters);
    let longest_edge_meters = lengths_meters.fold(0.0, f64::max);
    stopping_meters + unseen_meters.clamp(0.0, longest_edge_meters)
}
