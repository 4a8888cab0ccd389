//! How a version of a map looks in a response.

use retrace_domain::{
    DateTime, Fault, MapVersionId, UserId,
    map::{MapHeader, MapStatus},
};
use serde::Serialize;
use utoipa::ToSchema;

/// All but the elements. It follows the same events, so a list of maps costs nothing for their
/// size.
#[derive(Serialize, ToSchema)]
#[serde(rename_all = "camelCase")]
#[schema(as = MapVersion)]
pub(crate) struct MapView {
    map_version_id: MapVersionId,
    name: String,
    version: u32,
    status: MapStatus,
    is_active: bool,
    change_summary: Option<String>,
    derived_from_map_version_id: Option<MapVersionId>,
    /// Those with which its draft was opened, such as what an import has left out.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    #[schema(required = false)]
    warnings: Vec<Fault>,
    node_count: usize,
    path_count: usize,
    point_count: usize,
    qr_anchor_count: usize,
    level_count: usize,
    zone_count: usize,
    device_count: usize,
    created_by: Option<UserId>,
    created_at: DateTime,
    published_at: Option<DateTime>,
}

impl From<MapHeader> for MapView {
    fn from(map: MapHeader) -> Self {
        Self {
            map_version_id: map.map_version_id,
            name: map.name,
            version: map.version,
            status: map.status,
            is_active: map.is_active,
            change_summary: map.change_summary,
            derived_from_map_version_id: map.derived_from_map_version_id,
            warnings: map.warnings,
            node_count: map.node_count,
            path_count: map.path_count,
            point_count: map.point_count,
            qr_anchor_count: map.qr_anchor_count,
            level_count: map.level_count,
            zone_count: map.zone_count,
            device_count: map.device_count,
            created_by: map.created_by,
            created_at: map.created_at,
            published_at: map.published_at,
        }
    }
}

// A map that has just been imported or published, with what was found doubtful in it.
#[derive(Serialize, ToSchema)]
pub(super) struct ReviewedMap {
    #[serde(flatten)]
    map: MapView,
    warnings: Vec<Fault>,
}

impl ReviewedMap {
    /// These warnings stand in the place of those that the map was opened with.
    pub(super) fn new(mut map: MapHeader, warnings: Vec<Fault>) -> Self {
        map.warnings.clear();
        Self {
            map: map.into(),
            warnings,
        }
    }
}
