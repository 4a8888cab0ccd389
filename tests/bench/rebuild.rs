//! Rebuilding read models, against the replay of `cqrs-es` and against merely reading the events.

use std::sync::Arc;

use cqrs_es::{
    Aggregate, EventEnvelope, View,
    persist::{GenericQuery, QueryReplay},
};
use postgres_es::{PostgresEventRepository, PostgresViewRepository};
use retrace_domain::{Entity, Root, execution::Execution, mission::Mission, task::Task};
use retrace_eventlog::{EventFilter, Log};
use retrace_projections::Views;
use serde::{Deserialize, Serialize};
use sqlx::{
    PgPool,
    postgres::{PgConnectOptions, PgPoolOptions},
};

use crate::{
    figures::{REPEATS, Row, median, query_number, rounded, time_seconds},
    harness::*,
    history::write_events,
    in_process,
};

const EVENTS: usize = 1_000_000;
/// The stock replay is much slower, so it gets a shorter log.
const STOCK_EVENTS: usize = 10_000;
const SCAN_PAGE_EVENTS: usize = 2000;

/// How many events have reached the read models.
const COUNT_APPLIED_EVENTS: &str = "
    SELECT sum(sequence)::bigint
      FROM (SELECT sequence FROM read.missions
            UNION ALL SELECT sequence FROM read.tasks
            UNION ALL SELECT sequence FROM read.executions) rows";
const DATABASE_BYTES: &str = "SELECT pg_database_size(current_database())";

/// Events a second in a rebuild of missions, tasks and executions, against the stock replay.
pub(crate) async fn rebuild() -> Row {
    let servers = Servers::start(1).await;
    let history = in_process::open(&servers.database_url).await;
    let database = history.log.pool();
    let stock_log = in_process::spare_log(&servers).await;

    let events = write_events(&history.log, EVENTS).await as f64;
    let stock_events = write_events(&stock_log, STOCK_EVENTS).await;
    sqlx::raw_sql("VACUUM ANALYZE")
        .execute(database)
        .await
        .unwrap();

    let stock_database = without_waiting_for_the_disk(&stock_log).await;

    let mut rebuild_rates = Vec::new();
    let mut stock_rates = Vec::new();
    let mut scan_rates = Vec::new();
    for _ in 0..REPEATS {
        let seconds = time_seconds(rebuild_all(&history.views)).await;
        rebuild_rates.push(events / seconds);

        let seconds = time_seconds(stock_replay_all(&stock_database, stock_events)).await;
        stock_rates.push(stock_events as f64 / seconds);

        let seconds = time_seconds(scan_all(&history.log)).await;
        scan_rates.push(events / seconds);
    }

    let applied = query_number(database, COUNT_APPLIED_EVENTS).await;
    assert_eq!(applied as f64, events);

    let database_bytes = query_number(database, DATABASE_BYTES).await;
    let ours = median(&rebuild_rates);
    let bare_scan = median(&scan_rates);
    Row {
        ours,
        baseline: median(&stock_rates),
        unit: "events/s",
        details: json!({
            "bareScan": bare_scan,
            "shareOfBareScan": rounded(ours / bare_scan),
            "bytesPerEvent": rounded(database_bytes as f64 / events),
        }),
    }
}

async fn rebuild_all(views: &Views) {
    for name in ["missions", "tasks", "executions"] {
        views.rebuild(name).await.unwrap();
    }
}

/// A `cqrs-es` view that is just the aggregate's state.
#[derive(Debug, Serialize, Deserialize)]
#[serde(bound = "")]
struct StockView<E: Entity>(Root<E>);

impl<E: Entity> Default for StockView<E> {
    fn default() -> Self {
        Self(Root::default())
    }
}

impl<E: Entity> View<Root<E>> for StockView<E> {
    fn update(&mut self, event: &EventEnvelope<Root<E>>) {
        self.0.apply(event.payload.clone());
    }
}

/// Our projections commit with `synchronous_commit` off, so the stock replay gets that too.
async fn without_waiting_for_the_disk(log: &Log) -> PgPool {
    let options = PgConnectOptions::clone(&log.pool().connect_options());
    let pool = PgPoolOptions::new().test_before_acquire(false);
    let connecting = pool.connect_with(options.options([("synchronous_commit", "off")]));
    connecting.await.unwrap()
}

async fn stock_replay_all(pool: &PgPool, expected_events: usize) {
    let mut replayed = stock_replay::<Mission>(pool).await;
    replayed += stock_replay::<Task>(pool).await;
    replayed += stock_replay::<Execution>(pool).await;
    assert_eq!(replayed, expected_events as i64);
}

/// Replays one type of aggregate into a new table, and returns how many events reached it.
async fn stock_replay<E: Entity>(pool: &PgPool) -> i64 {
    let table = format!("views_{}", uuid::Uuid::now_v7().simple());
    let create_table = format!(
        "CREATE TABLE {table} (
             view_id text PRIMARY KEY,
             version bigint NOT NULL,
             payload json NOT NULL
         )"
    );
    sqlx::query(&create_table).execute(pool).await.unwrap();

    let views = PostgresViewRepository::<StockView<E>, Root<E>>::new(&table, pool.clone());
    let events = PostgresEventRepository::new(pool.clone());
    let query = GenericQuery::new(Arc::new(views));
    QueryReplay::new(events, query).replay_all().await.unwrap();

    query_number(pool, &format!("SELECT sum(version)::bigint FROM {table}")).await
}

async fn scan_all(log: &Log) {
    scan::<Mission>(log).await;
    scan::<Task>(log).await;
    scan::<Execution>(log).await;
}

/// Reads and decodes the events of one type of aggregate, and does nothing with them.
async fn scan<E: Entity>(log: &Log) {
    let mut after = 0;
    loop {
        let filter = EventFilter::of_type(E::TYPE, after);
        let events = log.events(&filter, SCAN_PAGE_EVENTS).await.unwrap();
        let Some(last) = events.last() else {
            return;
        };
        after = last.position;

        for event in &events {
            log.decode::<Root<E>>(event).unwrap();
        }
    }
}
