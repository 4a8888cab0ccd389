//! Map files to drive on: grids that a test draws, and the public maps.

use std::{collections::BTreeMap, path::PathBuf};

use retrace_domain::{
    ElementId, Entity, Stamp,
    map::{self, Graph, MapVersion},
    robot::Footprint,
};
use retrace_simulator::{FaultMix, Scenario, Workload};
use serde_json::{Value, json};

/// The `(x, y)` of a grid's cell: its column and its row.
pub(crate) type Cell = (i32, i32);

// The symbols of a grid.
const OBSTACLE: char = 'T';
const FLOOR: char = '.';
const CHARGER: char = 'C';

/// Turns a drawing into a LIF file, with `meters` between neighbouring cells.
///
/// Each cell but an obstacle, `T`, is a node named `X,Y`. Neighbours are joined in both directions
/// by paths named `X,Y>X,Y`. A `.` is plain floor. Any other symbol is also a station of that name,
/// and the station `C` is a charger:
///
/// ```ignore
/// grid(&["A..B", "TT.C"], 1.0)
/// ```
pub(crate) fn grid(rows: &[&str], meters: f64) -> String {
    let cells = open_cells(rows);
    let mut nodes = Vec::new();
    let mut edges = Vec::new();
    let mut stations = Vec::new();

    for (&cell, &symbol) in &cells {
        nodes.push(lif_node(cell, symbol, meters));
        if symbol != FLOOR {
            stations.push(json!({"stationId": symbol, "interactionNodeIds": [node_id(cell)]}));
        }
        for neighbour in neighbours(cell) {
            if cells.contains_key(&neighbour) {
                edges.push(lif_edge(cell, neighbour));
            }
        }
    }

    let layout = json!({"layoutId": "Grid", "nodes": nodes, "edges": edges, "stations": stations});
    json!({"layouts": [layout]}).to_string()
}

/// Gives each path of a grid more fields, which are chosen by the cells at its start and its end.
pub(crate) fn with_paths(grid: &str, fields: impl Fn([Cell; 2]) -> Value) -> String {
    let mut file: Value = serde_json::from_str(grid).unwrap();
    for edge in file["layouts"][0]["edges"].as_array_mut().unwrap() {
        let start = cell_of(&edge["startNodeId"]);
        let end = cell_of(&edge["endNodeId"]);
        edge["retrace"] = fields([start, end]);
    }
    file.to_string()
}

/// The folder of public maps and schemas, which `RETRACE_TEST_DATA` names.
pub(crate) fn public_data() -> PathBuf {
    let folder = std::env::var_os("RETRACE_TEST_DATA");
    folder
        .expect("RETRACE_TEST_DATA names the folder of the public maps")
        .into()
}

pub(crate) fn public_map(name: &str) -> String {
    std::fs::read_to_string(public_data().join(name)).unwrap()
}

/// A public grid map as a LIF file, with cells of one metre.
pub(crate) fn public_grid(name: &str) -> String {
    let file = public_map(name);
    // The header ends with the line `map`.
    let rows: Vec<&str> = file
        .lines()
        .skip_while(|line| *line != "map")
        .skip(1)
        .collect();
    grid(&rows, 1.0)
}

/// A map file as a graph, with no database.
pub(crate) fn graph_of(file: &str) -> Graph {
    let stamp = Stamp {
        at: chrono::Utc::now(),
        by: None,
    };
    let created = map::Event::MapCreated(map::NewMap {
        map_version_id: uuid::Uuid::nil().into(),
        name: "M".into(),
        version: 1,
        change_summary: None,
        derived_from: None,
        warnings: Vec::new(),
    });
    let filled = map::Event::ElementsAdded {
        elements: elements_of(file),
    };

    let mut map = MapVersion::begin(created, stamp).unwrap();
    map.evolve(filled, stamp);
    Graph::new(map)
}

/// A map file as the fleet simulator's site.
pub(crate) fn simulated_site(file: &str) -> retrace_simulator::Site {
    retrace_simulator::Site::new(elements_of(file))
}

/// The same, with 3 chargers and this many stations.
pub(crate) fn simulated_plant(file: &str, stations: usize) -> retrace_simulator::Site {
    retrace_simulator::Site::with_stations(elements_of(file), 3, stations)
}

/// The hotel of Open-RMF, with a zone for two robots in its lobby and one for a single robot in a
/// corridor of each upper level.
pub(crate) fn simulated_hotel() -> retrace_simulator::Site {
    let mut elements = elements_of(&public_map("rmf/hotel.building.yaml"));
    for (level, capacity, [west, south, east, north]) in [
        ("L1", 2, [12.0, -32.0, 24.0, -26.0]),
        ("L2", 1, [12.0, -32.0, 24.0, -27.0]),
        ("L3", 1, [12.0, -32.0, 24.0, -27.0]),
    ] {
        let corners = [(west, south), (east, south), (east, north), (west, north)];
        let zone = map::Zone {
            name: format!("Corridor {level}"),
            polygon: corners.map(|(x, y)| map::Spot::new(x, y)).to_vec(),
            level: Some(level.to_owned()),
            capacity: Some(capacity),
            ..map::Zone::default()
        };
        elements.push((uuid::Uuid::now_v7().into(), map::Element::Zone(zone)));
    }
    retrace_simulator::Site::new(elements)
}

/// Four robots do so many transports, while devices fail and the leader restarts.
pub(crate) fn hotel_scenario(seed: u64, count: usize) -> Scenario {
    const MOST_SECONDS_PER_TRANSPORT: f64 = 200.0;
    Scenario {
        fault_mix: FaultMix::Outages,
        workload: Workload::Transports { count },
        ..Scenario::with_faults(seed, 4, count as f64 * MOST_SECONDS_PER_TRANSPORT)
    }
}

/// A vehicle that is too wide for some paths of [`plant_with_narrow_paths`].
pub(crate) const FORKLIFT: Footprint = Footprint {
    length_meters: 2.0,
    width_meters: 1.0,
};

/// The demo plant of openTCS, in which some short cuts are only 0.8 m wide.
pub(crate) fn plant_with_narrow_paths() -> retrace_simulator::Site {
    const SHORT_CUTS: [&str; 3] = [
        "Point-0016 --- Point-0022",
        "Point-0019 --- Point-0017",
        "Point-0045 --- Point-0016",
    ];
    let mut elements = elements_of(&public_map("opentcs/Demo-01.xml"));
    for (_, element) in &mut elements {
        if let map::Element::Path(path) = element
            && SHORT_CUTS.contains(&path.name.as_str())
        {
            path.max_width_meters = Some(0.8);
        }
    }
    retrace_simulator::Site::new(elements)
}

fn elements_of(file: &str) -> Vec<(ElementId, map::Element)> {
    let layout = retrace_map_formats::read_layout(file.as_bytes(), &Default::default()).unwrap();
    layout.elements
}

/// The symbol of each cell that can be driven on.
fn open_cells(rows: &[&str]) -> BTreeMap<Cell, char> {
    let mut cells = BTreeMap::new();
    for (y, row) in (0..).zip(rows) {
        for (x, symbol) in (0..).zip(row.chars()) {
            if symbol != OBSTACLE {
                cells.insert((x, y), symbol);
            }
        }
    }
    cells
}

fn neighbours((x, y): Cell) -> [Cell; 4] {
    [(x + 1, y), (x - 1, y), (x, y + 1), (x, y - 1)]
}

fn node_id((x, y): Cell) -> String {
    format!("{x},{y}")
}

fn cell_of(node_id: &Value) -> Cell {
    let (x, y) = node_id.as_str().unwrap().split_once(',').unwrap();
    (x.parse().unwrap(), y.parse().unwrap())
}

fn lif_node(cell: Cell, symbol: char, meters: f64) -> Value {
    let (x, y) = cell;
    let action = match symbol {
        CHARGER => "startCharging",
        _ => "pick",
    };
    json!({
        "nodeId": node_id(cell),
        "nodePosition": {"x": f64::from(x) * meters, "y": f64::from(y) * meters},
        "vehicleTypeNodeProperties": [{"actions": [{"actionType": action}]}],
    })
}

fn lif_edge(start: Cell, end: Cell) -> Value {
    let start = node_id(start);
    let end = node_id(end);
    json!({"edgeId": format!("{start}>{end}"), "startNodeId": start, "endNodeId": end})
}
