//! The HTTP clients, simulated robots and telemetry probe that keep working while faults happen.

use std::{
    sync::Arc,
    time::{Duration, Instant},
};

use async_nats::jetstream::{self, message::PublishMessage};
use rand::{SeedableRng, rngs::SmallRng};
use tokio::{task::JoinSet, time::sleep};

use super::{
    client::Client,
    floor::{FLOOR_ROBOTS, Floor},
    installation::Installation,
    ledger::{Ledger, Shared},
    receiver::Receiver,
};
use crate::harness::*;

/// These robots run the mission.
pub(super) const MISSION_ROBOTS: [&str; 6] = [
    "v1-001",
    "v1-002",
    "v1-003",
    "v1-004",
    "classic-001",
    "classic-002",
];
/// These robots get manual commands, and no tasks.
pub(super) const MANUAL_ROBOTS: [&str; 2] = ["v1-005", "classic-003"];
/// This robot only sends telemetry, and has JetStream confirm each message.
pub(super) const PROBE_ROBOT: &str = "probe";
/// The ids of the mission's steps, in order.
pub(super) const STEP_IDS: [&str; 3] = ["first", "second", "third"];

const CLIENTS: u64 = 8;
/// Even a short round makes this many commands, so that every kind occurs.
const MIN_COMMANDS: usize = 100;
const PROBE_INTERVAL: Duration = Duration::from_millis(40);
const PROBE_TIMEOUT: Duration = Duration::from_secs(1);
const OPEN_TASKS_POLL_INTERVAL: Duration = Duration::from_millis(500);

pub(super) struct Workload {
    shared: Arc<Shared>,
    tasks: JoinSet<()>,
    simulators: [Process; 2],
    floor: Floor,
    receiver: Receiver,
}

/// What is left to check once the workload has ended.
pub(super) struct Round {
    pub(super) ledger: Ledger,
    pub(super) floor: Floor,
    pub(super) receiver: Receiver,
}

impl Workload {
    pub(super) async fn start(installation: &Installation, seed: u64) -> Self {
        let node = installation.node();
        let receiver = Receiver::subscribe(node).await;
        let floor = Floor::start(installation).await;
        let v1_robots = node.simulate("v1", 5, &[]).await;
        let classic_robots = node.simulate("classic", 3, &["--dialect=classic"]).await;

        let steps =
            STEP_IDS.map(|id| json!({"stepId": id, "type": "wait", "payload": {"seconds": 0.1}}));
        let mission = node.mission("Round", json!(steps)).await;

        let shared = Arc::new(Shared::default());
        let mut tasks = JoinSet::new();
        let mut seeds = SmallRng::seed_from_u64(seed);
        let mut new_client = || Client {
            nodes: installation.apis(),
            random: SmallRng::from_rng(&mut seeds),
            shared: shared.clone(),
        };
        for _ in 0..CLIENTS {
            tasks.spawn(new_client().work(mission.clone()));
        }
        for _ in 0..FLOOR_ROBOTS {
            tasks.spawn(new_client().have_loads_carried(floor.site.id.clone()));
        }

        let jetstream = installation.servers.jetstream().await;
        tasks.spawn(send_probes(jetstream, shared.clone()));

        Self {
            shared,
            tasks,
            simulators: [v1_robots, classic_robots],
            floor,
            receiver,
        }
    }

    /// Stops the clients, and lets the robots finish their tasks.
    pub(super) async fn finish(mut self, installation: &Installation) -> Round {
        eventually(async || {
            let commands = self.shared.ledger().commands.len();
            if commands >= MIN_COMMANDS {
                Ok(())
            } else {
                Err(commands)
            }
        })
        .await;

        self.shared.stop();
        self.tasks.join_all().await;

        wait_for_open_tasks(installation.node()).await;
        drop(self.simulators);
        self.floor.switch_robots_off();

        Round {
            ledger: std::mem::take(&mut self.shared.ledger()),
            floor: self.floor,
            receiver: self.receiver,
        }
    }
}

/// Waits for as long as tasks keep ending. What is then still open is for the checker to find.
async fn wait_for_open_tasks(node: &Node) {
    let mut open = i64::MAX;
    let mut changed_at = Instant::now();
    while open > 0 && changed_at.elapsed() < PATIENCE {
        let open_now = node
            .count("read.tasks WHERE status IN ('QUEUED', 'ASSIGNED', 'RUNNING')")
            .await;
        if open_now != open {
            open = open_now;
            changed_at = Instant::now();
        }
        sleep(OPEN_TASKS_POLL_INTERVAL).await;
    }
}

/// Publishes telemetry until the workload stops, and notes each message that JetStream confirms.
async fn send_probes(mut jetstream: jetstream::Context, shared: Arc<Shared>) {
    jetstream.set_timeout(PROBE_TIMEOUT);
    while !shared.is_stopping() {
        let id = uuid::Uuid::now_v7().to_string();
        let body = json!({"messageId": id, "payload": {"pose": {"x": 0, "y": 0}}}).to_string();
        let subject = format!("robots.telemetry.{PROBE_ROBOT}");
        let message = PublishMessage::build().payload(body.into());

        if let Ok(confirmation) = jetstream.send_publish(subject, message).await
            && confirmation.await.is_ok()
        {
            shared.ledger().confirmed_probes.push(id);
        }
        sleep(PROBE_INTERVAL).await;
    }
}
