//! Read models of one's own, each of which is a file of SQL.
//!
//! Each runs as a [`Views`] of its own, on connections of its own. So one that fails or is slow
//! holds up no other, and no query of the API waits for it.

mod definition;
mod projection;

use std::{collections::HashMap, sync::Arc};

use futures::future::BoxFuture;
use retrace_eventlog::Log;
use tokio::task::{AbortHandle, JoinSet};

use self::{definition::Definition, projection::OwnProjection};
use crate::{
    Error, Result, Views,
    projection::{Projection, Schema},
};

const MAX_OWN_READ_MODELS: usize = 10;
/// A rebuild reads the log while it holds a transaction.
const CONNECTIONS: u32 = 2;
/// Announced when one is added or removed.
const TOPIC: &str = "own_read_models";

impl Views {
    /// Checks a file by running it on an empty batch, and adds it.
    pub fn add_own_read_model<'a>(
        &'a self,
        name: &'a str,
        file: &'a str,
    ) -> BoxFuture<'a, Result<()>> {
        Box::pin(async move {
            let existing = Definition::all(&self.log).await?;
            let is_taken = existing.iter().any(|other| other.name == name);
            if is_taken || self.named(name).is_ok() {
                return Err(Error::Refused(format!(
                    "there is a projection `{name}` already"
                )));
            }
            if existing.len() >= MAX_OWN_READ_MODELS {
                let detail =
                    format!("there are at most {MAX_OWN_READ_MODELS} read models of one's own");
                return Err(Error::Refused(detail));
            }

            let definition = Definition::store(&self.log, name, file).await?;
            self.for_only(definition).create_tables().await?;
            announce(&self.log).await
        })
    }

    /// Its tables go with it.
    pub fn remove_own_read_model<'a>(&'a self, name: &'a str) -> BoxFuture<'a, Result<()>> {
        Box::pin(async move {
            let Some(definition) = Definition::take(&self.log, name).await? else {
                return Err(Error::Refused(format!(
                    "there is no read model `{name}` of one's own"
                )));
            };
            announce(&self.log).await?;

            let projection = OwnProjection::from(definition);
            for schema in [Schema::Compare, Schema::Rebuild, Schema::Live] {
                self.projector(&projection, schema).discard().await?;
            }
            Ok(())
        })
    }

    /// These views and the read models of one's own together, to show, rebuild or check them.
    pub fn with_own_read_models(&self) -> BoxFuture<'_, Result<Self>> {
        Box::pin(async move {
            let mut projections = self.projections.to_vec();
            for definition in Definition::all(&self.log).await? {
                projections.push(Arc::new(OwnProjection::from(definition)));
            }
            Ok(Self {
                projections: projections.into(),
                ..self.clone()
            })
        })
    }

    pub fn request_rebuild_of_own_read_models(&self) -> BoxFuture<'_, Result<()>> {
        Box::pin(async move {
            let all = self.with_own_read_models().await?;
            for name in &all.names()[self.projections.len()..] {
                all.request_rebuild(name).await?;
            }
            Ok(())
        })
    }

    /// Starts and stops them as they are added and removed. Never returns.
    pub(crate) async fn run_own_read_models(&self) {
        let mut changes = self.log.subscribe(&[TOPIC]);
        let mut tasks = JoinSet::new();
        let mut running: HashMap<(String, i32), AbortHandle> = HashMap::new();
        loop {
            // A query that fails is made again at the next poll.
            if let Ok(definitions) = Definition::all(&self.log).await {
                let mut earlier = std::mem::take(&mut running);
                for definition in definitions {
                    let key = (definition.name.clone(), definition.version);
                    let task = earlier.remove(&key).filter(|task| !task.is_finished());
                    let task =
                        task.unwrap_or_else(|| tasks.spawn(self.for_only(definition).run_alone()));
                    running.insert(key, task);
                }
                earlier.values().for_each(AbortHandle::abort);
                while tasks.try_join_next().is_some() {}
            }
            changes.wait().await;
        }
    }

    fn for_only(&self, definition: Definition) -> Self {
        let projection: Arc<dyn Projection> = Arc::new(OwnProjection::from(definition));
        Self {
            log: self.log.with_own_connections(CONNECTIONS),
            reader: self.reader,
            projections: [projection].into(),
        }
    }

    /// After a restore it has no tables yet. If they can't be made, it is started again.
    fn run_alone(self) -> BoxFuture<'static, ()> {
        Box::pin(async move {
            if self.create_tables().await.is_ok() {
                self.run_listed().await;
            }
        })
    }
}

async fn announce(log: &Log) -> Result<()> {
    let mut connection = log.pool().acquire().await?;
    Ok(Log::announce(&mut connection, TOPIC).await?)
}
