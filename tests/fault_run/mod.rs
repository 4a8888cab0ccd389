//! The fault run: a seeded workload on two nodes under faults, and then a check from outside that
//! every guarantee held. `scripts/chaos` runs the same round at length.
//!
//! `workload` keeps clients and robots busy, and writes what they were promised in a `ledger`. Some
//! robots share a `floor`, and a `receiver` is told of their tasks.
//! `faults` breaks things meanwhile, and `check` compares what is stored with the ledger.
//! In the end, `forgery` tests the checker.

mod check;
mod client;
mod faults;
mod floor;
mod forgery;
mod installation;
mod ledger;
mod proxy;
mod receiver;
mod work;
mod workload;

use rand::{SeedableRng, rngs::SmallRng};

use crate::harness::*;
use check::check;
use installation::Installation;
use workload::{Round, Workload};

/// How many findings a failed run prints.
const FINDINGS_SHOWN: usize = 20;

/// Runs the workload while this many faults happen.
async fn run_round(installation: &mut Installation, seed: u64, fault_count: usize) -> Round {
    let workload = Workload::start(installation, seed).await;
    let mut random = SmallRng::seed_from_u64(seed);
    faults::inject(installation, &mut random, fault_count).await;
    workload.finish(installation).await
}

#[tokio::test(flavor = "multi_thread")]
async fn every_guarantee_holds_under_faults() {
    let seed = setting("RETRACE_CHAOS_SEED", 1);
    let fault_count = setting("RETRACE_CHAOS_FAULTS", 12) as usize;
    let nats_servers = setting("RETRACE_CHAOS_NATS_SERVERS", 1) as usize;

    let mut installation = Installation::start(nats_servers).await;
    let round = run_round(&mut installation, seed, fault_count).await;

    let findings = check(&installation, &round).await;
    println!(
        "seed {seed}, {fault_count} faults, {nats_servers} NATS server(s): {} breaches",
        findings.len()
    );
    let shown = &findings[..findings.len().min(FINDINGS_SHOWN)];
    assert!(findings.is_empty(), "{shown:#?}");

    forgery::assert_each_kind_of_breach_is_found(&installation, &round).await;
}
