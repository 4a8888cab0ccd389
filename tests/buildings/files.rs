//! What the files of other tools say about a building is imported, and survives an export.

use std::collections::{BTreeSet, HashMap};

use crate::harness::*;

const KINDS: [&str; 6] = ["level", "node", "path", "point", "zone", "device"];

/// Returns the path of the draft.
async fn import(api: &Api, file: String) -> String {
    let map = Api::send(api.request("POST", "/maps/import").body(file))
        .await
        .ok();
    format!("/maps/{}", id_of(&map, "mapVersionId"))
}

async fn elements(api: &Api, map: &str, kind: &str) -> Vec<Value> {
    api.items(&format!("{map}/{kind}s?limit=1000")).await
}

async fn named(api: &Api, map: &str, kind: &str, name: &str) -> Value {
    let mut all = elements(api, map, kind).await.into_iter();
    all.find(|element| element["name"] == name).unwrap()
}

/// Every field of every element as JSON, with names in the place of ids.
async fn describe(api: &Api, map: &str) -> BTreeSet<String> {
    let mut names = HashMap::from([(map.replace("/maps/", ""), "the map".to_owned())]);
    let mut all = Vec::new();
    for kind in KINDS {
        for element in elements(api, map, kind).await {
            names.insert(
                id_of(&element, &format!("{kind}Id")),
                id_of(&element, "name"),
            );
            all.push(element.to_string());
        }
    }

    let with_names = |element: &String| {
        let parts = element.split('"');
        parts
            .map(|part| names.get(part).map_or(part, String::as_str))
            .collect()
    };
    all.iter().map(with_names).collect()
}

async fn assert_survives_an_export(api: &Api, map: &str) {
    let exported = api.get(&format!("{map}/export")).await;
    let copy = import(api, exported.to_string()).await;

    let before = describe(api, map).await;
    let after = describe(api, &copy).await;
    let changed: Vec<&String> = before.symmetric_difference(&after).take(6).collect();
    assert!(changed.is_empty(), "{changed:#?}");
}

#[tokio::test]
#[ignore = "needs the public maps in RETRACE_TEST_DATA"]
async fn the_buildings_of_open_rmf_import_whole() {
    let node = Node::start().await;

    for (name, vertices, lanes, doors, lifts) in [
        ("office", 29, 30, 3, 0),
        ("hotel", 75, 122, 19, 2),
        ("airport_terminal", 197, 223, 5, 0),
    ] {
        let map = import(&node, public_map(&format!("rmf/{name}.building.yaml"))).await;

        // Each lift of the hotel has a ride from the first level to the second, and one to the third.
        let rides = 2 * lifts;
        let counts = json!({"nodeCount": vertices, "pathCount": lanes + rides, "deviceCount": doors + lifts});
        assert_has(&node.get(&map).await, counts);
        assert_survives_an_export(&node, &map).await;
        node.post(&format!("{map}/publish"), Value::Null).await;

        if name == "office" {
            let pantry = named(&node, &map, "point", "pantry").await;
            assert!(
                (pantry["x"].as_f64().unwrap() - 16.85).abs() < 0.01,
                "{pantry}"
            );
            assert!(
                (pantry["y"].as_f64().unwrap() + 5.40).abs() < 0.01,
                "{pantry}"
            );
        }
    }
}

#[tokio::test]
#[ignore = "needs the public maps in RETRACE_TEST_DATA"]
async fn a_plant_of_opentcs_keeps_its_blocks_envelopes_and_peripherals() {
    let node = Node::start().await;

    let map = import(&node, public_map("opentcs/Demo-01.xml")).await;

    let block = named(&node, &map, "zone", "Block-0004").await;
    assert_eq!(block["capacity"], 1);
    assert_eq!(block["elementIds"].as_array().unwrap().len(), 3);
    let door = named(&node, &map, "device", "Fire door 01").await;
    let doorway = named(&node, &map, "path", "Point-0057 --- Point-0058").await;
    assert_has(
        &door,
        json!({"kind": "DOOR", "pathIds": [doorway["pathId"]]}),
    );
    let point = named(&node, &map, "node", "Point-0016").await;
    let envelope = &point["metadata"]["vehicleEnvelopes"]["envelope-a"];
    assert_has(&envelope[0], json!({"x": -1, "y": -12}));
    assert_survives_an_export(&node, &map).await;
}

#[tokio::test]
#[ignore = "needs the public maps in RETRACE_TEST_DATA"]
async fn lif_keeps_its_vehicle_types_actions_and_heights_and_its_layouts_become_levels() {
    let node = Node::start().await;

    let file = public_map("lif/example-10.lif.json");
    let map = import(&node, file.clone()).await;
    let types = json!({"vehicleTypes": ["Vehicle_Type_2", "Vehicle_Type_3"]});
    assert_has(&named(&node, &map, "path", "N3-NSR").await, types);
    assert_survives_an_export(&node, &map).await;

    let original: Value = file.parse().unwrap();
    let exported = node.get(&format!("{map}/export")).await;
    for (list, properties) in [
        ("nodes", "vehicleTypeNodeProperties"),
        ("edges", "vehicleTypeEdgeProperties"),
    ] {
        let originals = original["layouts"][0][list].as_array().unwrap().iter();
        let kept = originals.map(|element| json!({properties: element[properties]}));
        assert_has(&exported["layouts"][0][list], kept.collect());
    }
    let station = json!({"stationHeight": 0.5, "interactionNodeIds": ["NSL", "NSB", "NSR"]});
    assert_has(&exported["layouts"][0]["stations"][0], station);

    let map = import(&node, public_map("lif/example-14.lif.json")).await;
    assert_has(
        &node.get(&map).await,
        json!({"levelCount": 2, "pathCount": 5}),
    );
    assert_eq!(
        named(&node, &map, "node", "N101").await["level"],
        "Layout_Upper_Level"
    );
    assert_survives_an_export(&node, &map).await;
}
