//! Maps and their versions: drafting, publishing, activating, importing and exporting.

mod activation;
mod element;
mod element_view;
mod floor_plan;
mod policy;
mod station;
mod view;

use retrace_domain::{
    MapVersionId, Refusal, Root,
    map::{MapHeader, MapVersion},
    user::Role,
};
use retrace_map_formats::{LayoutChoice, export_lif, read_layout};
use retrace_workflows::map::{CopyOptions, IfNameTaken, NewDraft};
use serde::{Deserialize, Serialize};
use serde_json::Value;
use strum::VariantNames;
use utoipa::ToSchema;

use crate::{
    http::{Call, Param, Problem, Reply, Result, Routes, UploadedFile},
    resource::{self, Resource},
};
use view::{MapView, ReviewedMap};

pub(crate) fn add_routes(routes: &mut Routes) {
    resource::add_read_routes::<MapHeader>(routes, Role::Viewer);
    routes
        .post("/maps", Role::Planner, create)
        .operation("createMap", "Open an empty draft")
        .creates();
    routes
        .post("/maps/{id}/clone", Role::Planner, copy)
        .operation("cloneMap", "Open a draft as a copy")
        .creates();
    routes
        .post("/maps/{id}/publish", Role::Planner, publish)
        .operation("publishMap", "Check the draft and publish it");
    routes
        .post("/maps/import", Role::Planner, import)
        .operation(
            "importMap",
            "Import a LIF, openTCS, Open-RMF or grid file as a draft",
        )
        .imports()
        .creates()
        .takes(&[
            Param::text("layout", "Only this layout of a LIF file"),
            Param::text("name", "The default is the file's"),
            Param::text("mapId", "Only this floor of a LIF layout"),
            Param::words("ifNameTaken", IfNameTaken::VARIANTS),
        ]);
    routes
        .get("/maps/{id}/export", Role::Viewer, export)
        .operation("exportMap", "The map as LIF");

    activation::add_routes(routes);
    element::add_routes(routes);
    floor_plan::add_routes(routes);
    policy::add_routes(routes);
    station::add_routes(routes);
}

impl Resource for MapHeader {
    const PATH: &'static str = "/maps";
    type View = MapView;
}

#[derive(Deserialize, ToSchema)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
struct NewMapVersion {
    name: String,
    if_name_taken: Option<IfNameTaken>,
    change_summary: Option<String>,
}

async fn create(call: Call, body: NewMapVersion) -> Result<Reply<MapView>> {
    let draft = NewDraft {
        name: body.name,
        if_name_taken: body.if_name_taken.unwrap_or_default(),
        change_summary: body.change_summary,
        elements: Vec::new(),
        warnings: Vec::new(),
    };
    let map = call.fleet().maps.create(&call.context, &draft).await?;
    resource::created(&call, map).await
}

#[derive(Deserialize, ToSchema)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
struct MapCopy {
    name: Option<String>,
    if_name_taken: Option<IfNameTaken>,
    change_summary: Option<String>,
}

async fn copy(call: Call, body: MapCopy) -> Result<Reply<MapView>> {
    let options = CopyOptions {
        name: body.name,
        if_name_taken: body.if_name_taken.unwrap_or_default(),
        change_summary: body.change_summary,
    };
    let maps = &call.fleet().maps;
    let map = maps.copy(&call.context, call.id()?, &options).await?;
    resource::created(&call, map).await
}

#[derive(Deserialize, ToSchema)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
#[schema(as = MapSummary)]
struct PublishMap {
    change_summary: Option<String>,
}

async fn publish(call: Call, body: PublishMap) -> Result<Reply<ReviewedMap>> {
    let change_summary = body.change_summary.as_deref();
    let maps = &call.fleet().maps;
    let published = maps
        .publish(&call.context, call.id()?, change_summary)
        .await?;

    let reviewed = ReviewedMap::new(published.header.value, published.warnings);
    Ok(Reply::new(reviewed).with_etag(published.header.sequence))
}

async fn import(call: Call, UploadedFile(file): UploadedFile) -> Result<Reply<ReviewedMap>> {
    let choice = LayoutChoice {
        layout_id: call.query_value("layout")?,
        map_id: call.query_value("mapId")?,
    };
    let if_name_taken = call.query_value("ifNameTaken")?.unwrap_or_default();
    // A large file takes seconds to read.
    let reading = tokio::task::spawn_blocking(move || read_layout(&file, &choice));
    let layout = reading.await.map_err(Problem::internal)??;

    let draft = NewDraft {
        name: call.query_value("name")?.unwrap_or(layout.name),
        if_name_taken,
        change_summary: None,
        elements: layout.elements,
        warnings: layout.warnings,
    };
    let created = call.fleet().maps.create(&call.context, &draft).await?;

    let path = format!("/maps/{}", created.value.map_version_id);
    let warnings = created.value.warnings.clone();
    let reviewed = ReviewedMap::new(created.value, warnings);
    let reply = Reply::new(reviewed).with_etag(created.sequence);
    Ok(reply.created_at(&path))
}

#[derive(Serialize, ToSchema)]
#[schema(value_type = Object)]
struct Lif(Value);

async fn export(call: Call) -> Result<Reply<Lif>> {
    let map = load_whole_map(&call).await?;
    Ok(Reply::new(Lif(export_lif(&map))))
}

/// The map that the path names, with all its elements: as it is, or as it was at `asOf`. The read
/// models hold only a map's header, so this comes from the log.
async fn load_whole_map(call: &Call) -> Result<MapVersion> {
    let id = call.id::<MapVersionId>()?.to_string();
    let log = &call.fleet().log;
    let loaded = match call.as_of()? {
        Some(as_of) => {
            let position = call.history().resolve(as_of).await?.position;
            log.load_at::<Root<MapVersion>>(&id, position).await?
        }
        None => log.load::<Root<MapVersion>>(&id).await?,
    };
    let map = loaded.aggregate.into_entity();
    Ok(map.ok_or_else(|| Refusal::not_found("map", id))?)
}
