//! Time travel: a read with `asOf` gives what the same read gave at that moment.

use rand::{RngExt, SeedableRng, rngs::SmallRng};
use retrace_domain::DateTime;

use crate::harness::*;

const CHANGES: i32 = 60;

#[tokio::test]
async fn as_of_gives_the_answers_that_were_given_then() {
    let node = Node::start().await;
    let _robot = node.simulate("sim", 1, &[]).await;
    let mut workload = Workload::set_up(&node).await;

    let mut observations = Vec::new();
    for round in 0..CHANGES {
        workload.make_random_change(&node, round).await;

        let path = workload.random_path();
        if let Some(observation) = observe(&node, path, round).await {
            observations.push(observation);
        }
    }
    assert!(observations.len() > 30);

    for observation in observations {
        assert_time_travel_repeats(&node, observation).await;
    }

    // Before it was created, a mission is not found. A time with no zone is taken as UTC.
    let mission = &workload.missions[0];
    let too_early = format!("{mission}?asOf=2020-01-01 14:03");
    let answer = node.try_get(&too_early).await;
    assert_eq!(answer.status, 404);
    assert_eq!(answer.header("retrace-assumed-zone"), "UTC");
}

/// Seeded changes to a teach session, two missions and their executions, each known by its path.
struct Workload {
    random: SmallRng,
    session: String,
    missions: Vec<String>,
    executions: Vec<String>,
}

impl Workload {
    async fn set_up(node: &Node) -> Self {
        let session = node.session("sim-001").await;

        let mut missions = Vec::new();
        for name in ["A", "B"] {
            let id = node.draft(name, json!([wait_step(0.1)])).await;
            missions.push(format!("/missions/{id}"));
        }

        Self {
            random: SmallRng::seed_from_u64(6),
            session,
            missions,
            executions: Vec::new(),
        }
    }

    /// Many of these requests are refused in the state that they meet, which does no harm.
    async fn make_random_change(&mut self, node: &Node, round: i32) {
        let mission = choose(&mut self.random, &self.missions);

        match self.random.random_range(0..8) {
            0 => {
                let draft = json!({"steps": [wait_step(f64::from(round) / 500.0)]});
                node.call("PUT", &format!("{mission}/draft"), draft).await;
            }
            1 => {
                let action = choose(&mut self.random, &["archive", "restore", "restore"]);
                node.try_post(&format!("{mission}/{action}"), Value::Null)
                    .await;
            }
            2 => {
                let details = json!({"description": round.to_string()});
                node.call("PATCH", mission, details).await;
            }
            3 | 4 => {
                node.try_post(&format!("{mission}/publish"), Value::Null)
                    .await;
            }
            5 => {
                let action = choose(&mut self.random, &["start", "points", "stop"]);
                node.try_post(&format!("{}/{action}", self.session), Value::Null)
                    .await;
            }
            _ => {
                let request = json!({"missionId": mission.rsplit('/').next()});
                let answer = node.try_post("/executions", request).await;
                if answer.status == 201 {
                    let path = &answer.header("location")["/api/v1".len()..];
                    self.executions.push(path.to_owned());
                }
            }
        }
    }

    fn random_path(&mut self) -> String {
        let mut paths = vec![&self.session];
        paths.extend(&self.missions);
        paths.extend(&self.executions);
        choose(&mut self.random, &paths).to_string()
    }
}

fn choose<'a, T>(random: &mut SmallRng, options: &'a [T]) -> &'a T {
    &options[random.random_range(0..options.len())]
}

/// What a GET answered at a moment, which is known both by the clock and by the log's position.
struct Observation {
    path: String,
    time: DateTime,
    position: i64,
    answer: Value,
}

/// Executions move on by themselves, so a moment counts only if the readings around it agree.
async fn observe(node: &Node, path: String, round: i32) -> Option<Observation> {
    let before = node.get(&path).await;
    let time = chrono::Utc::now();
    let position = node.count("events").await;

    // Once this append has committed, so has any other that was under way at that moment.
    node.draft(&format!("barrier {round}"), json!([])).await;
    let after = node.get(&path).await;
    if after != before {
        return None;
    }

    Some(Observation {
        path,
        time,
        position,
        answer: before,
    })
}

async fn assert_time_travel_repeats(node: &Node, observation: Observation) {
    let path = &observation.path;
    let by_position = observation.position.to_string();
    let by_time = observation.time.to_rfc3339();

    for as_of in [by_position, by_time] {
        let answer = node.get(&format!("{path}?asOf={as_of}")).await;
        assert_eq!(answer, observation.answer, "{path} at {as_of}");
    }
}
