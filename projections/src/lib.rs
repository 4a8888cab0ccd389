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
mod page;
mod projection;
mod projector;
mod rebuild;
mod robot;
mod runner;
mod scope;
mod source;
mod status;

use std::sync::Arc;

use futures::future::BoxFuture;
use retrace_domain::{
    alert::Alert,
    execution::Execution,
    map::{MapHeader, Route},
    mission::Mission,
    replay::ReplaySession,
    robot::{Reader, Robot},
    schedule::Schedule,
    sim::SimSession,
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
pub use robot::StoredAlarm;
pub use scope::Scope;
pub use status::{ProjectionState, Status};

use crate::{
    entities::EntityProjection,
    map::MapElements,
    projection::{Projection, Schema},
    projector::Projector,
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
    projections: Arc<[Box<dyn Projection>]>,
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
            for projection in views.projections.iter() {
                let live = views.projector(projection.as_ref(), Schema::Live);
                live.create_if_missing().await?;
            }
            Ok(views)
        })
    }

    /// The name of each projection.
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

fn all_projections(reader: Reader) -> Vec<Box<dyn Projection>> {
    vec![
        Box::new(EntityProjection::of::<Mission>()),
        Box::new(EntityProjection::of::<TeachSession>()),
        Box::new(EntityProjection::of::<Execution>()),
        Box::new(EntityProjection::of::<Task>()),
        Box::new(EntityProjection::of::<Robot>()),
        Box::new(EntityProjection::of::<User>()),
        Box::new(EntityProjection::of::<ReplaySession>()),
        Box::new(EntityProjection::of::<MapHeader>()),
        Box::new(EntityProjection::of::<Route>()),
        Box::new(EntityProjection::of::<TrafficHold>()),
        Box::new(EntityProjection::of::<TrafficIncident>()),
        Box::new(EntityProjection::of::<SimSession>()),
        Box::new(EntityProjection::of::<Alert>()),
        Box::new(EntityProjection::of::<Schedule>()),
        Box::new(EntityProjection::of::<Webhook>()),
        Box::new(MapElements),
        Box::new(RobotStates { reader }),
    ]
}
