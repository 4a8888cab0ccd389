//! A run: the progress through the steps of a task, or of a mission that is replayed while
//! teaching.

use std::collections::VecDeque;

use retrace_contracts::mission::Step;
use serde::{Deserialize, Serialize};

use crate::{failure::Failure, route::Route, step::StepKind};

const REMEMBERED_ROUTES: usize = 32;

/// A task as the backend gives it.
pub(crate) struct Assignment {
    pub(crate) task_id: String,
    pub(crate) steps: Vec<Step>,
    /// With a map, its moves follow routes.
    pub(crate) map_version_id: Option<String>,
}

/// How a run ended. It is saved in the state file, so its serialized form must stay as it is.
#[derive(Clone, Serialize, Deserialize)]
pub(crate) enum Outcome {
    Done,
    Canceled,
    Failed(Failure),
}

/// How far the current step has come. Only a move on a map has the two route phases.
#[derive(Clone, Copy, Default, PartialEq)]
pub(crate) enum Phase {
    #[default]
    NotStarted,
    AwaitingRoute {
        /// The robot's uptime when it last asked for one.
        asked_at_seconds: f64,
    },
    FollowingRoute,
    /// The motors have their last goals, and the step ends once they rest and its time is up.
    Completing,
}

#[derive(Default)]
pub(crate) struct Run {
    /// A replay has none.
    pub(crate) task_id: Option<String>,
    pub(crate) map_version_id: Option<String>,
    pub(crate) paused: bool,

    steps: Vec<Step>,
    pub(crate) step_index: usize,
    pub(crate) phase: Phase,
    /// Time in this step, without pauses and forced stops.
    pub(crate) step_seconds: f64,

    /// The route of the current move.
    pub(crate) route: Option<Route>,
    /// A route that has come, and waits for a move to need it.
    pub(crate) next_route: Option<Route>,
    /// The newest is first.
    followed_route_ids: VecDeque<String>,
}

impl Run {
    pub(crate) fn of_task(assignment: Assignment) -> Self {
        Self {
            task_id: Some(assignment.task_id),
            map_version_id: assignment.map_version_id,
            steps: assignment.steps,
            ..Self::default()
        }
    }

    pub(crate) fn of_replay(steps: Vec<Step>) -> Self {
        Self {
            steps,
            ..Self::default()
        }
    }

    pub(crate) fn is_task(&self) -> bool {
        self.task_id.is_some()
    }

    /// `None` once every step is done.
    pub(crate) fn current_step(&self) -> Option<&Step> {
        self.steps.get(self.step_index)
    }

    pub(crate) fn current_step_id(&self) -> Option<String> {
        self.current_step().map(|step| step.step_id.clone())
    }

    /// The share of the steps that are done, from 0 to 1.
    pub(crate) fn progress(&self) -> f64 {
        self.step_index as f64 / self.steps.len().max(1) as f64
    }

    pub(crate) fn is_charging(&self) -> bool {
        self.current_step().and_then(StepKind::of) == Some(StepKind::Charge)
    }

    pub(crate) fn go_to_next_step(&mut self) {
        self.step_index += 1;
        self.phase = Phase::NotStarted;
        self.step_seconds = 0.0;
        self.route = None;
    }

    /// A route that was followed and comes again is a late copy.
    pub(crate) fn has_followed(&self, route: &Route) -> bool {
        self.followed_route_ids.contains(&route.id)
    }

    pub(crate) fn start_following(&mut self, route: Route) {
        self.followed_route_ids.push_front(route.id.clone());
        self.followed_route_ids.truncate(REMEMBERED_ROUTES);

        if self
            .next_route
            .as_ref()
            .is_some_and(|next| next.id == route.id)
        {
            self.next_route = None;
        }
        self.phase = Phase::FollowingRoute;
        self.route = Some(route);
    }
}

/// The mission that was last replayed in a teach session. It outlives its run, to say how that
/// ended.
pub(crate) struct Replay {
    pub(crate) mission_id: String,
    pub(crate) mission_version: u32,
    /// `None` while it runs.
    pub(crate) outcome: Option<Outcome>,
}
