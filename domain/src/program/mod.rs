//! A program: what one run of a mission does, with every value filled in.
//!
//! - A `recipe` is all that a run's program is made from, and is in the log. The `binder` makes the
//!   program from it, with the values of a `scope` and the `points` of a map.
//! - Whatever is the same for every run with these arguments is settled then: calls are spelled
//!   out, each `repeat` is unrolled, and so is an `if` that asks only about parameters. The plain
//!   steps between what remains are *stretches*, and a robot is sent each as one task.
//! - The `interpreter` says what follows each stretch, and `history` tells what a run has done.

mod assembly;
mod binder;
mod control_flow;
mod filling;
mod history;
mod interpreter;
mod points;
mod recipe;
mod scope;
mod sequence;
#[cfg(test)]
mod tests;
mod transport;

use std::{collections::BTreeSet, sync::Arc};

pub use history::{StepHistory, StepRecord};
pub use interpreter::{Failure, Next, Position};
pub use recipe::{LoadedProgram, Recipe, Stop, Transport, Work};

use crate::{
    Hop, Refusal,
    map::MapVersion,
    mission::{
        Arguments, Condition, CustomAction, Derived, FlatStep, Library, ListedStep, Mission, Plan,
        SignalWait, StepBody, Template, Version, WrittenStep, plan::action_seconds,
    },
    task::CurrentStep,
};
use binder::Binder;
use points::PointFinder;

#[derive(Debug, Clone)]
pub struct Program {
    pub(crate) nodes: Vec<Node>,
    /// Every step that a robot may be sent, of every branch. It tells which robots can run it.
    pub robot_steps: Plan,
    /// Also counts the steps that the backend runs itself. Steps are indexed in the same way.
    pub step_count: usize,
    /// Those of the outermost mission, with the defaults of the ones that were not given.
    pub arguments: Arguments,
    pub signal_names: BTreeSet<String>,
    pub(crate) has_custom_actions: bool,
    /// Programs with the same fit the same robots.
    pub(crate) fingerprint_of_demands: u64,
}

#[derive(Debug, Clone)]
pub(crate) enum Node {
    Leaf(Leaf),
    If(Branches),
    Try(Attempts),
}

/// What takes time.
#[derive(Debug, Clone)]
pub(crate) enum Leaf {
    Stretch(Stretch),
    Action(SingleStep<CustomAction>),
    WaitForSignal(SingleStep<SignalWait>),
}

#[derive(Debug, Clone)]
pub(crate) struct Stretch {
    pub(crate) first_index: usize,
    /// Never empty.
    pub(crate) steps: Arc<[FlatStep]>,
}

/// A step that is in no stretch.
#[derive(Debug, Clone)]
pub(crate) struct SingleStep<T> {
    pub(crate) step: CurrentStep,
    pub(crate) name: Option<String>,
    pub(crate) payload: T,
}

#[derive(Debug, Clone)]
pub(crate) struct Branches {
    /// The `if` itself, with the index of the step after it.
    step: CurrentStep,
    condition: Condition,
    pub(crate) then: Vec<Node>,
    pub(crate) otherwise: Vec<Node>,
}

#[derive(Debug, Clone)]
pub(crate) struct Attempts {
    pub(crate) steps: Vec<Node>,
    count: u32,
    pub(crate) on_failure: Vec<Node>,
    /// Whether the run goes on when the attempts are spent.
    pub(crate) continues: bool,
}

impl Program {
    /// The program of any version that has passed its review, a draft too. With no map, no point
    /// can be found.
    pub fn of_version(
        library: &Library,
        mission: &Mission,
        version: &Version,
        arguments: &Arguments,
        map: Option<&MapVersion>,
    ) -> Result<Self, Refusal> {
        let mut points = PointFinder::on(map);
        Binder::new(library, &mut points).bind_mission(mission, version, Some(arguments))
    }

    /// What a version would run, with a guess for each parameter and each point.
    pub fn preview(
        library: &Library,
        mission: &Mission,
        version: &Version,
    ) -> Result<Self, Refusal> {
        let mut points = PointFinder::guessing();
        Binder::new(library, &mut points).bind_mission(mission, version, None)
    }

    /// The whole program, if it is one stretch. A robot can then run it with no help.
    pub fn as_one_plan(&self) -> Option<&Plan> {
        let is_one_stretch = matches!(self.nodes.as_slice(), [Node::Leaf(Leaf::Stretch(_))]);
        is_one_stretch.then_some(&self.robot_steps)
    }

    /// What it needs of a robot, and how long its actions take if nothing fails.
    pub fn derived(&self) -> Derived {
        Derived {
            required_capabilities: self.robot_steps.required_capabilities(),
            estimated_action_time_seconds: longest_action_seconds(&self.nodes),
        }
    }

    /// A plan of some of its steps.
    pub(crate) fn plan_of(&self, steps: Arc<[FlatStep]>) -> Plan {
        Plan {
            steps,
            ..self.robot_steps.clone()
        }
    }

    /// Every step, by its index.
    pub fn listed_steps(&self) -> Vec<ListedStep> {
        let leaves = leaves_of(&self.nodes).into_iter();
        leaves.flat_map(Leaf::listed_steps).collect()
    }
}

impl Leaf {
    /// The indexes of its steps.
    pub(crate) fn indexes(&self) -> std::ops::Range<usize> {
        let first = self.step(0).index;
        match self {
            Self::Stretch(stretch) => first..first + stretch.steps.len(),
            Self::Action(_) | Self::WaitForSignal(_) => first..first + 1,
        }
    }

    /// One of its steps, counted from its first.
    pub(crate) fn step(&self, offset: usize) -> CurrentStep {
        match self {
            Self::Stretch(stretch) => {
                let offset = offset.min(stretch.steps.len() - 1);
                let flat = &stretch.steps[offset];
                CurrentStep {
                    step_id: flat.step.step_id.clone(),
                    index: stretch.first_index + offset,
                    path: flat.path.clone(),
                }
            }
            Self::Action(action) => action.step.clone(),
            Self::WaitForSignal(wait) => wait.step.clone(),
        }
    }

    pub(crate) fn listed_steps(&self) -> Vec<ListedStep> {
        match self {
            Self::Stretch(stretch) => stretch
                .steps
                .iter()
                .map(|flat| listed(flat.step.clone().into(), flat.name.as_ref(), &flat.path))
                .collect(),
            Self::Action(action) => vec![action.listed(StepBody::Action)],
            Self::WaitForSignal(wait) => vec![wait.listed(StepBody::WaitForSignal)],
        }
    }
}

impl<T: Clone> SingleStep<T> {
    fn listed(&self, body_of: fn(Template<T>) -> StepBody) -> ListedStep {
        let body = body_of(Template::Fixed(self.payload.clone()));
        let step = WrittenStep::new(self.step.step_id.clone(), body);
        listed(step, self.name.as_ref(), &self.step.path)
    }
}

fn listed(mut step: WrittenStep, name: Option<&String>, path: &[Hop]) -> ListedStep {
    step.name = name.cloned();
    ListedStep {
        step,
        path: path.to_vec(),
    }
}

/// In the order in which they are written.
fn leaves_of(nodes: &[Node]) -> Vec<&Leaf> {
    let mut leaves = Vec::new();
    for node in nodes {
        match node {
            Node::Leaf(leaf) => leaves.push(leaf),
            Node::If(branches) => {
                leaves.extend(leaves_of(&branches.then));
                leaves.extend(leaves_of(&branches.otherwise));
            }
            Node::Try(attempts) => {
                leaves.extend(leaves_of(&attempts.steps));
                leaves.extend(leaves_of(&attempts.on_failure));
            }
        }
    }
    leaves
}

fn longest_action_seconds(nodes: &[Node]) -> f64 {
    let mut seconds = 0.0;
    for node in nodes {
        seconds += match node {
            Node::Leaf(Leaf::Stretch(stretch)) => action_seconds(&stretch.steps),
            Node::Leaf(Leaf::Action(_) | Leaf::WaitForSignal(_)) => 0.0,
            Node::If(branches) => {
                let then_seconds = longest_action_seconds(&branches.then);
                then_seconds.max(longest_action_seconds(&branches.otherwise))
            }
            Node::Try(attempts) => longest_action_seconds(&attempts.steps),
        };
    }
    seconds
}
