//! How a [`WrittenStep`] is described in the OpenAPI document.
//!
//! By its type it is a choice between many shapes, which the common generators of clients can't
//! read. So it is described as one object, whose payload may have the fields of any of them.

use std::borrow::Cow;

use utoipa::{
    PartialSchema, ToSchema,
    openapi::{
        ArrayBuilder, Object, ObjectBuilder, OneOfBuilder, Ref, RefOr, Schema, Type,
        schema::AdditionalProperties, schema::AnyOfBuilder,
    },
};

use super::{
    Call, Cam, Condition, CustomAction, Move, Offset, Pin, SignalWait, Target, Verification, Wait,
    WrittenStep, step_input::BLOCK_FIELDS, template::ParameterReference,
};

/// The fields of a payload that may be `{"param": name}`.
const OPEN_FIELDS: [&str; 18] = [
    "x",
    "y",
    "headingRad",
    "speedMps",
    "point",
    "pointId",
    "targetMm",
    "targetDeg",
    "state",
    "camSide",
    "seconds",
    "times",
    "attempts",
    "continue",
    "name",
    "prompt",
    "timeoutSeconds",
    "actionType",
];
/// The fields that are objects with such values inside.
const PARTLY_OPEN_FIELDS: [&str; 3] = ["expected", "tolerance", "offset"];

type NamedSchemas = Vec<(String, RefOr<Schema>)>;

#[derive(ToSchema)]
#[schema(rename_all = "camelCase")]
#[expect(dead_code, reason = "it is only described")]
struct StepShape {
    step_id: String,
    name: Option<String>,
    r#type: StepType,
    payload: StepPayload,
    required_time_seconds: Option<f64>,
    #[schema(schema_with = WrittenVerification::schema, required = false)]
    verification: Option<()>,
}

#[derive(ToSchema)]
#[schema(rename_all = "camelCase")]
#[expect(dead_code, reason = "it is only described")]
enum StepType {
    MoveToPoint,
    Hoist,
    Telescope,
    Rotate,
    Grip,
    CamToggle,
    Wait,
    Assert,
    MissionRef,
    If,
    Repeat,
    Try,
    WaitForSignal,
    Action,
}

/// The fields of payloads that no other type describes.
#[derive(ToSchema)]
#[expect(dead_code, reason = "it is only described")]
struct OtherFields {
    point: String,
    offset: Offset,
    condition: Condition,
    times: u32,
    attempts: u32,
    r#continue: bool,
}

struct StepPayload;

pub(super) struct WrittenVerification;

impl WrittenVerification {
    pub(super) fn schema() -> AnyOfBuilder {
        AnyOfBuilder::new()
            .item(Object::with_type(Type::Null))
            .item(Ref::from_schema_name(Verification::name()))
            .item(with_open_values())
    }
}

/// A value with none in it fits this too, so it can be no part of a `oneOf`.
fn with_open_values() -> ObjectBuilder {
    ObjectBuilder::new()
        .description(Some("The same, with a `param` or a `point` in it."))
        .additional_properties(Some(AdditionalProperties::FreeForm(true)))
}

impl PartialSchema for StepPayload {
    fn schema() -> RefOr<Schema> {
        let shapes = [
            Move::schema(),
            Target::schema(),
            Cam::schema(),
            Wait::schema(),
            Verification::schema(),
            Call::schema(),
            SignalWait::schema(),
            CustomAction::schema(),
            OtherFields::schema(),
        ];
        let description = "It has only the fields that go with the step's `type`.";
        let mut payload = ObjectBuilder::new().description(Some(description)).build();
        for shape in shapes {
            if let RefOr::T(Schema::Object(shape)) = shape {
                payload.properties.extend(shape.properties);
            }
        }

        for (name, schema) in &mut payload.properties {
            if OPEN_FIELDS.contains(&name.as_str()) {
                *schema = OneOfBuilder::new()
                    .item(schema.clone())
                    .item(Ref::from_schema_name(ParameterReference::name()))
                    .into();
            } else if PARTLY_OPEN_FIELDS.contains(&name.as_str()) {
                *schema = AnyOfBuilder::new()
                    .item(schema.clone())
                    .item(with_open_values())
                    .into();
            }
        }
        for name in BLOCK_FIELDS {
            let steps = ArrayBuilder::new().items(Ref::from_schema_name(WrittenStep::name()));
            payload.properties.insert(name.to_owned(), steps.into());
        }
        payload.into()
    }
}

impl ToSchema for StepPayload {
    fn schemas(schemas: &mut NamedSchemas) {
        add_with_parts::<ParameterReference>(schemas);
        add_with_parts::<Verification>(schemas);
        add_with_parts::<Pin>(schemas);
        Move::schemas(schemas);
        Target::schemas(schemas);
        Cam::schemas(schemas);
        OtherFields::schemas(schemas);
    }
}

fn add_with_parts<T: ToSchema>(schemas: &mut NamedSchemas) {
    schemas.push((T::name().into_owned(), T::schema()));
    T::schemas(schemas);
}

impl PartialSchema for WrittenStep {
    fn schema() -> RefOr<Schema> {
        StepShape::schema()
    }
}

impl ToSchema for WrittenStep {
    fn name() -> Cow<'static, str> {
        "Step".into()
    }

    fn schemas(schemas: &mut NamedSchemas) {
        StepShape::schemas(schemas);
    }
}
