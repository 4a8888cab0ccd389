//! Maps, their elements, and routes.

use std::ops::Bound;

use axum::body::Bytes;
use retrace_domain::{
    ElementId, Fault, MapVersionId, Refusal, RobotId, Root, control::Activation, map::*,
    user::Role::*,
};
use retrace_map_formats::{export_lif, read_layout};
use retrace_workflows::{Versioned, map::create_map};
use serde::{Deserialize, Serialize, de::DeserializeOwned};
use serde_json::Value;
use utoipa::{
    PartialSchema, ToSchema,
    openapi::{ObjectBuilder, RefOr, Schema},
};

use crate::{
    http::{Call, List, Param, Reply, Result, Routes},
    resource::{Resource, changed, created},
};

pub(crate) fn routes(routes: &mut Routes) {
    routes.resource::<MapHeader>(Viewer);
    routes
        .json(Planner, "POST /maps createMap Open an empty draft", create)
        .creates();
    routes
        .json(
            Planner,
            "POST /maps/{id}/clone cloneMap Open a draft as a copy",
            clone,
        )
        .creates();
    routes.json(
        Planner,
        "POST /maps/{id}/publish publishMap Check the draft and publish it",
        publish,
    );
    routes
        .plain(
            Planner,
            "POST /maps/{id}/activate activateMap Make it the version in use",
            activate,
        )
        .takes([Param::word("dryRun", &["true", "false"])]);
    routes
        .file(
            Planner,
            "POST /maps/import importMap Import a LIF or openTCS file as a draft",
            import,
        )
        .creates()
        .takes([
            Param::text("layout", "Which layout of a LIF file"),
            Param::text("name", "The default is the file's"),
        ]);
    routes.plain(
        Viewer,
        "GET /maps/{id}/export exportMap The map as LIF",
        async |call| Ok(Reply::new(Lif(export_lif(&load(&call).await?.value)))),
    );
    element_routes::<NodeView>(routes);
    element_routes::<PathView>(routes);
    element_routes::<PointView>(routes);
    element_routes::<AnchorView>(routes);
    routes.json(
        Planner,
        "PUT /maps/{id}/nodes/{elementId}/maintenance setNodeMaintenance Close or open a node",
        set_maintenance::<NodeView>,
    );
    routes.json(
        Planner,
        "PUT /maps/{id}/paths/{elementId}/maintenance setPathMaintenance Close or open a path",
        set_maintenance::<PathView>,
    );
    routes.resource::<Route>(Viewer);
    routes
        .json(
            Viewer,
            "POST /routes/plan planRoute The quickest way between two places",
            plan,
        )
        .creates();
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
struct NewMapVersion {
    name: String,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    change_summary: Option<String>,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
struct MapCopy {
    #[serde(default, skip_serializing_if = "Option::is_none")]
    name: Option<String>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    change_summary: Option<String>,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
struct MapSummary {
    #[serde(default, skip_serializing_if = "Option::is_none")]
    change_summary: Option<String>,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
struct Maintenance {
    is_maintenance: bool,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
struct RouteRequest {
    map_version_id: MapVersionId,
    start: RouteEnd,
    goal: RouteEnd,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    constraints: Option<Constraints>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    robot_id: Option<RobotId>,
}

/// `x` and `y`, which snap to the nearest node, or a node, or a point.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
struct RouteEnd {
    #[serde(default, skip_serializing_if = "Option::is_none")]
    x: Option<f64>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    y: Option<f64>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    node_id: Option<ElementId>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    point_id: Option<ElementId>,
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
struct ActivatedMap {
    #[serde(flatten)]
    map: MapHeader,
    dry_run: bool,
    /// For a dry run: whether the activation would be accepted.
    ok: bool,
    activation: Activation,
}

/// One object with more fields, where the derived schema would be an `allOf`, which generated clients read as another type.
impl PartialSchema for ActivatedMap {
    fn schema() -> RefOr<Schema> {
        let RefOr::T(Schema::Object(map)) = MapHeader::schema() else {
            unreachable!("a struct's schema is an object")
        };
        let fields = [
            ("dryRun", bool::schema()),
            ("ok", bool::schema()),
            ("activation", Activation::schema()),
        ];
        let mut object = ObjectBuilder::from(map).description(None::<String>);
        for (name, schema) in fields {
            object = object.property(name, schema).required(name);
        }
        object.into()
    }
}

impl ToSchema for ActivatedMap {
    fn schemas(schemas: &mut Vec<(String, RefOr<Schema>)>) {
        MapHeader::schemas(schemas);
        Activation::schemas(schemas);
    }
}

#[derive(Serialize, ToSchema)]
struct ReviewedMap {
    #[serde(flatten)]
    map: MapHeader,
    warnings: Vec<Fault>,
}

#[derive(Serialize, ToSchema)]
#[schema(value_type = Object)]
struct Lif(Value);

impl Resource for MapHeader {
    const PATH: &'static str = "/maps";
    type View = Self;
}

impl Resource for Route {
    const PATH: &'static str = "/routes";
    type View = Self;
}

/// An element with its ids. A request may leave those out, or bring an id of its own for a new element.
trait ElementView: Serialize + DeserializeOwned + ToSchema + Send + 'static {
    const KIND: ElementKind;
    const SEGMENT: &'static str;
    const ID: &'static str;
    type Body: DeserializeOwned + ToSchema;

    fn of(map: &MapVersion, id: ElementId) -> Result<Self, Refusal>;

    fn wrap(body: Self::Body) -> Element;
}

macro_rules! element_views {
    ($($view:ident: $kind:ident at $segment:literal by $id:ident = $id_name:literal $(, shown $show:expr)?;)*) => {$(
        #[derive(Serialize, Deserialize, ToSchema)]
        #[serde(rename_all = "camelCase")]
        struct $view {
            $id: ElementId,
            map_version_id: MapVersionId,
            #[serde(flatten)]
            element: $kind,
        }

        impl ElementView for $view {
            const KIND: ElementKind = ElementKind::$kind;
            const SEGMENT: &'static str = $segment;
            const ID: &'static str = $id_name;
            type Body = $kind;

            fn of(map: &MapVersion, id: ElementId) -> Result<Self, Refusal> {
                let Element::$kind(element) = map.element(Self::KIND, id)?.clone() else { return Err(Refusal::not_found($segment, id)) };
                $(let element = $show(map, element);)?
                Ok(Self { $id: id, map_version_id: map.header.map_version_id, element })
            }

            fn wrap(body: $kind) -> Element { Element::$kind(body) }
        }
    )*};
}

element_views! {
    NodeView: Node at "nodes" by node_id = "nodeId";
    PathView: Path at "paths" by path_id = "pathId", shown drawn;
    PointView: Point at "points" by point_id = "pointId";
    AnchorView: Anchor at "qr-anchors" by qr_id = "qrId";
}

/// With its whole polyline and its length.
fn drawn(map: &MapVersion, path: Path) -> Path {
    let points = map.polyline(&path);
    Path {
        length_meters: Some(path.length(&points)),
        points,
        ..path
    }
}

/// An element's body, read once its ids are taken out.
#[derive(Deserialize)]
#[serde(transparent, bound = "")]
struct Input<V>(
    serde_json::Map<String, Value>,
    #[serde(skip)] std::marker::PhantomData<V>,
);

impl<V: ElementView> utoipa::PartialSchema for Input<V> {
    fn schema() -> utoipa::openapi::RefOr<utoipa::openapi::Schema> {
        <V::Body as utoipa::PartialSchema>::schema()
    }
}

impl<V: ElementView> ToSchema for Input<V> {
    fn name() -> std::borrow::Cow<'static, str> {
        V::Body::name()
    }

    fn schemas(schemas: &mut Vec<(String, utoipa::openapi::RefOr<utoipa::openapi::Schema>)>) {
        V::Body::schemas(schemas);
    }
}

impl<V: ElementView> Input<V> {
    fn read(
        mut self,
        map: MapVersionId,
        in_path: Option<ElementId>,
    ) -> Result<(Option<ElementId>, Element)> {
        let mut faults = retrace_domain::Faults::default();
        let own: Option<ElementId> = self
            .0
            .remove(V::ID)
            .and_then(|id| faults.read(&format!("/{}", V::ID), id))
            .flatten();
        if own
            .zip(in_path)
            .is_some_and(|(own, in_path)| own != in_path)
        {
            faults.add(
                &format!("/{}", V::ID),
                "invalid_value",
                "is not the one that the path names",
            );
        }
        if self
            .0
            .remove("mapVersionId")
            .is_some_and(|named| named != map.to_string())
        {
            faults.add(
                "/mapVersionId",
                "invalid_value",
                "is not the map that the path names",
            );
        }
        let body = faults.read::<V::Body>("", self.0.into());
        Ok((
            own,
            V::wrap(faults.or(body)?.ok_or_else(|| {
                Refusal::invalid("", "invalid_value", "the body could not be read")
            })?),
        ))
    }
}

fn element_routes<V: ElementView>(routes: &mut Routes) {
    let (list_path, name) = (
        format!("/maps/{{id}}/{}", V::SEGMENT),
        format!("Map{:?}", V::KIND),
    );
    let one = format!("{list_path}/{{elementId}}");
    routes
        .plain(
            Viewer,
            &format!("GET {list_path} list{name}s List them, by id"),
            list::<V>,
        )
        .takes([
            Param::PAGE[0],
            Param::PAGE[1],
            Param::AS_OF,
            Param::text("name", "An exact match"),
        ]);
    routes
        .plain(
            Viewer,
            &format!("GET {one} get{name} Get one"),
            async |call| {
                Ok(Reply::new(V::of(
                    &load(&call).await?.value,
                    call.segment("elementId")?,
                )?))
            },
        )
        .takes([Param::AS_OF]);
    routes
        .json(
            Planner,
            &format!("POST {list_path} add{name} Add one to a draft"),
            add::<V>,
        )
        .creates();
    routes.json(
        Planner,
        &format!("PUT {one} replace{name} Replace one in a draft"),
        async |call, input: Input<V>| {
            let id = call.segment("elementId")?;
            let (_, element) = input.read(call.id()?, Some(id))?;
            edit::<V>(&call, Some(id), |id| Command::Replace(id, element.clone()))
                .await
                .map(|(reply, _)| reply)
        },
    );
    routes.plain(
        Planner,
        &format!("DELETE {one} remove{name} Remove one from a draft"),
        async |call| {
            let command = |id| Command::Remove(V::KIND, id);
            changed(
                &call,
                call.fleet()
                    .edit_map(
                        &call.context,
                        call.id()?,
                        Some(call.segment("elementId")?),
                        &command,
                        &|map, _| Ok(map.header.clone()),
                    )
                    .await,
            )
            .await
        },
    );
}

/// The whole map, from this node's cache of the log, or as it was.
async fn load(call: &Call) -> Result<Versioned<MapVersion>> {
    let (log, id) = (&call.fleet().log, call.id::<MapVersionId>()?.to_string());
    let loaded = match call.as_of()? {
        Some(as_of) => {
            log.load_at::<Root<MapVersion>>(&id, call.app.history.resolve(as_of).await?.0)
                .await?
        }
        None => log.load(&id).await?,
    };
    Ok(Versioned {
        value: loaded
            .aggregate
            .0
            .ok_or_else(|| Refusal::not_found("map", id))?,
        sequence: loaded.sequence,
    })
}

async fn list<V: ElementView>(call: Call) -> Result<List<V>> {
    let (map, limit) = (load(&call).await?.value, call.limit()?);
    let after = call
        .param::<ElementId>("cursor")?
        .map_or(Bound::Unbounded, Bound::Excluded);
    let ids = map
        .of_kind(V::KIND)
        .range((after, Bound::Unbounded))
        .filter(|(_, element)| call.text("name").is_none_or(|name| name == element.name()))
        .map(|(id, _)| *id);
    let List { items, next_cursor } = List::page(ids.take(limit).collect(), limit, |id| *id);
    Ok(List {
        items: items
            .into_iter()
            .map(|id| V::of(&map, id))
            .collect::<Result<_, _>>()?,
        next_cursor,
    })
}

async fn edit<V: ElementView>(
    call: &Call,
    id: Option<ElementId>,
    command: impl Fn(ElementId) -> Command + Sync,
) -> Result<(Reply<V>, ElementId)> {
    let Versioned {
        value: (view, id),
        sequence,
    } = call
        .fleet()
        .edit_map(&call.context, call.id()?, id, &command, &|map, id| {
            Ok((V::of(map, id)?, id))
        })
        .await?;
    Ok((Reply::new(view).tagged(sequence), id))
}

async fn add<V: ElementView>(call: Call, input: Input<V>) -> Result<Reply<V>> {
    let map = call.id()?;
    let (id, element) = input.read(map, None)?;
    let (reply, id) = edit::<V>(&call, id, |id| Command::Add(vec![(id, element.clone())])).await?;
    Ok(reply.created(format!("/maps/{map}/{}/{id}", V::SEGMENT)))
}

async fn set_maintenance<V: ElementView>(
    call: Call,
    Maintenance { is_maintenance }: Maintenance,
) -> Result<Reply<V>> {
    let element = call.segment("elementId")?;
    let show = |map: &MapVersion| Ok(V::of(map, element)?);
    let changed = call
        .fleet()
        .set_maintenance(
            &call.context,
            call.id()?,
            V::KIND,
            element,
            is_maintenance,
            &show,
        )
        .await?;
    Ok(Reply::new(changed.value).tagged(changed.sequence))
}

async fn activate(call: Call) -> Result<Reply<ActivatedMap>> {
    let dry_run = call.param("dryRun")?.unwrap_or(false);
    let (map, activation) = if dry_run {
        call.fleet()
            .preview_activation(&call.context, call.id()?)
            .await?
    } else {
        call.fleet().activate_map(&call.context, call.id()?).await?
    };
    let ok = activation.lost.is_empty() && map.value.status == MapStatus::Published;
    Ok(Reply::new(ActivatedMap {
        map: map.value,
        dry_run,
        ok,
        activation,
    })
    .tagged(map.sequence))
}

async fn create(call: Call, new: NewMapVersion) -> Result<Reply<MapHeader>> {
    created(
        &call,
        create_map(
            &call.fleet().log,
            &call.context,
            &new.name,
            new.change_summary.as_deref(),
            &[],
        )
        .await,
    )
    .await
}

async fn clone(call: Call, copy: MapCopy) -> Result<Reply<MapHeader>> {
    created(
        &call,
        call.fleet()
            .clone_map(
                &call.context,
                call.id()?,
                copy.name.as_deref(),
                copy.change_summary.as_deref(),
            )
            .await,
    )
    .await
}

async fn publish(
    call: Call,
    MapSummary { change_summary }: MapSummary,
) -> Result<Reply<ReviewedMap>> {
    let (
        Versioned {
            value: map,
            sequence,
        },
        warnings,
    ) = call
        .fleet()
        .publish_map(&call.context, call.id()?, change_summary.as_deref())
        .await?;
    Ok(Reply::new(ReviewedMap { map, warnings }).tagged(sequence))
}

async fn import(call: Call, file: Bytes) -> Result<Reply<ReviewedMap>> {
    let wanted: Option<String> = call.param("layout")?;
    let layout = tokio::task::spawn_blocking(move || read_layout(&file, wanted.as_deref()))
        .await
        .map_err(|error| retrace_workflows::Error::Broken(error.to_string()))??;
    let Versioned {
        value: map,
        sequence,
    } = create_map(
        &call.fleet().log,
        &call.context,
        call.text("name").unwrap_or(&layout.name),
        None,
        &layout.elements,
    )
    .await?;
    let path = format!("/maps/{}", map.map_version_id);
    Ok(Reply::new(ReviewedMap {
        map,
        warnings: layout.warnings,
    })
    .tagged(sequence)
    .created(path))
}

async fn plan(call: Call, request: RouteRequest) -> Result<Reply<Route>> {
    let place = |pointer, end: RouteEnd| {
        let place = end
            .node_id
            .xor(end.point_id)
            .map(Place::Element)
            .xor(end.x.zip(end.y).map(|(x, y)| Place::Near(Spot { x, y })));
        place.ok_or_else(|| {
            Refusal::invalid(
                pointer,
                "invalid_value",
                "give either x and y, or nodeId, or pointId",
            )
        })
    };
    let ends = [
        place("/start", request.start)?,
        place("/goal", request.goal)?,
    ];
    created(
        &call,
        call.fleet()
            .plan_route(
                &call.context,
                request.map_version_id,
                ends,
                &request.constraints.unwrap_or_default(),
                request.robot_id.as_ref(),
            )
            .await,
    )
    .await
}
