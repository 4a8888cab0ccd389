//! The LIF file that an export writes. Each field named `retrace` is an extension: what LIF has no
//! field for.

use retrace_domain::mission::Call;
use retrace_domain::{
    DateTime,
    map::{Level, PointType, Spot},
};
use serde::Serialize;
use serde_json::{Map, Value};

use super::resources::Resources;

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub(super) struct File<'a> {
    pub(super) meta_information: MetaInformation<'a>,
    pub(super) layouts: Vec<Layout<'a>>,
    #[serde(skip_serializing_if = "Resources::is_empty")]
    pub(super) retrace: Resources,
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub(super) struct MetaInformation<'a> {
    pub(super) project_identification: &'a str,
    pub(super) creator: &'a str,
    pub(super) export_timestamp: DateTime,
    pub(super) lif_version: &'a str,
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub(super) struct Layout<'a> {
    pub(super) layout_id: &'a str,
    pub(super) layout_name: &'a str,
    pub(super) layout_version: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(super) layout_level_id: Option<String>,
    #[serde(flatten)]
    pub(super) track: Track<'a>,
    pub(super) retrace: LayoutExtension<'a>,
}

#[derive(Default, Serialize)]
pub(super) struct Track<'a> {
    pub(super) nodes: Vec<Node<'a>>,
    pub(super) edges: Vec<Edge<'a>>,
    pub(super) stations: Vec<Station<'a>>,
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub(super) struct LayoutExtension<'a> {
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(super) level: Option<&'a Level>,
    pub(super) qr_anchors: Vec<QrAnchor<'a>>,
    /// In LIF, a vehicle may use all that a layout lists.
    pub(super) inactive: Track<'a>,
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub(super) struct QrAnchor<'a> {
    pub(super) qr_code: &'a str,
    pub(super) x: f64,
    pub(super) y: f64,
    /// The id of an edge.
    pub(super) path_id: &'a str,
    pub(super) distance_along_path: f64,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(super) metadata: Option<&'a Value>,
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub(super) struct Node<'a> {
    pub(super) node_id: &'a str,
    pub(super) node_name: &'a str,
    pub(super) map_id: &'a str,
    pub(super) node_position: Spot,
    pub(super) vehicle_type_node_properties: Vec<Properties>,
    pub(super) retrace: NodeExtension<'a>,
}

/// What holds at a node or on an edge for one type of vehicle. It has whatever an import has kept.
pub(super) type Properties = Map<String, Value>;

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub(super) struct Action<'a> {
    pub(super) action_type: &'a str,
    pub(super) requirement_type: &'a str,
    pub(super) blocking_type: &'a str,
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub(super) struct NodeExtension<'a> {
    pub(super) name: &'a str,
    pub(super) is_active: bool,
    pub(super) is_maintenance: bool,
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub(super) is_parking: bool,
    pub(super) allows_untyped: bool,
    pub(super) metadata: Option<&'a Value>,
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub(super) struct Edge<'a> {
    pub(super) edge_id: String,
    pub(super) edge_name: &'a str,
    pub(super) start_node_id: &'a str,
    pub(super) end_node_id: &'a str,
    pub(super) vehicle_type_edge_properties: Vec<Properties>,
    pub(super) retrace: EdgeExtension<'a>,
}

/// A NURBS curve.
#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub(super) struct Trajectory {
    pub(super) degree: u32,
    pub(super) knot_vector: Vec<f64>,
    pub(super) control_points: Vec<Spot>,
}

#[derive(Serialize)]
#[serde(untagged, rename_all_fields = "camelCase")]
pub(super) enum EdgeExtension<'a> {
    Forward {
        name: &'a str,
        is_active: bool,
        is_maintenance: bool,
        length_meters: Option<f64>,
        is_rest_path: bool,
        rest_capacity: Option<u32>,
        rest_dwell_policy: Option<&'a Value>,
        min_following_distance_meters: Option<f64>,
        allows_untyped: bool,
        max_width_meters: Option<f64>,
        metadata: Option<&'a Value>,
    },
    /// The second edge of a two-way path only names the first.
    Reverse { reverse_of: &'a str },
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub(super) struct Station<'a> {
    pub(super) station_id: &'a str,
    pub(super) station_name: &'a str,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(super) station_description: Option<Value>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(super) station_height: Option<f64>,
    pub(super) station_position: StationPosition,
    pub(super) interaction_node_ids: Vec<&'a str>,
    pub(super) retrace: StationExtension<'a>,
}

#[derive(Serialize)]
pub(super) struct StationPosition {
    pub(super) x: f64,
    pub(super) y: f64,
    /// LIF keeps it between -π and π.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(super) theta: Option<f64>,
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub(super) struct StationExtension<'a> {
    /// Written as `null` for a point that is served from whichever node is nearest.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(super) attached_node_id: Option<()>,
    pub(super) name: &'a str,
    pub(super) r#type: PointType,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(super) level: Option<&'a str>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(super) pick_mission: Option<&'a Call>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(super) drop_mission: Option<&'a Call>,
    pub(super) metadata: Option<&'a Value>,
}
