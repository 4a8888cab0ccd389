//! Maps to drive on.

use std::{
    collections::{BTreeSet, HashMap},
    path::PathBuf,
};

use retrace_domain::{
    ElementId, Entity, Stamp,
    map::{self, Graph, MapVersion},
};
use serde_json::{Value, json};

pub(crate) fn public_map(name: &str) -> String {
    let folder = std::env::var_os("RETRACE_TEST_DATA")
        .expect("RETRACE_TEST_DATA names the folder of the public maps");
    std::fs::read_to_string(PathBuf::from(folder).join(name)).unwrap()
}

/// A grid as LIF: a node `X,Y` for each cell that is not `T`, and both directions between neighbours.
/// A letter is also a station of that name, and `C` is a charger.
pub(crate) fn grid(rows: &[&str], meters: f64) -> String {
    let cells: HashMap<(i32, i32), char> = (0..)
        .zip(rows)
        .flat_map(|(y, row)| (0..).zip(row.chars()).map(move |(x, cell)| ((x, y), cell)))
        .filter(|(_, cell)| *cell != 'T')
        .collect();
    let (mut nodes, mut edges, mut stations) = (Vec::new(), Vec::new(), Vec::new());
    for (x, y) in cells.keys().copied().collect::<BTreeSet<_>>() {
        let (id, cell) = (format!("{x},{y}"), cells[&(x, y)]);
        let actions = json!([{"actions": [{"actionType": if cell == 'C' { "startCharging" } else { "pick" }}]}]);
        nodes.push(json!({"nodeId": id, "nodePosition": {"x": f64::from(x) * meters, "y": f64::from(y) * meters}, "vehicleTypeNodeProperties": actions}));
        stations
            .extend((cell != '.').then(|| json!({"stationId": cell, "interactionNodeIds": [id]})));
        for (x, y) in [(x + 1, y), (x - 1, y), (x, y + 1), (x, y - 1)]
            .into_iter()
            .filter(|next| cells.contains_key(next))
        {
            edges.push(json!({"edgeId": format!("{id}>{x},{y}"), "startNodeId": id, "endNodeId": format!("{x},{y}")}));
        }
    }
    json!({"layouts": [{"layoutId": "Grid", "nodes": nodes, "edges": edges, "stations": stations}]})
        .to_string()
}

pub(crate) type Cell = (i32, i32);

/// Gives each path of a grid more fields, by the cells at its ends.
pub(crate) fn with_paths(grid: &str, fields: impl Fn([Cell; 2]) -> Value) -> String {
    let mut file: Value = serde_json::from_str(grid).unwrap();
    for edge in file["layouts"][0]["edges"].as_array_mut().unwrap() {
        edge["retrace"] = fields(["startNodeId", "endNodeId"].map(|end| {
            let (x, y) = edge[end].as_str().unwrap().split_once(',').unwrap();
            (x.parse().unwrap(), y.parse().unwrap())
        }));
    }
    file.to_string()
}

pub(crate) fn public_grid(name: &str) -> String {
    grid(
        &public_map(name)
            .lines()
            .skip_while(|line| *line != "map")
            .skip(1)
            .collect::<Vec<_>>(),
        1.0,
    )
}

/// A file as a map, with no database.
pub(crate) fn graph_of(file: &str) -> Graph {
    let stamp = Stamp {
        at: chrono::Utc::now(),
        by: None,
    };
    let new = map::NewMap {
        map_version_id: uuid::Uuid::nil().into(),
        name: "M".into(),
        version: 1,
        change_summary: None,
        derived_from: None,
    };
    let mut map = MapVersion::begin(map::Event::MapCreated(new), stamp).unwrap();
    map.evolve(
        map::Event::ElementsAdded {
            elements: elements_of(file),
        },
        stamp,
    );
    Graph::new(map)
}

/// A file as the fleet simulator's site.
pub(crate) fn simulated_site(file: &str) -> retrace_simulator::Site {
    retrace_simulator::Site::new(elements_of(file))
}

fn elements_of(file: &str) -> Vec<(ElementId, map::Element)> {
    retrace_map_formats::read_layout(file.as_bytes(), None)
        .unwrap()
        .elements
}
