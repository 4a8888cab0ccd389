//! Commits a breach of each kind on purpose, to show that the checker finds them.

use std::collections::BTreeSet;

use super::{
    check::{Breach, check},
    client,
    installation::Installation,
    workload::{MANUAL_ROBOTS, MISSION_ROBOTS, Round},
};
use crate::harness::*;

/// Takes an installation whose round has ended with no breach, and ruins it.
pub(super) async fn assert_each_kind_of_breach_is_found(
    installation: &Installation,
    round: &Round,
) {
    let node = installation.node();
    let tap = Tap::on(&installation.servers.nats_urls[0], &[]).await;
    restart_a_finished_task(node, &tap).await;
    acknowledge_an_expired_command(node, &tap).await;
    leave_an_execution_open(node).await;
    put_two_robots_in_one_place(&tap).await;
    leave_many_loads_undelivered(node, round).await;
    round.receiver.forget_an_item();
    delete_an_event_and_a_message(node).await;

    let findings = check(installation, round).await;
    let found: BTreeSet<Breach> = findings.into_iter().map(|(breach, _)| breach).collect();
    let every_kind = BTreeSet::from([
        Breach::Command,
        Breach::Message,
        Breach::Chain,
        Breach::Projection,
        Breach::OpenWork,
        Breach::FailedWork,
        Breach::Load,
        Breach::Distance,
        Breach::Webhook,
        Breach::TaskRunTwice,
        Breach::Motion,
    ]);
    assert_eq!(found, every_kind);
}

async fn restart_a_finished_task(node: &Node, tap: &Tap) {
    let tasks = node.items("/tasks?status=completed&robotId=v1-001").await;
    let progress = json!({"taskId": tasks[0]["taskId"], "status": "RUNNING"});
    forge_report(node, tap, "robots.task.progress.v1-001", progress).await;
}

async fn acknowledge_an_expired_command(node: &Node, tap: &Tap) {
    let robot = MANUAL_ROBOTS[0];
    let path = format!("/robots/{robot}/messages?direction=OUT&kind=cmd");
    let commands = node.items(&path).await;
    let ack = json!({"commandId": commands[0]["messageId"], "status": "OK"});
    forge_report(node, tap, &format!("robots.cmd.ack.{robot}"), ack).await;
}

/// Publishes a robot's report that is dated far in the future, and waits until it is stored.
async fn forge_report(node: &Node, tap: &Tap, subject: &str, payload: Value) {
    let message = json!({"messageId": subject, "ts": "2999-01-01T00:00:00Z", "payload": payload});
    tap.publish(subject, message.to_string()).await;
    node.until_count(&format!("facts WHERE message_id = '{subject}'"), 1)
        .await;
}

/// Its robot is switched off.
async fn leave_an_execution_open(node: &Node) {
    let mission = node.mission("Never run", json!([wait_step(1.0)])).await;
    node.run(&mission, MISSION_ROBOTS[0]).await;
}

async fn put_two_robots_in_one_place(tap: &Tap) {
    for robot in ["floor-1", "floor-2"] {
        let pose = json!({"ts": "2999-01-01T00:00:00Z", "payload": {"pose": {"x": 0, "y": 0}}});
        tap.publish(&format!("robots.telemetry.{robot}"), pose.to_string())
            .await;
    }
    tap.sync().await;
}

/// The robots are switched off, so as many transports again are never done.
async fn leave_many_loads_undelivered(node: &Node, round: &Round) {
    for _ in node.items("/tasks?taskType=PICK_DROP&limit=1000").await {
        node.post("/tasks", client::transport(&round.floor.site.id, "A", "B"))
            .await;
    }
}

/// This loses a command and a message, breaks the hash chain, and leaves a read model wrong.
async fn delete_an_event_and_a_message(node: &Node) {
    node.sql(
        "ALTER TABLE events DISABLE TRIGGER append_only;
         ALTER TABLE facts DISABLE TRIGGER append_only;
         DELETE FROM events
          WHERE position = (SELECT max(position) FROM events WHERE event_type = 'DraftEdited');
         DELETE FROM facts
          WHERE position = (SELECT min(position) FROM facts WHERE kind = 'identity')",
    )
    .await;
}
