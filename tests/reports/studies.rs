//! Studies, through the API and from the shell.

use chrono::{TimeDelta, Utc};
use nix::sys::signal::Signal;

use super::shift::as_text;
use crate::harness::*;

const FLOOR: [&str; 4] = ["A..B..D", ".......", ".......", "E..F..G"];

async fn ask(node: &Node, question: &Value) -> String {
    let study = node.post("/sim/studies", question.clone()).await;
    format!("/sim/studies/{}", id_of(&study, "studyId"))
}

async fn results_of(node: &Node, study: &str) -> Value {
    let ended = node
        .until_that(study, |study| !study["finishedAt"].is_null())
        .await;
    assert_has(&ended, json!({"status": "COMPLETED", "progress": 1}));
    ended["results"].clone()
}

#[tokio::test]
async fn a_study_gives_the_same_numbers_each_time_and_leaves_the_fleet_alone() {
    let mut node = Node::start().await;
    let site = Site::import(&node, grid(&FLOOR, 1.5)).await;
    let question = json!({
        "mapVersionId": site.id,
        "robots": [1, 3],
        "seed": 7,
        "orders": {"perHour": 600, "hours": 0.05},
    });

    let first = results_of(&node, &ask(&node, &question).await).await;
    let interrupted = ask(&node, &question).await;
    node.restart(Signal::SIGKILL);
    node.until_readiness(json!({"ready": true})).await;
    assert_eq!(results_of(&node, &interrupted).await, first);

    let flags = [
        "--robots=1,3",
        "--seed=7",
        "--per-hour=600",
        "--hours=0.05",
        "--json",
    ];
    let printed = node
        .cli_ok(&[&["study", "--map", &site.id], &flags[..]].concat())
        .await;
    assert_eq!(printed.parse::<Value>().unwrap()["results"], first);

    assert_has(
        &first,
        json!([{"robots": 1, "orders": 30}, {"robots": 3, "orders": 30}]),
    );
    let completed_by = |fleet: usize| {
        first[fleet]["throughput"]["total"]["completed"]
            .as_u64()
            .unwrap()
    };
    assert!(
        0 < completed_by(0) && completed_by(0) < completed_by(1),
        "{first}"
    );
    assert_eq!(
        node.count("events WHERE aggregate_type IN ('Robot', 'Task')")
            .await,
        0
    );
    assert_eq!(node.count("facts").await, 0);
}

#[tokio::test]
async fn real_orders_are_replayed_on_another_map_by_the_names_of_their_places() {
    let node = Node::start().await;
    let site = Site::import(&node, grid(&FLOOR, 1.5)).await;
    site.activate(&node).await;
    let from = Utc::now() - TimeDelta::seconds(10);
    for ends in [["A", "B"], ["E", "F"], ["D", "G"]] {
        site.task(&node, None, "PICK_DROP", &ends).await;
    }
    let to = Utc::now();

    let lacking_g = grid(&["A..B..D", "E..F..."], 1.0);
    let other = Site::import(&node, lacking_g).await;
    let orders = json!({"from": as_text(from), "to": as_text(to)});
    let question = json!({"mapVersionId": other.id, "robots": [2], "orders": orders});

    let results = results_of(&node, &ask(&node, &question).await).await;
    assert_has(&results, json!([{"orders": 2, "skippedOrders": 1}]));
}

#[tokio::test]
async fn a_study_is_bounded_and_can_be_canceled() {
    let node = Node::start().await;
    let site = Site::import(&node, grid(&FLOOR, 1.5)).await;
    let question = |robots: Value, orders: Value| json!({"mapVersionId": site.id, "robots": robots, "orders": orders});
    let a_week = json!({"perHour": 100, "hours": 168});

    for refused in [
        question(json!([]), a_week.clone()),
        question(json!([0]), a_week.clone()),
        question(json!([500]), a_week.clone()),
        question(json!([2]), json!({"perHour": 1e9, "hours": 1})),
        question(json!([2]), json!({"perHour": 10})),
        question(
            json!([2]),
            json!({"from": "2020-01-01T00:00:00Z", "to": "2019-01-01T00:00:00Z"}),
        ),
    ] {
        let answer = node.try_post("/sim/studies", refused.clone()).await;
        assert_eq!(answer.status, 422, "{refused}: {}", answer.body);
    }

    let long = ask(&node, &question(json!([4]), a_week)).await;
    let crowded = ask(
        &node,
        &question(json!([100]), json!({"perHour": 10, "hours": 0.1})),
    )
    .await;
    node.until(&long, json!({"status": "RUNNING"})).await;
    node.post(&format!("{long}/cancel"), Value::Null).await;

    // The next one gets its turn, and the floor is too small for it.
    node.until(&crowded, json!({"status": "FAILED"})).await;
    assert_has(
        &node.get(&long).await,
        json!({"status": "CANCELED", "results": []}),
    );
}
