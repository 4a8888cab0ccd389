//! Map elements as rows, for SQL and GIS tools.
//!
//! Each has its shape as well-known text (WKT). Where PostGIS can be used, they also have a `geom`
//! in SRID 0.

use std::collections::HashMap;

use futures::{FutureExt, future::BoxFuture};
use retrace_domain::{
    ElementId, Entity, Root,
    map::{Element, Event as MapEvent, MapHeader},
};
use retrace_eventlog::{Event, Log};
use serde_json::json;
use sqlx::PgConnection;

use crate::{
    Result, Views,
    projection::{Projection, Schema, Spec, Table, execute_script},
    source::{Batch, Source},
};

pub(crate) struct MapElements;

impl Projection for MapElements {
    fn spec(&self) -> Spec {
        Spec {
            name: "map_elements",
            version: 2,
            source: Source::Events {
                aggregate_type: MapHeader::TYPE,
            },
        }
    }

    fn tables(&self) -> Vec<Table> {
        vec![Table {
            name: "map_elements",
            row_key: "map_version_id || '/' || id",
        }]
    }

    fn create_sql(&self, schema: Schema) -> String {
        format!(include_str!("sql/create_map_elements.sql"), schema = schema)
    }

    fn apply<'a>(
        &'a self,
        log: &'a Log,
        connection: &'a mut PgConnection,
        schema: Schema,
        batch: &'a Batch,
    ) -> BoxFuture<'a, Result<()>> {
        apply_events(log, connection, schema, batch.events()).boxed()
    }
}

async fn apply_events(
    log: &Log,
    connection: &mut PgConnection,
    schema: Schema,
    events: &[Event],
) -> Result<()> {
    // A large import fills the table long before its statistics say so.
    execute_script(connection, "SET LOCAL enable_seqscan = off").await?;

    for event in events {
        let map_id = &event.aggregate_id;
        let change = log.decode::<Root<MapHeader>>(event)?.change;
        match change {
            MapEvent::MapCreated(_) => add_geometry(connection, schema).await?,
            MapEvent::ElementsAdded { elements } => {
                put_elements(connection, schema, map_id, &elements).await?;
            }
            MapEvent::ElementChanged { id, element } => {
                put_elements(connection, schema, map_id, &[(id, element)]).await?;
            }
            MapEvent::ElementRemoved { id, .. } => {
                remove_element(connection, schema, map_id, id).await?;
            }
            MapEvent::MapPublished { .. }
            | MapEvent::MapActivated {}
            | MapEvent::MapDeactivated {} => {}
        }
    }
    Ok(())
}

async fn add_geometry(connection: &mut PgConnection, schema: Schema) -> Result<()> {
    let statements = format!(include_str!("sql/add_geometry.sql"), schema = schema);
    execute_script(connection, &statements).await
}

async fn put_elements(
    connection: &mut PgConnection,
    schema: Schema,
    map_id: &str,
    elements: &[(ElementId, Element)],
) -> Result<()> {
    let upsert = format!(include_str!("sql/put_elements.sql"), schema = schema);
    sqlx::query(&upsert)
        .bind(map_id)
        .bind(json!(elements))
        .persistent(false)
        .execute(&mut *connection)
        .await?;

    // A path is drawn from its nodes, so it is drawn again when one of them changes.
    let ids: Vec<&ElementId> = elements.iter().map(|(id, _)| id).collect();
    let draw_paths = format!(include_str!("sql/draw_paths.sql"), schema = schema);
    sqlx::query(&draw_paths)
        .bind(map_id)
        .bind(json!(ids))
        .persistent(false)
        .execute(connection)
        .await?;
    Ok(())
}

async fn remove_element(
    connection: &mut PgConnection,
    schema: Schema,
    map_id: &str,
    id: ElementId,
) -> Result<()> {
    let sql = format!(
        "DELETE FROM {schema}.map_elements WHERE map_version_id = $1::uuid AND id = $2::uuid"
    );
    sqlx::query(&sql)
        .bind(map_id)
        .bind(id.to_string())
        .execute(connection)
        .await?;
    Ok(())
}

impl Views {
    /// What elements are called in the newest version of a map that has them.
    pub fn element_names<'a>(
        &'a self,
        ids: &'a [ElementId],
    ) -> BoxFuture<'a, Result<HashMap<ElementId, String>>> {
        Box::pin(async move {
            if ids.is_empty() {
                return Ok(HashMap::new());
            }
            self.until_fresh(MapElements.spec()).await?;
            let rows: Vec<(String, String)> = sqlx::query_as(
                "SELECT element.id::text, element.data ->> 'name'
                   FROM read.maps map
                  CROSS JOIN unnest($1::text[]::uuid[]) wanted
                  CROSS JOIN LATERAL (SELECT * FROM read.map_elements
                                       WHERE map_version_id = map.id::uuid AND id = wanted
                                       LIMIT 1) element
                  WHERE element.data ? 'name'
                  ORDER BY map.ordinal",
            )
            .bind(Vec::from_iter(ids.iter().map(ElementId::to_string)))
            .fetch_all(self.log.pool())
            .await?;
            let names = rows.into_iter();
            Ok(names
                .filter_map(|(id, name)| Some((id.parse().ok()?, name)))
                .collect())
        })
    }
}
