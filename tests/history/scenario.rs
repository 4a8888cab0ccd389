//! A short history for tests to work on, and ways to check that their work left no mark.

use std::collections::BTreeMap;

use crate::harness::*;

/// Starts a node whose robot `sim-001` has been taught, has run the mission "Drive" over 4 m, and
/// is now gone, so that nothing changes any more. Also returns the execution.
pub(super) async fn node_after_a_run() -> (Node, Value) {
    let node = Node::with(&["--robot-timeout=3s"]).await;
    let robot = node.simulate("sim", 1, &[]).await;

    let session = node.recording("sim-001").await;
    node.post(&format!("{session}/points"), Value::Null).await;
    let name = json!({"missionName": "Taught"});
    node.post(&format!("{session}/save-mission"), name).await;

    let steps = json!([{"type": "moveToPoint", "payload": {"x": 4, "y": 0}}]);
    let mission = node.mission("Drive", steps).await;
    let execution_path = node.run(&mission, "sim-001").await;
    let execution = node.ended(&execution_path).await;

    drop(robot);
    node.alert("robot_offline").await;
    (node, execution)
}

/// A list in the API.
struct Collection {
    path: &'static str,
    id_field: &'static str,
    /// The routes below each item, besides `/events`.
    routes: &'static [&'static str],
}

const COLLECTIONS: [Collection; 6] = [
    Collection {
        path: "/missions",
        id_field: "missionId",
        routes: &["/versions", "/used-by"],
    },
    Collection {
        path: "/teach/sessions",
        id_field: "teachSessionId",
        routes: &["/points", "/samples"],
    },
    Collection {
        path: "/executions",
        id_field: "executionId",
        routes: &[],
    },
    Collection {
        path: "/tasks",
        id_field: "taskId",
        routes: &[],
    },
    Collection {
        path: "/users",
        id_field: "userId",
        routes: &[],
    },
    Collection {
        path: "/robots",
        id_field: "robotId",
        routes: &[
            "/state",
            "/telemetry",
            "/session",
            "/settings",
            "/alarms",
            "/messages?limit=1000",
        ],
    },
];

/// The answer to each GET on what exists, by its path.
pub(super) async fn all_answers(api: &Api) -> BTreeMap<String, Value> {
    let mut answers = BTreeMap::new();
    for path in readable_paths(api).await {
        let mut answer = api.get(&path).await;
        // Any leader notes robots' activities in its own time.
        if let Some(Value::Array(items)) = answer.get_mut("items") {
            items.retain(|item| item["aggregateType"] != "RobotActivity");
        }
        answers.insert(path, answer);
    }
    answers
}

async fn readable_paths(api: &Api) -> Vec<String> {
    let mut paths = vec!["/events?limit=1000".to_owned()];
    for collection in COLLECTIONS {
        paths.push(collection.path.to_owned());

        for item in api.items(collection.path).await {
            let id = id_of(&item, collection.id_field);
            let item_path = format!("{}/{id}", collection.path);

            paths.push(item_path.clone());
            paths.push(format!("{item_path}/events"));
            for route in collection.routes {
                paths.push(format!("{item_path}{route}"));
            }
            paths.push(format!("/traces/{id}"));
        }
    }
    paths
}

/// Hears all that is said to or by robots, in both dialects.
pub(super) async fn tap_robot_subjects(nats_url: &str) -> Tap {
    Tap::on(nats_url, &["robots.>", "robot.>"]).await
}

pub(super) async fn assert_nothing_was_sent(tap: &Tap) {
    tap.sync().await;
    assert_eq!(tap.heard(), []);
}
