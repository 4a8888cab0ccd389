//! Binds the steps that hold other steps.

use serde_json::json;

use super::{
    Attempts, Branches, Node,
    binder::{Binder, Callee, Site},
    sequence::Sequence,
};
use crate::{
    Refusal,
    mission::{Circumstances, Condition, If, Operand, Repeat, Try, WrittenStep, payload},
    task::CurrentStep,
};

/// Each method returns `None` if the step has a fault.
impl Binder<'_, '_> {
    pub(super) fn add_if(
        &mut self,
        choice: &If,
        callee: Callee<'_>,
        site: &mut Site,
        sequence: &mut Sequence,
    ) -> Option<()> {
        let condition = Condition {
            left: self.bind_operand(&choice.condition.left, "left", callee, site)?,
            op: choice.condition.op,
            right: self.bind_operand(&choice.condition.right, "right", callee, site)?,
        };
        if condition.is_constant() {
            let (field, steps) = if self.decide_now(&condition, callee, site)? {
                ("then", &choice.then)
            } else {
                ("else", &choice.r#else)
            };
            self.add_steps(steps, callee, &site.block(field), sequence);
            return Some(());
        }

        self.signal_names
            .extend(condition.signal_names().map(str::to_owned));
        let branches = Branches {
            step: CurrentStep {
                step_id: site.id.clone(),
                index: self.next_index,
                path: site.path.clone(),
            },
            condition,
            then: self.bind_block(&choice.then, callee, &site.block("then")),
            otherwise: self.bind_block(&choice.r#else, callee, &site.block("else")),
        };
        sequence.add_node(Node::If(branches));
        Some(())
    }

    /// A parameter becomes its value, unless that is a guess. Both branches then stay.
    fn bind_operand(
        &mut self,
        operand: &Operand,
        side: &str,
        callee: Callee<'_>,
        site: &mut Site,
    ) -> Option<Operand> {
        let Operand::Parameter { .. } = operand else {
            return Some(operand.clone());
        };
        let field = format!("/payload/condition/{side}");
        let argument = self.argument_for(&json!(operand), &field, callee, site)?;
        let Some(value) = argument.value.filter(|_| !argument.is_guess) else {
            return Some(operand.clone());
        };

        match value.as_str() {
            Some(point) if argument.is_point => {
                let name = &self.points.find(point).ok()?.name;
                Some(Operand::Value(json!(name)))
            }
            Some(_) | None => Some(Operand::Value(value)),
        }
    }

    fn decide_now(
        &mut self,
        condition: &Condition,
        callee: Callee<'_>,
        site: &mut Site,
    ) -> Option<bool> {
        match condition.holds(&Circumstances::default()) {
            Ok(holds) => Some(holds),
            Err(reason) => {
                let refusal = Refusal::invalid("/payload/condition", "wrong_type", reason.message);
                self.filling(callee, site).report(refusal);
                None
            }
        }
    }

    pub(super) fn add_repeat(
        &mut self,
        repeat: &Repeat,
        callee: Callee<'_>,
        site: &mut Site,
        sequence: &mut Sequence,
    ) -> Option<()> {
        let mut times = self.filling(callee, site).fill(
            &repeat.times,
            "/payload/times",
            payload::read_times,
        )?;
        // What a preview finds of the steps must not depend on a guess of 0.
        if site.source.filled.iter().any(|filled| filled.is_guess) {
            times = times.max(1);
        }

        for round in 1..=times {
            let mut list = site.block("steps");
            list.id = format!("{}/{round}", site.id);
            let counted_before = self.counted;
            self.add_steps(&repeat.steps, callee, &list, sequence);

            if self.is_past_the_limit() {
                let per_round = self.counted - counted_before;
                let still_to_come = per_round.saturating_mul(u64::from(times - round));
                self.counted = self.counted.saturating_add(still_to_come);
                break;
            }
            // Each further round would only have the same faults.
            if !self.faults.is_empty() {
                break;
            }
        }
        Some(())
    }

    pub(super) fn add_try(
        &mut self,
        attempt: &Try,
        callee: Callee<'_>,
        site: &mut Site,
        sequence: &mut Sequence,
    ) -> Option<()> {
        let mut filling = self.filling(callee, site);
        let count = filling.fill(
            &attempt.attempts,
            "/payload/attempts",
            payload::read_attempts,
        )?;
        let continues =
            filling.fill(&attempt.r#continue, "/payload/continue", payload::read_flag)?;

        let mut tried = site.block("steps");
        tried.runs = site.runs.saturating_mul(u64::from(count));
        let attempts = Attempts {
            steps: self.bind_block(&attempt.steps, callee, &tried),
            count,
            on_failure: self.bind_block(&attempt.on_failure, callee, &site.block("onFailure")),
            continues,
        };
        sequence.add_node(Node::Try(attempts));
        Some(())
    }

    fn bind_block(&mut self, steps: &[WrittenStep], callee: Callee<'_>, list: &Site) -> Vec<Node> {
        let mut sequence = Sequence::default();
        self.add_steps(steps, callee, list, &mut sequence);
        sequence.into_nodes()
    }
}
