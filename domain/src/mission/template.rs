//! Parts of a step that are left open until a run gives them values.
//!
//! Two things can be open. `{"param": "name"}` may stand for any single value, and
//! `{"point": …, "offset": …}` for the coordinates of a move or of an expected pose. A part with
//! either has no type yet, so it is kept as JSON, and is read once it has been filled in.

use serde::{Deserialize, Deserializer, Serialize, de::DeserializeOwned, de::Error};
use serde_json::{Value, json};
use utoipa::ToSchema;

use super::{Action, Frame, Offset, ParameterType, Verification};
use crate::{ElementId, Faults, refusal::escape_pointer_token};

const MOVE_POINTER: &str = "/payload";
/// Where a pose can be in a step's type and payload, and in a verification.
const POSE_POINTERS: [&str; 3] = [MOVE_POINTER, "/payload/expected/pose", "/expected/pose"];

#[derive(Debug, Clone, PartialEq, Serialize)]
#[serde(untagged)]
pub enum Template<T> {
    Fixed(T),
    Open(Value),
}

/// Stands for the value of a parameter. `shelf.heightMm` is a key of a point's metadata.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, ToSchema)]
pub(super) struct ParameterReference {
    param: String,
}

/// A place in a template where a parameter's value goes.
pub(crate) struct Slot {
    /// Within the template.
    pub(crate) pointer: String,
    pub(crate) reference: String,
    /// The name of the field that takes the value.
    field: String,
}

/// A pose in a template that is given by a point.
pub(crate) struct RelativePose {
    /// To the object that has it, within the template.
    pub(crate) pointer: &'static str,
    pub(crate) point: String,
    offset: Offset,
}

impl<T: Serialize> Template<T> {
    pub(crate) fn to_json(&self) -> Value {
        json!(self)
    }
}

impl<T> Template<T> {
    /// `field` is the name under which the template itself stands.
    pub(crate) fn slots(&self, field: &str) -> Vec<Slot> {
        match self {
            Self::Fixed(_) => Vec::new(),
            Self::Open(json) => slots_in(json, field),
        }
    }
}

impl Template<Action> {
    /// The `assert` step that checks the same as a verification.
    pub(crate) fn assertion_of(verification: &Template<Verification>) -> Self {
        match verification {
            Template::Fixed(fixed) => Self::Fixed(Action::Assert(fixed.clone())),
            Template::Open(json) => Self::Open(json!({"type": "assert", "payload": json})),
        }
    }
}

impl<'de, T: DeserializeOwned> Deserialize<'de> for Template<T> {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        let json = Value::deserialize(deserializer)?;
        if is_open(&json) {
            return Ok(Self::Open(json));
        }
        T::deserialize(json).map(Self::Fixed).map_err(Error::custom)
    }
}

pub(super) fn is_open(json: &Value) -> bool {
    !slots_in(json, "").is_empty() || named_points(json).next().is_some()
}

/// What stands as the `point` of each pose.
pub(super) fn named_points(json: &Value) -> impl Iterator<Item = &Value> {
    let poses = POSE_POINTERS.iter().filter_map(|at| json.pointer(at));
    poses.filter_map(|pose| pose.get("point"))
}

/// The name in `{"param": name}`, if that is all that the value is.
pub(crate) fn reference_in(json: &Value) -> Option<&str> {
    let fields = json.as_object().filter(|fields| fields.len() == 1)?;
    fields.get("param")?.as_str()
}

pub(crate) fn slots_in(json: &Value, field: &str) -> Vec<Slot> {
    let mut slots = Vec::new();
    add_slots(json, "", field, &mut slots);
    slots
}

fn add_slots(json: &Value, pointer: &str, field: &str, slots: &mut Vec<Slot>) {
    if let Some(reference) = reference_in(json) {
        slots.push(Slot {
            pointer: pointer.to_owned(),
            reference: reference.to_owned(),
            field: field.to_owned(),
        });
    } else if let Some(fields) = json.as_object() {
        for (name, value) in fields {
            let pointer = format!("{pointer}/{}", escape_pointer_token(name));
            add_slots(value, &pointer, name, slots);
        }
    } else if let Some(items) = json.as_array() {
        for (index, item) in items.iter().enumerate() {
            add_slots(item, &format!("{pointer}/{index}"), field, slots);
        }
    }
}

impl Slot {
    /// `None` among an action's own parameters, where any type will do.
    pub(crate) fn wanted_type(&self) -> Option<ParameterType> {
        if self.pointer.starts_with("/parameters") {
            return None;
        }
        let wanted = match self.field.as_str() {
            "point" | "pointId" => ParameterType::Point,
            "state" | "camSide" | "level" | "name" | "prompt" | "actionType" => ParameterType::Text,
            "continue" => ParameterType::Boolean,
            _ => ParameterType::Number,
        };
        Some(wanted)
    }

    pub(crate) fn wants_point_id(&self) -> bool {
        self.field == "pointId" && self.wanted_type().is_some()
    }

    /// A value that the field accepts, so that the rest of a template can be checked.
    pub(crate) fn placeholder(&self) -> Value {
        match (self.wanted_type(), self.field.as_str()) {
            (Some(ParameterType::Text), "state") => json!("OPEN"),
            (Some(ParameterType::Text), "camSide") => json!("CENTER"),
            (Some(ParameterType::Text) | None, _) => json!(self.reference),
            (Some(ParameterType::Point), _) => json!(ElementId::OFF_PATHS),
            (Some(ParameterType::Boolean), _) => json!(false),
            (Some(ParameterType::Number), _) => json!(1),
        }
    }

    pub(crate) fn fill(&self, json: &mut Value, value: Value) {
        if let Some(slot) = json.pointer_mut(&self.pointer) {
            *slot = value;
        }
    }
}

impl RelativePose {
    /// Takes each `point` and its `offset` out of a template whose slots are filled. `pointer`
    /// leads to the template.
    pub(crate) fn take_all(json: &mut Value, pointer: &str, faults: &mut Faults) -> Vec<Self> {
        let mut poses = Vec::new();
        for pose_pointer in POSE_POINTERS {
            let pose = json.pointer_mut(pose_pointer);
            let Some(fields) = pose.and_then(Value::as_object_mut) else {
                continue;
            };
            let Some(point) = fields.remove("point") else {
                continue;
            };

            let pointer = format!("{pointer}{pose_pointer}");
            if fields.contains_key("x") || fields.contains_key("y") {
                faults.add(&pointer, "invalid_value", "give either x and y, or point");
            }
            let offset = fields.remove("offset").unwrap_or_default();
            let offset: Option<Option<Offset>> = faults.read(&format!("{pointer}/offset"), offset);
            let point: Option<String> = faults.read(&format!("{pointer}/point"), point);
            poses.push(Self {
                pointer: pose_pointer,
                point: point.unwrap_or_default(),
                offset: offset.flatten().unwrap_or_default(),
            });
        }
        poses
    }

    /// Writes the coordinates that it has in this frame. A `headingRad` beside the point wins.
    pub(crate) fn place(&self, json: &mut Value, frame: Frame, level: Option<&str>) {
        let Some(pose) = json.pointer_mut(self.pointer) else {
            return;
        };
        let placed = frame.pose_at(self.offset);
        pose["x"] = json!(placed.x);
        pose["y"] = json!(placed.y);
        if self.pointer == MOVE_POINTER && level.is_some() {
            pose["level"] = json!(level);
        }
        if pose["headingRad"].is_null() {
            pose["headingRad"] = json!(placed.heading_rad);
        }
    }
}

/// A template filled in with placeholders, which shows whether the rest of it is sound.
pub(super) fn with_placeholders(
    template: &Value,
    field: &str,
    pointer: &str,
    faults: &mut Faults,
) -> Value {
    let mut json = template.clone();
    for slot in slots_in(template, field) {
        slot.fill(&mut json, slot.placeholder());
    }
    for pose in RelativePose::take_all(&mut json, pointer, faults) {
        pose.place(&mut json, Frame::default(), None);
    }
    json
}
