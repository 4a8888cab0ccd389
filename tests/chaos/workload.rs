//! HTTP clients and robots that keep working, and a ledger of all that they were promised.

use std::{
    sync::{
        Arc, Mutex,
        atomic::{AtomicBool, Ordering},
    },
    time::{Duration, Instant},
};

use async_nats::jetstream::{self, message::PublishMessage};
use rand::{RngExt, SeedableRng, rngs::SmallRng, seq::IndexedRandom};
use tokio::{task::JoinSet, time::sleep};

use super::Installation;
use crate::harness::*;

const CLIENTS: u64 = 8;
pub(super) const WORKERS: [&str; 6] = [
    "v1-001",
    "v1-002",
    "v1-003",
    "v1-004",
    "classic-001",
    "classic-002",
];
/// These get manual commands, and no tasks.
pub(super) const BY_HAND: [&str; 2] = ["v1-005", "classic-003"];
pub(super) const PROBE: &str = "probe";
pub(super) const STEPS: [&str; 3] = ["first", "second", "third"];
const ATTEMPT_TIMEOUT: Duration = Duration::from_secs(1);
/// Even a round with no faults makes this many commands, so that every kind occurs.
const LEAST_COMMANDS: usize = 300;

#[derive(Default)]
pub(super) struct Ledger {
    /// Each acknowledged command's correlation id, and the event that it stands for. A motion command has none.
    pub(super) commands: Vec<(String, Option<&'static str>)>,
    /// The ids of the probe's telemetry that JetStream confirmed. Stored telemetry is purged, so NATS can't tell later.
    pub(super) confirmed: Vec<String>,
    /// Answers that no fault excuses.
    pub(super) wrong_answers: Vec<String>,
    pub(super) retries: usize,
}

#[derive(Default)]
struct Shared {
    ledger: Mutex<Ledger>,
    stopping: AtomicBool,
}

pub(super) struct Workload {
    shared: Arc<Shared>,
    tasks: JoinSet<()>,
    robots: [Process; 2],
}

impl Workload {
    pub(super) async fn start(site: &Installation, seed: u64) -> Self {
        let (node, shared, mut tasks) = (&site.nodes[0], Arc::<Shared>::default(), JoinSet::new());
        let robots = [
            node.simulate("v1", 5, &[]).await,
            node.simulate("classic", 3, &["--dialect=classic"]).await,
        ];
        let steps =
            STEPS.map(|id| json!({"stepId": id, "type": "wait", "payload": {"seconds": 0.1}}));
        let mission = node.mission("Round", json!(steps)).await;
        for number in 0..CLIENTS {
            let client = Client {
                nodes: site.nodes.each_ref().map(|node| node.api.clone()),
                random: SmallRng::seed_from_u64(seed * CLIENTS + number),
                shared: shared.clone(),
            };
            tasks.spawn(client.work(mission.clone()));
        }
        tasks.spawn(probe(site.servers.jetstream().await, shared.clone()));
        Self {
            shared,
            tasks,
            robots,
        }
    }

    /// Lets all work come to its end, for as long as any does. What is then still open is for the checker to find.
    pub(super) async fn finish(self, site: &Installation) -> Ledger {
        eventually(async || {
            (self.shared.ledger.lock().unwrap().commands.len() >= LEAST_COMMANDS)
                .then_some(())
                .ok_or(())
        })
        .await;
        self.shared.stopping.store(true, Ordering::Relaxed);
        self.tasks.join_all().await;
        let (node, mut open, mut changed) = (&site.nodes[0], i64::MAX, Instant::now());
        while open > 0 && changed.elapsed() < PATIENCE {
            let left = node
                .count("read.tasks WHERE status IN ('QUEUED', 'ASSIGNED', 'RUNNING')")
                .await;
            if std::mem::replace(&mut open, left) != left {
                changed = Instant::now();
            }
            sleep(Duration::from_millis(500)).await;
        }
        drop(self.robots);
        std::mem::take(&mut self.shared.ledger.lock().unwrap())
    }
}

async fn probe(mut jetstream: jetstream::Context, shared: Arc<Shared>) {
    jetstream.set_timeout(Duration::from_secs(1));
    while !shared.stopping.load(Ordering::Relaxed) {
        let id = uuid::Uuid::now_v7().to_string();
        let body = json!({"messageId": id, "payload": {"pose": {"x": 0, "y": 0}}}).to_string();
        let sent = jetstream.send_publish(
            format!("robots.telemetry.{PROBE}"),
            PublishMessage::build().payload(body.into()),
        );
        if let Ok(confirmation) = sent.await
            && confirmation.await.is_ok()
        {
            shared.ledger.lock().unwrap().confirmed.push(id);
        }
        sleep(Duration::from_millis(40)).await;
    }
}

struct Client {
    nodes: [Api; 2],
    random: SmallRng,
    shared: Arc<Shared>,
}

impl Client {
    async fn work(mut self, mission: String) {
        let mut draft = self.create().await;
        while !self.shared.stopping.load(Ordering::Relaxed) {
            match self.random.random_range(0..10) {
                0..=2 => draft = self.create().await,
                3..=5 => {
                    let steps = json!({"steps": [wait_step(self.random.random())]});
                    self.command(
                        "PUT",
                        &format!("{draft}/draft"),
                        steps,
                        Some("DraftEdited"),
                        &[],
                    )
                    .await;
                }
                6..=7 => {
                    let request =
                        json!({"missionId": mission, "robotId": WORKERS.choose(&mut self.random)});
                    let execution = self
                        .command(
                            "POST",
                            "/executions",
                            request,
                            Some("ExecutionRequested"),
                            &[],
                        )
                        .await;
                    if self.random.random_bool(0.2) {
                        sleep(Duration::from_millis(self.random.random_range(0..400))).await;
                        let cancel =
                            format!("/executions/{}/cancel", id_of(&execution, "executionId"));
                        self.command(
                            "POST",
                            &cancel,
                            Value::Null,
                            Some("ExecutionCanceled"),
                            &[409],
                        )
                        .await;
                    }
                }
                _ => {
                    let path = format!(
                        "/robots/{}/commands/hoist",
                        BY_HAND.choose(&mut self.random).unwrap()
                    );
                    let target = json!({"target": self.random.random_range(0..200)});
                    self.command("POST", &path, target, None, &[409, 504]).await;
                }
            }
            sleep(Duration::from_millis(self.random.random_range(20..300))).await;
        }
    }

    /// Creates a mission, reads it back from either node, and returns its path.
    async fn create(&mut self) -> String {
        let name = json!({"name": uuid::Uuid::now_v7()});
        let created = self
            .command("POST", "/missions", name, Some("MissionCreated"), &[])
            .await;
        let path = format!("/missions/{}", id_of(&created, "missionId"));
        self.persist("GET", &path, &Value::Null, "read", &[]).await;
        path
    }

    async fn command(
        &mut self,
        method: &str,
        path: &str,
        body: Value,
        event: Option<&'static str>,
        refusals: &[u16],
    ) -> Value {
        let key = uuid::Uuid::now_v7().to_string();
        let answer = self.persist(method, path, &body, &key, refusals).await;
        self.shared
            .ledger
            .lock()
            .unwrap()
            .commands
            .extend(answer.is_some().then_some((key, event)));
        answer.unwrap_or_default()
    }

    /// Tries either node, under one key, until it has a success or one of the refusals.
    async fn persist(
        &mut self,
        method: &str,
        path: &str,
        body: &Value,
        key: &str,
        refusals: &[u16],
    ) -> Option<Value> {
        let started = Instant::now();
        loop {
            let request = self
                .nodes
                .choose(&mut self.random)
                .unwrap()
                .request(method, path)
                .timeout(ATTEMPT_TIMEOUT);
            let request = request
                .header("idempotency-key", key)
                .header("x-correlation-id", key);
            let answer = async {
                let response = if body.is_null() {
                    request
                } else {
                    request.json(body)
                }
                .send()
                .await?;
                Ok::<_, reqwest::Error>((
                    response.status().as_u16(),
                    response.json::<Value>().await?,
                ))
            };
            let answer = answer.await;
            match &answer {
                Ok((..300, body)) => return Some(body.clone()),
                Ok((status, _)) if refusals.contains(status) => return None,
                Ok((503, _)) | Err(_) => self.shared.ledger.lock().unwrap().retries += 1,
                Ok((_, body)) => self
                    .shared
                    .ledger
                    .lock()
                    .unwrap()
                    .wrong_answers
                    .push(format!("{method} {path}: {body}")),
            }
            assert!(
                started.elapsed() < PATIENCE,
                "{method} {path} never got through: {answer:?}"
            );
            sleep(Duration::from_millis(100)).await;
        }
    }
}
