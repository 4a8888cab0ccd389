//! Keeps a ledger: turns a batch of events into entries, and adds those to their tallies.

use std::{
    collections::{BTreeMap, HashMap},
    marker::PhantomData,
};

use cqrs_es::Aggregate;
use futures::{FutureExt, future::BoxFuture};
use retrace_domain::{
    DateTime, Root,
    report::{Entry, Tally},
};
use retrace_eventlog::{Event, Log};
use serde_json::json;
use sqlx::{Arguments, PgConnection, postgres::PgArguments};

use super::{Dimension, Ledger, LedgerTables, spec_of, text_of};
use crate::{
    Result,
    projection::{Projection, Schema, Spec, Table},
    source::Batch,
};

pub(crate) struct LedgerProjection<E>(PhantomData<fn() -> E>);

impl<E> Default for LedgerProjection<E> {
    fn default() -> Self {
        Self(PhantomData)
    }
}

impl<E: Ledger> Projection for LedgerProjection<E> {
    fn spec(&self) -> Spec {
        spec_of::<E>()
    }

    fn tables(&self) -> Vec<Table> {
        let table = |name, row_key| Table { name, row_key };
        vec![
            table(E::TABLES.open, "id"),
            table(E::TABLES.entries, "position || ' at ' || at"),
            table(
                E::TABLES.tallies,
                "concat_ws('/', dimension, grain, start, key, map)",
            ),
        ]
    }

    fn create_sql(&self, schema: Schema) -> String {
        format!(
            include_str!("../sql/create_ledger.sql"),
            schema = schema,
            open = E::TABLES.open,
            entries = E::TABLES.entries,
            tallies = E::TABLES.tallies,
        )
    }

    fn apply<'a>(
        &'a self,
        log: &'a Log,
        connection: &'a mut PgConnection,
        schema: Schema,
        batch: &'a Batch,
    ) -> BoxFuture<'a, Result<()>> {
        async move {
            let mut writer = LedgerWriter {
                connection,
                schema,
                tables: E::TABLES,
            };
            let stored = writer.take_open_states(batch.events()).await?;
            let posting = post::<E>(log, stored, batch.events())?;
            writer.write(posting).await
        }
        .boxed()
    }
}

/// What a batch adds to a ledger.
#[derive(Default)]
struct Posting {
    /// As JSON, by id.
    open_states: BTreeMap<String, String>,
    /// Each with the position of its event.
    entries: Vec<(i64, Entry)>,
}

/// An event of an aggregate that is settled adds nothing, and so needs no state.
fn post<E: Ledger>(log: &Log, stored: Vec<(String, String)>, events: &[Event]) -> Result<Posting> {
    let mut open: HashMap<String, E> = HashMap::new();
    for (id, state) in stored {
        open.insert(id, serde_json::from_str(&state)?);
    }

    let mut posting = Posting::default();
    for event in events {
        let before = open.remove(&event.aggregate_id);
        let mut root = Root(before.clone());
        root.apply(log.decode::<Root<E>>(event)?);
        let Some(after) = root.into_entity() else {
            continue;
        };

        let entries = E::entries(before.as_ref(), &after);
        let parts = entries.iter().flat_map(Entry::by_hour);
        posting
            .entries
            .extend(parts.map(|part| (event.position, part)));
        if !after.is_settled() {
            open.insert(event.aggregate_id.clone(), after);
        }
    }

    for (id, state) in open {
        posting
            .open_states
            .insert(id, serde_json::to_string(&state)?);
    }
    Ok(posting)
}

#[derive(PartialEq, Eq, PartialOrd, Ord, sqlx::FromRow)]
struct TallyKey {
    dimension: String,
    grain: String,
    start: DateTime,
    key: String,
    map: String,
}

#[derive(sqlx::FromRow)]
struct StoredTally {
    #[sqlx(flatten)]
    key: TallyKey,
    tally: String,
}

struct LedgerWriter<'a> {
    connection: &'a mut PgConnection,
    schema: Schema,
    tables: LedgerTables,
}

impl LedgerWriter<'_> {
    /// Those that are still open afterwards are put back.
    async fn take_open_states(&mut self, events: &[Event]) -> Result<Vec<(String, String)>> {
        let sql = format!(
            "DELETE FROM {}.{} WHERE id = ANY($1) RETURNING id, state",
            self.schema, self.tables.open
        );
        let ids: Vec<&str> = events
            .iter()
            .map(|event| event.aggregate_id.as_str())
            .collect();
        let query = sqlx::query_as(&sql).bind(ids).persistent(false);
        Ok(query.fetch_all(&mut *self.connection).await?)
    }

    async fn write(&mut self, posting: Posting) -> Result<()> {
        let sql = format!(
            "INSERT INTO {}.{} SELECT * FROM unnest($1::text[], $2::text[])",
            self.schema, self.tables.open
        );
        let (ids, states): (Vec<String>, Vec<String>) = posting.open_states.into_iter().unzip();
        sqlx::query(&sql)
            .bind(ids)
            .bind(states)
            .execute(&mut *self.connection)
            .await?;

        if !posting.entries.is_empty() {
            self.insert_entries(&posting.entries).await?;
            self.add_to_tallies(tallies_of(&posting.entries)).await?;
        }
        Ok(())
    }

    async fn insert_entries(&mut self, entries: &[(i64, Entry)]) -> Result<()> {
        let sql = format!(
            "INSERT INTO {}.{}
             SELECT * FROM unnest($1::timestamptz[], $2::bigint[], $3::text[], $4::text[], $5::text[], $6::text[])",
            self.schema, self.tables.entries
        );
        let texts = |text_for: fn(&Entry) -> Option<String>| -> Vec<Option<String>> {
            entries.iter().map(|(_, entry)| text_for(entry)).collect()
        };
        sqlx::query(&sql)
            .bind(Vec::from_iter(entries.iter().map(|(_, entry)| entry.at)))
            .bind(Vec::from_iter(
                entries.iter().map(|(position, _)| *position),
            ))
            .bind(texts(|entry| Some(text_of(entry.map_version_id))))
            .bind(texts(|entry| Some(text_of(entry.robot_id.as_ref()))))
            .bind(texts(|entry| Some(entry.waiting_task()?.to_string())))
            .bind(texts(|entry| Some(json!(entry).to_string())))
            .execute(&mut *self.connection)
            .await?;
        Ok(())
    }

    async fn add_to_tallies(&mut self, mut tallies: BTreeMap<TallyKey, Tally>) -> Result<()> {
        let table = format!("{}.{}", self.schema, self.tables.tallies);
        let keys = "unnest($1::text[], $2::text[], $3::timestamptz[], $4::text[], $5::text[])
                    wanted (dimension, grain, start, key, map)";
        // The limit makes it a look-up by key, whatever the statistics say.
        let select = format!(
            "SELECT stored.*
               FROM {keys}
              CROSS JOIN LATERAL (SELECT * FROM {table}
                                   WHERE (dimension, grain, start, key, map)
                                       = (wanted.dimension, wanted.grain, wanted.start, wanted.key, wanted.map)
                                   LIMIT 1) stored"
        );
        let query = sqlx::query_as_with(&select, key_arguments(&tallies)?).persistent(false);
        let stored: Vec<StoredTally> = query.fetch_all(&mut *self.connection).await?;
        for StoredTally { key, tally } in stored {
            tallies
                .entry(key)
                .or_default()
                .merge(&serde_json::from_str(&tally)?);
        }

        let upsert = format!(
            "INSERT INTO {table}
             SELECT * FROM unnest($1::text[], $2::text[], $3::timestamptz[], $4::text[], $5::text[], $6::text[])
                 ON CONFLICT (dimension, grain, start, key, map) DO UPDATE SET tally = excluded.tally"
        );
        let texts: Vec<String> = tallies
            .values()
            .map(serde_json::to_string)
            .collect::<Result<_, _>>()?;
        let mut arguments = key_arguments(&tallies)?;
        arguments.add(texts).map_err(sqlx::Error::Encode)?;
        let query = sqlx::query_with(&upsert, arguments);
        query.execute(&mut *self.connection).await?;
        Ok(())
    }
}

fn tallies_of(entries: &[(i64, Entry)]) -> BTreeMap<TallyKey, Tally> {
    let mut tallies: BTreeMap<TallyKey, Tally> = BTreeMap::new();
    for (_, entry) in entries {
        for dimension in Dimension::ALL {
            for grain in dimension.grains() {
                let key = TallyKey {
                    dimension: dimension.to_string(),
                    grain: grain.to_string(),
                    start: grain.floor(entry.at),
                    key: dimension.key_of(entry),
                    map: text_of(entry.map_version_id),
                };
                tallies.entry(key).or_default().add(entry);
            }
        }
    }
    tallies
}

/// An array for each column of the key.
fn key_arguments(tallies: &BTreeMap<TallyKey, Tally>) -> Result<PgArguments> {
    let texts =
        |column: fn(&TallyKey) -> &str| -> Vec<&str> { tallies.keys().map(column).collect() };
    let starts: Vec<DateTime> = tallies.keys().map(|key| key.start).collect();

    let mut arguments = PgArguments::default();
    arguments
        .add(texts(|key| &key.dimension))
        .map_err(sqlx::Error::Encode)?;
    arguments
        .add(texts(|key| &key.grain))
        .map_err(sqlx::Error::Encode)?;
    arguments.add(starts).map_err(sqlx::Error::Encode)?;
    arguments
        .add(texts(|key| &key.key))
        .map_err(sqlx::Error::Encode)?;
    arguments
        .add(texts(|key| &key.map))
        .map_err(sqlx::Error::Encode)?;
    Ok(arguments)
}
