//! The image of a level.

use axum::{
    http::header,
    response::{IntoResponse, Response},
};
use retrace_domain::user::Role;
use retrace_eventlog::Image;
use retrace_workflows::map::{FloorPlanUpload, read_floor_plan};
use serde_json::{Value, json};

use super::{
    element::{render, reply_with},
    element_view::LevelView,
    load_whole_map,
};
use crate::http::{Answer, Call, Param, Reply, Result, Routes, Schemas, UploadedFile};

const PATH: &str = "/maps/{id}/levels/{elementId}/image";

pub(super) fn add_routes(routes: &mut Routes) {
    routes
        .get(PATH, Role::Viewer, download)
        .operation("getMapLevelImage", "Its floor plan");
    routes
        .put(PATH, Role::Planner, upload)
        .operation(
            "setMapLevelImage",
            "Give a level of a draft a PNG or a JPEG",
        )
        .imports()
        .takes(&[
            Param::text(
                "metersPerPixel",
                "The default is that of the level's floorPlan",
            ),
            Param::text("originX", "Where the top left corner lies, in m"),
            Param::text("originY", "Where the top left corner lies, in m"),
        ]);
}

async fn download(call: Call) -> Result<Image> {
    let map = load_whole_map(&call).await?;
    let level_id = call.path_segment("elementId")?;
    Ok(call.fleet().maps.floor_plan(&map, level_id).await?)
}

async fn upload(call: Call, UploadedFile(file): UploadedFile) -> Result<Reply<LevelView>> {
    let upload = FloorPlanUpload {
        level_id: call.path_segment("elementId")?,
        origin_x: call.query_value("originX")?,
        origin_y: call.query_value("originY")?,
        meters_per_pixel: call.query_value("metersPerPixel")?,
        image: read_floor_plan(&file)?,
    };
    let maps = &call.fleet().maps;
    let changed = maps
        .set_floor_plan(&call.context, call.id()?, &upload, render::<LevelView>)
        .await?;
    reply_with(changed)
}

impl Answer for Image {
    fn content(_: &mut Schemas) -> Value {
        // Generators of clients know no types of image, so they are given bytes as well.
        let bytes = json!({"schema": {"type": "string", "format": "binary"}});
        json!({"application/octet-stream": bytes, "image/png": {}, "image/jpeg": {}})
    }

    fn into_response(self) -> Result<Response> {
        Ok(([(header::CONTENT_TYPE, self.media_type)], self.data).into_response())
    }
}
