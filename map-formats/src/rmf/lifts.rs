//! A lift is a rectangle, and its cabin is the vertices that lie in that on the levels where it has
//! doors. The file has no lanes between those, so paths are added for the rides.

use retrace_domain::{
    ElementId, Refusal,
    map::{Device, DeviceKind, Element, Path, Spot},
};

use super::{
    BuildingReader, Floor,
    document::{Building, Lift},
    placement::{reference_level, unknown_level},
    vertices::ends_of_lanes,
};

/// Each fleet may have a vertex of its own in a cabin.
const MAX_VERTICES_IN_CABIN: usize = 10;

pub(super) struct Shaft {
    lift_name: String,
    /// The levels on which lanes lead into it, the lowest first.
    landings: Vec<Landing>,
}

struct Landing {
    level_name: String,
    has_door: bool,
    node_keys: Vec<String>,
}

impl Shaft {
    pub(super) fn contains(&self, node_key: &str) -> bool {
        self.landings.iter().any(|landing| landing.has(node_key))
    }

    /// Whether a node is in the shaft where no ride begins, so that the lift would not guard it.
    pub(super) fn is_out_of_service_at(&self, node_key: &str) -> bool {
        let stops = self.stops();
        let is_served = stops.len() > 1 && stops.iter().any(|stop| stop.has(node_key));
        self.contains(node_key) && !is_served
    }

    fn stops(&self) -> Vec<&Landing> {
        let landings = self.landings.iter();
        landings.filter(|landing| landing.has_door).collect()
    }
}

impl Landing {
    fn has(&self, node_key: &str) -> bool {
        self.node_keys.iter().any(|key| key == node_key)
    }
}

impl BuildingReader {
    pub(super) fn find_shafts(
        &mut self,
        building: &Building,
        floors: &[Floor<'_>],
    ) -> Result<(), Refusal> {
        for (name, lift) in &building.lifts {
            let pointer = format!("/lifts/{name}");
            for level_name in lift.level_doors.keys() {
                if !building.levels.contains_key(level_name) {
                    return Err(unknown_level(&format!("{pointer}/level_doors"), level_name));
                }
            }
            let centre = centre_of(&pointer, lift, building, floors)?;

            let mut landings = Vec::new();
            for floor in floors {
                let node_keys = nodes_in_cabin(name, lift, centre, floor);
                if node_keys.len() > MAX_VERTICES_IN_CABIN {
                    let detail = format!("a cabin has at most {MAX_VERTICES_IN_CABIN} vertices");
                    return Err(Refusal::invalid(&pointer, "invalid_lift", detail));
                }
                if !node_keys.is_empty() {
                    let doors = lift.level_doors.get(floor.name);
                    landings.push(Landing {
                        level_name: floor.name.to_owned(),
                        has_door: doors.is_some_and(|doors| !doors.is_empty()),
                        node_keys,
                    });
                }
            }
            self.shafts.push(Shaft {
                lift_name: name.trim().to_owned(),
                landings,
            });
        }
        Ok(())
    }

    pub(super) fn add_lifts(&mut self) {
        for shaft in std::mem::take(&mut self.shafts) {
            let pointer = format!("/lifts/{}", shaft.lift_name);
            let mut path_ids = Vec::new();
            for pair in shaft.stops().windows(2) {
                path_ids.extend(self.add_rides(&pointer, &shaft.lift_name, pair[0], pair[1]));
            }

            let substitute = format!("{}-lift", shaft.lift_name);
            let name = self.claim_device_name(Some(shaft.lift_name), substitute);
            let device = Device::new(name, DeviceKind::Lift, path_ids);
            self.builder.add(&pointer, Element::Device(device));
        }
    }

    fn add_rides(
        &mut self,
        pointer: &str,
        lift_name: &str,
        lower: &Landing,
        upper: &Landing,
    ) -> Vec<ElementId> {
        let name = format!("{lift_name}-{}-{}", lower.level_name, upper.level_name);
        let mut path_ids = Vec::new();
        for from in self.node_ids_of(lower) {
            for to in self.node_ids_of(upper) {
                let ride = Path {
                    two_way: true,
                    ..Path::new(&name, from, to)
                };
                path_ids.push(self.builder.add(pointer, Element::Path(ride)));
            }
        }
        path_ids
    }

    fn node_ids_of(&self, landing: &Landing) -> Vec<ElementId> {
        let keys = landing.node_keys.iter();
        keys.filter_map(|key| Some(self.builder.node(key)?.id))
            .collect()
    }
}

fn centre_of(
    pointer: &str,
    lift: &Lift,
    building: &Building,
    floors: &[Floor<'_>],
) -> Result<Spot, Refusal> {
    let level_name = match &lift.reference_floor_name {
        Some(name) if !name.is_empty() => name,
        Some(_) | None => reference_level(building)?.0,
    };
    let Some(floor) = floors.iter().find(|floor| floor.name == level_name) else {
        return Err(unknown_level(
            &format!("{pointer}/reference_floor_name"),
            level_name,
        ));
    };
    Ok(floor.placement.spot_of(Spot::new(lift.x, lift.y)))
}

/// Their keys. A vertex may also say itself that it is in a cabin.
fn nodes_in_cabin(lift_name: &str, lift: &Lift, centre: Spot, floor: &Floor<'_>) -> Vec<String> {
    let (sin, cos) = lift.yaw.sin_cos();
    let is_inside = |spot: Spot| {
        let across = (spot.x - centre.x) * cos + (spot.y - centre.y) * sin;
        let along = (spot.y - centre.y) * cos - (spot.x - centre.x) * sin;
        across.abs() <= lift.width / 2.0 && along.abs() <= lift.depth / 2.0
    };

    let mut node_keys = Vec::new();
    for index in ends_of_lanes(floor) {
        let Some(vertex) = floor.source.vertices.get(index) else {
            continue;
        };
        let names_it = vertex.params.text("lift_cabin").as_deref() == Some(lift_name);
        if names_it || is_inside(floor.placement.spot_of(vertex.position)) {
            node_keys.push(floor.node_key(index));
        }
    }
    node_keys
}
