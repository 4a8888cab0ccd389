//! Maps, routes, and tasks on them.

use std::collections::{BTreeSet, BinaryHeap, HashMap};

use futures::future::join_all;
use rand::{RngExt, SeedableRng, rngs::SmallRng};
use retrace_domain::{
    Stamp,
    map::{self, Constraints, Element, Place},
};

use crate::harness::*;

/// A published map, with the ids of its elements by name.
pub(crate) struct Site {
    pub(crate) id: String,
    pub(crate) named: HashMap<String, Value>,
}

impl Site {
    pub(crate) async fn import(api: &Api, file: String) -> Self {
        let id = id_of(&Api::send(api.request("POST", "/maps/import").body(file)).await.ok(), "mapVersionId");
        api.post(&format!("/maps/{id}/publish"), Value::Null).await;
        let mut named = HashMap::new();
        for kind in ["node", "path", "point"] {
            named.extend(
                api.items(&format!("/maps/{id}/{kind}s?limit=1000"))
                    .await
                    .into_iter()
                    .map(|element| (id_of(&element, "name"), element[format!("{kind}Id")].clone())),
            );
        }
        Self { id, named }
    }

    pub(crate) async fn admit(&self, api: &Api, robot: &str) {
        api.call("PATCH", &format!("/robots/{robot}"), json!({"mapVersionId": self.id})).await.ok();
    }

    /// Returns the task's path.
    pub(crate) async fn task(&self, api: &Api, robot: Option<&str>, r#type: &str, points: &[&str]) -> String {
        let parameters = match points {
            [from, to] => json!({"fromPointId": self.named[*from], "toPointId": self.named[*to]}),
            _ => json!({"pointId": self.named[points[0]]}),
        };
        format!(
            "/tasks/{}",
            id_of(
                &api.post(
                    "/tasks",
                    json!({"taskType": r#type, "robotId": robot, "mapVersionId": self.id, "parameters": parameters})
                )
                .await,
                "taskId"
            )
        )
    }

    async fn close(&self, api: &Api, path: &str) {
        api.put(
            &format!("/maps/{}/paths/{}/maintenance", self.id, self.named[path].as_str().unwrap()),
            json!({"isMaintenance": true}),
        )
        .await;
    }
}

#[tokio::test]
async fn a_map_is_edited_published_cloned_and_activated_with_and_without_postgis() {
    let with = Node::start().await;
    with.sql("CREATE ROLE plain LOGIN PASSWORD 'plain'").await;
    with.sql("CREATE DATABASE plain OWNER plain").await;
    let without = Node::with(&[
        "--database-url",
        &format!("postgres://plain:plain@{}/plain", with.database_url().split(['@', '/']).nth(3).unwrap()),
    ])
    .await;
    for node in [&with, &without] {
        let id = id_of(&node.post("/maps", json!({"name": "Hall"})).await, "mapVersionId");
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
        add("point", json!({"name": "dock", "type": "pick_drop", "x": 3, "y": 5, "attachedNodeId": b})).await;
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
            &node.try_post(&format!("{map}/publish"), Value::Null).await.refused(422, "dangling_reference")["errors"],
            json!([{}]),
        );
        node.call("DELETE", &format!("{map}/paths/{}", loose.as_str().unwrap()), Value::Null).await.ok();
        assert_has(
            &node.post(&format!("{map}/publish"), Value::Null).await,
            json!({"status": "PUBLISHED", "pathCount": 1, "warnings": [{"code": "point_dead_end"}]}),
        );
        node.try_post(&format!("{map}/nodes"), json!({"x": 1, "y": 1})).await.refused(409, "map_published");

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
        assert_eq!(node.get(&format!("/routes/{}", id_of(&route, "routeId"))).await, route);
        assert!(id_of(&plan(3.5, 0.2).await.refused(422, "no_route"), "detail").contains("directions"));
        node.put(&format!("{map}/paths/{}/maintenance", path.as_str().unwrap()), json!({"isMaintenance": true})).await;
        assert!(id_of(&plan(0.2, 3.5).await.refused(422, "no_route"), "detail").contains("maintenance"));

        node.post(&format!("{map}/activate"), Value::Null).await;
        node.post("/robots", json!({"robotId": "r1", "mapVersionId": id})).await;
        let next = id_of(&node.post(&format!("{map}/clone"), Value::Null).await, "mapVersionId");
        for step in ["publish", "activate"] {
            node.post(&format!("/maps/{next}/{step}"), Value::Null).await;
        }
        assert_has(
            &json!(node.items("/maps").await),
            json!([{"version": 1, "isActive": false}, {"version": 2, "isActive": true, "qrAnchorCount": 1}]),
        );
        assert_eq!(node.get("/robots/r1").await["mapVersionId"], next);
        node.until_that("/ops/projections", |list| {
            list["items"].as_array().unwrap().iter().all(|status| status["lag"] == 0)
        })
        .await;
    }
    assert_eq!(with.count("read.map_elements WHERE ST_SRID(geom) = 0 AND ST_Length(geom) = 7").await, 2);
    with.cli_ok(&["projections", "check"]).await;
}

/// Each way that can be driven: its ends by name and position, its length and its limit.
async fn arcs(api: &Api, map: &Value) -> BTreeSet<String> {
    let id = id_of(map, "mapVersionId");
    let nodes: HashMap<String, String> = api
        .items(&format!("/maps/{id}/nodes"))
        .await
        .iter()
        .map(|node| (id_of(node, "nodeId"), format!("{} {} {}", node["name"], node["x"], node["y"])))
        .collect();
    let points = api.items(&format!("/maps/{id}/points")).await.into_iter().map(|point| {
        format!("{} {} {:?}", point["name"], point["type"], point["attachedNodeId"].as_str().map(|node| &nodes[node]))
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
        Api::send(node.request("POST", &format!("/maps/import{query}")).body(file)).await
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
                list("nodes").into_iter().find(|node| node["nodeId"] == *id).map(|node| {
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
                    Some(format!("{} > {} false", node(&edge["startNodeId"])?, node(&edge["endNodeId"])?))
                })
                .collect();
            let counts = json!({"nodeCount": list("nodes").len(), "pathCount": inner.len(), "pointCount": list("stations").len()});
            files.push((text.clone(), format!("?layout={}", id_of(layout, "layoutId")), counts, inner[0].clone()));
        }
    }
    for (file, query, counts, an_arc) in files {
        let map = import(file, &query).await.ok();
        assert_has(&map, counts);
        let graph = arcs(&node, &map).await;
        assert!(graph.iter().any(|arc| arc.starts_with(&an_arc)), "no {an_arc} in {graph:#?}");
        let exported = node.get(&format!("/maps/{}/export", id_of(&map, "mapVersionId"))).await;
        assert_eq!(arcs(&node, &import(exported.to_string(), "").await.ok()).await, graph);
    }
    let problem = import(public_map("lif/example-14.lif.json"), "").await.refused(422, "layout_required");
    assert!(id_of(&problem, "detail").ends_with("Layout_Ground_Level, Layout_Upper_Level"));
    assert_has(
        &json!(node.items("/maps?name=Ground").await.into_iter().filter(|map| map["pointCount"] == 1).count()),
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
        let nodes: Vec<_> = graph.map.of_kind(map::ElementKind::Node).keys().copied().collect();
        let mut arcs = vec![Vec::new(); nodes.len()];
        for (_, element) in graph.map.elements() {
            let Element::Path(path) = element else { continue };
            let micros =
                (path.length_meters.unwrap_or(1.0) / path.speed_limit.unwrap_or(1.0).min(1.0) * 1e6).round() as i64;
            arcs[nodes.binary_search(&path.from_node_id).unwrap()]
                .push((nodes.binary_search(&path.to_node_id).unwrap(), micros));
        }
        let mut some = |count| {
            if all_pairs {
                (0..nodes.len()).collect()
            } else {
                (0..count).map(|_| random.random_range(0..nodes.len())).collect::<Vec<_>>()
            }
        };
        for from in some(100) {
            let (mut best, mut heap) = (vec![None; nodes.len()], BinaryHeap::from([(0, from)]));
            while let Some((negated, node)) = heap.pop() {
                if best[node].is_none() {
                    best[node] = Some(-negated);
                    heap.extend(arcs[node].iter().map(|(next, micros)| (negated - micros, *next)));
                }
            }
            for to in some(10) {
                let route = graph.plan(
                    uuid::Uuid::nil().into(),
                    Vec::new(),
                    Place::Element(nodes[from]),
                    Place::Element(nodes[to]),
                    Constraints::default(),
                    Stamp { at: chrono::Utc::now(), by: None },
                );
                assert_eq!(route.ok().map(|route| (route.eta_seconds_total * 1e6).round() as i64), best[to]);
            }
        }
    }
}

#[tokio::test]
#[ignore = "needs the public maps in RETRACE_TEST_DATA"]
async fn a_robot_of_each_dialect_completes_each_type_of_task() {
    let node = Node::start().await;
    let mission = node.mission("M", json!([{"type": "moveToPoint", "payload": {"x": 25, "y": 9}}, wait_step(1.0), {"type": "moveToPoint", "payload": {"x": 25.2, "y": 3, "headingRad": 1}}])).await;
    let sites = [
        Site::import(&node, public_map("opentcs/Demo-01.xml")).await,
        Site::import(&node, public_map("opentcs/Demo-01.xml")).await,
    ];
    join_all(["v1", "classic"].iter().zip(&sites).map(async |(dialect, site)| {
        let (_process, robot) =
            (node.simulate(dialect, 1, &["--speed=20", "--dialect", dialect]).await, format!("{dialect}-001"));
        site.admit(&node, &robot).await;
        let wrong =
            json!({"taskType": "CHARGE", "mapVersionId": site.id, "parameters": {"pointId": site.named["Storage 01"]}});
        node.try_post("/tasks", wrong).await.refused(422, "wrong_point_type");
        for (r#type, points) in [
            ("GO_TO_POINT", &["Storage 01"][..]),
            ("PICK_DROP", &["Storage 02", "Goods out 01"]),
            ("CHARGE", &["Recharge 01"]),
        ] {
            let task = node.ended(&site.task(&node, None, r#type, points).await).await;
            assert_has(&task, json!({"status": "COMPLETED", "robotId": robot}));
            let goal = node.get(&format!("/routes/{}", id_of(&task, "currentRouteId"))).await["goal"].take();
            node.until_that(&format!("/robots/{robot}"), |robot| {
                ["x", "y"]
                    .iter()
                    .all(|axis| (robot[axis].as_f64().unwrap() - goal[axis].as_f64().unwrap()).abs() < 0.05)
            })
            .await;
        }
        node.until_that(&format!("/robots/{robot}"), |robot| robot["battery"].as_f64() >= Some(99.0)).await;
        assert_has(&node.ended(&node.run(&mission, &robot).await).await, json!({"status": "DONE"}));
        assert!(node.items(&format!("/routes?robotId={robot}")).await.len() >= 6);
    }))
    .await;
}

#[tokio::test]
async fn maintenance_reroutes_a_robot_and_with_no_way_left_its_task_says_so() {
    let node = Node::start().await;
    join_all(["v1", "classic"].map(async |dialect| {
        let site = Site::import(&node, grid(&["A.....B", "TT.TTT.", "TT....."], 2.0).replace("Grid", dialect)).await;
        let (_process, robot) =
            (node.simulate(dialect, 1, &["--speed=2", "--dialect", dialect]).await, format!("{dialect}-001"));
        site.admit(&node, &robot).await;
        let task = site.task(&node, Some(&robot), "GO_TO_POINT", &["B"]).await;
        let first = node.until_that(&task, |task| task["currentRouteId"].is_string()).await;
        site.close(&node, "5,0>6,0").await;
        let ended = node.ended(&task).await;
        assert!(
            ended["status"] == "COMPLETED"
                && ended["currentRouteId"] != first["currentRouteId"]
                && first["eta"].is_string(),
            "{ended}"
        );
        let poses = node.items(&format!("/robots/{robot}/messages?kind=telemetry,telemetry.pose&limit=1000")).await;
        let poses = poses
            .iter()
            .map(|message| &message["payload"]["payload"])
            .map(|payload| payload.get("pose").unwrap_or(payload));
        assert!(
            poses
                .into_iter()
                .all(|pose| pose["y"].as_f64() > Some(0.5) || !(10.2..11.8).contains(&pose["x"].as_f64().unwrap())),
            "it drove on the closed path"
        );

        let back = site.task(&node, Some(&robot), "GO_TO_POINT", &["A"]).await;
        node.until_that(&back, |task| task["currentRouteId"].is_string()).await;
        site.close(&node, "1,0>0,0").await;
        for task in [back, site.task(&node, None, "GO_TO_POINT", &["A"]).await] {
            assert_has(&node.ended(&task).await, json!({"status": "FAILED", "errorCode": "no_route"}));
        }
    }))
    .await;
}

#[tokio::test]
async fn a_route_request_is_answered_and_auto_picks_the_robot_that_gets_there_first() {
    let node = Node::start().await;
    let site = Site::import(&node, grid(&["B.........", "TTTTTTTTT.", "A........."], 1.0)).await;
    let tap = Tap::on(&node.nats_url(), &["robots.>"]).await;
    let say = async |kind: &str, robot: &str, payload: Value| {
        tap.publish(
            &format!("robots.{kind}.{robot}"),
            json!({"messageId": uuid::Uuid::now_v7(), "correlationId": "c", "payload": payload}).to_string(),
        )
        .await
    };
    for (robot, x, y, battery) in [("near-but-far", 1, 0, 90), ("flat", 2, 2, 5), ("first", 6, 2, 90)] {
        say("identity", robot, json!({"capabilities": {}})).await;
        say(
            "status",
            robot,
            json!({"mode": "IDLE", "status": "RUNNING", "batteryPercent": battery, "currentMapVersionId": site.id}),
        )
        .await;
        say("telemetry", robot, json!({"pose": {"x": x, "y": y}})).await;
    }
    node.until("/robots/first", json!({"x": 6, "connected": true})).await;
    let task = site.task(&node, None, "GO_TO_POINT", &["A"]).await;
    tap.expect("robots.task.assign.first", json!({"payload": {"taskType": "MOVE_TO_POINT", "moveToPoint": {"mapVersionId": site.id, "destination": {"pointId": site.named["A"]}}}})).await;
    let ask = |constraints: Value| json!({"mapId": "m", "mapVersionId": site.id, "start": {"x": 6, "y": 2}, "destination": {"x": 4, "y": 2}, "constraints": constraints});
    say("route.request", "first", ask(json!({"maxSpeedMps": 0.5}))).await;
    let segment = json!({"pathId": site.named["6,2>5,2"], "direction": "FORWARD", "lengthMeters": 1, "points": [{"x": 6, "y": 2}, {"x": 5, "y": 2}]});
    tap.expect("robots.route.response.first", json!({"correlationId": "c", "payload": {"etaSecondsTotal": 4, "segments": [segment, {}], "steps": [{}, {}, {"x": 4, "etaSeconds": 4}]}})).await;
    say("route.request", "first", ask(json!({"avoidNodeIds": [site.named["5,2"]]}))).await;
    assert!(
        id_of(
            &tap.expect("robots.route.response.first", json!({"payload": {"segments": []}})).await["payload"],
            "error"
        )
        .starts_with("no_route")
    );
    assert_eq!(node.get(&task).await["robotId"], "first");
}

#[tokio::test]
async fn two_nodes_dispatch_1000_tasks_to_50_robots_each_once_and_one_at_a_time() {
    let first = Node::start().await;
    let second = first.peer(&[]).await;
    let _robots = first.simulate("sim", 50, &["--telemetry-hz=1"]).await;
    let mission = first.mission("Blink", json!([wait_step(0.0)])).await;
    join_all((0..8).map(async |client| {
        for _ in 0..125 {
            [&first, &second][client % 2]
                .post("/tasks", json!({"taskType": "RUN_MISSION", "parameters": {"missionId": mission}}))
                .await;
        }
    }))
    .await;
    // Waits for progress, so that a busy machine is no failure.
    for mark in (50..=1000).step_by(50) {
        eventually(async || {
            let done = first.count("events WHERE event_type = 'TaskCompleted'").await;
            if done >= mark { Ok(()) } else { Err(done) }
        })
        .await;
    }
    second.until("/fleet/summary", json!({"activeTaskCount": 0, "queuedTaskCount": 0})).await;
    assert_eq!(first.count("events WHERE event_type = 'TaskCompleted'").await, 1000);
    assert_eq!(first.count("events WHERE event_type = 'TaskAssigned'").await, 1000);
    assert_eq!(first.count("(SELECT FROM history.facts WHERE kind = 'task.progress' AND NOT repeated GROUP BY about HAVING count(DISTINCT robot_id) = 1) once").await, 1000);
    let twice_in_a_row = "(SELECT event_type = lag(event_type) OVER (PARTITION BY robot_id ORDER BY position) AS again FROM history.events WHERE event_type IN ('TaskAssigned', 'TaskCompleted')) turns WHERE again";
    assert_eq!(first.count(twice_in_a_row).await, 0);
}

#[tokio::test]
async fn a_classic_robot_gets_its_route_once_it_has_said_where_it_is() {
    let node = Node::with(&["--robot-timeout=10m"]).await;
    let (site, tap) = (Site::import(&node, grid(&["..A"], 1.0)).await, Tap::on(&node.nats_url(), &["robot.c.>"]).await);
    tap.publish("robot.c.presence.hello", r#"{"payload": {"capabilities": {}}}"#).await;
    node.until("/robots/c", json!({"connected": true})).await;
    site.task(&node, Some("c"), "GO_TO_POINT", &["A"]).await;
    tap.expect(
        "robot.c.task.assign",
        json!({"payload": {"taskType": "GO_TO_POINT", "parameters": {"pointId": site.named["A"]}}}),
    )
    .await;
    let poses = async {
        loop {
            tap.publish("robot.c.telemetry.pose", r#"{"payload": {"x": 0, "y": 0}}"#).await;
            tokio::time::sleep(std::time::Duration::from_millis(200)).await;
        }
    };
    let route = json!({"payload": {"mapVersionId": site.id, "segments": [{"pathId": site.named["0,0>1,0"]}, {}]}});
    let grant = json!({"payload": {"horizonMs": 2000, "grantedSegments": 2}});
    tokio::select! {
        _ = poses => {}
        _ = async { tokio::join!(tap.expect("robot.c.route.assign", route), tap.expect("robot.c.traffic.schedule", grant)) } => {}
    }
}
