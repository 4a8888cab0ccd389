//! How far a transport has come, as far as that bears on where its load is.

use super::{Task, TaskStatus, TaskType, TransportEnd};

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Stage {
    BeforePick,
    /// The robot may or may not have the load.
    Picking,
    Carrying,
}

impl Stage {
    /// By the id of a transport's step.
    pub fn at_step(step_id: &str) -> Self {
        let step = step_id.split('/').next().unwrap_or_default();
        let drop = TransportEnd::Drop;
        if step == TransportEnd::Pick.step_id() {
            Self::Picking
        } else if step == drop.step_id() || step == drop.approach_id() {
            Self::Carrying
        } else {
            Self::BeforePick
        }
    }
}

impl Task {
    /// Whether it is a transport that begins with a pick.
    pub fn picks(&self) -> bool {
        self.task_type == TaskType::PickDrop && self.parameters.from_point_id.is_some()
    }

    /// Whether it only drops a load that its robot already has.
    pub fn is_delivery(&self) -> bool {
        self.task_type == TaskType::PickDrop && self.parameters.from_point_id.is_none()
    }

    /// A task that has no pick is always before it.
    pub fn stage(&self) -> Stage {
        if !self.picks() {
            return Stage::BeforePick;
        }
        if self.picked_at.is_some() || self.status == TaskStatus::Completed {
            return Stage::Carrying;
        }
        if let Some(step) = &self.current_step {
            return Stage::at_step(&step.step_id);
        }
        // A robot that names no steps is given the route to the drop when it is at the pick.
        self.routed_step_id
            .as_deref()
            .map_or(Stage::BeforePick, Stage::at_step)
    }
}
