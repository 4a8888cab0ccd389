//! A dry run: whether a robot could run a program, and how long each step would take it.
//!
//! Every branch is checked. The steps that are listed and timed are those of the longer branch of
//! each `if`, and of the first attempt of each `try`.

use serde::Serialize;
use utoipa::ToSchema;

use super::{
    ListedStep,
    estimator::{Estimator, Posture},
    prediction::Prediction,
};
use crate::{
    Fault, Faults,
    map::Graph,
    program::{Attempts, Leaf, Node, Program},
    robot::{Robot, Snapshot},
};

#[derive(Debug, Default, Serialize, ToSchema)]
#[serde(rename_all = "camelCase")]
pub struct DryRun {
    /// Whether the robot would be given the mission, and nothing in it is bound to fail.
    pub ok: bool,
    pub steps: Vec<TimedStep>,
    pub total_seconds: f64,
    pub faults: Vec<Fault>,
    /// What could not be checked or timed.
    pub warnings: Vec<Fault>,
}

#[derive(Debug, Serialize, ToSchema)]
#[serde(rename_all = "camelCase")]
pub struct TimedStep {
    #[serde(flatten)]
    step: ListedStep,
    estimated_seconds: f64,
}

/// The robot that a program is tried on.
pub struct Trial<'a> {
    pub robot: &'a Robot,
    pub takes_custom_actions: bool,
    pub start: &'a Snapshot,
    /// That of the map on which it would drive.
    pub graph: Option<&'a Graph>,
}

impl DryRun {
    /// `faults` are those that were found before there was a program.
    pub fn of(program: Option<&Program>, trial: &Trial<'_>, mut faults: Faults) -> Self {
        let mut walk = Walk {
            estimator: Some(Estimator::new(trial.robot, trial.graph)),
            faults: &mut faults,
        };
        let mut course = Course {
            prediction: Prediction::starting_at(trial.start),
            posture: Posture::of(trial.start),
            steps: Vec::new(),
        };
        if let Some(program) = program {
            program.check(trial.robot, trial.takes_custom_actions, walk.faults);
            walk.follow(&program.nodes, &mut course);
        }
        let warnings = walk.estimator.map(Estimator::into_warnings);

        let is_ok = faults.is_empty();
        Self {
            ok: is_ok,
            total_seconds: course.seconds(),
            steps: course.steps,
            faults: without_repeats(faults),
            warnings: warnings.unwrap_or_default(),
        }
    }
}

impl Program {
    /// The verifications that can't hold, wherever a robot starts.
    pub fn contradictions(&self) -> Vec<Fault> {
        let mut faults = Faults::default();
        let mut walk = Walk {
            estimator: None,
            faults: &mut faults,
        };
        walk.follow(&self.nodes, &mut Course::default());
        without_repeats(faults)
    }
}

/// Each round of a `repeat` has the same faults.
fn without_repeats(faults: Faults) -> Vec<Fault> {
    let mut distinct = Vec::new();
    for fault in faults.into_list() {
        if !distinct.contains(&fault) {
            distinct.push(fault);
        }
    }
    distinct
}

/// One way through some nodes.
#[derive(Default)]
struct Course {
    prediction: Prediction,
    posture: Posture,
    steps: Vec<TimedStep>,
}

impl Course {
    fn seconds(&self) -> f64 {
        let times = self.steps.iter().map(|step| step.estimated_seconds);
        times.fold(0.0, |sum, seconds| sum + seconds)
    }

    /// A course that begins where this one ends.
    fn branch(&self) -> Self {
        Self {
            prediction: self.prediction.clone(),
            posture: self.posture.clone(),
            steps: Vec::new(),
        }
    }

    /// Goes on with a branch, though the robot may be as after the other.
    fn join(&mut self, taken: Self, other: &Prediction) {
        self.prediction = taken.prediction.either(other);
        self.posture = taken.posture;
        self.steps.extend(taken.steps);
    }
}

struct Walk<'a> {
    /// With none, nothing is timed.
    estimator: Option<Estimator<'a>>,
    faults: &'a mut Faults,
}

impl Walk<'_> {
    fn follow(&mut self, nodes: &[Node], course: &mut Course) {
        for node in nodes {
            match node {
                Node::Leaf(leaf) => self.follow_leaf(leaf, course),
                Node::If(branches) => {
                    self.warn(
                        "branch_assumed",
                        "of each `if`, the longer branch was timed",
                    );
                    let then = self.follow_branch(&branches.then, course.branch());
                    let otherwise = self.follow_branch(&branches.otherwise, course.branch());
                    if then.seconds() >= otherwise.seconds() {
                        course.join(then, &otherwise.prediction);
                    } else {
                        course.join(otherwise, &then.prediction);
                    }
                }
                Node::Try(attempts) => self.follow_try(attempts, course),
            }
        }
    }

    fn follow_try(&mut self, attempts: &Attempts, course: &mut Course) {
        // A `try` is there to test what is not certain, so it is not held to the state before it.
        let mut uncertain = course.branch();
        uncertain.prediction = Prediction::default();
        let failed = self.follow_branch(&attempts.on_failure, uncertain.branch());
        let succeeded = self.follow_branch(&attempts.steps, uncertain);

        let other = if attempts.continues {
            failed.prediction
        } else {
            succeeded.prediction.clone()
        };
        course.join(succeeded, &other);
    }

    fn follow_branch(&mut self, nodes: &[Node], mut course: Course) -> Course {
        self.follow(nodes, &mut course);
        course
    }

    fn follow_leaf(&mut self, leaf: &Leaf, course: &mut Course) {
        let mut times = Vec::new();
        match leaf {
            Leaf::Stretch(stretch) => {
                for flat in stretch.steps.iter() {
                    course.prediction.take_step(flat, self.faults);
                    if let Some(estimator) = &mut self.estimator {
                        times.push(estimator.time_step(flat, &mut course.posture, self.faults));
                    }
                }
            }
            Leaf::Action(_) => {
                self.warn("not_timed", "the time of a maker's own action is not known");
                course.prediction = Prediction::default();
                times.push(0.0);
            }
            Leaf::WaitForSignal(_) => {
                self.warn("not_timed", "the wait for a signal was not timed");
                times.push(0.0);
            }
        }

        for (step, estimated_seconds) in leaf.listed_steps().into_iter().zip(times) {
            course.steps.push(TimedStep {
                step,
                estimated_seconds,
            });
        }
    }

    fn warn(&mut self, code: &'static str, detail: &str) {
        if let Some(estimator) = &mut self.estimator {
            estimator.warn(code, detail);
        }
    }
}
