//! How the kinds of element look in a response: each is its own fields, its id and its map's.

use retrace_domain::{
    ElementId, MapVersionId, Refusal,
    map::{Anchor, Device, Element, ElementKind, Level, MapVersion, Node, Path, Point, Zone},
};
use serde::{Deserialize, Serialize, de::DeserializeOwned};
use utoipa::ToSchema;

/// What the routes of one kind of element need to know of it.
pub(super) trait ElementView:
    Serialize + DeserializeOwned + ToSchema + Send + 'static
{
    const KIND: ElementKind;
    /// Its name in the ids of its operations.
    const OPERATION_NAME: &'static str;
    /// The segment of its routes that follows the map's id.
    const PATH_SEGMENT: &'static str;
    const ID_FIELD: &'static str;

    /// Its own fields, without the ids.
    type Fields: DeserializeOwned + ToSchema;

    fn of(map: &MapVersion, id: ElementId) -> Result<Self, Refusal>;

    fn element_from(fields: Self::Fields) -> Element;
}

#[derive(Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "camelCase")]
pub(super) struct NodeView {
    node_id: ElementId,
    map_version_id: MapVersionId,
    #[serde(flatten)]
    node: Node,
}

impl ElementView for NodeView {
    const KIND: ElementKind = ElementKind::Node;
    const OPERATION_NAME: &'static str = "MapNode";
    const PATH_SEGMENT: &'static str = "nodes";
    const ID_FIELD: &'static str = "nodeId";
    type Fields = Node;

    fn of(map: &MapVersion, id: ElementId) -> Result<Self, Refusal> {
        let Element::Node(node) = map.element(Self::KIND, id)? else {
            return Err(Refusal::not_found(Self::PATH_SEGMENT, id));
        };
        Ok(Self {
            node_id: id,
            map_version_id: map.header.map_version_id,
            node: node.clone(),
        })
    }

    fn element_from(node: Node) -> Element {
        Element::Node(node)
    }
}

#[derive(Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "camelCase")]
pub(super) struct PathView {
    path_id: ElementId,
    map_version_id: MapVersionId,
    #[serde(flatten)]
    path: Path,
}

impl ElementView for PathView {
    const KIND: ElementKind = ElementKind::Path;
    const OPERATION_NAME: &'static str = "MapPath";
    const PATH_SEGMENT: &'static str = "paths";
    const ID_FIELD: &'static str = "pathId";
    type Fields = Path;

    fn of(map: &MapVersion, id: ElementId) -> Result<Self, Refusal> {
        let Element::Path(path) = map.element(Self::KIND, id)? else {
            return Err(Refusal::not_found(Self::PATH_SEGMENT, id));
        };
        Ok(Self {
            path_id: id,
            map_version_id: map.header.map_version_id,
            path: with_whole_polyline(map, path),
        })
    }

    fn element_from(path: Path) -> Element {
        Element::Path(path)
    }
}

/// A stored path may leave out its ends and its length, which follow from its nodes.
fn with_whole_polyline(map: &MapVersion, path: &Path) -> Path {
    let points = map.polyline(path);
    Path {
        length_meters: Some(path.length(&points)),
        points,
        ..path.clone()
    }
}

#[derive(Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "camelCase")]
pub(super) struct PointView {
    point_id: ElementId,
    map_version_id: MapVersionId,
    #[serde(flatten)]
    point: Point,
}

impl ElementView for PointView {
    const KIND: ElementKind = ElementKind::Point;
    const OPERATION_NAME: &'static str = "MapPoint";
    const PATH_SEGMENT: &'static str = "points";
    const ID_FIELD: &'static str = "pointId";
    type Fields = Point;

    fn of(map: &MapVersion, id: ElementId) -> Result<Self, Refusal> {
        let Element::Point(point) = map.element(Self::KIND, id)? else {
            return Err(Refusal::not_found(Self::PATH_SEGMENT, id));
        };
        Ok(Self {
            point_id: id,
            map_version_id: map.header.map_version_id,
            point: point.clone(),
        })
    }

    fn element_from(point: Point) -> Element {
        Element::Point(point)
    }
}

#[derive(Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "camelCase")]
pub(super) struct AnchorView {
    qr_id: ElementId,
    map_version_id: MapVersionId,
    #[serde(flatten)]
    anchor: Anchor,
}

impl ElementView for AnchorView {
    const KIND: ElementKind = ElementKind::Anchor;
    const OPERATION_NAME: &'static str = "MapAnchor";
    const PATH_SEGMENT: &'static str = "qr-anchors";
    const ID_FIELD: &'static str = "qrId";
    type Fields = Anchor;

    fn of(map: &MapVersion, id: ElementId) -> Result<Self, Refusal> {
        let Element::Anchor(anchor) = map.element(Self::KIND, id)? else {
            return Err(Refusal::not_found(Self::PATH_SEGMENT, id));
        };
        Ok(Self {
            qr_id: id,
            map_version_id: map.header.map_version_id,
            anchor: anchor.clone(),
        })
    }

    fn element_from(anchor: Anchor) -> Element {
        Element::Anchor(anchor)
    }
}

#[derive(Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "camelCase")]
pub(super) struct LevelView {
    level_id: ElementId,
    map_version_id: MapVersionId,
    #[serde(flatten)]
    level: Level,
}

impl ElementView for LevelView {
    const KIND: ElementKind = ElementKind::Level;
    const OPERATION_NAME: &'static str = "MapLevel";
    const PATH_SEGMENT: &'static str = "levels";
    const ID_FIELD: &'static str = "levelId";
    type Fields = Level;

    fn of(map: &MapVersion, id: ElementId) -> Result<Self, Refusal> {
        let Element::Level(level) = map.element(Self::KIND, id)? else {
            return Err(Refusal::not_found(Self::PATH_SEGMENT, id));
        };
        Ok(Self {
            level_id: id,
            map_version_id: map.header.map_version_id,
            level: level.clone(),
        })
    }

    fn element_from(level: Level) -> Element {
        Element::Level(level)
    }
}

#[derive(Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "camelCase")]
pub(super) struct ZoneView {
    zone_id: ElementId,
    map_version_id: MapVersionId,
    #[serde(flatten)]
    zone: Zone,
}

impl ElementView for ZoneView {
    const KIND: ElementKind = ElementKind::Zone;
    const OPERATION_NAME: &'static str = "MapZone";
    const PATH_SEGMENT: &'static str = "zones";
    const ID_FIELD: &'static str = "zoneId";
    type Fields = Zone;

    fn of(map: &MapVersion, id: ElementId) -> Result<Self, Refusal> {
        let Element::Zone(zone) = map.element(Self::KIND, id)? else {
            return Err(Refusal::not_found(Self::PATH_SEGMENT, id));
        };
        Ok(Self {
            zone_id: id,
            map_version_id: map.header.map_version_id,
            zone: zone.clone(),
        })
    }

    fn element_from(zone: Zone) -> Element {
        Element::Zone(zone)
    }
}

#[derive(Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "camelCase")]
pub(super) struct DeviceView {
    device_id: ElementId,
    map_version_id: MapVersionId,
    #[serde(flatten)]
    device: Device,
}

impl ElementView for DeviceView {
    const KIND: ElementKind = ElementKind::Device;
    const OPERATION_NAME: &'static str = "MapDevice";
    const PATH_SEGMENT: &'static str = "devices";
    const ID_FIELD: &'static str = "deviceId";
    type Fields = Device;

    fn of(map: &MapVersion, id: ElementId) -> Result<Self, Refusal> {
        let Element::Device(device) = map.element(Self::KIND, id)? else {
            return Err(Refusal::not_found(Self::PATH_SEGMENT, id));
        };
        Ok(Self {
            device_id: id,
            map_version_id: map.header.map_version_id,
            device: device.clone(),
        })
    }

    fn element_from(device: Device) -> Element {
        Element::Device(device)
    }
}
