//! Rebuilding read models, against the replay of `cqrs-es` and against merely reading the events.

use std::sync::Arc;

use cqrs_es::{
    Aggregate, EventEnvelope, View,
    persist::{GenericQuery, QueryReplay},
};
use postgres_es::{PostgresEventRepository, PostgresViewRepository};
use retrace_domain::{Entity, Root, execution::Execution, mission::Mission, task::Task};
use retrace_eventlog::{EventFilter, Log};
use serde::{Deserialize, Serialize};

use crate::{
    figures::{REPEATS, median, rounded, row, seconds},
    harness::*,
    history::write_events,
    inside,
};

const EVENTS: usize = 1_000_000;
const SAMPLE: usize = 10_000;

#[derive(Debug, Serialize, Deserialize)]
#[serde(bound = "")]
struct State<E: Entity>(Root<E>);

impl<E: Entity> Default for State<E> {
    fn default() -> Self {
        Self(Root::default())
    }
}

impl<E: Entity> View<Root<E>> for State<E> {
    fn update(&mut self, event: &EventEnvelope<Root<E>>) {
        self.0.apply(event.payload.clone());
    }
}

/// Returns how many events reached the views.
async fn replay<E: Entity>(log: &Log) -> i64 {
    let (table, pool) = (
        format!("views_{}", uuid::Uuid::now_v7().simple()),
        log.pool(),
    );
    let create = format!(
        "CREATE TABLE {table} (view_id text PRIMARY KEY, version bigint NOT NULL, payload json NOT NULL)"
    );
    sqlx::query(&create).execute(pool).await.unwrap();
    let views = Arc::new(PostgresViewRepository::<State<E>, Root<E>>::new(
        &table,
        pool.clone(),
    ));
    QueryReplay::new(
        PostgresEventRepository::new(pool.clone()),
        GenericQuery::new(views),
    )
    .replay_all()
    .await
    .unwrap();
    sqlx::query_scalar(&format!("SELECT sum(version)::bigint FROM {table}"))
        .fetch_one(pool)
        .await
        .unwrap()
}

async fn scan<E: Entity>(log: &Log) {
    let mut after = 0;
    loop {
        let events = log
            .events(&EventFilter::of_type(E::TYPE, after), 2000)
            .await
            .unwrap();
        let Some(last) = events.last() else { return };
        after = last.position;
        events
            .iter()
            .for_each(|event| drop(log.decode::<Root<E>>(event).unwrap()));
    }
}

pub(crate) async fn rebuild() -> Value {
    let servers = Servers::start(1).await;
    let (whole, sample) = (
        inside::open(&servers.database_url).await,
        inside::open(&spare_database(&servers.database_url).await)
            .await
            .log,
    );
    let (events, sampled) = (
        write_events(&whole.log, EVENTS).await,
        write_events(&sample, SAMPLE).await,
    );
    sqlx::raw_sql("VACUUM ANALYZE")
        .execute(whole.log.pool())
        .await
        .unwrap();

    let mut rates: [Vec<f64>; 3] = Default::default();
    for _ in 0..REPEATS {
        let ours = async {
            for name in ["missions", "tasks", "executions"] {
                whole.views.rebuild(name).await.unwrap();
            }
        };
        let stock = async {
            let replayed = replay::<Mission>(&sample).await
                + replay::<Task>(&sample).await
                + replay::<Execution>(&sample).await;
            assert_eq!(replayed, sampled as i64);
        };
        let bare = async {
            (
                scan::<Mission>(&whole.log).await,
                scan::<Task>(&whole.log).await,
                scan::<Execution>(&whole.log).await,
            )
        };
        rates[0].push(events as f64 / seconds(ours).await);
        rates[1].push(sampled as f64 / seconds(stock).await);
        rates[2].push(events as f64 / seconds(bare).await);
    }
    let applied = "SELECT sum(sequence)::bigint FROM (SELECT sequence FROM read.missions
        UNION ALL SELECT sequence FROM read.tasks UNION ALL SELECT sequence FROM read.executions) rows";
    let number = async |query| {
        sqlx::query_scalar::<_, i64>(query)
            .fetch_one(whole.log.pool())
            .await
            .unwrap() as f64
    };
    assert_eq!(number(applied).await, events as f64);
    let [ours, baseline, bare] = rates.map(|rates| median(&rates));
    let bytes =
        rounded(number("SELECT pg_database_size(current_database())").await / events as f64);
    row(
        ours,
        baseline,
        "events/s",
        json!({"bareScan": bare, "shareOfBareScan": rounded(ours / bare), "bytesPerEvent": bytes}),
    )
}
