//! Traffic goes on safely through a crash, a simulation, a new robot and a locked table.

use nix::sys::signal::Signal;

use super::{
    fleet::{DIALECTS, Fleet, Floor, assert_completed, in_both_dialects},
    poses::assert_apart,
};
use crate::harness::*;

#[tokio::test]
async fn a_backend_that_is_killed_while_robots_move_carries_on_safely() {
    #[rustfmt::skip]
    let rows = [
        "A.........B",
        "TTTTT.TTTTT",
    ];
    let floor = Floor {
        name: "kill",
        map: grid(&rows, 1.0),
        starts: &[(0, 0), (10, 0)],
    };
    let mut node = Node::start().await;
    let mut fleets = Vec::new();
    for dialect in DIALECTS {
        let fleet = Fleet::start(&node, &floor, dialect).await;
        fleets.push(fleet);
    }

    // In each fleet, the two robots set off toward each other.
    let mut tasks = Vec::new();
    for fleet in &fleets {
        let eastward = fleet.send(&node, 0, "B").await;
        let westward = fleet.send(&node, 1, "A").await;
        tasks.extend([eastward, westward]);
    }
    eventually(async || {
        if fleets.iter().all(has_left_the_ends_of_the_lane) {
            Ok(())
        } else {
            Err("a fleet has not set off")
        }
    })
    .await;

    node.restart(Signal::SIGKILL);

    assert_completed(&node, &tasks).await;
    for fleet in &fleets {
        fleet.assert_kept_apart();
    }
}

fn has_left_the_ends_of_the_lane(fleet: &Fleet) -> bool {
    let poses = fleet.poses();
    poses.iter().any(|pose| (1.5..8.5).contains(&pose.x))
}

#[tokio::test]
async fn a_simulation_reports_and_stays_apart_from_the_live_fleet() {
    #[rustfmt::skip]
    let rows = [
        "A...B",
        ".....",
        "D...E",
    ];
    let floor = Floor {
        name: "live",
        map: grid(&rows, 1.0),
        starts: &[(2, 1)],
    };

    in_both_dialects(floor, async |node, fleet| {
        let created = create_simulation(node, fleet).await;
        let session = format!("/sim/sessions/{}", id_of(&created, "simSessionId"));
        let simulated_robot = created["robotIds"][0].as_str().unwrap();
        for action in ["start", "pause", "start"] {
            node.post(&format!("{session}/{action}"), Value::Null).await;
        }
        let connected = json!({"connected": true, "runtimeMode": "SIM"});
        node.until(&format!("/robots/{simulated_robot}/session"), connected)
            .await;

        assert_live_work_goes_to_the_live_robot(node, fleet, simulated_robot).await;

        let completed = node.until(&session, json!({"status": "COMPLETED"})).await;
        let report = &completed["report"];
        assert_eq!(report["tasksCompleted"], 6, "{report}");
        assert!(report["tasksPerHour"].as_f64() > Some(0.0), "{report}");
    })
    .await;
}

/// Creates a simulation on a live fleet's map and in its dialect, and returns the session.
async fn create_simulation(node: &Node, fleet: &Fleet) -> Value {
    let request = json!({
        "mapVersionId": fleet.site.id,
        "speedMultiplier": 4,
        "config": {
            "robots": 3,
            "tasks": 6,
            "seed": 4,
            "dialect": fleet.dialect,
            "faults": [{"robot": 1, "fault": "estop", "afterSeconds": 5, "forSeconds": 4}],
        },
    });
    node.post("/sim/sessions", request).await
}

async fn assert_live_work_goes_to_the_live_robot(node: &Node, fleet: &Fleet, simulated: &str) {
    let for_simulated_robot = json!({
        "taskType": "GO_TO_POINT",
        "robotId": simulated,
        "parameters": {"pointId": fleet.site.named["A"]},
    });
    node.try_post("/tasks", for_simulated_robot)
        .await
        .refused(422, "robot_simulated");

    let for_any_robot = fleet.site.task(node, None, "GO_TO_POINT", &["A"]).await;
    let ended = node.ended(&for_any_robot).await;
    assert_has(
        &ended,
        json!({"status": "COMPLETED", "robotId": fleet.robot_ids[0]}),
    );
}

#[tokio::test]
async fn a_robot_that_is_switched_on_ahead_of_another_takes_the_space() {
    let node = Node::start().await;
    let site = Site::import(&node, grid(&["...........B", "............"], 1.0)).await;
    let telemetry = Tap::on(&node.nats_url(), &["robots.telemetry.*"]).await;
    let _driver = site.robot_at(&node, "driver", (0, 0)).await;
    let task = site
        .task(&node, Some("driver"), "GO_TO_POINT", &["B"])
        .await;
    node.until_that(&task, |task| task["currentRouteId"].is_string())
        .await;

    let _late = site.robot_at(&node, "late", (8, 0)).await;

    assert_eq!(node.ended(&task).await["status"], "COMPLETED");
    assert_apart(&telemetry);
}

#[tokio::test]
async fn robots_drive_on_while_their_read_model_is_locked() {
    let node = Node::start().await;
    let site = Site::import(&node, grid(&["........B"], 1.0)).await;
    let _robot = site.robot_at(&node, "r1", (0, 0)).await;
    let reports = Tap::on(&node.nats_url(), &["robots.task.done.r1"]).await;
    let task = site.task(&node, Some("r1"), "GO_TO_POINT", &["B"]).await;

    // The table stays locked until the robot has said that it has arrived.
    let mut transaction = node.database().await.begin().await.unwrap();
    sqlx::query("LOCK read.robot_states")
        .execute(&mut *transaction)
        .await
        .unwrap();
    reports.expect("robots.task.done.r1", json!({})).await;
    transaction.commit().await.unwrap();

    assert_eq!(node.ended(&task).await["status"], "COMPLETED");
}
