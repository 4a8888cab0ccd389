//! Read models, their queries, and the runner that keeps and rebuilds them.
//!
//! A projection turns one source, the events of an aggregate type or the facts, into rows of its
//! own tables. Those hold nothing that the log does not, so they can be built again at any time.
//! [`Views`] holds every projection, runs them, and answers queries from their tables.

mod check;
mod entities;
mod error;
mod freshness;
mod map;
mod own;
mod page;
mod projection;
mod projector;
mod rebuild;
mod report;
mod robot;
mod runner;
mod scope;
mod source;
mod status;

use std::sync::Arc;

use futures::future::BoxFuture;
use retrace_domain::{
    activity::RobotActivity,
    alert::Alert,
    execution::Execution,
    map::{MapHeader, Route},
    mission::Mission,
    replay::ReplaySession,
    robot::{Reader, Robot},
    schedule::Schedule,
    sim::SimSession,
    study::Study,
    task::Task,
    teach::TeachSession,
    traffic::{hold::TrafficHold, incident::TrafficIncident},
    user::User,
    webhook::Webhook,
};
use retrace_eventlog::Log;

pub use check::Difference;
pub use entities::{Column, Listed, Match, Query, Row};
pub use error::{Error, Result};
pub use page::Page;
pub use report::{Ledger, ReportFilter};
pub use robot::StoredAlarm;
pub use scope::Scope;
pub use status::{ProjectionState, Status};

use crate::{
    entities::EntityProjection,
    map::MapElements,
    projection::{Projection, Schema},
    projector::Projector,
    report::LedgerProjection,
    robot::RobotStates,
};

/// All read models. Every query first waits until its model has what was committed before it began.
///
/// Public methods that run SQL return a boxed future. The body of an `async fn` is compiled again
/// in each crate that awaits it, and a boxed one only here.
#[derive(Clone)]
pub struct Views {
    log: Log,
    reader: Reader,
    projections: Arc<[Arc<dyn Projection>]>,
}

impl Views {
    /// Creates the tables of any projection that has none yet.
    pub fn open(log: Log, reader: Reader) -> BoxFuture<'static, Result<Self>> {
        let views = Self {
            log,
            reader,
            projections: all_projections(reader).into(),
        };
        Box::pin(async move {
            views.create_tables().await?;
            Ok(views)
        })
    }

    async fn create_tables(&self) -> Result<()> {
        for projection in self.projections.iter() {
            let live = self.projector(projection.as_ref(), Schema::Live);
            live.create_if_missing().await?;
        }
        Ok(())
    }

    /// The name of each projection. Those of [one's own](Self::with_own_read_models) are apart.
    pub fn names(&self) -> Vec<&'static str> {
        self.projections
            .iter()
            .map(|projection| projection.spec().name)
            .collect()
    }

    /// What reads the stored messages of robots.
    pub fn reader(&self) -> Reader {
        self.reader
    }

    /// Takes a name in any letter case, and with `-` for `_`.
    fn named(&self, name: &str) -> Result<&dyn Projection> {
        let wanted = name.replace('-', "_");
        for projection in self.projections.iter() {
            if projection.spec().name.eq_ignore_ascii_case(&wanted) {
                return Ok(projection.as_ref());
            }
        }
        Err(Error::Unknown(name.to_owned(), self.names().join(", ")))
    }

    fn projector<'a>(&'a self, projection: &'a dyn Projection, schema: Schema) -> Projector<'a> {
        Projector::new(&self.log, projection, schema)
    }
}

fn all_projections(reader: Reader) -> Vec<Arc<dyn Projection>> {
    vec![
        Arc::new(EntityProjection::of::<Mission>()),
        Arc::new(EntityProjection::of::<TeachSession>()),
        Arc::new(EntityProjection::of::<Execution>()),
        Arc::new(EntityProjection::of::<Task>()),
        Arc::new(EntityProjection::of::<Robot>()),
        Arc::new(EntityProjection::of::<User>()),
        Arc::new(EntityProjection::of::<ReplaySession>()),
        Arc::new(EntityProjection::of::<MapHeader>()),
        Arc::new(EntityProjection::of::<Route>()),
        Arc::new(EntityProjection::of::<TrafficHold>()),
        Arc::new(EntityProjection::of::<TrafficIncident>()),
        Arc::new(EntityProjection::of::<SimSession>()),
        Arc::new(EntityProjection::of::<Alert>()),
        Arc::new(EntityProjection::of::<Schedule>()),
        Arc::new(EntityProjection::of::<Webhook>()),
        Arc::new(EntityProjection::of::<Study>()),
        Arc::new(LedgerProjection::<Task>::default()),
        Arc::new(LedgerProjection::<RobotActivity>::default()),
        Arc::new(LedgerProjection::<Alert>::default()),
        Arc::new(MapElements),
        Arc::new(RobotStates { reader }),
    ]
}
