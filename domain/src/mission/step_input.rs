//! Reads steps from what people write, and checks all that needs no other mission and no robot.
//!
//! Each `pointer` is the JSON pointer to the thing that is read or checked.

use std::{collections::HashSet, ops::RangeInclusive};

use serde::{Deserialize, Serialize};
use serde_json::{Value, json};
use utoipa::ToSchema;

use super::{
    Action, Call, Condition, If, MAX_DEPTH, MAX_STEPS, Operand, ParameterType, Repeat, StepBody,
    Template, Try, WrittenStep, free_step_id,
    payload::{self, DURATIONS_SECONDS, Reader},
    step_schema::WrittenVerification,
    template::{is_open, with_placeholders},
};
use crate::{
    Faults,
    robot::{Actuator, MAX_MAGNITUDE},
};

const MAX_STEP_ID_BYTES: usize = 64;
/// The fields of a payload that hold steps.
pub(super) const BLOCK_FIELDS: [&str; 4] = ["then", "else", "steps", "onFailure"];
pub(super) const VERSION_NUMBERS: RangeInclusive<f64> = 1.0..=MAX_MAGNITUDE;

/// A step as it is written. `NAVIGATE`, `ACTUATE` (with `payload.axis`), `WAIT`, `CALL_MISSION` and
/// `ASSERT` are other spellings of `type`.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
pub struct StepInput {
    // A step with none is given one.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub step_id: Option<String>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub name: Option<String>,
    pub r#type: String,
    // Its shape depends on `type`, so it is read once that is known.
    pub payload: Value,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub required_time_seconds: Option<f64>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    #[schema(schema_with = WrittenVerification::schema, required = false)]
    pub verification: Option<Value>,
}

#[derive(Deserialize)]
struct RepeatInput {
    times: Value,
    steps: Vec<Value>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct TryInput {
    steps: Vec<Value>,
    attempts: Option<Value>,
    on_failure: Option<Vec<Value>>,
    r#continue: Option<Value>,
}

/// Reads the steps at `/steps`, and adds a fault for everything that is wrong with them.
pub fn read_steps(inputs: Vec<Value>, faults: &mut Faults) -> Vec<WrittenStep> {
    let all_inputs = with_held_steps(&inputs);
    if all_inputs.len() > MAX_STEPS {
        let count = all_inputs.len() as f64;
        let what = "the number of steps";
        faults.add_over_limit("/steps", "too_many_steps", what, count, MAX_STEPS as f64);
        return Vec::new();
    }

    let given_ids = all_inputs.iter().filter_map(|step| step["stepId"].as_str());
    let mut reader = StepReader {
        taken_ids: given_ids.map(str::to_owned).collect(),
        seen_ids: HashSet::new(),
        step_count: 0,
        level: 1,
        faults,
    };
    reader.read_list(inputs, "/steps")
}

/// The steps, and all that they hold.
fn with_held_steps(inputs: &[Value]) -> Vec<&Value> {
    let mut all = Vec::new();
    for input in inputs {
        all.push(input);
        for field in BLOCK_FIELDS {
            if let Some(held) = input["payload"][field].as_array() {
                all.extend(with_held_steps(held));
            }
        }
    }
    all
}

struct StepReader<'a> {
    /// Has the ids of later steps too, so that a generated id never takes one of theirs.
    taken_ids: HashSet<String>,
    /// The ids of the steps that have been read.
    seen_ids: HashSet<String>,
    step_count: usize,
    /// 1 for the mission's own list, and one more within each step that holds steps.
    level: usize,
    faults: &'a mut Faults,
}

impl StepReader<'_> {
    fn read_list(&mut self, inputs: Vec<Value>, pointer: &str) -> Vec<WrittenStep> {
        let mut steps = Vec::new();
        for (index, input) in inputs.into_iter().enumerate() {
            steps.extend(self.read_step(input, &format!("{pointer}/{index}")));
        }
        steps
    }

    fn read_step(&mut self, input: Value, pointer: &str) -> Option<WrittenStep> {
        self.step_count += 1;
        let input: StepInput = self.faults.read(pointer, input)?;

        let step_id = match input.step_id {
            Some(given) => given,
            None => free_step_id(&mut self.taken_ids, self.step_count),
        };
        self.check_id(&step_id, &format!("{pointer}/stepId"));

        let name_pointer = format!("{pointer}/name");
        let name = input
            .name
            .map(|name| self.faults.check_name(&name_pointer, &name));

        let mut required_time_seconds = input.required_time_seconds;
        let time_pointer = format!("{pointer}/requiredTimeSeconds");
        self.faults
            .check_range(&time_pointer, required_time_seconds, DURATIONS_SECONDS);

        let verification = input.verification.and_then(|json| {
            self.read_template(json, pointer, "verification", payload::read_verification)
        });

        let body = self.read_body(&input.r#type, input.payload, pointer)?;
        if let StepBody::ForRobot(Template::Fixed(Action::Wait(wait))) = &body {
            required_time_seconds = Some(wait.seconds);
        }
        Some(WrittenStep {
            step_id,
            name,
            body,
            required_time_seconds,
            verification,
        })
    }

    fn check_id(&mut self, step_id: &str, pointer: &str) {
        // A slash joins the ids of nested steps.
        let is_forbidden = |character: char| character == '/' || character.is_control();
        if !(1..=MAX_STEP_ID_BYTES).contains(&step_id.len()) || step_id.contains(is_forbidden) {
            let detail = "a step id is 1 to 64 bytes, with no slash";
            self.faults.add(pointer, "invalid_value", detail);
            return;
        }

        let is_new = self.seen_ids.insert(step_id.to_owned());
        if !is_new {
            let detail = format!("another step has the id {step_id}");
            self.faults.add(pointer, "duplicate_step_id", detail);
        }
    }

    fn read_body(
        &mut self,
        step_type: &str,
        payload: Value,
        step_pointer: &str,
    ) -> Option<StepBody> {
        let pointer = format!("{step_pointer}/payload");
        match step_type.to_ascii_lowercase().as_str() {
            "missionref" | "call_mission" => {
                self.read_call(payload, &pointer).map(StepBody::MissionRef)
            }
            "if" => self.read_if(payload, &pointer).map(StepBody::If),
            "repeat" => self.read_repeat(payload, &pointer).map(StepBody::Repeat),
            "try" => self.read_try(payload, &pointer).map(StepBody::Try),
            "waitforsignal" => self
                .read_template(payload, step_pointer, "payload", payload::read_signal_wait)
                .map(StepBody::WaitForSignal),
            "action" => self
                .read_template(
                    payload,
                    step_pointer,
                    "payload",
                    payload::read_custom_action,
                )
                .map(StepBody::Action),
            other => self
                .read_action(other, payload, step_pointer)
                .map(StepBody::ForRobot),
        }
    }

    fn read_action(
        &mut self,
        step_type: &str,
        mut payload: Value,
        step_pointer: &str,
    ) -> Option<Template<Action>> {
        let step_type = if step_type == "actuate" {
            let pointer = format!("{step_pointer}/payload");
            take_axis_as_step_type(&mut payload, &pointer, self.faults)?
        } else {
            step_type.to_owned()
        };

        let mut written = json!({"type": step_type, "payload": payload});
        if !is_open(&written) {
            return payload::read_action(written, step_pointer, self.faults).map(Template::Fixed);
        }
        let sample = with_placeholders(&written, "", step_pointer, self.faults);
        let sample = payload::read_action(sample, step_pointer, self.faults)?;
        // The type is stored in its usual spelling.
        written["type"] = json!(sample)["type"].take();
        Some(Template::Open(written))
    }

    /// Reads the value of a field of the object at `parent_pointer`.
    fn read_template<T>(
        &mut self,
        json: Value,
        parent_pointer: &str,
        field: &str,
        read: Reader<T>,
    ) -> Option<Template<T>> {
        let pointer = format!("{parent_pointer}/{field}");
        if !is_open(&json) {
            return read(json, &pointer, self.faults).map(Template::Fixed);
        }
        let sample = with_placeholders(&json, field, &pointer, self.faults);
        read(sample, &pointer, self.faults)?;
        Some(Template::Open(json))
    }

    fn read_call(&mut self, payload: Value, pointer: &str) -> Option<Call> {
        let call: Call = self.faults.read(pointer, payload)?;
        let version = f64::from(call.version);
        self.faults
            .check_range(&format!("{pointer}/version"), version, VERSION_NUMBERS);
        Some(call)
    }

    fn read_if(&mut self, payload: Value, pointer: &str) -> Option<If> {
        let input: If<Value> = self.faults.read(pointer, payload)?;
        self.check_condition(&input.condition, &format!("{pointer}/condition"));
        if input.r#else.is_empty() {
            self.require_steps(&input.then, &format!("{pointer}/then"));
        }
        Some(If {
            condition: input.condition,
            then: self.read_block(input.then, &format!("{pointer}/then")),
            r#else: self.read_block(input.r#else, &format!("{pointer}/else")),
        })
    }

    fn check_condition(&mut self, condition: &Condition, pointer: &str) {
        for (side, operand) in [("left", &condition.left), ("right", &condition.right)] {
            if let Operand::Value(value) = operand
                && ParameterType::of(value).is_none()
            {
                let detail = "expected a number, a text, true, false, a param, a signal, or the \
                              robot's batteryPct, hasLoad or lastQrCode";
                self.faults
                    .add(&format!("{pointer}/{side}"), "invalid_value", detail);
            }
        }
    }

    fn read_repeat(&mut self, payload: Value, pointer: &str) -> Option<Repeat> {
        let input: RepeatInput = self.faults.read(pointer, payload)?;
        let times = self.read_template(input.times, pointer, "times", payload::read_times);

        let steps_pointer = format!("{pointer}/steps");
        self.require_steps(&input.steps, &steps_pointer);
        let steps = self.read_block(input.steps, &steps_pointer);
        Some(Repeat {
            times: times?,
            steps,
        })
    }

    fn read_try(&mut self, payload: Value, pointer: &str) -> Option<Try> {
        let input: TryInput = self.faults.read(pointer, payload)?;
        let attempts = input.attempts.unwrap_or(json!(1));
        let attempts = self.read_template(attempts, pointer, "attempts", payload::read_attempts);
        let continues = input.r#continue.unwrap_or(json!(false));
        let continues = self.read_template(continues, pointer, "continue", payload::read_flag);

        let steps_pointer = format!("{pointer}/steps");
        self.require_steps(&input.steps, &steps_pointer);
        let steps = self.read_block(input.steps, &steps_pointer);
        let on_failure = input.on_failure.unwrap_or_default();
        let on_failure = self.read_block(on_failure, &format!("{pointer}/onFailure"));
        Some(Try {
            steps,
            attempts: attempts?,
            on_failure,
            r#continue: continues?,
        })
    }

    fn require_steps(&mut self, inputs: &[Value], pointer: &str) {
        if inputs.is_empty() {
            self.faults
                .add(pointer, "invalid_value", "needs at least one step");
        }
    }

    /// Reads the steps that a step holds.
    fn read_block(&mut self, inputs: Vec<Value>, pointer: &str) -> Vec<WrittenStep> {
        if self.level == MAX_DEPTH && !inputs.is_empty() {
            let limit = MAX_DEPTH as f64;
            self.faults.add_over_limit(
                pointer,
                "mission_too_deep",
                "the nesting",
                limit + 1.0,
                limit,
            );
            return Vec::new();
        }
        self.level += 1;
        let steps = self.read_list(inputs, pointer);
        self.level -= 1;
        steps
    }
}

/// Removes `axis` from the payload of an `ACTUATE` step. Returns the step type that it stands for,
/// in lower case.
fn take_axis_as_step_type(
    payload: &mut Value,
    pointer: &str,
    faults: &mut Faults,
) -> Option<String> {
    let axis = payload
        .as_object_mut()
        .and_then(|fields| fields.remove("axis"));
    let axis = axis.as_ref().and_then(Value::as_str).unwrap_or_default();
    let axis = axis.to_ascii_lowercase();

    if axis == "cam" || axis == "camtoggle" {
        return Some("camtoggle".to_owned());
    }
    if axis.parse::<Actuator>().is_err() {
        let detail = "expected one of hoist, telescope, rotate, grip, cam";
        faults.add(&format!("{pointer}/axis"), "invalid_value", detail);
        return None;
    }
    Some(axis)
}
