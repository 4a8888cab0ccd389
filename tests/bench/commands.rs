//! The throughput of mission commands, through the use cases and over HTTP.
//!
//! The unit of work is a mission's life cycle: it is created, edited, published and archived.

use std::{collections::HashMap, sync::Arc, time::Instant};

use postgres_es::{PostgresCqrs, postgres_cqrs};
use retrace_domain::{
    Request, Root, Stamp,
    control::Settings,
    mission::{Command, Mission},
};
use retrace_replay_tools::History;
use retrace_workflows::{Context, Fleet};
use sqlx::postgres::PgPoolOptions;
use uuid::Uuid;

use crate::{
    figures::{REPEATS, Row, median},
    harness::*,
    in_process,
    load::{pooled_client, rate},
    missions::{self, details, steps},
};

const EDITS: usize = 7;
/// The edits, and one command each to create, publish and archive.
const COMMANDS_PER_LIFE_CYCLE: f64 = (EDITS + 3) as f64;
const HTTP_CLIENTS: usize = 64;

/// The table that `postgres-es` expects.
const CREATE_STOCK_TABLE: &str = "
    CREATE TABLE events (
        aggregate_type text,
        aggregate_id text,
        sequence bigint,
        event_type text NOT NULL,
        event_version text NOT NULL,
        payload json NOT NULL,
        metadata json NOT NULL,
        PRIMARY KEY (aggregate_type, aggregate_id, sequence)
    )";

/// The same aggregate on `postgres-es` as it comes.
type StockStore = PostgresCqrs<Root<Mission>>;

/// Commands a second through the use cases, against the stock store.
pub(crate) async fn direct(clients: usize) -> Row {
    let servers = Servers::start(1).await;
    let History { log, views } = in_process::open(&servers.database_url).await;
    let link = in_process::link(&servers, &log).await;
    let fleet = Arc::new(Fleet::new(log, views, link, Settings::default()));
    let store = Arc::new(open_stock_store(&servers, clients).await);

    let mut ours = Vec::new();
    let mut baseline = Vec::new();
    for _ in 0..REPEATS {
        let fleet = fleet.clone();
        let life_cycles = rate(clients, move || life_cycle_in_use_cases(fleet.clone())).await;
        ours.push(life_cycles * COMMANDS_PER_LIFE_CYCLE);

        baseline.push(commands_per_second_in_stock_store(store.clone(), clients).await);
    }

    Row {
        ours: median(&ours),
        baseline: median(&baseline),
        unit: "commands/s",
        details: json!({}),
    }
}

/// Commands a second over HTTP, with login, audit and projections, against the stock store with
/// none of those.
pub(crate) async fn over_http() -> Row {
    let servers = Servers::start(1).await;
    let node = servers.node(&[]).await;
    let api = pooled_client(&node);
    let store = Arc::new(open_stock_store(&servers, HTTP_CLIENTS).await);

    let mut ours = Vec::new();
    let mut baseline = Vec::new();
    for _ in 0..REPEATS {
        ours.push(commands_per_second_over_http(api.clone()).await);
        baseline.push(commands_per_second_in_stock_store(store.clone(), HTTP_CLIENTS).await);
    }

    Row {
        ours: median(&ours),
        baseline: median(&baseline),
        unit: "commands/s",
        details: json!({}),
    }
}

/// Commands a second over HTTP, against the server's cheapest answer.
pub(crate) async fn http() -> Row {
    let node = Node::start().await;
    let api = pooled_client(&node);
    let mission = node.mission("Read", json!(steps(0))).await;

    let mut commands = Vec::new();
    let mut health_checks = Vec::new();
    let mut reads = Vec::new();
    let mut pages = Vec::new();
    for _ in 0..REPEATS {
        commands.push(commands_per_second_over_http(api.clone()).await);

        for (path, rates) in [
            ("/healthz".to_owned(), &mut health_checks),
            (format!("/api/v1/missions/{mission}"), &mut reads),
            ("/api/v1/missions?limit=20".to_owned(), &mut pages),
        ] {
            let per_second = rate_of_get(api.clone(), path).await;
            rates.push(per_second);
        }
    }

    Row {
        ours: median(&commands),
        baseline: median(&health_checks),
        unit: "requests/s",
        details: json!({"readsPerSecond": median(&reads), "pagesPerSecond": median(&pages)}),
    }
}

/// The time counts until the read models have caught up, so no work is left for later.
async fn commands_per_second_over_http(api: Api) -> f64 {
    let client = api.clone();
    let started = Instant::now();
    let life_cycles = rate(HTTP_CLIENTS, move || life_cycle_over_http(client.clone())).await;
    let commands = life_cycles * COMMANDS_PER_LIFE_CYCLE * started.elapsed().as_secs_f64();

    // A list waits for every command before it.
    api.get("/missions?limit=1").await;
    commands / started.elapsed().as_secs_f64()
}

async fn commands_per_second_in_stock_store(store: Arc<StockStore>, clients: usize) -> f64 {
    let life_cycles = rate(clients, move || life_cycle_in_stock_store(store.clone())).await;
    life_cycles * COMMANDS_PER_LIFE_CYCLE
}

/// The stock store on a database of its own, with a connection for each client.
async fn open_stock_store(servers: &Servers, clients: usize) -> StockStore {
    let database_url = spare_database(&servers.database_url).await;
    let pool = PgPoolOptions::new()
        .max_connections(clients as u32)
        .test_before_acquire(false)
        .connect(&database_url)
        .await
        .unwrap();
    sqlx::raw_sql(CREATE_STOCK_TABLE)
        .execute(&pool)
        .await
        .unwrap();

    let stamp = Stamp {
        at: retrace_eventlog::now(),
        by: None,
    };
    postgres_cqrs(pool, Vec::new(), stamp)
}

async fn life_cycle_in_use_cases(fleet: Arc<Fleet>) {
    let missions = &fleet.missions;
    let created = missions
        .create(&Context::system(), details(), Vec::new(), steps(0))
        .await
        .unwrap();
    let id = created.value.mission_id;

    for edit in 1..=EDITS {
        missions
            .set_draft(&Context::system(), id, None, steps(edit))
            .await
            .unwrap();
    }
    missions
        .publish(&Context::system(), id, None)
        .await
        .unwrap();
    missions.archive(&Context::system(), id).await.unwrap();
}

async fn life_cycle_in_stock_store(store: Arc<StockStore>) {
    let id = Uuid::now_v7();
    let mut requests = vec![Request::Create(missions::created(id))];
    for edit in 1..=EDITS {
        requests.push(Request::Change(missions::edit(edit)));
    }
    requests.push(Request::Change(missions::publish(EDITS)));
    requests.push(Request::Change(Command::Archive));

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

async fn life_cycle_over_http(api: Api) {
    let id = api.draft(&details().name, json!(steps(0))).await;
    let path = format!("/missions/{id}");

    for edit in 1..=EDITS {
        api.put(&format!("{path}/draft"), json!({"steps": steps(edit)}))
            .await;
    }
    api.post(&format!("{path}/publish"), Value::Null).await;
    api.post(&format!("{path}/archive"), Value::Null).await;
}

/// How many times a second the clients can fetch a path. The body is read, but not parsed.
async fn rate_of_get(api: Api, path: String) -> f64 {
    let get = move || {
        let url = format!("{}{path}", api.url);
        let request = api.http.get(url).bearer_auth(&api.token);
        async {
            let response = request.send().await.unwrap();
            response.error_for_status().unwrap().bytes().await.unwrap();
        }
    };
    rate(HTTP_CLIENTS, get).await
}
