//! Carries out a VDA 5050 order, a tick at a time. Every action is done at rest, one after the
//! other.

use retrace_contracts::mission::{GripState, Point};
use retrace_vda5050::Order;

use super::Runtime;
use crate::{
    command::Goal,
    drive::Waypoint,
    geometry::{distance, position_of},
    mode::Mode,
    motor::Actuator,
    notice::Notice,
    order::{Progress, Rejection, RejectionKind, Stop, position_of_node},
    tick::TICK_SECONDS,
};

/// A pick or a drop takes at least this long.
const HANDLING_SECONDS: f64 = 1.0;
const FULL_PCT: f64 = 100.0;
/// A drive that has ended farther than this from its node was interrupted.
const AT_NODE_METERS: f64 = 0.3;

impl Runtime {
    /// An order that it already has is ignored.
    pub(crate) fn take_order(&mut self, order: Order) {
        if self.orders.has(&order) {
            return;
        }
        let ids = (order.order_id.clone(), order.order_update_id);
        let outcome = if self.mode == Mode::Manual {
            Err((RejectionKind::NotAvailable, "it is in manual mode".into()))
        } else if self.is_cancelling() {
            Err((
                RejectionKind::OtherOrderActive,
                "it is still stopping".into(),
            ))
        } else {
            let here = position_of(self.localization.pose);
            self.orders.take(order, here, &self.config.vda5050.map_id)
        };

        if let Err((kind, description)) = outcome {
            self.orders.rejection = Some(Rejection {
                kind,
                description,
                order: Some(ids),
            });
        }
        self.notify(Notice::StatusChanged);
    }

    pub(super) fn advance_order(&mut self) {
        if self.orders.is_charging && self.inputs.battery_pct >= FULL_PCT {
            self.orders.is_charging = false;
            self.notify(Notice::StatusChanged);
        }
        self.finish_cancellation();
        if !self.orders.is_active() {
            return;
        }
        if self.mode == Mode::Manual {
            self.drop_order("the robot was put into manual mode");
            return;
        }
        if self.orders.is_paused || self.safety.forced_stop().is_some() {
            return;
        }

        match self.orders.due_action() {
            Some(index) => self.advance_action(index),
            None => {
                self.hand_base_to_drive();
                self.pass_next_node();
            }
        }
    }

    pub(super) fn drop_order(&mut self, reason: &str) {
        self.orders.close(reason);
        self.halt();
        self.notify(Notice::StatusChanged);
    }

    /// The drive gets the released nodes, up to the first at which the robot has to stand.
    fn hand_base_to_drive(&mut self) {
        for stop in self.orders.stops.iter_mut() {
            if !stop.node.released {
                return;
            }
            if !stop.is_handed_to_drive {
                stop.is_handed_to_drive = true;
                self.orders.is_charging = false;
                for waypoint in waypoints_to(stop) {
                    self.drive.append(waypoint);
                }
                self.drive.final_heading_rad = heading_at(stop);
            }
            if has_to_stand_at(stop) {
                return;
            }
        }
    }

    fn pass_next_node(&mut self) {
        let Some(stop) = self
            .orders
            .stops
            .front()
            .filter(|stop| stop.is_handed_to_drive)
        else {
            return;
        };
        let is_ahead = self.drive.current_segment() == Some(stop.node.sequence_id as usize);
        if is_ahead || (has_to_stand_at(stop) && self.drive.is_busy()) {
            return;
        }

        let here = position_of(self.localization.pose);
        let node = stop.node.clone();
        if position_of_node(&node).is_some_and(|there| distance(here, there) > AT_NODE_METERS) {
            self.drop_order("the drive has stopped on the way");
            return;
        }
        self.orders.stops.pop_front();
        self.orders.pass(&node);
        self.notify(Notice::StatusChanged);
    }

    fn advance_action(&mut self, index: usize) {
        let tracked = &mut self.orders.actions[index];
        let action = tracked.action.clone();
        tracked.running_seconds += TICK_SECONDS;
        let has_had_its_time = tracked.running_seconds >= HANDLING_SECONDS;

        if tracked.progress == Progress::Waiting {
            tracked.progress = Progress::Running;
            if let Err(reason) = self.begin_action(&action.action_type) {
                self.orders.actions[index].end(Err(reason));
            }
        } else if has_had_its_time && !self.is_moving() {
            self.take_effect_of(&action.action_type, &action.action_id);
            self.orders.actions[index].end(Ok(()));
        } else {
            return;
        }
        self.notify(Notice::StatusChanged);
    }

    fn begin_action(&mut self, action_type: &str) -> Result<(), String> {
        let has_load = self.memory.load_picked_by.is_some();
        let grip = match action_type {
            "pick" if has_load => return Err("it has a load already".into()),
            "drop" if !has_load => return Err("it has no load".into()),
            "pick" => GripState::Close,
            "drop" => GripState::Open,
            _ => return Ok(()),
        };
        if !self.has_actuator(Actuator::Grip) {
            return Ok(());
        }
        let moving = self.actuate(Actuator::Grip, Goal::Grip(grip));
        moving.map_err(|failure| failure.message)
    }

    pub(super) fn take_effect_of(&mut self, action_type: &str, action_id: &str) {
        match action_type {
            "pick" => self.memory.load_picked_by = Some(action_id.to_owned()),
            "drop" => self.memory.load_picked_by = None,
            "startCharging" => self.orders.is_charging = true,
            "stopCharging" => self.orders.is_charging = false,
            _ => {}
        }
        self.needs_saving = true;
    }
}

fn heading_at(stop: &Stop) -> Option<f64> {
    stop.node.node_position.as_ref()?.theta
}

fn has_to_stand_at(stop: &Stop) -> bool {
    !stop.node.actions.is_empty() || heading_at(stop).is_some()
}

fn waypoints_to(stop: &Stop) -> Vec<Waypoint> {
    let mut points: Vec<Point> = Vec::new();
    if let Some(trajectory) = &stop.edge.trajectory
        && let [_start, corners @ .., _end] = trajectory.control_points.as_slice()
    {
        points.extend(corners.iter().map(|corner| Point {
            x: corner.x,
            y: corner.y,
        }));
    }
    points.extend(position_of_node(&stop.node));

    let speed_limit_mps = stop.edge.max_speed.or(stop.edge.maximum_speed);
    let waypoints = points.into_iter().map(|position| Waypoint {
        position,
        speed_limit_mps: speed_limit_mps.unwrap_or(f64::MAX),
        segment: Some(stop.node.sequence_id as usize),
    });
    waypoints.collect()
}
