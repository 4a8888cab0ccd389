//! Making a version of a map the one in use, or trying out what that would do.

use retrace_domain::{control::Activation, map::MapStatus, user::Role};
use serde::Serialize;
use utoipa::{
    PartialSchema, ToSchema,
    openapi::{ObjectBuilder, RefOr, Schema},
};

use super::view::MapView;
use crate::http::{Call, Param, Reply, Result, Routes};

pub(super) fn add_routes(routes: &mut Routes) {
    routes
        .post("/maps/{id}/activate", Role::Planner, activate)
        .operation("activateMap", "Make it the version in use")
        .takes(&[Param::words("dryRun", &["true", "false"])]);
}

async fn activate(call: Call) -> Result<Reply<ActivatedMap>> {
    let dry_run = call.query_value("dryRun")?.unwrap_or(false);
    let maps = &call.fleet().maps;
    let report = if dry_run {
        call.notes().audit.note_asked_action("preview");
        maps.preview_activation(&call.context, call.id()?).await?
    } else {
        maps.activate(&call.context, call.id()?).await?
    };

    let is_published = report.header.value.status == MapStatus::Published;
    let activated = ActivatedMap {
        map: report.header.value.into(),
        dry_run,
        ok: is_published && !report.activation.loses_anything(),
        activation: report.activation,
    };
    Ok(Reply::new(activated).with_etag(report.header.sequence))
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
struct ActivatedMap {
    #[serde(flatten)]
    map: MapView,
    dry_run: bool,
    /// For a dry run: whether the activation would be accepted.
    ok: bool,
    activation: Activation,
}

/// It is a map with more fields. The derived schema would be an `allOf`, which generated clients
/// read as another type.
impl PartialSchema for ActivatedMap {
    fn schema() -> RefOr<Schema> {
        let RefOr::T(Schema::Object(map)) = MapView::schema() else {
            unreachable!("a struct's schema is an object");
        };
        ObjectBuilder::from(map)
            .description(None::<String>)
            .property("dryRun", bool::schema())
            .required("dryRun")
            .property("ok", bool::schema())
            .required("ok")
            .property("activation", Activation::schema())
            .required("activation")
            .into()
    }
}

impl ToSchema for ActivatedMap {
    fn schemas(schemas: &mut Vec<(String, RefOr<Schema>)>) {
        MapView::schemas(schemas);
        Activation::schemas(schemas);
    }
}
