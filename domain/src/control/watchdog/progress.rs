//! When a robot last made progress with its task. Moving counts, and so does a rising battery.

use chrono::TimeDelta;

use crate::{
    DateTime,
    control::Inputs,
    robot::{Pose, Robot, RobotState, Timed, turn_rad},
    task::{Task, TaskStatus, WaitCause},
};

/// Smaller changes of a pose are sensor noise.
const MOVED_METERS: f64 = 0.1;
const TURNED_RAD: f64 = 0.1;
/// Actuators' positions are rounded to this many millimetres or degrees, for the same reason.
const ACTUATOR_RESOLUTION: f64 = 2.0;

/// Values of which any change is progress.
#[derive(PartialEq)]
struct Milestone {
    status: TaskStatus,
    step_index: Option<usize>,
    share_done: f64,
    actuator_positions: [Option<i64>; 4],
}

impl Milestone {
    fn of(task: &Task, state: &RobotState) -> Self {
        Self {
            status: task.status,
            step_index: task.current_step.as_ref().map(|step| step.index),
            share_done: task.progress,
            actuator_positions: [
                rounded(state.hoist_mm),
                rounded(state.telescope_mm),
                rounded(state.rotate_deg),
                rounded(state.grip_mm),
            ],
        }
    }
}

fn rounded(reported: Option<Timed<f64>>) -> Option<i64> {
    let (_, position) = reported?;
    Some((position / ACTUATOR_RESOLUTION).round() as i64)
}

/// How things stood when a task last made progress.
pub(super) struct Progress {
    milestone: Milestone,
    pose: Option<Pose>,
    /// The highest charge since the robot last moved. Counted from its lowest, a reading that
    /// flickers would be progress.
    battery_pct: Option<f64>,
    pub(super) made_at: DateTime,
    /// When something last held the task up, or else when it last made progress.
    excused_at: DateTime,
    /// The last progress was a rise of the battery.
    pub(super) has_battery_risen: bool,
    /// Since when the robot has been suspected of having lost the task.
    pub(super) unconfirmed_since: Option<DateTime>,
}

impl Progress {
    pub(super) fn made_now(inputs: &Inputs, robot: &Robot, task: &Task) -> Self {
        let state = &inputs.observation(robot).state;
        let is_unconfirmed = task.wait_cause() == Some(WaitCause::TaskUnconfirmed);
        Self {
            milestone: Milestone::of(task, state),
            pose: state.pose.map(|(_, pose)| pose),
            battery_pct: inputs.condition(robot).battery_pct(),
            made_at: inputs.now,
            excused_at: inputs.now,
            has_battery_risen: false,
            unconfirmed_since: is_unconfirmed.then_some(inputs.now),
        }
    }

    /// Starts afresh if there has been progress since. Otherwise the earlier values are kept, so
    /// that slow changes add up.
    pub(super) fn updated(mut self, inputs: &Inputs, robot: &Robot, task: &Task) -> Self {
        let mut current = Self::made_now(inputs, robot, task);
        if current.unconfirmed_since.is_some() && self.unconfirmed_since.is_some() {
            current.unconfirmed_since = self.unconfirmed_since;
        }

        if current.milestone != self.milestone || current.has_moved_from(&self) {
            return current;
        }
        if current.has_more_charge_than(&self) {
            current.has_battery_risen = true;
            return current;
        }

        self.pose = self.pose.or(current.pose);
        self.battery_pct = self.battery_pct.or(current.battery_pct);
        self.unconfirmed_since = current.unconfirmed_since;
        if is_excused(inputs, robot, task) {
            self.excused_at = inputs.now;
        }
        self
    }

    fn has_moved_from(&self, earlier: &Self) -> bool {
        let Some((pose, earlier_pose)) = self.pose.zip(earlier.pose) else {
            return false;
        };
        pose.distance(earlier_pose) > MOVED_METERS
            || turn_rad(earlier_pose.heading_rad, pose.heading_rad) > TURNED_RAD
    }

    fn has_more_charge_than(&self, earlier: &Self) -> bool {
        earlier.battery_pct.is_some() && self.battery_pct > earlier.battery_pct
    }

    pub(super) fn has_stood_for(&self, inputs: &Inputs, span: TimeDelta) -> bool {
        inputs.has_outlasted(self.made_at, span)
    }

    /// Counts only from when the task was last held up, because a robot that has only just been
    /// let go needs time to get moving.
    pub(super) fn has_stood_unexcused_for(&self, inputs: &Inputs, span: TimeDelta) -> bool {
        inputs.has_outlasted(self.excused_at, span)
    }
}

/// Whether the task is held up by a cause that is not its fault, or that has an alert of its own.
fn is_excused(inputs: &Inputs, robot: &Robot, task: &Task) -> bool {
    let condition = inputs.condition(robot);
    inputs.traffic.wait_of(&robot.robot_id).is_some()
        || task.wait_cause() == Some(WaitCause::TrafficBlocked)
        || inputs.fleet.is_duplicate(&robot.robot_id)
        || !robot.connected
        || condition.is_estopped()
        || condition.is_faulted()
}
