//! Turns the points of a teach session into the steps of a mission.
//!
//! A point gives a move if the pose has changed, and a step for each actuator that has. It is
//! compared with where the steps so far leave the robot, and not with the point before it, so that
//! small changes can't add up unnoticed.

use std::collections::HashSet;

use serde_json::json;
use strum::IntoEnumIterator;

use super::TeachSession;
use crate::{
    Faults, Refusal,
    mission::{
        Action, Expected, ExpectedPose, Frame, MAX_STEPS, Move, Offset, STATION, Step, StepBody,
        Target, Template, Tolerance, Verification, WrittenStep, free_step_id,
    },
    robot::{Actuator, Pose, Snapshot, turn_rad},
};

// Differences up to these are sensor noise.
const POSITION_NOISE_METERS: f64 = 0.01;
const HEADING_NOISE_RAD: f64 = 0.01;
const ACTUATOR_NOISE_MM_OR_DEG: f64 = 0.5;

impl TeachSession {
    /// The steps that take a robot through the recorded points. A point's last step verifies it.
    /// Given the frame of a station, each pose is an offset from the parameter `station`.
    pub fn steps(&self, station: Option<Frame>) -> Result<Vec<WrittenStep>, Refusal> {
        let mut steps = Vec::new();
        let mut step_ids = HashSet::new();
        let mut reached = Snapshot::default();

        for (point, _) in &self.points {
            let mut actions = advance(&mut reached, &point.snapshot)
                .into_iter()
                .peekable();
            while let Some(action) = actions.next() {
                let step_id = free_step_id(&mut step_ids, steps.len() + 1);
                let mut step = Step::new(step_id, action);
                if actions.peek().is_none() {
                    step.verification = Some(verification_of(&point.snapshot));
                }

                let mut written = WrittenStep::from(step);
                written.name.clone_from(&point.label);
                if let Some((frame, pose)) = station.zip(point.snapshot.pose) {
                    make_relative(&mut written, frame.offset_of(pose));
                }
                steps.push(written);
            }
        }

        if steps.is_empty() {
            let detail = "the session has recorded nothing";
            return Err(Refusal::conflict("no_points", detail));
        }
        let mut faults = Faults::default();
        faults.check_length("/steps", steps.len(), MAX_STEPS);
        faults.into_result(steps)
    }
}

/// Puts an offset from the station in place of the pose that a step moves to or expects.
fn make_relative(step: &mut WrittenStep, offset: Offset) {
    let relative_pose = json!({"point": {"param": STATION}, "offset": offset});

    if let StepBody::ForRobot(action) = &mut step.body
        && matches!(action, Template::Fixed(Action::MoveToPoint(_)))
    {
        let mut json = action.to_json();
        json["payload"] = relative_pose.clone();
        *action = Template::Open(json);
    }
    if let Some(verification) = &mut step.verification {
        let mut json = verification.to_json();
        json["expected"]["pose"] = relative_pose;
        *verification = Template::Open(json);
    }
}

/// Returns the actions that take a robot from `reached` to `goal`, and applies them to `reached`.
fn advance(reached: &mut Snapshot, goal: &Snapshot) -> Vec<Action> {
    let mut actions = Vec::new();

    if let Some(pose) = goal.pose
        && (reached.pose.is_none_or(|from| poses_differ(from, pose)) || reached.level != goal.level)
    {
        actions.push(move_to(pose, goal.level.clone()));
        reached.level.clone_from(&goal.level);
        reached.pose = Some(pose);
    }

    for actuator in Actuator::iter() {
        if actuator_differs(actuator, reached, goal)
            && let Some(target) = Target::taught(actuator, goal)
        {
            set_position(reached, actuator, target.value());
            actions.push(Action::actuate(actuator, target));
        }
    }
    reached.grip_state = goal.grip_state;

    actions
}

fn poses_differ(from: Pose, to: Pose) -> bool {
    from.distance(to) > POSITION_NOISE_METERS
        || turn_rad(from.heading_rad, to.heading_rad) > HEADING_NOISE_RAD
}

fn actuator_differs(actuator: Actuator, reached: &Snapshot, goal: &Snapshot) -> bool {
    match (reached.position(actuator), goal.position(actuator)) {
        (Some(from), Some(to)) => (to - from).abs() > ACTUATOR_NOISE_MM_OR_DEG,
        (None, Some(_)) => true,
        // Some robots report no position for the grip, but only whether it is open.
        (_, None) => actuator == Actuator::Grip && reached.grip_state != goal.grip_state,
    }
}

fn set_position(snapshot: &mut Snapshot, actuator: Actuator, position: Option<f64>) {
    match actuator {
        Actuator::Hoist => snapshot.hoist_mm = position,
        Actuator::Telescope => snapshot.telescope_mm = position,
        Actuator::Rotate => snapshot.rotate_deg = position,
        Actuator::Grip => snapshot.grip_mm = position,
    }
}

fn move_to(pose: Pose, level: Option<String>) -> Action {
    Action::MoveToPoint(Move {
        level,
        x: Some(pose.x),
        y: Some(pose.y),
        heading_rad: Some(pose.heading_rad),
        ..Move::default()
    })
}

fn verification_of(snapshot: &Snapshot) -> Verification {
    let pose = snapshot.pose.map(|pose| ExpectedPose {
        x: pose.x,
        y: pose.y,
        heading_rad: Some(pose.heading_rad),
    });
    Verification {
        expected: Expected {
            pose,
            hoist_mm: snapshot.hoist_mm,
            telescope_mm: snapshot.telescope_mm,
            rotate_deg: snapshot.rotate_deg,
            grip_mm: snapshot.grip_mm,
        },
        tolerance: Tolerance::default(),
    }
}
