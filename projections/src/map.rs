//! Map elements as rows, for SQL and GIS tools. Where PostGIS can be used, they also have a `geom` in SRID 0.

use futures::{FutureExt, future::BoxFuture};
use retrace_domain::{
    ElementId, Entity, Root,
    map::{Element, Event, MapHeader},
};
use retrace_eventlog::Log;
use sqlx::PgConnection;

use crate::{
    Result,
    projection::{Batch, Projection, Spec, run},
};

pub(crate) struct MapElements;

async fn put(
    db: &mut PgConnection,
    schema: &str,
    map: &str,
    elements: Vec<(ElementId, Element)>,
) -> Result<()> {
    // A path is drawn from its nodes, so it is drawn again when one of them changes.
    let statements = [
        format!(
            "INSERT INTO {schema}.map_elements (map_version_id, id, kind, data, wkt)
             SELECT $1::uuid, (pair ->> 0)::uuid, key, value, 'POINT(' || (value ->> 'x') || ' ' || (value ->> 'y') || ')'
               FROM jsonb_array_elements($2) pairs (pair), jsonb_each(pair -> 1)
             ON CONFLICT (map_version_id, id) DO UPDATE SET data = excluded.data, wkt = excluded.wkt"
        ),
        include_str!("sql/draw_paths.sql").replace("SCHEMA", schema),
    ];
    let ids: Vec<_> = elements.iter().map(|(id, _)| (id, ())).collect();
    for (sql, rows) in statements
        .iter()
        .zip([serde_json::json!(elements), serde_json::json!(ids)])
    {
        sqlx::query(sql)
            .bind(map)
            .bind(rows)
            .persistent(false)
            .execute(&mut *db)
            .await?;
    }
    Ok(())
}

async fn fold(log: &Log, db: &mut PgConnection, schema: &str, batch: &Batch) -> Result<()> {
    for event in &batch.events {
        let map = &event.aggregate_id;
        match log.decode::<Root<MapHeader>>(event)?.change {
            Event::MapCreated(_) => {
                run(
                    db,
                    &include_str!("sql/add_geometry.sql").replace("{schema}", schema),
                )
                .await?
            }
            Event::ElementsAdded { elements } => put(db, schema, map, elements).await?,
            Event::ElementChanged { id, element } => {
                put(db, schema, map, vec![(id, element)]).await?
            }
            Event::ElementRemoved { id, .. } => {
                let sql = format!(
                    "DELETE FROM {schema}.map_elements WHERE map_version_id = $1::uuid AND id = $2::uuid"
                );
                sqlx::query(&sql)
                    .bind(map)
                    .bind(id.to_string())
                    .execute(&mut *db)
                    .await?;
            }
            Event::MapPublished { .. } | Event::MapActivated {} | Event::MapDeactivated {} => {}
        }
    }
    Ok(())
}

impl Projection for MapElements {
    fn spec(&self) -> Spec {
        Spec {
            name: "map_elements",
            version: 1,
            source: MapHeader::TYPE,
        }
    }

    fn tables(&self) -> Vec<(&'static str, &'static str)> {
        vec![("map_elements", "map_version_id || '/' || id")]
    }

    fn create(&self, schema: &str) -> String {
        format!(
            "CREATE TABLE {schema}.map_elements (map_version_id uuid, id uuid, kind text NOT NULL, data jsonb NOT NULL, wkt text, PRIMARY KEY (map_version_id, id));
             CREATE INDEX ON {schema}.map_elements (map_version_id, (data ->> 'fromNodeId'));
             CREATE INDEX ON {schema}.map_elements (map_version_id, (data ->> 'toNodeId'));"
        )
    }

    fn apply<'a>(
        &'a self,
        log: &'a Log,
        db: &'a mut PgConnection,
        schema: &'a str,
        batch: &'a Batch,
    ) -> BoxFuture<'a, Result<()>> {
        fold(log, db, schema, batch).boxed()
    }
}
