//! Mission commands, through the use cases and over HTTP.

use std::{
    collections::HashMap,
    sync::Arc,
    time::{Duration, Instant},
};

use postgres_es::{PostgresCqrs, postgres_cqrs};
use retrace_domain::{
    Faults, Request, Root, Stamp,
    mission::{Command, Details, Event, Mission, read_steps},
};
use retrace_replay_tools::History;
use retrace_workflows::{Context, Fleet};
use sqlx::postgres::PgPoolOptions;
use tokio::task::JoinSet;
use uuid::Uuid;

use crate::{
    figures::{REPEATS, median, row},
    harness::*,
    inside,
};

const STINT: Duration = Duration::from_secs(5);
/// A mission is created, edited this often, published and archived.
const EDITS: usize = 7;
const COMMANDS: usize = EDITS + 3;
const HTTP_CLIENTS: usize = 64;
const STOCK_TABLE: &str = "CREATE TABLE events (aggregate_type text, aggregate_id text, sequence bigint,
    event_type text NOT NULL, event_version text NOT NULL, payload json NOT NULL, metadata json NOT NULL,
    PRIMARY KEY (aggregate_type, aggregate_id, sequence))";

pub(crate) fn steps(variant: usize) -> Vec<Value> {
    vec![
        json!({"type": "moveToPoint", "payload": {"x": variant, "y": 2.5}}),
        json!({"type": "hoist", "payload": {"targetMm": 300}}),
        wait_step(1.0),
    ]
}

pub(crate) fn details() -> Details {
    Details {
        name: Uuid::now_v7().to_string(),
        description: None,
        metadata: None,
    }
}

/// How often a second the clients, each doing one after the other, get the work done.
async fn rate<F: Future<Output = ()> + Send>(
    clients: usize,
    work: impl Fn() -> F + Clone + Send + 'static,
) -> f64 {
    let (started, mut tasks) = (Instant::now(), JoinSet::new());
    for work in std::iter::repeat_n(work, clients) {
        tasks.spawn(async move {
            let mut done = 0;
            while started.elapsed() < STINT {
                work().await;
                done += 1;
            }
            done
        });
    }
    f64::from(tasks.join_all().await.into_iter().sum::<u32>()) / started.elapsed().as_secs_f64()
}

async fn through_the_use_cases(fleet: Arc<Fleet>) {
    let id = fleet
        .missions
        .create(&Context::system(), details(), steps(0))
        .await
        .unwrap()
        .value
        .mission_id;
    for edit in 1..=EDITS {
        fleet
            .missions
            .set_draft(&Context::system(), id, steps(edit))
            .await
            .unwrap();
    }
    fleet
        .missions
        .publish(&Context::system(), id, None)
        .await
        .unwrap();
    fleet
        .missions
        .archive(&Context::system(), id)
        .await
        .unwrap();
}

async fn through_the_stock_store(store: Arc<PostgresCqrs<Root<Mission>>>) {
    let (id, read) = (Uuid::now_v7(), |variant| {
        read_steps(steps(variant), &mut Faults::default())
    });
    let created = Event::MissionCreated {
        mission_id: id.into(),
        details: details(),
        version_id: Uuid::now_v7().into(),
        steps: read(0).into(),
        taught_in: None,
    };
    let edits = (1..=EDITS).map(|edit| Command::SetDraft {
        id: Uuid::now_v7().into(),
        steps: read(edit),
    });
    let last = [
        Command::Publish {
            taught_on: None,
            steps: read(EDITS).into(),
            derived: Default::default(),
        },
        Command::Archive,
    ];
    let requests: Vec<_> = [Request::Create(created)]
        .into_iter()
        .chain(edits.chain(last).map(Request::Change))
        .collect();
    for request in requests {
        let metadata = HashMap::from([
            ("actor".into(), "system".into()),
            ("correlationId".into(), Uuid::now_v7().into()),
        ]);
        store
            .execute_with_metadata(&id.to_string(), request, metadata)
            .await
            .unwrap();
    }
}

pub(crate) async fn direct(clients: usize) -> Value {
    let servers = Servers::start(1).await;
    let History { log, views } = inside::open(&servers.database_url).await;
    let link = inside::link(&servers, &log).await;
    let fleet = Arc::new(Fleet::new(
        log.clone(),
        views,
        link,
        retrace_domain::control::Settings::default(),
    ));
    let pool = PgPoolOptions::new()
        .max_connections(clients as u32)
        .test_before_acquire(false);
    let pool = pool
        .connect(&spare_database(&servers.database_url).await)
        .await
        .unwrap();
    sqlx::raw_sql(STOCK_TABLE).execute(&pool).await.unwrap();
    let store = Arc::new(postgres_cqrs(
        pool,
        Vec::new(),
        Stamp {
            at: retrace_eventlog::now(),
            by: None,
        },
    ));

    let (mut ours, mut baseline) = (Vec::new(), Vec::new());
    for _ in 0..REPEATS {
        let (fleet, store) = (fleet.clone(), store.clone());
        ours.push(
            rate(clients, move || through_the_use_cases(fleet.clone())).await * COMMANDS as f64,
        );
        baseline.push(
            rate(clients, move || through_the_stock_store(store.clone())).await * COMMANDS as f64,
        );
    }
    row(median(&ours), median(&baseline), "commands/s", json!({}))
}

async fn over_http(api: Api) {
    let path = format!(
        "/missions/{}",
        api.draft(&details().name, json!(steps(0))).await
    );
    for edit in 1..=EDITS {
        api.put(&format!("{path}/draft"), json!({"steps": steps(edit)}))
            .await;
    }
    api.post(&format!("{path}/publish"), Value::Null).await;
    api.post(&format!("{path}/archive"), Value::Null).await;
}

/// The baseline is the server's cheapest answer.
pub(crate) async fn http() -> Value {
    let node = Node::start().await;
    let (api, one) = (
        inside::client_of(&node),
        node.mission("Read", json!(steps(0))).await,
    );
    let mut rates: [Vec<f64>; 4] = Default::default();
    for _ in 0..REPEATS {
        let client = api.clone();
        rates[0]
            .push(rate(HTTP_CLIENTS, move || over_http(client.clone())).await * COMMANDS as f64);
        let paths = [
            "/healthz".into(),
            format!("/api/v1/missions/{one}"),
            "/api/v1/missions?limit=20".into(),
        ];
        for (path, rates) in paths.into_iter().zip(&mut rates[1..]) {
            let client = api.clone();
            let get = move || {
                let request = client
                    .http
                    .get(format!("{}{path}", client.url))
                    .bearer_auth(&client.token);
                async {
                    drop(
                        request
                            .send()
                            .await
                            .unwrap()
                            .error_for_status()
                            .unwrap()
                            .bytes()
                            .await
                            .unwrap(),
                    )
                }
            };
            rates.push(rate(HTTP_CLIENTS, get).await);
        }
    }
    let [commands, health, reads, pages] = rates.map(|rates| median(&rates));
    row(
        commands,
        health,
        "requests/s",
        json!({"readsPerSecond": reads, "pagesPerSecond": pages}),
    )
}
