//! Maps and their versions: drafting, publishing, activating, importing and exporting.

mod activation;
mod element;
mod element_view;
mod view;

use retrace_domain::{
    MapVersionId, Refusal, Root,
    map::{MapHeader, MapVersion},
    user::Role,
};
use retrace_map_formats::{export_lif, read_layout};
use retrace_workflows::map::{CopyOptions, NewDraft};
use serde::{Deserialize, Serialize};
use serde_json::Value;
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
        .operation("importMap", "Import a LIF or openTCS file as a draft")
        .imports()
        .creates()
        .takes(&[
            Param::text("layout", "Which layout of a LIF file"),
            Param::text("name", "The default is the file's"),
        ]);
    routes
        .get("/maps/{id}/export", Role::Viewer, export)
        .operation("exportMap", "The map as LIF");

    activation::add_routes(routes);
    element::add_routes(routes);
}

impl Resource for MapHeader {
    const PATH: &'static str = "/maps";
    type View = MapView;
}

#[derive(Deserialize, ToSchema)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
struct NewMapVersion {
    name: String,
    change_summary: Option<String>,
}

async fn create(call: Call, body: NewMapVersion) -> Result<Reply<MapView>> {
    let draft = NewDraft {
        name: body.name,
        change_summary: body.change_summary,
        elements: Vec::new(),
    };
    let map = call.fleet().maps.create(&call.context, &draft).await?;
    resource::created(&call, map).await
}

#[derive(Deserialize, ToSchema)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
struct MapCopy {
    name: Option<String>,
    change_summary: Option<String>,
}

async fn copy(call: Call, body: MapCopy) -> Result<Reply<MapView>> {
    let options = CopyOptions {
        name: body.name,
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

    let reviewed = ReviewedMap {
        map: published.header.value.into(),
        warnings: published.warnings,
    };
    Ok(Reply::new(reviewed).with_etag(published.header.sequence))
}

async fn import(call: Call, UploadedFile(file): UploadedFile) -> Result<Reply<ReviewedMap>> {
    let wanted_layout: Option<String> = call.query_value("layout")?;
    // A large file takes seconds to read.
    let reading = tokio::task::spawn_blocking(move || read_layout(&file, wanted_layout.as_deref()));
    let layout = reading.await.map_err(Problem::internal)??;

    let draft = NewDraft {
        name: call.query_value("name")?.unwrap_or(layout.name),
        change_summary: None,
        elements: layout.elements,
    };
    let created = call.fleet().maps.create(&call.context, &draft).await?;

    let path = format!("/maps/{}", created.value.map_version_id);
    let reviewed = ReviewedMap {
        map: created.value.into(),
        warnings: layout.warnings,
    };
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
