//! The example files of openTCS, LIF and Moving AI are imported, exported, and imported again.
//!
//! Ids differ from one import to the next, so maps are compared by descriptions of their elements.

use std::collections::{BTreeSet, HashMap};

use retrace_domain::map::Spot;

use super::formats::assert_keeps_the_rules_of_lif;
use crate::harness::*;

/// A file, or one layout of it, and what its import must give.
struct Example {
    file: String,
    /// The query string that chooses the layout, if any.
    query: String,
    counts: Value,
    /// How the description of one of its paths begins.
    known_path: String,
}

#[tokio::test]
#[ignore = "needs the public maps in RETRACE_TEST_DATA"]
async fn every_public_file_imports_and_survives_a_round_trip() {
    let node = Node::start().await;

    for example in examples() {
        import_and_round_trip(&node, example).await;
    }

    // The list of maps can be searched by name, and gives each map's counts.
    let ground_levels = node.items("/maps?name=Ground").await;
    let with_one_point = ground_levels.iter().filter(|map| map["pointCount"] == 1);
    assert_eq!(with_one_point.count(), 12);
}

#[tokio::test]
#[ignore = "needs the public maps in RETRACE_TEST_DATA"]
async fn every_path_of_the_demo_plant_lies_within_5_cm_of_its_drawn_curve() {
    const METERS_PER_PIXEL: f64 = 0.05;
    let node = Node::start().await;
    let file = public_map("opentcs/Demo-01.xml");
    let map = import(&node, file.clone(), "").await;
    let map_id = id_of(&map, "mapVersionId");
    let document = roxmltree::Document::parse(&file).unwrap();

    let mut curve_count = 0;
    for path in node.items(&format!("/maps/{map_id}/paths")).await {
        let line: Vec<Spot> = serde_json::from_value(path["points"].clone()).unwrap();
        let mut tags = document.root_element().children();
        let drawn = tags.find(|tag| tag.attribute("name") == path["name"].as_str());

        let mut controls = vec![line[0]];
        for tag in drawn.unwrap().descendants() {
            if tag.has_tag_name("controlPoint") {
                let meters =
                    |axis| tag.attribute(axis).unwrap().parse::<f64>().unwrap() * METERS_PER_PIXEL;
                controls.push(Spot::new(meters("x"), -meters("y")));
            }
        }
        controls.push(line[line.len() - 1]);
        if controls.len() > 2 {
            curve_count += 1;
        }

        let curve: Vec<Spot> = (0..=500)
            .map(|step| on_bezier(&controls, f64::from(step) / 500.0))
            .collect();
        let gaps = curve.iter().map(|spot| spot.project(&line).distance);
        let strays = line.iter().map(|spot| spot.project(&curve).distance);
        let widest = gaps.chain(strays).fold(0.0, f64::max);
        assert!(widest < 0.05, "{} is {widest} m off", path["name"]);
    }
    assert_eq!(curve_count, 35);

    // A working station is a place that tasks can use, and a fire door is not.
    let points = node.items(&format!("/maps/{map_id}/points")).await;
    let type_of = |name: &str| &points.iter().find(|point| point["name"] == name).unwrap()["type"];
    assert_eq!(type_of("Working station 01"), "PICK_DROP");
    assert_eq!(type_of("Fire door 01"), "OTHER");
}

/// By De Casteljau's algorithm, which the product does not use.
fn on_bezier(controls: &[Spot], share: f64) -> Spot {
    if let [only] = controls {
        return *only;
    }
    let between = controls.windows(2).map(|pair| {
        Spot::new(
            pair[0].x + share * (pair[1].x - pair[0].x),
            pair[0].y + share * (pair[1].y - pair[0].y),
        )
    });
    on_bezier(&between.collect::<Vec<_>>(), share)
}

async fn import_and_round_trip(node: &Node, example: Example) {
    let map = import(node, example.file, &example.query).await;
    assert_has(&map, example.counts);

    let elements = describe_elements(node, &map).await;
    let known_path = &example.known_path;
    assert!(
        elements
            .iter()
            .any(|element| element.starts_with(known_path)),
        "no {known_path} in {elements:#?}"
    );

    let export_path = format!("/maps/{}/export", id_of(&map, "mapVersionId"));
    let exported = node.get(&export_path).await;
    assert_keeps_the_rules_of_lif(&exported);
    let copy = import(node, exported.to_string(), "").await;
    assert_eq!(describe_elements(node, &copy).await, elements);
}

async fn import(api: &Api, file: String, query: &str) -> Value {
    let request = api.request("POST", &format!("/maps/import{query}"));
    Api::send(request.body(file)).await.ok()
}

/// A line for each point and path of an imported map, with nodes given as `NAME X Y`:
/// `NAME TYPE NODE` for a point, and `FROM > TO TWO_WAY LENGTH SPEED_LIMIT` for a path.
async fn describe_elements(api: &Api, map: &Value) -> BTreeSet<String> {
    let map_id = id_of(map, "mapVersionId");

    let mut nodes = HashMap::new();
    for node in api.items(&format!("/maps/{map_id}/nodes")).await {
        let description = format!("{} {} {}", node["name"], node["x"], node["y"]);
        nodes.insert(id_of(&node, "nodeId"), description);
    }

    let mut descriptions = BTreeSet::new();
    for point in api.items(&format!("/maps/{map_id}/points")).await {
        let node = point["attachedNodeId"].as_str().map(|id| &nodes[id]);
        descriptions.insert(format!("{} {} {node:?}", point["name"], point["type"]));
    }
    for path in api.items(&format!("/maps/{map_id}/paths")).await {
        let from = &nodes[&id_of(&path, "fromNodeId")];
        let to = &nodes[&id_of(&path, "toNodeId")];
        descriptions.insert(format!(
            "{from} > {to} {} {} {}",
            path["twoWay"], path["lengthMeters"], path["speedLimit"]
        ));
    }
    descriptions
}

fn examples() -> Vec<Example> {
    let plant = Example {
        file: public_map("opentcs/Demo-01.xml"),
        query: String::new(),
        counts: json!({"nodeCount": 59, "pathCount": 75, "pointCount": 16}),
        known_path: r#""Point-0001" 31.0 11.0 > "Point-0002" 25.0 9.0 false 4.383 1.0"#.to_owned(),
    };
    let kiva_grid = Example {
        file: public_map("grid/kiva-21x35.map"),
        query: String::new(),
        counts: json!({"nodeCount": 635, "pathCount": 1104, "pointCount": 0}),
        known_path: r#""0,0" 0.0 0.0 > "1,0" 1.0 0.0 true"#.to_owned(),
    };

    let mut examples = vec![plant, kiva_grid];
    for number in (1..=10).chain([13, 14]) {
        let file = public_map(&format!("lif/example-{number:02}.lif.json"));
        let document: Value = file.parse().unwrap();
        for layout in document["layouts"].as_array().unwrap() {
            examples.push(lif_example(&file, layout));
        }
    }
    examples
}

/// Works out from the JSON of a LIF layout what its import must give.
fn lif_example(file: &str, layout: &Value) -> Example {
    let nodes = list_of(layout, "nodes");

    // An edge that leads to another layout is not imported.
    let mut paths = Vec::new();
    for edge in list_of(layout, "edges") {
        if let Some(from) = describe_lif_node(nodes, &edge["startNodeId"])
            && let Some(to) = describe_lif_node(nodes, &edge["endNodeId"])
        {
            paths.push(format!("{from} > {to} false"));
        }
    }

    Example {
        file: file.to_owned(),
        query: format!("?layout={}", id_of(layout, "layoutId")),
        counts: json!({
            "nodeCount": nodes.len(),
            "pathCount": paths.len(),
            "pointCount": list_of(layout, "stations").len(),
        }),
        known_path: paths[0].clone(),
    }
}

/// A list that a layout may leave out when it is empty.
fn list_of<'a>(layout: &'a Value, field: &str) -> &'a [Value] {
    match layout[field].as_array() {
        Some(items) => items,
        None => &[],
    }
}

/// The node with this id as `NAME X Y`, if it is one of these.
fn describe_lif_node(nodes: &[Value], id: &Value) -> Option<String> {
    let node = nodes.iter().find(|node| node["nodeId"] == *id)?;
    let x = node["nodePosition"]["x"].as_f64().unwrap();
    let y = node["nodePosition"]["y"].as_f64().unwrap();
    Some(format!("{id} {x:?} {y:?}"))
}
