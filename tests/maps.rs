//! Editing, importing and exporting maps, and the routes over them.

use std::collections::{BTreeSet, BinaryHeap, HashMap};

use rand::{RngExt, SeedableRng, rngs::SmallRng};
use retrace_domain::map::{self, Constraints, Element, Place};

use crate::harness::*;

#[tokio::test]
async fn a_map_is_edited_published_cloned_and_activated_with_and_without_postgis() {
    let with = Node::start().await;
    with.sql("CREATE ROLE plain LOGIN PASSWORD 'plain'").await;
    with.sql("CREATE DATABASE plain OWNER plain").await;
    let without = Node::with(&[
        "--database-url",
        &format!(
            "postgres://plain:plain@{}/plain",
            with.database_url().split(['@', '/']).nth(3).unwrap()
        ),
    ])
    .await;
    for node in [&with, &without] {
        let id = id_of(
            &node.post("/maps", json!({"name": "Hall"})).await,
            "mapVersionId",
        );
        let (map, gone) = (format!("/maps/{id}"), uuid::Uuid::now_v7());
        let add = async |kind: &str, body: Value| {
            node.post(&format!("{map}/{kind}s"), body).await[format!("{kind}Id")].clone()
        };
        let (a, b) = (
            add("node", json!({"name": "a", "x": 0, "y": 0})).await,
            add("node", json!({"name": "b", "x": 9, "y": 9})).await,
        );
        let path =
            add("path", json!({"fromNodeId": a, "toNodeId": b, "speedLimit": 0.5, "points": [{"x": 3, "y": 0}]})).await;
        let loose = add("path", json!({"fromNodeId": gone, "toNodeId": b})).await;
        add(
            "point",
            json!({"name": "dock", "type": "pick_drop", "x": 3, "y": 5, "attachedNodeId": b}),
        )
        .await;
        node.post(
            &format!("{map}/qr-anchors"),
            json!({"qrCode": "Q", "x": 1, "y": 0, "pathId": path, "distanceAlongPath": 1}),
        )
        .await;
        node.put(
            &format!("{map}/nodes/{}", b.as_str().unwrap()),
            json!({"nodeId": b, "mapVersionId": id, "name": "b", "x": 3, "y": 4}),
        )
        .await;
        assert_has(
            &node
                .try_post(&format!("{map}/publish"), Value::Null)
                .await
                .refused(422, "dangling_reference")["errors"],
            json!([{}]),
        );
        node.call(
            "DELETE",
            &format!("{map}/paths/{}", loose.as_str().unwrap()),
            Value::Null,
        )
        .await
        .ok();
        assert_has(
            &node.post(&format!("{map}/publish"), Value::Null).await,
            json!({"status": "PUBLISHED", "pathCount": 1, "warnings": [{"code": "point_dead_end"}]}),
        );
        node.try_post(&format!("{map}/nodes"), json!({"x": 1, "y": 1}))
            .await
            .refused(409, "map_published");

        let plan = async |from: f64, to: f64| {
            node.try_post(
                "/routes/plan",
                json!({"mapVersionId": id, "start": {"x": from, "y": from}, "goal": {"x": to, "y": to}}),
            )
            .await
        };
        let route = plan(0.2, 3.5).await.ok();
        assert_has(
            &route,
            json!({"lengthMeters": 7, "etaSecondsTotal": 14, "segments": [{"pathId": path, "direction": "FORWARD"}]}),
        );
        assert_eq!(
            node.get(&format!("/routes/{}", id_of(&route, "routeId")))
                .await,
            route
        );
        assert!(
            id_of(&plan(3.5, 0.2).await.refused(422, "no_route"), "detail").contains("directions")
        );
        node.put(
            &format!("{map}/paths/{}/maintenance", path.as_str().unwrap()),
            json!({"isMaintenance": true}),
        )
        .await;
        assert!(
            id_of(&plan(0.2, 3.5).await.refused(422, "no_route"), "detail").contains("maintenance")
        );

        node.post(&format!("{map}/activate"), Value::Null).await;
        node.post("/robots", json!({"robotId": "r1", "mapVersionId": id}))
            .await;
        let next = id_of(
            &node.post(&format!("{map}/clone"), Value::Null).await,
            "mapVersionId",
        );
        for step in ["publish", "activate"] {
            node.post(&format!("/maps/{next}/{step}"), Value::Null)
                .await;
        }
        assert_has(
            &json!(node.items("/maps").await),
            json!([{"version": 1, "isActive": false}, {"version": 2, "isActive": true, "qrAnchorCount": 1}]),
        );
        assert_eq!(node.get("/robots/r1").await["mapVersionId"], next);
        node.until_that("/ops/projections", |list| {
            list["items"]
                .as_array()
                .unwrap()
                .iter()
                .all(|status| status["lag"] == 0)
        })
        .await;
    }
    assert_eq!(
        with.count("read.map_elements WHERE ST_SRID(geom) = 0 AND ST_Length(geom) = 7")
            .await,
        2
    );
    with.cli_ok(&["projections", "check"]).await;
}

/// Each way that can be driven: its ends by name and position, its length and its limit.
async fn arcs(api: &Api, map: &Value) -> BTreeSet<String> {
    let id = id_of(map, "mapVersionId");
    let nodes: HashMap<String, String> = api
        .items(&format!("/maps/{id}/nodes"))
        .await
        .iter()
        .map(|node| {
            (
                id_of(node, "nodeId"),
                format!("{} {} {}", node["name"], node["x"], node["y"]),
            )
        })
        .collect();
    let points = api
        .items(&format!("/maps/{id}/points"))
        .await
        .into_iter()
        .map(|point| {
            format!(
                "{} {} {:?}",
                point["name"],
                point["type"],
                point["attachedNodeId"].as_str().map(|node| &nodes[node])
            )
        });
    let paths = api.items(&format!("/maps/{id}/paths")).await.into_iter();
    paths
        .map(|path| {
            format!(
                "{} > {} {} {} {}",
                nodes[&id_of(&path, "fromNodeId")],
                nodes[&id_of(&path, "toNodeId")],
                path["twoWay"],
                path["lengthMeters"],
                path["speedLimit"]
            )
        })
        .chain(points)
        .collect()
}

#[tokio::test]
#[ignore = "needs the public maps in RETRACE_TEST_DATA"]
async fn every_public_file_imports_and_survives_a_round_trip() {
    let node = Node::start().await;
    let import = async |file: String, query: &str| {
        Api::send(
            node.request("POST", &format!("/maps/import{query}"))
                .body(file),
        )
        .await
    };
    let mut files = vec![(
        public_map("opentcs/Demo-01.xml"),
        String::new(),
        json!({"nodeCount": 59, "pathCount": 75, "pointCount": 16}),
        r#""Point-0001" 31.0 11.0 > "Point-0002" 25.0 9.0 false 4.383 1.0"#.to_owned(),
    )];
    for number in (1..=10).chain([13, 14]) {
        let text = public_map(&format!("lif/example-{number:02}.lif.json"));
        let file: Value = text.parse().unwrap();
        for layout in file["layouts"].as_array().unwrap() {
            let list = |name: &str| layout[name].as_array().cloned().unwrap_or_default();
            let node = |id: &Value| {
                list("nodes")
                    .into_iter()
                    .find(|node| node["nodeId"] == *id)
                    .map(|node| {
                        format!(
                            "{id} {:?} {:?}",
                            node["nodePosition"]["x"].as_f64().unwrap(),
                            node["nodePosition"]["y"].as_f64().unwrap()
                        )
                    })
            };
            let inner: Vec<String> = list("edges")
                .iter()
                .filter_map(|edge| {
                    Some(format!(
                        "{} > {} false",
                        node(&edge["startNodeId"])?,
                        node(&edge["endNodeId"])?
                    ))
                })
                .collect();
            let counts = json!({"nodeCount": list("nodes").len(), "pathCount": inner.len(), "pointCount": list("stations").len()});
            files.push((
                text.clone(),
                format!("?layout={}", id_of(layout, "layoutId")),
                counts,
                inner[0].clone(),
            ));
        }
    }
    for (file, query, counts, an_arc) in files {
        let map = import(file, &query).await.ok();
        assert_has(&map, counts);
        let graph = arcs(&node, &map).await;
        assert!(
            graph.iter().any(|arc| arc.starts_with(&an_arc)),
            "no {an_arc} in {graph:#?}"
        );
        let exported = node
            .get(&format!("/maps/{}/export", id_of(&map, "mapVersionId")))
            .await;
        assert_eq!(
            arcs(&node, &import(exported.to_string(), "").await.ok()).await,
            graph
        );
    }
    let problem = import(public_map("lif/example-14.lif.json"), "")
        .await
        .refused(422, "layout_required");
    assert!(id_of(&problem, "detail").ends_with("Layout_Ground_Level, Layout_Upper_Level"));
    assert_has(
        &json!(
            node.items("/maps?name=Ground")
                .await
                .into_iter()
                .filter(|map| map["pointCount"] == 1)
                .count()
        ),
        json!(12),
    );
}

#[test]
#[ignore = "needs the public maps in RETRACE_TEST_DATA"]
fn routes_cost_what_an_independent_dijkstra_says() {
    let mut random = SmallRng::seed_from_u64(7);
    for (file, all_pairs) in [
        (public_map("opentcs/Demo-01.xml"), true),
        (public_grid("grid/kiva-21x35.map"), false),
        (public_grid("grid/warehouse-10-20-10-2-1.map"), false),
    ] {
        let graph = graph_of(&file);
        let nodes: Vec<_> = graph
            .map
            .of_kind(map::ElementKind::Node)
            .keys()
            .copied()
            .collect();
        let mut arcs = vec![Vec::new(); nodes.len()];
        for (_, element) in graph.map.elements() {
            let Element::Path(path) = element else {
                continue;
            };
            let micros = (path.length_meters.unwrap_or(1.0)
                / path.speed_limit.unwrap_or(1.0).min(1.0)
                * 1e6)
                .round() as i64;
            arcs[nodes.binary_search(&path.from_node_id).unwrap()]
                .push((nodes.binary_search(&path.to_node_id).unwrap(), micros));
        }
        let mut some = |count| {
            if all_pairs {
                (0..nodes.len()).collect()
            } else {
                (0..count)
                    .map(|_| random.random_range(0..nodes.len()))
                    .collect::<Vec<_>>()
            }
        };
        for from in some(100) {
            let (mut best, mut heap) = (vec![None; nodes.len()], BinaryHeap::from([(0, from)]));
            while let Some((negated, node)) = heap.pop() {
                if best[node].is_none() {
                    best[node] = Some(-negated);
                    heap.extend(
                        arcs[node]
                            .iter()
                            .map(|(next, micros)| (negated - micros, *next)),
                    );
                }
            }
            for to in some(10) {
                let way = graph.way(
                    Place::Element(nodes[from]),
                    Place::Element(nodes[to]),
                    &Constraints::default(),
                );
                let seconds = way.ok().map(|segments| {
                    segments
                        .iter()
                        .map(|segment| segment.seconds())
                        .sum::<f64>()
                });
                assert_eq!(
                    seconds.map(|seconds| (seconds * 1e6).round() as i64),
                    best[to]
                );
            }
        }
    }
}
