//! The rules of a building: no robot is in a door or at a lift that is not open, on a path that is
//! too narrow for it, or in a zone that is full.

use retrace_domain::{
    ElementId,
    map::{Area, Device, Element, ElementKind, MapVersion, Spot, Zone},
    traffic::CLEARANCE_METERS,
};

use super::{Breaches, Rule, Snapshot};
use crate::device::{IN_CABIN_METERS, cabins_of};

/// A robot follows a path this closely, also where the second version has moved a node.
const ON_PATH_METERS: f64 = 0.2;
/// A robot that is this close to another path may be on that one.
const MAYBE_ON_PATH_METERS: f64 = 0.35;
/// A robot that is this close to the end of a path has not set out on it.
const AT_END_METERS: f64 = IN_CABIN_METERS;
/// A robot may be granted its way into a restriction from this far off.
const NEAR_METERS: f64 = 3.0;

pub(super) struct BuildingChecks {
    /// The paths that stay on one level.
    lanes: Vec<Lane>,
    /// For each device, the lanes that need it open.
    passages: Vec<LaneSet>,
    narrow_lanes: Vec<usize>,
    zones: Vec<LimitedZone>,
}

struct Lane {
    id: ElementId,
    line: Vec<Spot>,
    max_width_meters: Option<f64>,
}

/// Indexes of lanes.
type LaneSet = Vec<usize>;

struct LimitedZone {
    name: String,
    capacity: usize,
    area: Option<Area>,
    lanes: LaneSet,
    /// The nodes that it lists, or the corners of its area.
    spots: Vec<Spot>,
}

impl BuildingChecks {
    pub(super) fn new(map: &MapVersion) -> Self {
        let lanes = lanes_of(map);
        let mut zones = Vec::new();
        for element in map.of_kind(ElementKind::Zone).values() {
            if let Element::Zone(zone) = element {
                zones.extend(LimitedZone::new(zone, map, &lanes));
            }
        }
        Self {
            passages: map
                .devices()
                .map(|device| passage_of(device, map, &lanes))
                .collect(),
            narrow_lanes: select(&lanes, |lane| lane.max_width_meters.is_some()),
            zones,
            lanes,
        }
    }

    pub(super) fn check(&self, snapshot: &Snapshot<'_>, breaches: &mut Breaches) {
        let mut breach = |detail: String| breaches.add(Rule::OneFloor, snapshot.now, detail);

        for robot in snapshot.robots {
            let id = &robot.id;
            let spot = robot.believed_spot();
            for (device, passage) in snapshot.devices.iter().zip(&self.passages) {
                let is_here = device
                    .elevation_meters
                    .is_none_or(|meters| meters == spot.z);
                if !(device.machine.is_open() && is_here) && self.is_on(passage, spot) {
                    breach(format!(
                        "{id} is in {}, which is not open, at {spot:?}",
                        device.name
                    ));
                }
            }

            let footprint = robot.footprint;
            let width_meters = footprint.map_or(CLEARANCE_METERS, |own| own.width_meters);
            let mut too_narrow = self.narrow_lanes.clone();
            too_narrow.retain(|&lane| self.lanes[lane].max_width_meters < Some(width_meters));
            if self.is_on(&too_narrow, spot) {
                breach(format!("{id} is on a path that is too narrow, at {spot:?}"));
            }
        }

        for zone in &self.zones {
            let robots = snapshot.robots.iter();
            let count = robots
                .filter(|robot| self.is_in(zone, robot.believed_spot()))
                .count();
            if count > zone.capacity {
                breach(format!("{count} robots are in the zone {}", zone.name));
            }
        }
    }

    pub(super) fn is_near_restriction(&self, spot: Spot) -> bool {
        let of_zones = self.zones.iter().flat_map(|zone| &zone.lanes);
        let mut lanes = self
            .passages
            .iter()
            .flatten()
            .chain(&self.narrow_lanes)
            .chain(of_zones);
        let is_near_zone = |zone: &LimitedZone| {
            self.is_in(zone, spot)
                || zone
                    .spots
                    .iter()
                    .any(|own| own.distance(spot) < NEAR_METERS)
        };
        lanes.any(|&lane| self.lanes[lane].distance_to(spot) < NEAR_METERS)
            || self.zones.iter().any(is_near_zone)
    }

    fn is_in(&self, zone: &LimitedZone, spot: Spot) -> bool {
        if let Some(area) = &zone.area {
            return area.contains(spot);
        }
        let is_at = |node: &Spot| node.distance(spot) < ON_PATH_METERS;
        zone.spots.iter().any(is_at) || self.is_on(&zone.lanes, spot)
    }

    /// Whether a robot is well along one of some lanes, and can't be on any other.
    fn is_on(&self, set: &[usize], spot: Spot) -> bool {
        let may_be_on_other = |(index, lane): (usize, &Lane)| {
            !set.contains(&index) && lane.distance_to(spot) < MAYBE_ON_PATH_METERS
        };
        set.iter().any(|&lane| self.lanes[lane].is_driven_at(spot))
            && !self.lanes.iter().enumerate().any(may_be_on_other)
    }
}

impl Lane {
    fn distance_to(&self, spot: Spot) -> f64 {
        spot.project(&self.line).distance
    }

    fn ends(&self) -> [Spot; 2] {
        [self.line[0], self.line[self.line.len() - 1]]
    }

    fn is_driven_at(&self, spot: Spot) -> bool {
        self.line[0].is_level_with(spot)
            && self.distance_to(spot) < ON_PATH_METERS
            && self
                .ends()
                .iter()
                .all(|end| end.distance(spot) > AT_END_METERS)
    }
}

impl LimitedZone {
    /// `None` for a zone that has no capacity.
    fn new(zone: &Zone, map: &MapVersion, lanes: &[Lane]) -> Option<Self> {
        let elevation_meters = map.elevation_of(zone.level.as_deref());
        let corners = zone
            .polygon
            .iter()
            .map(|corner| corner.at_elevation(elevation_meters));
        let nodes = zone.element_ids.iter().filter_map(|&id| map.node(id));
        Some(Self {
            name: zone.name.clone(),
            capacity: zone.capacity? as usize,
            area: zone.area(elevation_meters),
            lanes: select(lanes, |lane| zone.element_ids.contains(&lane.id)),
            spots: nodes
                .map(|node| map.spot_of_node(node))
                .chain(corners)
                .collect(),
        })
    }
}

fn lanes_of(map: &MapVersion) -> Vec<Lane> {
    let mut lanes = Vec::new();
    for (&id, element) in map.of_kind(ElementKind::Path) {
        if let Element::Path(path) = element
            && let Some(from) = map.node(path.from_node_id)
            && let Some(to) = map.node(path.to_node_id)
            && from.level == to.level
        {
            let elevation_meters = map.spot_of_node(from).z;
            let line = map.polyline(path).into_iter();
            lanes.push(Lane {
                id,
                line: line
                    .map(|spot| spot.at_elevation(elevation_meters))
                    .collect(),
                max_width_meters: path.max_width_meters,
            });
        }
    }
    lanes
}

/// The lanes through a door, or into a lift's cabin.
fn passage_of(device: &Device, map: &MapVersion, lanes: &[Lane]) -> LaneSet {
    let cabins = cabins_of(device, map);
    select(lanes, |lane| {
        device.path_ids.contains(&lane.id) || lane.ends().iter().any(|end| cabins.contains(end))
    })
}

fn select(lanes: &[Lane], is_wanted: impl Fn(&Lane) -> bool) -> LaneSet {
    (0..lanes.len())
        .filter(|&index| is_wanted(&lanes[index]))
        .collect()
}
