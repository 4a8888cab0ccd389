//! When a robot last showed that it is getting on with its task. Moving counts, and so does a rising battery.

use chrono::TimeDelta;

use crate::{
    DateTime,
    control::Inputs,
    robot::{Pose, Robot, turn_rad},
    task::{Hindrance, Task, TaskStatus},
};

/// Smaller changes are sensor noise.
const MOVED_METERS: f64 = 0.1;
const TURNED_RAD: f64 = 0.1;

/// What changes only when the task gets on.
#[derive(Debug, Clone, PartialEq)]
struct Milestone {
    status: TaskStatus,
    step: Option<usize>,
    share: f64,
    actuators: [Option<i64>; 4],
}

#[derive(Debug, Clone)]
pub(super) struct Progress {
    milestone: Milestone,
    pose: Option<Pose>,
    /// The highest charge since the robot last moved. Counting from its lowest, a reading that flickers would be progress.
    battery_pct: Option<f64>,
    pub(super) made_at: DateTime,
    /// When something last held the task up, or else when it last got on.
    excused_at: DateTime,
    pub(super) has_battery_risen: bool,
    /// Since when the robot has been suspected of having lost the task.
    pub(super) doubted_since: Option<DateTime>,
}

impl Progress {
    pub(super) fn updated(
        before: Option<Self>,
        inputs: &Inputs,
        robot: &Robot,
        task: &Task,
    ) -> Self {
        let state = &inputs.observation(robot).state;
        let actuators = [
            state.hoist_mm,
            state.telescope_mm,
            state.rotate_deg,
            state.grip_mm,
        ];
        let is_doubted = task.hindrance() == Some(Hindrance::TaskUnconfirmed);
        let mut now = Self {
            milestone: Milestone {
                status: task.status,
                step: task.current_step.as_ref().map(|step| step.index),
                share: task.progress,
                actuators: actuators
                    .map(|position| position.map(|(_, position)| (position / 2.0).round() as i64)),
            },
            pose: state.pose.map(|(_, pose)| pose),
            battery_pct: inputs.condition(robot).battery_pct(),
            made_at: inputs.now,
            excused_at: inputs.now,
            has_battery_risen: false,
            doubted_since: is_doubted.then_some(inputs.now),
        };
        let Some(before) = before else { return now };
        now.doubted_since = now
            .doubted_since
            .and(before.doubted_since.or(now.doubted_since));
        if now.milestone != before.milestone || now.has_moved_from(&before) {
            return now;
        }
        if now
            .battery_pct
            .zip(before.battery_pct)
            .is_some_and(|(now, before)| now > before)
        {
            return Self {
                has_battery_risen: true,
                ..now
            };
        }
        Self {
            pose: before.pose.or(now.pose),
            battery_pct: before.battery_pct.or(now.battery_pct),
            doubted_since: now.doubted_since,
            excused_at: if is_held_up(inputs, robot, task) {
                inputs.now
            } else {
                before.excused_at
            },
            ..before
        }
    }

    fn has_moved_from(&self, before: &Self) -> bool {
        self.pose.zip(before.pose).is_some_and(|(now, before)| {
            now.distance(before) > MOVED_METERS
                || turn_rad(before.heading_rad, now.heading_rad) > TURNED_RAD
        })
    }

    pub(super) fn has_stood_for(&self, inputs: &Inputs, span: TimeDelta) -> bool {
        inputs.has_outlasted(self.made_at, span)
    }

    /// A robot that has only just been let go needs time to get moving.
    pub(super) fn has_stood_unexcused_for(&self, inputs: &Inputs, span: TimeDelta) -> bool {
        inputs.has_outlasted(self.excused_at, span)
    }
}

/// By a cause that is no fault of the task, or that has an alert of its own.
fn is_held_up(inputs: &Inputs, robot: &Robot, task: &Task) -> bool {
    let condition = inputs.condition(robot);
    inputs.traffic.wait_of(&robot.robot_id).is_some()
        || task.hindrance() == Some(Hindrance::TrafficBlocked)
        || inputs.fleet.is_duplicate(&robot.robot_id)
        || !robot.connected
        || condition.is_estopped()
        || condition.is_faulted()
}
