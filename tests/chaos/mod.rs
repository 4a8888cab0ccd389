//! A seeded workload on two nodes, under faults, and a check from outside that every guarantee held.
//! `scripts/chaos` runs the same round at length.

mod check;
mod faults;
mod workload;

use std::collections::BTreeSet;

use rand::{SeedableRng, rngs::SmallRng};

use crate::harness::*;
use check::Breach;
use workload::{Ledger, Workload};

struct Installation {
    nodes: [Node; 2],
    servers: Servers,
}

async fn round(seed: u64, fault_count: usize, nats_servers: usize) -> (Installation, Ledger) {
    let servers = Servers::start(nats_servers).await;
    let mut site = Installation {
        nodes: [servers.node(&[]).await, servers.node(&[]).await],
        servers,
    };
    let workload = Workload::start(&site, seed).await;
    faults::inflict(&mut site, &mut SmallRng::seed_from_u64(seed), fault_count).await;
    let ledger = workload.finish(&site).await;
    (site, ledger)
}

#[tokio::test(flavor = "multi_thread")]
async fn every_guarantee_holds_under_faults() {
    let (seed, faults, nats_servers) = (
        setting("RETRACE_CHAOS_SEED", 1),
        setting("RETRACE_CHAOS_FAULTS", 12) as usize,
        setting("RETRACE_CHAOS_NATS_SERVERS", 1) as usize,
    );
    let (site, ledger) = round(seed, faults, nats_servers).await;
    let breaches = check::check(&site, &ledger).await;
    println!(
        "seed {seed}, {faults} faults, {nats_servers} NATS server(s): {} breaches",
        breaches.len()
    );
    assert!(
        breaches.is_empty(),
        "{:#?}",
        &breaches[..breaches.len().min(20)]
    );
}

#[tokio::test(flavor = "multi_thread")]
async fn the_checker_finds_each_kind_of_breach() {
    let (site, ledger) = round(1, 0, 1).await;
    let node = &site.nodes[0];
    assert_eq!(check::check(&site, &ledger).await, []);

    // A robot starts a finished task again, and acknowledges a command long after it expired.
    let tap = Tap::on(&node.nats_url(), &[]).await;
    let task = node
        .items("/tasks?status=completed&robotId=v1-001")
        .await
        .remove(0);
    let command = node
        .items(&format!(
            "/robots/{}/messages?direction=OUT&kind=cmd",
            workload::BY_HAND[0]
        ))
        .await
        .remove(0);
    let forgeries = [
        (
            "robots.task.progress.v1-001".to_owned(),
            json!({"taskId": task["taskId"], "status": "RUNNING"}),
        ),
        (
            format!("robots.cmd.ack.{}", workload::BY_HAND[0]),
            json!({"commandId": command["messageId"], "status": "OK"}),
        ),
    ];
    for (subject, payload) in forgeries {
        tap.publish(
            &subject,
            json!({"messageId": subject, "ts": "2999-01-01T00:00:00Z", "payload": payload})
                .to_string(),
        )
        .await;
        node.until_count(&format!("facts WHERE message_id = '{subject}'"), 1)
            .await;
    }
    node.post("/robots", json!({"robotId": "absent"})).await;
    node.run(
        &node.mission("Never run", json!([wait_step(1.0)])).await,
        "absent",
    )
    .await;
    node.sql(
        "ALTER TABLE events DISABLE TRIGGER append_only; ALTER TABLE facts DISABLE TRIGGER append_only;
         DELETE FROM events WHERE position = (SELECT max(position) FROM events WHERE event_type = 'DraftEdited');
         DELETE FROM facts WHERE position = (SELECT min(position) FROM facts WHERE kind = 'identity')",
    )
    .await;

    let found: BTreeSet<Breach> = check::check(&site, &ledger)
        .await
        .into_iter()
        .map(|(breach, _)| breach)
        .collect();
    use Breach::*;
    assert_eq!(
        found,
        [
            Command,
            Message,
            Chain,
            Projection,
            OpenExecution,
            TaskRunTwice,
            Motion
        ]
        .into()
    );
}
