//! A map's life, from an empty draft to its second active version.

use crate::harness::*;

#[tokio::test]
async fn a_map_is_edited_published_cloned_and_activated_with_and_without_postgis() {
    let with_postgis = Node::start().await;
    let without_postgis = start_node_without_postgis(&with_postgis).await;

    for node in [&with_postgis, &without_postgis] {
        let hall = draw_the_hall(node).await;
        publishing_needs_a_sound_map_and_ends_editing(node, &hall).await;
        routes_respect_directions_and_maintenance(node, &hall).await;
        activating_a_clone_takes_the_robot_along(node, &hall).await;
        until_all_projections_have_caught_up(node).await;
    }

    // With PostGIS, the path of each version can be queried as a geometry.
    let paths_of_7_meters = with_postgis
        .count("read.map_elements WHERE ST_SRID(geom) = 0 AND ST_Length(geom) = 7")
        .await;
    assert_eq!(paths_of_7_meters, 2);
    with_postgis.cli_ok(&["projections", "check"]).await;
}

/// Starts a node on the other's Postgres server, under a role that may not install extensions.
async fn start_node_without_postgis(other: &Node) -> Node {
    other.sql("CREATE ROLE plain LOGIN PASSWORD 'plain'").await;
    other.sql("CREATE DATABASE plain OWNER plain").await;

    let other_url = other.database_url();
    let host_and_port = other_url.split(['@', '/']).nth(3).unwrap();
    let url = format!("postgres://plain:plain@{host_and_port}/plain");
    Node::with(&["--database-url", &url]).await
}

/// A map with a one-way lane from (0, 0) by (3, 0) to (3, 4), and a dock at its end.
struct Hall {
    version_id: String,
    lane_id: String,
    /// A path from a node that does not exist.
    dangling_path_id: String,
}

impl Hall {
    /// The API path of something that belongs to this map.
    fn route(&self, below: &str) -> String {
        format!("/maps/{}/{below}", self.version_id)
    }
}

async fn draw_the_hall(node: &Node) -> Hall {
    let created = node.post("/maps", json!({"name": "Hall"})).await;
    let version_id = id_of(&created, "mapVersionId");
    let map = format!("/maps/{version_id}");
    let add = async |kind: &str, element: Value| {
        let added = node.post(&format!("{map}/{kind}s"), element).await;
        id_of(&added, &format!("{kind}Id"))
    };

    let start_id = add("node", json!({"name": "a", "x": 0, "y": 0})).await;
    let end_id = add("node", json!({"name": "b", "x": 9, "y": 9})).await;
    let lane = json!({
        "fromNodeId": start_id,
        "toNodeId": end_id,
        "speedLimit": 0.5,
        "points": [{"x": 3, "y": 0}],
    });
    let lane_id = add("path", lane).await;

    // A draft may refer to what is not there.
    let dangling_path = json!({"fromNodeId": uuid::Uuid::now_v7(), "toNodeId": end_id});
    let dangling_path_id = add("path", dangling_path).await;

    let dock = json!({
        "name": "dock",
        "type": "pick_drop",
        "x": 3,
        "y": 5,
        "attachedNodeId": end_id,
    });
    add("point", dock).await;
    let anchor = json!({"qrCode": "Q", "x": 1, "y": 0, "pathId": lane_id, "distanceAlongPath": 1});
    node.post(&format!("{map}/qr-anchors"), anchor).await;

    // The lane follows its end node when that is moved, and is then 7 m long.
    let moved = json!({"nodeId": end_id, "mapVersionId": version_id, "name": "b", "x": 3, "y": 4});
    node.put(&format!("{map}/nodes/{end_id}"), moved).await;

    Hall {
        version_id,
        lane_id,
        dangling_path_id,
    }
}

async fn publishing_needs_a_sound_map_and_ends_editing(node: &Node, hall: &Hall) {
    let publish = hall.route("publish");

    let answer = node.try_post(&publish, Value::Null).await;
    let problem = answer.refused(422, "dangling_reference");
    let exactly_one_error = json!([{}]);
    assert_has(&problem["errors"], exactly_one_error);

    // That no path leads away from the dock is only a warning.
    let dangling_path = hall.route(&format!("paths/{}", hall.dangling_path_id));
    node.call("DELETE", &dangling_path, Value::Null).await.ok();
    let published = node.post(&publish, Value::Null).await;
    assert_has(
        &published,
        json!({"status": "PUBLISHED", "pathCount": 1, "warnings": [{"code": "point_dead_end"}]}),
    );

    node.try_post(&hall.route("nodes"), json!({"x": 1, "y": 1}))
        .await
        .refused(409, "map_published");
}

async fn routes_respect_directions_and_maintenance(node: &Node, hall: &Hall) {
    let near_start = json!({"x": 0.2, "y": 0.2});
    let near_end = json!({"x": 3.5, "y": 3.5});
    let plan = async |start: &Value, goal: &Value| {
        let request = json!({"mapVersionId": hall.version_id, "start": start, "goal": goal});
        node.try_post("/routes/plan", request).await
    };

    // A route takes the lane at its speed limit, and can be read again later.
    let route = plan(&near_start, &near_end).await.ok();
    assert_has(
        &route,
        json!({
            "lengthMeters": 7,
            "etaSecondsTotal": 14,
            "segments": [{"pathId": hall.lane_id, "direction": "FORWARD"}],
        }),
    );
    let route_path = format!("/routes/{}", id_of(&route, "routeId"));
    assert_eq!(node.get(&route_path).await, route);

    // Where there is no route, the refusal says what is in the way.
    let problem = plan(&near_end, &near_start).await.refused(422, "no_route");
    assert!(id_of(&problem, "detail").contains("directions"));

    let maintenance = hall.route(&format!("paths/{}/maintenance", hall.lane_id));
    node.put(&maintenance, json!({"isMaintenance": true})).await;
    let problem = plan(&near_start, &near_end).await.refused(422, "no_route");
    assert!(id_of(&problem, "detail").contains("maintenance"));
}

async fn activating_a_clone_takes_the_robot_along(node: &Node, hall: &Hall) {
    node.post(&hall.route("activate"), Value::Null).await;
    let robot = json!({"robotId": "r1", "mapVersionId": hall.version_id});
    node.post("/robots", robot).await;

    let clone = node.post(&hall.route("clone"), Value::Null).await;
    let clone_id = id_of(&clone, "mapVersionId");
    node.post(&format!("/maps/{clone_id}/publish"), Value::Null)
        .await;
    node.post(&format!("/maps/{clone_id}/activate"), Value::Null)
        .await;

    let versions = node.items("/maps").await;
    assert_has(
        &json!(versions),
        json!([
            {"version": 1, "isActive": false},
            {"version": 2, "isActive": true, "qrAnchorCount": 1},
        ]),
    );
    assert_eq!(node.get("/robots/r1").await["mapVersionId"], clone_id);
}

async fn until_all_projections_have_caught_up(node: &Node) {
    node.until_that("/ops/projections", |list| {
        let projections = list["items"].as_array().unwrap();
        projections.iter().all(|status| status["lag"] == 0)
    })
    .await;
}
