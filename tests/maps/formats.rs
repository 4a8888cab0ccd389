//! What the standards of LIF and openTCS mean by a file, and what LIF demands of one.

use std::collections::BTreeSet;

use crate::harness::*;

async fn try_import(api: &Api, file: &str, query: &str) -> Answer {
    let request = api.request("POST", &format!("/maps/import{query}"));
    Api::send(request.body(file.to_owned())).await
}

/// The elements of one kind that a map has.
async fn elements(api: &Api, map: &Value, kind: &str) -> Value {
    let path = format!("/maps/{}/{kind}", id_of(map, "mapVersionId"));
    json!(api.items(&path).await)
}

fn items<'a>(object: &'a Value, list: &str) -> &'a [Value] {
    object[list].as_array().unwrap()
}

fn unique_ids(layout: &Value, list: &str, field: &str) -> BTreeSet<String> {
    let all = items(layout, list);
    let ids: BTreeSet<String> = all.iter().map(|item| id_of(item, field)).collect();
    assert_eq!(ids.len(), all.len(), "a {field} is used twice");
    ids
}

/// These rules are in the text of the standard, and not in its JSON Schema.
pub(super) fn assert_keeps_the_rules_of_lif(file: &Value) {
    let layout = &file["layouts"][0];
    let node_ids = unique_ids(layout, "nodes", "nodeId");
    unique_ids(layout, "edges", "edgeId");
    unique_ids(layout, "stations", "stationId");
    let node_called = |id: &Value| {
        assert!(node_ids.contains(id.as_str().unwrap()), "no node {id}");
        items(layout, "nodes")
            .iter()
            .find(|node| node["nodeId"] == *id)
            .unwrap()
    };

    for node in items(layout, "nodes") {
        assert!(node["mapId"].is_string());
        assert!(!items(node, "vehicleTypeNodeProperties").is_empty());
    }
    for edge in items(layout, "edges") {
        assert_ne!(edge["retrace"]["isActive"], false);
        let start = &node_called(&edge["startNodeId"])["nodePosition"];
        let end = &node_called(&edge["endNodeId"])["nodePosition"];
        let trajectory = &items(edge, "vehicleTypeEdgeProperties")[0]["trajectory"];
        if trajectory.is_object() {
            let controls = items(trajectory, "controlPoints");
            let degree = trajectory["degree"].as_u64().unwrap() as usize;
            assert_eq!(
                items(trajectory, "knotVector").len(),
                controls.len() + degree + 1
            );
            assert_eq!(
                (controls.first(), controls.last()),
                (Some(start), Some(end))
            );
        }
    }
    for station in items(layout, "stations") {
        let served_from = node_called(&items(station, "interactionNodeIds")[0]);
        if station["retrace"]["type"] == "CHARGE" {
            assert!(
                served_from.to_string().contains("startCharging"),
                "{station}"
            );
        }
    }
}

#[tokio::test]
async fn an_export_keeps_the_rules_of_lif_and_imports_as_the_same_map() {
    let node = Node::start().await;
    let map = node.post("/maps", json!({"name": "Hall"})).await;
    let base = format!("/maps/{}", id_of(&map, "mapVersionId"));
    let add = async |kind: &str, fields: Value| node.post(&format!("{base}/{kind}"), fields).await;

    let a = add("nodes", json!({"name": "A", "x": 0, "y": 0})).await["nodeId"].take();
    let b = add("nodes", json!({"name": "B", "x": 4, "y": 0})).await["nodeId"].take();
    let unused = json!({"name": "C", "x": 8, "y": 0, "isActive": false});
    let c = add("nodes", unused).await["nodeId"].take();
    for path in [
        json!({"name": "AB", "fromNodeId": a, "toNodeId": b, "twoWay": true}),
        json!({"name": "AB (reverse)", "fromNodeId": b, "toNodeId": a, "points": [{"x": 2, "y": 2}]}),
        json!({"name": "Off", "fromNodeId": a, "toNodeId": b, "isActive": false}),
        json!({"name": "BC", "fromNodeId": b, "toNodeId": c}),
    ] {
        add("paths", path).await;
    }
    for point in [
        json!({"name": "Charger", "type": "CHARGE", "x": 0, "y": 1, "attachedNodeId": a}),
        json!({"name": "Beside it", "type": "PICK_DROP", "x": 0, "y": -1, "attachedNodeId": a}),
        json!({"name": "Loose", "type": "CHARGE", "x": 7, "y": 1}),
    ] {
        add("points", point).await;
    }

    let exported = node.get(&format!("{base}/export")).await;

    assert_keeps_the_rules_of_lif(&exported);
    let layout = &exported["layouts"][0];
    assert_eq!(items(layout, "edges").len(), 3);
    assert_eq!(layout["stations"][2]["interactionNodeIds"], json!(["B"]));

    let copy = try_import(&node, &exported.to_string(), "?name=Copy")
        .await
        .ok();
    assert_has(
        &copy,
        json!({"nodeCount": 3, "pathCount": 4, "pointCount": 3}),
    );
    let points = elements(&node, &copy, "points").await;
    assert_has(&points[2], json!({"name": "Loose", "attachedNodeId": null}));
    let paths = elements(&node, &copy, "paths").await;
    assert_has(&paths[2], json!({"name": "Off", "isActive": false}));
}

fn lif_node(id: &str, map_id: &str, action_type: &str) -> Value {
    json!({
        "nodeId": id,
        "mapId": map_id,
        "nodePosition": {"x": 0, "y": 0},
        "vehicleTypeNodeProperties": [{"actions": [{"actionType": action_type}]}],
    })
}

#[tokio::test]
async fn the_floors_of_a_layout_are_kept_apart_and_to_discharge_is_to_drop() {
    let node = Node::start().await;
    let layout = json!({
        "layoutId": "House",
        "nodes": [lif_node("low", "ground", "dischargeLoad"), lif_node("high", "upper", "startCharging")],
        "edges": [{"edgeId": "lift", "startNodeId": "low", "endNodeId": "high"}],
        "stations": [
            {"stationId": "Chute", "interactionNodeIds": ["low"]},
            {"stationId": "Plug", "interactionNodeIds": ["high"], "stationPosition": {"x": 0, "y": 1}},
        ],
    });
    let file = json!({"layouts": [layout]}).to_string();

    let whole = try_import(&node, &file, "").await.ok();
    let levels = json!([{"name": "ground"}, {"name": "upper", "elevationMeters": 4}]);
    assert_has(&elements(&node, &whole, "levels").await, levels);

    let ground = try_import(&node, &file, "?mapId=GROUND").await.ok();
    assert_has(
        &ground,
        json!({"name": "House ground", "nodeCount": 1, "pathCount": 0}),
    );
    let points = elements(&node, &ground, "points").await;
    assert_has(&points, json!([{"name": "Chute", "type": "PICK_DROP"}]));

    // The warnings are sentences, and stay with the version.
    let stored = node
        .get(&format!("/maps/{}", id_of(&ground, "mapVersionId")))
        .await;
    assert_eq!(stored["warnings"], ground["warnings"]);
    let lift = "An edge that leads off this map was left out. This concerns lift.";
    assert!(
        items(&stored, "warnings")
            .iter()
            .any(|warning| warning["detail"] == lift)
    );
}

#[tokio::test]
async fn each_shape_of_opentcs_is_drawn_both_ways_and_a_lock_may_be_a_number() {
    let node = Node::start().await;
    let file = r#"<model name="Plant">
      <point name="A" positionX="0" positionY="0"/><point name="B" positionX="4000" positionY="0"/>
      <path name="Bent" sourcePoint="A" destinationPoint="B" maxVelocity="1000" maxReverseVelocity="500" locked="1">
        <pathLayout connectionType="POLYPATH"><controlPoint x="10" y="-10"/><controlPoint x="30" y="-10"/></pathLayout>
      </path>
      <path name="Wave" sourcePoint="A" destinationPoint="B" locked="0"><pathLayout connectionType="BEZIER_3">
        <controlPoint x="0" y="10"/><controlPoint x="10" y="20"/><controlPoint x="20" y="20"/>
        <controlPoint x="30" y="20"/><controlPoint x="40" y="10"/>
      </pathLayout></path>
      <visualLayout scaleX="100" scaleY="100"/>
    </model>"#;

    let map = try_import(&node, file, "").await.ok();

    let paths = elements(&node, &map, "paths").await;
    let mut corners = [(0, 0), (1, 1), (3, 1), (4, 0)].map(|(x, y)| json!({"x": x, "y": y}));
    assert_has(&paths[0], json!({"isMaintenance": true, "points": corners}));
    corners.reverse();
    assert_has(&paths[1], json!({"isMaintenance": true, "points": corners}));
    assert_eq!(paths[2]["isMaintenance"], false);
    let middle = json!({"x": 2, "y": -2});
    assert!(
        items(&paths[2], "points")
            .iter()
            .any(|corner| has(corner, &middle))
    );
}

#[tokio::test]
async fn a_name_that_is_taken_gives_a_warning_or_what_was_asked_for() {
    let node = Node::start().await;
    let file = r#"<model name="Grid"><point name="A" positionX="0" positionY="0"/></model>"#;
    try_import(&node, file, "").await.ok();

    let unasked = try_import(&node, file, "").await.ok();
    let asked = try_import(&node, file, "?ifNameTaken=newVersion")
        .await
        .ok();
    let renamed = try_import(&node, file, "?name=Annex&ifNameTaken=refuse")
        .await
        .ok();
    let created = node.post("/maps", json!({"name": "grid"})).await;

    assert_has(
        &unasked,
        json!({"version": 2, "warnings": [{"code": "new_version"}]}),
    );
    assert_has(&asked, json!({"version": 3, "warnings": []}));
    assert_has(&renamed, json!({"name": "Annex", "version": 1}));
    assert_has(
        &created,
        json!({"version": 4, "warnings": [{"code": "new_version"}]}),
    );
    try_import(&node, file, "?ifNameTaken=refuse")
        .await
        .refused(409, "name_taken");

    let path = node.folder.path().join("grid.xml");
    std::fs::write(&path, file).unwrap();
    let import = [
        "map",
        "import",
        path.to_str().unwrap(),
        "--if-name-taken=refuse",
    ];
    assert_eq!(node.cli(&import).await.0, 1);
    node.cli_ok(&[&import[..], &["--name=Yard"]].concat()).await;
}
