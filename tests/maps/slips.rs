//! Editing a map keeps it in one piece, and publishing points out what looks like a slip.

use crate::harness::*;

#[tokio::test]
async fn the_paths_and_the_points_of_a_node_follow_it() {
    let node = Node::start().await;
    let file = r#"<model name="Plant">
      <point name="A" positionX="0" positionY="0"/><point name="B" positionX="4000" positionY="0"/>
      <path name="AB" sourcePoint="A" destinationPoint="B" length="4400"/>
      <location name="Dock" positionX="4000" positionY="1000"><link point="B"/></location>
    </model>"#;
    let site = Site::import(&node, file.to_owned()).await;
    let draft = node
        .post(&format!("/maps/{}/clone", site.id), json!({}))
        .await;
    let path_of = |kind: &str, name: &str| {
        let id = site.named[name].as_str().unwrap();
        format!("/maps/{}/{kind}/{id}", id_of(&draft, "mapVersionId"))
    };
    // A client sends back what it has read, which has the path's ends among its points.
    let path = node.get(&path_of("paths", "AB")).await;
    node.put(&path_of("paths", "AB"), path).await;

    node.put(&path_of("nodes", "B"), json!({"name": "B", "x": 8, "y": 0}))
        .await;

    let line = json!([{"x": 0, "y": 0}, {"x": 8, "y": 0}]);
    let path = node.get(&path_of("paths", "AB")).await;
    assert_has(&path, json!({"lengthMeters": 8.8, "points": line}));
    assert_has(
        &node.get(&path_of("points", "Dock")).await,
        json!({"x": 8, "y": 1}),
    );
}

#[tokio::test]
async fn publishing_warns_of_what_is_doubled_or_unconnected() {
    let node = Node::start().await;
    let map = node.post("/maps", json!({"name": "Hall"})).await;
    let base = format!("/maps/{}", id_of(&map, "mapVersionId"));
    let add = async |kind: &str, fields: Value| node.post(&format!("{base}/{kind}"), fields).await;

    let a = add("nodes", json!({"name": "A", "x": 0, "y": 0})).await["nodeId"].take();
    let b = add("nodes", json!({"name": "B", "x": 4, "y": 0})).await["nodeId"].take();
    add("nodes", json!({"name": "Stray", "x": 4, "y": 0.001})).await;
    add(
        "paths",
        json!({"fromNodeId": a, "toNodeId": b, "twoWay": true}),
    )
    .await;
    add("paths", json!({"fromNodeId": b, "toNodeId": a})).await;
    let detour = json!({"fromNodeId": b, "toNodeId": a, "points": [{"x": 2, "y": 2}]});
    add("paths", detour).await;
    for name in ["Dock", "dock"] {
        let point = json!({"name": name, "type": "OTHER", "x": 0, "y": 0, "attachedNodeId": a});
        add("points", point).await;
    }

    let published = node.post(&format!("{base}/publish"), Value::Null).await;

    let codes = [
        "duplicate_name",
        "nodes_coincide",
        "path_doubled",
        "node_unconnected",
    ];
    assert_has(
        &published["warnings"],
        json!(codes.map(|code| json!({"code": code}))),
    );
}
