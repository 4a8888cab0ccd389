//! The interpreter: given a position in a program and how things went there, it says what is next.
//!
//! It keeps no state of its own. A [`Position`] holds all that a run has to remember: where it is,
//! which branch it took, which attempt it is at, and what failed first. That is in the log, so any
//! leader carries on from it.

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use super::{Attempts, Leaf, Node, Program};
use crate::{Reason, mission::Circumstances, task::CurrentStep};

/// The default is the start of a program.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct Position {
    /// The nodes that hold the one it is at, the outermost first.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    enclosing: Vec<Enclosing>,
    /// Within the innermost list.
    node: usize,
    /// How many steps of a stretch lie behind.
    pub(crate) offset: usize,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, ToSchema)]
struct Enclosing {
    node: usize,
    part: Part,
}

/// Which list of an enclosing node a run is in.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all_fields = "camelCase")]
enum Part {
    Then,
    Else,
    Attempt {
        /// From 1.
        number: u32,
        first_failure: Option<Failure>,
    },
    OnFailure {
        first_failure: Failure,
    },
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct Failure {
    pub reason: Reason,
    pub step: CurrentStep,
}

#[derive(Debug, PartialEq)]
pub enum Next {
    /// There is a stretch, an action or a wait at this position.
    At(Position),
    Done,
    Failed {
        failure: Failure,
        /// Where a new run would have to take over.
        resume_at: Position,
    },
}

impl Position {
    /// The number of the attempt of the innermost `try`, or 1.
    pub(crate) fn attempt(&self) -> u32 {
        let mut parts = self.enclosing.iter().rev().map(|enclosing| &enclosing.part);
        let innermost = parts.find_map(|part| match part {
            Part::Attempt { number, .. } => Some(*number),
            Part::Then | Part::Else | Part::OnFailure { .. } => None,
        });
        innermost.unwrap_or(1)
    }

    /// The same place, with all attempts still to come.
    pub(crate) fn afresh(mut self) -> Self {
        for enclosing in &mut self.enclosing {
            if let Part::Attempt { .. } = enclosing.part {
                enclosing.part = FIRST_ATTEMPT;
            }
        }
        self
    }

    pub(crate) fn passed(mut self) -> Self {
        self.node += 1;
        self.offset = 0;
        self
    }

    /// The start of a list of the node that it is at.
    fn entering(mut self, part: Part) -> Self {
        self.enclosing.push(Enclosing {
            node: self.node,
            part,
        });
        self.node = 0;
        self.offset = 0;
        self
    }

    /// Moves to the node that holds the one it is at, and returns the part that it was in.
    fn leave(&mut self) -> Option<Part> {
        let enclosing = self.enclosing.pop()?;
        self.node = enclosing.node;
        self.offset = 0;
        Some(enclosing.part)
    }
}

const FIRST_ATTEMPT: Part = Part::Attempt {
    number: 1,
    first_failure: None,
};

impl Program {
    /// The first thing to do from a position on. It decides each `if` on the way.
    pub fn next_from(&self, mut position: Position, circumstances: &Circumstances) -> Next {
        loop {
            let outcome = match self.node_at(&position) {
                Some(Node::Leaf(_)) => return Next::At(position),
                Some(Node::Try(_)) => Ok(position.entering(FIRST_ATTEMPT)),
                Some(Node::If(branches)) => match branches.condition.holds(circumstances) {
                    Ok(true) => Ok(position.entering(Part::Then)),
                    Ok(false) => Ok(position.entering(Part::Else)),
                    Err(reason) => {
                        let step = branches.step.clone();
                        self.recover(position, Failure { reason, step })
                    }
                },
                None => self.leave_list(position),
            };
            match outcome {
                Ok(further) => position = further,
                Err(end) => return *end,
            }
        }
    }

    /// The next thing to do when the step at a position has failed.
    pub fn next_after_failure(
        &self,
        position: Position,
        failure: Failure,
        circumstances: &Circumstances,
    ) -> Next {
        match self.recover(position, failure) {
            Ok(further) => self.next_from(further, circumstances),
            Err(end) => *end,
        }
    }

    /// Where to go on at the end of a list, or else how the run ends.
    fn leave_list(&self, mut position: Position) -> Result<Position, Box<Next>> {
        let Some(part) = position.leave() else {
            return Err(Box::new(Next::Done));
        };
        let continues = self
            .try_at(&position)
            .is_some_and(|attempts| attempts.continues);
        match part {
            Part::OnFailure { first_failure } if !continues => {
                self.recover(position, first_failure)
            }
            Part::Then | Part::Else | Part::Attempt { .. } | Part::OnFailure { .. } => {
                Ok(position.passed())
            }
        }
    }

    /// Goes outwards to the first `try` that takes a failure up. If none does, the run ends.
    fn recover(&self, mut position: Position, mut failure: Failure) -> Result<Position, Box<Next>> {
        let mut resume_at = position.clone();
        while let Some(part) = position.leave() {
            match (part, self.try_at(&position)) {
                (
                    Part::Attempt {
                        number,
                        first_failure,
                    },
                    Some(attempts),
                ) => {
                    failure = first_failure.unwrap_or(failure);
                    if let Some(further) = after_attempt(attempts, number, &position, &failure) {
                        return Ok(further);
                    }
                }
                // The robot is no longer where the failed step left it, so the whole `try` is due.
                (Part::OnFailure { first_failure }, _) => {
                    failure = first_failure;
                    resume_at = position.clone();
                }
                (Part::Then | Part::Else | Part::Attempt { .. }, _) => {}
            }
        }
        Err(Box::new(Next::Failed { failure, resume_at }))
    }

    pub(crate) fn leaf_at(&self, position: &Position) -> Option<&Leaf> {
        match self.node_at(position)? {
            Node::Leaf(leaf) => Some(leaf),
            Node::If(_) | Node::Try(_) => None,
        }
    }

    fn try_at(&self, position: &Position) -> Option<&Attempts> {
        match self.node_at(position)? {
            Node::Try(attempts) => Some(attempts),
            Node::Leaf(_) | Node::If(_) => None,
        }
    }

    /// `None` at the end of a list.
    fn node_at(&self, position: &Position) -> Option<&Node> {
        let mut list = &self.nodes;
        for Enclosing { node, part } in &position.enclosing {
            list = match (list.get(*node)?, part) {
                (Node::If(branches), Part::Then) => &branches.then,
                (Node::If(branches), Part::Else) => &branches.otherwise,
                (Node::Try(attempts), Part::Attempt { .. }) => &attempts.steps,
                (Node::Try(attempts), Part::OnFailure { .. }) => &attempts.on_failure,
                (Node::Leaf(_) | Node::If(_) | Node::Try(_), _) => return None,
            };
        }
        list.get(position.node)
    }
}

/// Where the `try` at `position` goes on after a failed attempt, unless it gives up.
fn after_attempt(
    attempts: &Attempts,
    number: u32,
    position: &Position,
    first_failure: &Failure,
) -> Option<Position> {
    let position = position.clone();
    let first_failure = first_failure.clone();
    if number < attempts.count {
        Some(position.entering(Part::Attempt {
            number: number + 1,
            first_failure: Some(first_failure),
        }))
    } else if !attempts.on_failure.is_empty() {
        Some(position.entering(Part::OnFailure { first_failure }))
    } else if attempts.continues {
        Some(position.passed())
    } else {
        None
    }
}
