//! Reads a building of Open-RMF's traffic editor. Its *lanes* become paths, and the *vertices* at
//! their ends become nodes. Walls, floors and furniture are only scenery, and are left out.

mod document;
mod doors;
mod lanes;
mod lifts;
mod placement;
#[cfg(test)]
mod tests;
mod vertices;

use std::collections::{BTreeMap, HashSet};

use retrace_domain::{
    ElementId, Refusal,
    map::{Element, Level, Spot, Zone},
};

use self::{document::Building, lifts::Shaft, placement::Placement};
use crate::{
    Layout, STOREY_METERS,
    builder::{LayoutBuilder, require_room_for_levels},
};

/// Two levels that are nearer to each other than this have no true elevations.
const MIN_LEVEL_GAP_METERS: f64 = 0.1;

pub(crate) fn is_building(text: &str) -> bool {
    text.split(['\r', '\n'])
        .any(|line| line.starts_with("levels:"))
}

pub(crate) fn read(text: &str) -> Result<Layout, Refusal> {
    let building = document::parse(text)?;
    require_room_for_levels(building.levels.len())?;

    let mut reader = BuildingReader::default();
    let floors = reader.place_floors(&building)?;
    reader.find_shafts(&building, &floors)?;
    for floor in &floors {
        reader.add_level(floor);
        reader.add_vertices(floor)?;
        let lanes = reader.add_lanes(floor);
        reader.add_doors(floor, &lanes);
    }
    reader.add_lifts();
    reader.add_zones();

    reader.builder.finish(&building.name)
}

#[derive(Default)]
struct BuildingReader {
    builder: LayoutBuilder,
    shafts: Vec<Shaft>,
    /// The nodes and paths of each group that takes one robot at a time, by its name.
    mutex_groups: BTreeMap<String, Vec<ElementId>>,
    /// The nodes at which a robot may not wait.
    passed_through: Vec<ElementId>,
    /// In lower case.
    device_names: HashSet<String>,
}

/// A level of the file, and where it lies on the map.
struct Floor<'a> {
    name: &'a str,
    source: &'a document::Level,
    placement: Placement,
    elevation_meters: f64,
}

impl Floor<'_> {
    /// `None` if the level has no such vertex.
    fn spot_of(&self, vertex: usize) -> Option<Spot> {
        let vertex = self.source.vertices.get(vertex)?;
        Some(self.placement.spot_of(vertex.position))
    }

    /// What the node of a vertex goes by while the file is read.
    fn node_key(&self, vertex: usize) -> String {
        format!("{}-{vertex}", self.name)
    }

    fn pointer(&self, list: &str, index: usize) -> String {
        format!("/levels/{}/{list}/{index}", self.name)
    }
}

impl BuildingReader {
    /// The lowest comes first.
    fn place_floors<'a>(&mut self, building: &'a Building) -> Result<Vec<Floor<'a>>, Refusal> {
        let mut floors = Vec::new();
        for (name, source) in &building.levels {
            floors.push(Floor {
                name,
                source,
                placement: Placement::of(building, name, &mut self.builder)?,
                elevation_meters: source.elevation,
            });
        }
        floors.sort_by(|one, other| one.elevation_meters.total_cmp(&other.elevation_meters));

        for index in 1..floors.len() {
            let below_meters = floors[index - 1].elevation_meters;
            let floor = &mut floors[index];
            if floor.elevation_meters < below_meters + MIN_LEVEL_GAP_METERS {
                floor.elevation_meters = below_meters + STOREY_METERS;
                let warning = "A level with no elevation of its own was put a storey higher";
                self.builder.warn(warning, floor.name);
            }
        }
        Ok(floors)
    }

    fn add_level(&mut self, floor: &Floor<'_>) {
        let level = Level {
            floor_plan: floor.placement.floor_plan(),
            ..Level::new(floor.name, floor.elevation_meters)
        };
        let pointer = format!("/levels/{}", floor.name);
        self.builder.add(&pointer, Element::Level(level));
    }

    fn join_mutex_group(&mut self, params: &document::Params, id: ElementId) {
        if let Some(name) = params.text("mutex") {
            self.mutex_groups.entry(name).or_default().push(id);
        }
    }

    fn add_zones(&mut self) {
        for (name, element_ids) in std::mem::take(&mut self.mutex_groups) {
            let zone = Zone {
                name,
                element_ids,
                capacity: Some(1),
                ..Zone::default()
            };
            self.builder.add("/levels", Element::Zone(zone));
        }
        if !self.passed_through.is_empty() {
            let zone = Zone {
                name: "Pass-through points".into(),
                element_ids: std::mem::take(&mut self.passed_through),
                no_stopping: true,
                ..Zone::default()
            };
            self.builder.add("/levels", Element::Zone(zone));
        }
    }

    /// A device is spoken to by its name, so one that has none of its own gets `substitute`.
    fn claim_device_name(&mut self, stated: Option<String>, substitute: String) -> String {
        if let Some(name) = stated
            && self.device_names.insert(name.to_lowercase())
        {
            return name;
        }
        let warning = "A door or a lift with no name of its own was given one";
        self.builder.warn(warning, &substitute);
        self.device_names.insert(substitute.to_lowercase());
        substitute
    }
}
