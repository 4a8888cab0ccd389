//! Running missions on simulated robots: failures, the queue, and estimates.

use std::sync::Arc;

use retrace_domain::DateTime;

use super::{call_step, hoist_step};
use crate::harness::*;

#[tokio::test]
async fn a_failed_step_ends_the_run_there_and_the_queue_goes_by_priority() {
    let node = Node::start().await;
    let _robot = node.simulate("sim", 1, &[]).await;

    a_failed_step_ends_the_run(&node).await;
    a_higher_priority_overtakes_in_the_queue(&node).await;
}

async fn a_failed_step_ends_the_run(node: &Node) {
    let inner_steps = json!([
        hoist_step(20.0),
        {"stepId": "check", "type": "ASSERT", "payload": {"expected": {"hoistMm": 500}}},
        hoist_step(300.0),
    ]);
    let inner = node.mission("Inner", inner_steps).await;
    let outer_steps = json!([call_step(&inner, 1), hoist_step(400.0)]);
    let outer = node.mission("Outer", outer_steps).await;

    let execution = node.run(&outer, "sim-001").await;

    let failed = node.ended(&execution).await;
    assert_has(
        &failed,
        json!({
            "status": "FAILED",
            "errorCode": "verification_failed",
            "currentStep": {
                "stepId": "step-1/check",
                "path": [{"name": "Outer"}, {"name": "Inner"}],
            },
        }),
    );

    // Neither mission went on to raise the hoist further.
    let after_the_first_step = json!({"mode": "IDLE", "actuators": {"hoistPosition": 20}});
    node.until("/robots/sim-001/state", after_the_first_step)
        .await;
}

async fn a_higher_priority_overtakes_in_the_queue(node: &Node) {
    let long_mission = node.mission("Long", json!([wait_step(600.0)])).await;
    let short_mission = node.mission("Short", json!([wait_step(0.1)])).await;
    let blocking = node.run(&long_mission, "sim-001").await;
    node.until(&blocking, json!({"status": "RUNNING"})).await;

    // Two runs queue up. The earlier names the robot, and the later has the higher priority.
    let ordinary = node.run(&short_mission, "sim-001").await;
    let request = json!({"missionId": short_mission, "priority": 5});
    let created = node.post("/executions", request).await;
    let urgent = format!("/executions/{}", id_of(&created, "executionId"));

    let behind_its_robot = json!({"status": "QUEUED", "waitingReason": {"code": "robot_busy"}});
    node.until(&ordinary, behind_its_robot).await;
    node.until_waiting(&urgent, "no_robot_available").await;

    let canceled = node.post(&format!("{blocking}/cancel"), Value::Null).await;
    assert_eq!(canceled["status"], "CANCELED");

    let ordinary = node.ended(&ordinary).await;
    let urgent = node.ended(&urgent).await;
    assert_has(&ordinary, json!({"status": "DONE"}));
    assert_has(&urgent, json!({"status": "DONE", "robotId": "sim-001"}));
    assert!(id_of(&urgent, "finishedAt") < id_of(&ordinary, "startedAt"));
}

#[tokio::test]
async fn a_dry_run_is_within_a_tenth_of_the_robots_time() {
    // The missions are those of the demo, and each gets a robot that the demo does not use.
    let folder = Arc::new(tempfile::tempdir().unwrap());
    let node = Node::within(folder, "demo", &["--robots=1"]).await;
    let _robots = node.simulate("own", 2, &[]).await;
    let tap = Tap::on(&node.nats_url(), &["robots.task.*.*"]).await;
    let missions = node.items("/missions").await;

    for (mission, robot) in missions.iter().zip(["own-002", "own-001"]) {
        let mission_id = id_of(mission, "missionId");
        let estimated = estimate_seconds(&node, &mission_id, robot).await;
        let measured = measure_seconds(&node, &tap, &mission_id, robot).await;

        let name = &mission["name"];
        println!("{name}: estimated {estimated:.2} s, took {measured:.2} s");
        let relative_error = (estimated / measured - 1.0).abs();
        assert!(
            relative_error < 0.1,
            "estimated {estimated}, took {measured}"
        );
    }
}

async fn estimate_seconds(node: &Node, mission: &str, robot: &str) -> f64 {
    let path = format!("/missions/{mission}/dry-run");
    let dry_run = node.post(&path, json!({"robotId": robot})).await;

    assert_has(&dry_run, json!({"ok": true, "faults": [], "warnings": []}));
    dry_run["totalSeconds"].as_f64().unwrap()
}

/// Runs a mission, and times it by the robot's own clock, from its first report to its last.
async fn measure_seconds(node: &Node, tap: &Tap, mission: &str, robot: &str) -> f64 {
    let execution = node.run(mission, robot).await;
    assert_eq!(node.ended(&execution).await["status"], "DONE");

    let finished_at = time_of_first(tap, &format!("robots.task.done.{robot}")).await;
    let started_at = time_of_first(tap, &format!("robots.task.progress.{robot}")).await;
    (finished_at - started_at).as_seconds_f64()
}

/// The timestamp in the first message that was heard on a subject.
async fn time_of_first(tap: &Tap, subject: &str) -> DateTime {
    let message = tap.expect(subject, json!({})).await;
    id_of(&message, "ts").parse().unwrap()
}
