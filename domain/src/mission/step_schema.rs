//! How a [`Step`] is described in the OpenAPI document.
//!
//! By its type it is a choice between nine shapes, which the common generators of clients can't
//! read. So it is described as one object, whose payload may have the fields of any of them.

use std::borrow::Cow;

use utoipa::{
    PartialSchema, ToSchema,
    openapi::{ObjectBuilder, RefOr, Schema},
};

use super::step::{Cam, Move, Pin, Step, Target, Verification, Wait};

type NamedSchemas = Vec<(String, RefOr<Schema>)>;

#[derive(ToSchema)]
#[schema(rename_all = "camelCase")]
#[expect(dead_code, reason = "it is only described")]
struct StepShape {
    step_id: String,
    r#type: StepType,
    payload: StepPayload,
    required_time_seconds: Option<f64>,
    verification: Option<Verification>,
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
}

struct StepPayload;

impl PartialSchema for StepPayload {
    fn schema() -> RefOr<Schema> {
        let shapes = [
            Move::schema(),
            Target::schema(),
            Cam::schema(),
            Wait::schema(),
            Verification::schema(),
            Pin::schema(),
        ];
        let description = "It has only the fields that go with the step's `type`.";
        let mut payload = ObjectBuilder::new().description(Some(description)).build();
        for shape in shapes {
            if let RefOr::T(Schema::Object(shape)) = shape {
                payload.properties.extend(shape.properties);
            }
        }
        payload.into()
    }
}

impl ToSchema for StepPayload {
    fn schemas(schemas: &mut NamedSchemas) {
        Move::schemas(schemas);
        Target::schemas(schemas);
        Cam::schemas(schemas);
        Verification::schemas(schemas);
        Pin::schemas(schemas);
    }
}

impl PartialSchema for Step {
    fn schema() -> RefOr<Schema> {
        StepShape::schema()
    }
}

impl ToSchema for Step {
    fn name() -> Cow<'static, str> {
        "Step".into()
    }

    fn schemas(schemas: &mut NamedSchemas) {
        StepShape::schemas(schemas);
    }
}
