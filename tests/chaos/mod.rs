//! The fault run: a seeded workload on two nodes under faults, and then a check from outside that
//! every guarantee held. `scripts/chaos` runs the same round at length.
//!
//! `workload` keeps clients and robots busy, and writes what they were promised in a `ledger`.
//! `faults` breaks things meanwhile, and `check` compares what is stored with the ledger.

mod check;
mod client;
mod faults;
mod ledger;
mod workload;

use std::collections::BTreeSet;

use rand::{SeedableRng, rngs::SmallRng};

use crate::harness::*;
use check::{Breach, check};
use ledger::Ledger;
use workload::{MANUAL_ROBOTS, Workload};

/// How many findings a failed run prints.
const FINDINGS_SHOWN: usize = 20;

/// Two nodes and their servers. The nodes come first, so that they are stopped first.
struct Installation {
    nodes: [Node; 2],
    servers: Servers,
}

impl Installation {
    async fn start(nats_servers: usize) -> Self {
        let servers = Servers::start(nats_servers).await;
        let first = servers.node(&[]).await;
        let second = servers.node(&[]).await;
        Self {
            nodes: [first, second],
            servers,
        }
    }

    /// Runs the workload while this many faults happen, and returns what was promised.
    async fn run_round(&mut self, seed: u64, fault_count: usize) -> Ledger {
        let workload = Workload::start(self, seed).await;
        let mut random = SmallRng::seed_from_u64(seed);
        faults::inject(self, &mut random, fault_count).await;
        workload.finish(self).await
    }
}

#[tokio::test(flavor = "multi_thread")]
async fn every_guarantee_holds_under_faults() {
    let seed = setting("RETRACE_CHAOS_SEED", 1);
    let fault_count = setting("RETRACE_CHAOS_FAULTS", 12) as usize;
    let nats_servers = setting("RETRACE_CHAOS_NATS_SERVERS", 1) as usize;

    let mut installation = Installation::start(nats_servers).await;
    let ledger = installation.run_round(seed, fault_count).await;

    let findings = check(&installation, &ledger).await;
    println!(
        "seed {seed}, {fault_count} faults, {nats_servers} NATS server(s): {} breaches",
        findings.len()
    );
    let shown = &findings[..findings.len().min(FINDINGS_SHOWN)];
    assert!(findings.is_empty(), "{shown:#?}");
}

#[tokio::test(flavor = "multi_thread")]
async fn the_checker_finds_each_kind_of_breach() {
    let seed = 1;
    let fault_count = 0;
    let mut installation = Installation::start(1).await;
    let ledger = installation.run_round(seed, fault_count).await;
    assert_eq!(check(&installation, &ledger).await, []);

    let node = &installation.nodes[0];
    let tap = Tap::on(&node.nats_url(), &[]).await;
    restart_a_finished_task(node, &tap).await;
    acknowledge_an_expired_command(node, &tap).await;
    leave_an_execution_open(node).await;
    delete_an_event_and_a_message(node).await;

    let findings = check(&installation, &ledger).await;
    let found: BTreeSet<Breach> = findings.into_iter().map(|(breach, _)| breach).collect();
    let every_kind = BTreeSet::from([
        Breach::Command,
        Breach::Message,
        Breach::Chain,
        Breach::Projection,
        Breach::OpenExecution,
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

async fn leave_an_execution_open(node: &Node) {
    node.post("/robots", json!({"robotId": "absent"})).await;
    let mission = node.mission("Never run", json!([wait_step(1.0)])).await;
    node.run(&mission, "absent").await;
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
