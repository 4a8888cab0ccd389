//! Gathers the nodes of a program, and joins the plain steps that follow each other into stretches.

use super::{Leaf, Node, Stretch};
use crate::mission::FlatStep;

#[derive(Default)]
pub(super) struct Sequence {
    nodes: Vec<Node>,
    /// The stretch that is still growing, and the index of its first step.
    steps: Vec<FlatStep>,
    first_index: usize,
}

impl Sequence {
    pub(super) fn add_step(&mut self, step: FlatStep, index: usize) {
        if self.steps.is_empty() {
            self.first_index = index;
        }
        self.steps.push(step);
    }

    pub(super) fn add_node(&mut self, node: Node) {
        self.end_stretch();
        self.nodes.push(node);
    }

    pub(super) fn into_nodes(mut self) -> Vec<Node> {
        self.end_stretch();
        self.nodes
    }

    fn end_stretch(&mut self) {
        if self.steps.is_empty() {
            return;
        }
        let stretch = Stretch {
            first_index: self.first_index,
            steps: std::mem::take(&mut self.steps).into(),
        };
        self.nodes.push(Node::Leaf(Leaf::Stretch(stretch)));
    }
}
