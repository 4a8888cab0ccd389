//! A step as it is written in a mission. It may have open parts, call another mission, or hold
//! other steps. A run turns such steps into the plain [`Step`]s that a robot is sent.

use serde::{Deserialize, Serialize};
use serde_json::Value;
use utoipa::ToSchema;

use super::{
    Action, Arguments, Condition, Pin, Step, Template, Verification, template::named_points,
};
use crate::{MissionId, TeachPointId};

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct WrittenStep {
    /// Unique within its version, also among the steps that other steps hold.
    pub step_id: String,
    /// For people. A robot is not told it.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub name: Option<String>,
    #[serde(flatten)]
    pub body: StepBody,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub required_time_seconds: Option<f64>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub verification: Option<Template<Verification>>,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(tag = "type", content = "payload", rename_all = "camelCase")]
pub enum StepBody {
    MissionRef(Call),
    If(If),
    Repeat(Repeat),
    Try(Try),
    WaitForSignal(Template<SignalWait>),
    Action(Template<CustomAction>),
    /// The types that every robot knows.
    #[serde(untagged)]
    ForRobot(Template<Action>),
}

/// Runs one version of a mission.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "camelCase")]
#[schema(as = MissionCall)]
pub struct Call {
    pub mission_id: MissionId,
    pub version: u32,
    #[serde(default, skip_serializing_if = "Arguments::is_empty")]
    #[schema(value_type = BTreeMap<String, Value>)]
    pub arguments: Arguments,
}

/// `S` is JSON while the steps have yet to be read.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct If<S = WrittenStep> {
    pub condition: Condition,
    pub then: Vec<S>,
    #[serde(default = "Vec::new", skip_serializing_if = "Vec::is_empty")]
    pub r#else: Vec<S>,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Repeat {
    pub times: Template<u32>,
    pub steps: Vec<WrittenStep>,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Try {
    pub steps: Vec<WrittenStep>,
    pub attempts: Template<u32>,
    /// They run when the attempts are spent.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub on_failure: Vec<WrittenStep>,
    /// Whether the run goes on after that.
    pub r#continue: Template<bool>,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "camelCase")]
pub struct SignalWait {
    pub name: String,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub prompt: Option<String>,
    pub timeout_seconds: f64,
}

/// An action that the robot's maker has defined.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "camelCase")]
pub struct CustomAction {
    pub action_type: String,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub parameters: Option<Value>,
}

/// The steps that another step holds in one of its fields.
pub(crate) struct Block<'a> {
    pub(crate) field: &'static str,
    pub(crate) steps: &'a [WrittenStep],
}

/// A step of a version, wherever it stands.
pub struct FoundStep<'a> {
    pub step: &'a WrittenStep,
    /// The JSON pointer to it.
    pub(crate) pointer: String,
    /// Within its own list.
    pub(super) index: usize,
    /// The id of the step that holds it, and the field in which it does.
    pub(super) holder: Option<(&'a str, &'static str)>,
}

impl Call {
    pub fn without_arguments(pin: Pin) -> Self {
        Self {
            mission_id: pin.mission_id,
            version: pin.version,
            arguments: Arguments::new(),
        }
    }

    pub fn pin(&self) -> Pin {
        Pin {
            mission_id: self.mission_id,
            version: self.version,
        }
    }
}

impl From<Step> for WrittenStep {
    fn from(step: Step) -> Self {
        Self {
            step_id: step.step_id,
            name: None,
            body: StepBody::ForRobot(Template::Fixed(step.action)),
            required_time_seconds: step.required_time_seconds,
            verification: step.verification.map(Template::Fixed),
        }
    }
}

impl WrittenStep {
    /// A step with no name, no required time and no verification.
    pub(crate) fn new(step_id: String, body: StepBody) -> Self {
        Self {
            step_id,
            name: None,
            body,
            required_time_seconds: None,
            verification: None,
        }
    }

    pub(crate) fn call(&self) -> Option<&Call> {
        if let StepBody::MissionRef(call) = &self.body {
            Some(call)
        } else {
            None
        }
    }

    /// The version of another mission that it calls.
    pub(crate) fn pin(&self) -> Option<Pin> {
        self.call().map(Call::pin)
    }

    pub(crate) fn blocks(&self) -> Vec<Block<'_>> {
        let block = |field, steps| Block { field, steps };
        match &self.body {
            StepBody::If(choice) => {
                vec![block("then", &choice.then), block("else", &choice.r#else)]
            }
            StepBody::Repeat(repeat) => vec![block("steps", &repeat.steps)],
            StepBody::Try(attempt) => vec![
                block("steps", &attempt.steps),
                block("onFailure", &attempt.on_failure),
            ],
            StepBody::MissionRef(_)
            | StepBody::WaitForSignal(_)
            | StepBody::Action(_)
            | StepBody::ForRobot(_) => Vec::new(),
        }
    }

    /// In the order of [`Self::blocks`].
    pub(super) fn blocks_mut(&mut self) -> Vec<&mut Vec<Self>> {
        match &mut self.body {
            StepBody::If(choice) => vec![&mut choice.then, &mut choice.r#else],
            StepBody::Repeat(repeat) => vec![&mut repeat.steps],
            StepBody::Try(attempt) => vec![&mut attempt.steps, &mut attempt.on_failure],
            StepBody::MissionRef(_)
            | StepBody::WaitForSignal(_)
            | StepBody::Action(_)
            | StepBody::ForRobot(_) => Vec::new(),
        }
    }

    /// The same step, without those that it holds.
    pub(crate) fn emptied(&self) -> Self {
        let mut step = self.clone();
        for block in step.blocks_mut() {
            block.clear();
        }
        step
    }

    /// Its type and payload if it is for a robot, open or not. Otherwise it is null.
    fn action_json(&self) -> Value {
        match &self.body {
            StepBody::ForRobot(action) => action.to_json(),
            StepBody::MissionRef(_)
            | StepBody::If(_)
            | StepBody::Repeat(_)
            | StepBody::Try(_)
            | StepBody::WaitForSignal(_)
            | StepBody::Action(_) => Value::Null,
        }
    }

    fn verification_json(&self) -> Value {
        let verification = self.verification.as_ref();
        verification.map(Template::to_json).unwrap_or_default()
    }

    /// The teach point that it takes its target from.
    pub fn teach_point(&self) -> Option<TeachPointId> {
        let action = self.action_json();
        action["payload"]["teachPointId"].as_str()?.parse().ok()
    }

    pub(super) fn is_move(&self) -> bool {
        self.action_json()["type"] == "moveToPoint"
    }

    /// Whether it names a place by numbers, which mean something on one map alone.
    pub(super) fn has_coordinates(&self) -> bool {
        let action = self.action_json();
        let verification = self.verification_json();
        let poses = [
            &action["payload"],
            &action["payload"]["expected"]["pose"],
            &verification["expected"]["pose"],
        ];
        poses.iter().any(|pose| !pose["x"].is_null())
    }

    /// The names and ids by which it refers to points itself, and not through a parameter. Any
    /// text among a call's arguments counts.
    pub(super) fn named_points(&self) -> Vec<String> {
        let action = self.action_json();
        let verification = self.verification_json();
        let mut names = vec![&action["payload"]["pointId"]];
        names.extend(named_points(&action));
        names.extend(named_points(&verification));
        if let Some(call) = self.call() {
            names.extend(call.arguments.values());
        }
        let texts = names.into_iter().filter_map(Value::as_str);
        texts.map(str::to_owned).collect()
    }
}

/// The steps, each followed by all those that it holds.
pub fn all_steps(steps: &[WrittenStep]) -> Vec<FoundStep<'_>> {
    let mut found = Vec::new();
    add_steps(steps, "/steps", None, &mut found);
    found
}

fn add_steps<'a>(
    steps: &'a [WrittenStep],
    list_pointer: &str,
    holder: Option<(&'a str, &'static str)>,
    found: &mut Vec<FoundStep<'a>>,
) {
    for (index, step) in steps.iter().enumerate() {
        let pointer = format!("{list_pointer}/{index}");
        found.push(FoundStep {
            step,
            pointer: pointer.clone(),
            index,
            holder,
        });
        for block in step.blocks() {
            let block_pointer = format!("{pointer}/payload/{}", block.field);
            let holder = Some((step.step_id.as_str(), block.field));
            add_steps(block.steps, &block_pointer, holder, found);
        }
    }
}
