//! The elements of a map. All kinds have the same routes.

use std::{borrow::Cow, marker::PhantomData, ops::Bound};

use retrace_domain::{
    ElementId, Faults, MapVersionId, Refusal,
    map::{Element, MapVersion},
    user::Role,
};
use retrace_workflows::map::{EditedElement, MaintenanceChange};
use serde::Deserialize;
use serde_json::{Map, Value};
use utoipa::{
    PartialSchema, ToSchema,
    openapi::{RefOr, Schema},
};

use super::{
    element_view::{
        AnchorView, DeviceView, ElementView, LevelView, NodeView, PathView, PointView, ZoneView,
    },
    load_whole_map,
    view::MapView,
};
use crate::{
    http::{Call, List, Param, Problem, Reply, Result, Routes},
    resource,
};

pub(super) fn add_routes(routes: &mut Routes) {
    add_routes_of_kind::<NodeView>(routes);
    add_routes_of_kind::<PathView>(routes);
    add_routes_of_kind::<PointView>(routes);
    add_routes_of_kind::<AnchorView>(routes);
    add_routes_of_kind::<LevelView>(routes);
    add_routes_of_kind::<ZoneView>(routes);
    add_routes_of_kind::<DeviceView>(routes);
    routes
        .put(
            "/maps/{id}/nodes/{elementId}/maintenance",
            Role::Planner,
            set_maintenance::<NodeView>,
        )
        .operation("setNodeMaintenance", "Close or open a node");
    routes
        .put(
            "/maps/{id}/paths/{elementId}/maintenance",
            Role::Planner,
            set_maintenance::<PathView>,
        )
        .operation("setPathMaintenance", "Close or open a path");
}

fn add_routes_of_kind<V: ElementView>(routes: &mut Routes) {
    let name = V::OPERATION_NAME;
    let list_path = format!("/maps/{{id}}/{}", V::PATH_SEGMENT);
    let element_path = format!("{list_path}/{{elementId}}");

    routes
        .get(&list_path, Role::Viewer, list::<V>)
        .operation(&format!("list{name}s"), "List them, by id")
        .takes(&[Param::LIMIT, Param::CURSOR, Param::AS_OF])
        .takes(&[Param::exact("name")]);
    routes
        .get(&element_path, Role::Viewer, get::<V>)
        .operation(&format!("get{name}"), "Get one")
        .takes(&[Param::AS_OF]);
    routes
        .post(&list_path, Role::Planner, add::<V>)
        .operation(&format!("add{name}"), "Add one to a draft")
        .creates();
    routes
        .put(&element_path, Role::Planner, replace::<V>)
        .operation(&format!("replace{name}"), "Replace one in a draft");
    routes
        .delete(&element_path, Role::Planner, remove::<V>)
        .operation(&format!("remove{name}"), "Remove one from a draft");
}

async fn list<V: ElementView>(call: Call) -> Result<List<V>> {
    let map = load_whole_map(&call).await?;
    let limit = call.fetch_limit()?;
    let start = match call.query_value::<ElementId>("cursor")? {
        Some(last_seen) => Bound::Excluded(last_seen),
        None => Bound::Unbounded,
    };
    let wanted_name = call.query_text("name");

    let ids = map
        .of_kind(V::KIND)
        .range((start, Bound::Unbounded))
        .filter(|(_, element)| wanted_name.is_none_or(|name| name == element.name()))
        .map(|(&id, _)| id)
        .take(limit);
    let page = List::from_fetched(ids.collect(), limit, |&id| id);

    let mut views = Vec::new();
    for id in page.items {
        views.push(V::of(&map, id)?);
    }
    Ok(List {
        items: views,
        next_cursor: page.next_cursor,
    })
}

async fn get<V: ElementView>(call: Call) -> Result<Reply<V>> {
    let map = load_whole_map(&call).await?;
    let id = call.path_segment("elementId")?;
    Ok(Reply::new(V::of(&map, id)?))
}

async fn add<V: ElementView>(call: Call, body: ElementBody<V>) -> Result<Reply<V>> {
    let map_id = call.id()?;
    let given = body.read(map_id, None)?;
    let maps = &call.fleet().maps;
    let added = maps
        .add_element(&call.context, map_id, given.id, &given.element, render::<V>)
        .await?;

    let path = format!("/maps/{map_id}/{}/{}", V::PATH_SEGMENT, added.element_id);
    Ok(reply_with(added)?.created_at(&path))
}

async fn replace<V: ElementView>(call: Call, body: ElementBody<V>) -> Result<Reply<V>> {
    let id = call.path_segment("elementId")?;
    let map_id = call.id()?;
    let given = body.read(map_id, Some(id))?;
    let maps = &call.fleet().maps;
    let replaced = maps
        .replace_element(&call.context, map_id, id, &given.element, render::<V>)
        .await?;
    reply_with(replaced)
}

async fn remove<V: ElementView>(call: Call) -> Result<Reply<MapView>> {
    let map_id = call.id()?;
    let id = call.path_segment("elementId")?;
    let maps = &call.fleet().maps;
    let map = maps
        .remove_element(&call.context, map_id, V::KIND, id)
        .await?;
    resource::changed(&call, map).await
}

#[derive(Deserialize, ToSchema)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
struct Maintenance {
    is_maintenance: bool,
}

async fn set_maintenance<V: ElementView>(call: Call, body: Maintenance) -> Result<Reply<V>> {
    let change = MaintenanceChange {
        kind: V::KIND,
        element_id: call.path_segment("elementId")?,
        is_closed: body.is_maintenance,
    };
    let maps = &call.fleet().maps;
    let changed = maps
        .set_maintenance(&call.context, call.id()?, change, render::<V>)
        .await?;
    reply_with(changed)
}

/// An edit stores its element's view with the command, so that a retry gets the same answer.
pub(super) fn render<V: ElementView>(
    map: &MapVersion,
    id: ElementId,
) -> retrace_workflows::Result<Value> {
    let view = V::of(map, id)?;
    Ok(serde_json::to_value(view)?)
}

pub(super) fn reply_with<V: ElementView>(edited: EditedElement) -> Result<Reply<V>> {
    let view = V::deserialize(&edited.view).map_err(Problem::internal)?;
    Ok(Reply::new(view).with_etag(edited.sequence))
}

/// An element in a request. It may have ids besides its own fields: a client can send back what it
/// got, or choose the id of a new element.
#[derive(Deserialize)]
#[serde(transparent, bound = "")]
struct ElementBody<V> {
    json: Map<String, Value>,
    #[serde(skip)]
    view: PhantomData<V>,
}

struct GivenElement {
    id: Option<ElementId>,
    element: Element,
}

impl<V: ElementView> ElementBody<V> {
    /// The ids that it has must be those in the request's path.
    fn read(mut self, map_id: MapVersionId, id_in_path: Option<ElementId>) -> Result<GivenElement> {
        let mut faults = Faults::default();
        let id = take_id(&mut self.json, V::ID_FIELD, id_in_path, &mut faults);
        if let Some(named_map) = self.json.remove("mapVersionId")
            && named_map != map_id.to_string()
        {
            let detail = "is not the map that the path names";
            faults.add("/mapVersionId", "invalid_value", detail);
        }
        let fields = faults.read::<V::Fields>("", Value::Object(self.json));

        let Some(fields) = faults.into_result(fields)? else {
            let detail = "the body could not be read";
            return Err(Refusal::invalid("", "invalid_value", detail).into());
        };
        Ok(GivenElement {
            id,
            element: V::element_from(fields),
        })
    }
}

fn take_id(
    json: &mut Map<String, Value>,
    field: &str,
    id_in_path: Option<ElementId>,
    faults: &mut Faults,
) -> Option<ElementId> {
    let pointer = format!("/{field}");
    let given = json.remove(field)?;
    if given.is_null() {
        return None;
    }
    let id: ElementId = faults.read(&pointer, given)?;
    if id_in_path.is_some_and(|in_path| in_path != id) {
        let detail = "is not the one that the path names";
        faults.add(&pointer, "invalid_value", detail);
    }
    Some(id)
}

/// The OpenAPI document shows only the element's own fields.
impl<V: ElementView> PartialSchema for ElementBody<V> {
    fn schema() -> RefOr<Schema> {
        V::Fields::schema()
    }
}

impl<V: ElementView> ToSchema for ElementBody<V> {
    fn name() -> Cow<'static, str> {
        V::Fields::name()
    }

    fn schemas(schemas: &mut Vec<(String, RefOr<Schema>)>) {
        V::Fields::schemas(schemas);
    }
}
