//! Checks how a draft uses its parameters, and what it passes to the missions that it calls.
//!
//! Each called version was checked in the same way when it was published, so this holds through
//! every level of nesting.

use serde_json::Value;

use super::{
    Call, Condition, Library, Operand, Parameter, ParameterType, StepBody, Version, WrittenStep,
    all_steps,
    nesting::hop,
    parameter::split_reference,
    template::{Slot, reference_in},
};
use crate::{Faults, Hop, refusal::escape_pointer_token};

pub(super) fn check(library: &Library, draft: &Version, faults: &mut Faults) {
    let mut checker = TypeChecker {
        library,
        parameters: &draft.parameters,
        faults,
    };
    for found in all_steps(&draft.steps) {
        checker.check_step(found.step, &found.pointer);
    }
}

struct TypeChecker<'a> {
    library: &'a Library,
    /// Those of the draft.
    parameters: &'a [Parameter],
    faults: &'a mut Faults,
}

impl<'a> TypeChecker<'a> {
    fn check_step(&mut self, step: &WrittenStep, step_pointer: &str) {
        if let Some(verification) = &step.verification {
            let pointer = format!("{step_pointer}/verification");
            self.check_slots(verification.slots("verification"), &pointer);
        }

        let pointer = format!("{step_pointer}/payload");
        match &step.body {
            StepBody::ForRobot(action) => self.check_slots(action.slots(""), step_pointer),
            StepBody::WaitForSignal(wait) => self.check_slots(wait.slots("payload"), &pointer),
            StepBody::Action(action) => self.check_slots(action.slots("payload"), &pointer),
            StepBody::MissionRef(call) => self.check_call(call, &pointer),
            StepBody::If(choice) => {
                self.check_condition(&choice.condition, &format!("{pointer}/condition"));
            }
            StepBody::Repeat(repeat) => {
                self.check_slots(repeat.times.slots("times"), &format!("{pointer}/times"));
            }
            StepBody::Try(attempt) => {
                let attempts = attempt.attempts.slots("attempts");
                self.check_slots(attempts, &format!("{pointer}/attempts"));
                let continues = attempt.r#continue.slots("continue");
                self.check_slots(continues, &format!("{pointer}/continue"));
            }
        }
    }

    fn check_slots(&mut self, slots: Vec<Slot>, template_pointer: &str) {
        for slot in slots {
            let pointer = format!("{template_pointer}{}", slot.pointer);
            let parameter = self.referenced(&slot.reference, &pointer);
            if let Some((parameter, wanted)) = parameter.zip(slot.wanted_type()) {
                self.require_type(parameter, wanted, &pointer);
            }
        }
    }

    /// The parameter whose value a reference stands for. It is `None` for a key of a point's
    /// metadata too, whose type only a run can tell.
    fn referenced(&mut self, reference: &str, pointer: &str) -> Option<&'a Parameter> {
        let (name, metadata_key) = split_reference(reference);
        let declared = self
            .parameters
            .iter()
            .find(|declared| declared.name == name);
        let Some(parameter) = declared else {
            let detail = format!("the mission has no parameter `{name}`");
            self.faults.add(pointer, "unknown_parameter", detail);
            return None;
        };
        if metadata_key.is_some() {
            self.require_type(parameter, ParameterType::Point, pointer);
            return None;
        }
        Some(parameter)
    }

    fn require_type(&mut self, parameter: &Parameter, wanted: ParameterType, pointer: &str) {
        if parameter.r#type != wanted {
            let name = &parameter.name;
            let detail = format!(
                "`{name}` is a {}, and this takes a {wanted}",
                parameter.r#type
            );
            self.faults.add(pointer, "wrong_type", detail);
        }
    }

    fn check_condition(&mut self, condition: &Condition, pointer: &str) {
        let left = self.type_of(&condition.left, &format!("{pointer}/left"));
        let right = self.type_of(&condition.right, &format!("{pointer}/right"));

        let mut known_types = [left, right].into_iter().flatten();
        if let Some((left, right)) = left.zip(right)
            && left != right
        {
            let detail = format!("it compares a {left} with a {right}");
            self.faults.add(pointer, "wrong_type", detail);
        } else if condition.op.needs_numbers()
            && let Some(other) = known_types.find(|known| *known != ParameterType::Number)
        {
            let detail = format!("{} compares numbers, and this is a {other}", condition.op);
            self.faults.add(pointer, "wrong_type", detail);
        }
    }

    /// `None` if only a run can tell. A point is compared by its name.
    fn type_of(&mut self, operand: &Operand, pointer: &str) -> Option<ParameterType> {
        match operand {
            Operand::Value(value) => ParameterType::of(value),
            Operand::Robot { robot } => Some(robot.value_type()),
            Operand::Signal { .. } => None,
            Operand::Parameter { param } => match self.referenced(param, pointer)?.r#type {
                ParameterType::Point => Some(ParameterType::Text),
                other => Some(other),
            },
        }
    }

    fn check_call(&mut self, call: &Call, call_pointer: &str) {
        // The check of the nesting reports a version that is not there.
        let Some((mission, version)) = self.library.released(call.pin()) else {
            return;
        };
        let called = hop(mission, version.version, None);
        let pointer_to = |name| format!("{call_pointer}/arguments/{}", escape_pointer_token(name));

        for name in call.arguments.keys() {
            if version.parameter(name).is_none() {
                let detail = format!("\"{}\" has no parameter `{name}`", called.name);
                let fault = self
                    .faults
                    .add(&pointer_to(name), "unknown_parameter", detail);
                fault.path = vec![called.clone()];
            }
        }
        for parameter in version.parameters.iter() {
            let pointer = pointer_to(&parameter.name);
            match call.arguments.get(&parameter.name) {
                Some(argument) => self.check_argument(argument, parameter, &called, &pointer),
                None if parameter.default.is_some() => {}
                None => {
                    let detail = format!("\"{}\" needs `{}`", called.name, parameter.name);
                    let fault = self.faults.add(&pointer, "missing_argument", detail);
                    fault.path = vec![called.clone()];
                }
            }
        }
    }

    fn check_argument(
        &mut self,
        argument: &Value,
        taking: &Parameter,
        called: &Hop,
        pointer: &str,
    ) {
        let Some(reference) = reference_in(argument) else {
            if let Some(fault) = taking.check_value(argument, pointer, self.faults) {
                fault.path = vec![called.clone()];
            }
            return;
        };
        let Some(passed) = self.referenced(reference, pointer) else {
            return;
        };
        self.require_type(passed, taking.r#type, pointer);

        // Where the ranges only differ, each run checks its own value.
        if lies_below(passed, taking) || lies_below(taking, passed) {
            let detail = format!(
                "no value of `{}` is within the range of `{}` in \"{}\"",
                passed.name, taking.name, called.name
            );
            let fault = self.faults.add(pointer, "out_of_range", detail);
            fault.path = vec![called.clone()];
        }
    }
}

fn lies_below(lower: &Parameter, upper: &Parameter) -> bool {
    lower.max.zip(upper.min).is_some_and(|(max, min)| max < min)
}
