//! Read models, their queries, and the runner that keeps and rebuilds them.

mod entities;
mod listed;
mod map;
mod projection;
mod rebuild;
mod robot;
mod runner;
mod scope;
mod status;

use std::sync::Arc;

use retrace_domain::{
    alert::Alert,
    execution::Execution,
    map::{MapHeader, Route},
    mission::Mission,
    replay::ReplaySession,
    robot::{Reader, Robot},
    sim::SimSession,
    task::Task,
    teach::TeachSession,
    traffic::{hold::TrafficHold, incident::TrafficIncident},
    user::User,
};
use retrace_eventlog::Log;

pub use entities::{Page, Query, Row};
pub use listed::{Column, Listed, Match};
pub use rebuild::Difference;
pub use robot::StoredAlarm;
pub use scope::Scope;
pub use status::{ProjectionState, Status};

use crate::{entities::Entities, projection::Projection};

pub type Result<T, E = Error> = std::result::Result<T, E>;

#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error(transparent)]
    Log(#[from] retrace_eventlog::Error),
    #[error("the read model `{0}` is behind the log")]
    Behind(&'static str),
    #[error("there is no projection `{0}`; there are {1}")]
    Unknown(String, String),
    #[error("projection `{0}` stopped at {1}")]
    Stopped(&'static str, String),
}

impl From<sqlx::Error> for Error {
    fn from(error: sqlx::Error) -> Self {
        Self::Log(error.into())
    }
}

impl From<serde_json::Error> for Error {
    fn from(error: serde_json::Error) -> Self {
        Self::Log(error.into())
    }
}

/// All read models. Every query first waits until its model has what was committed before it began.
#[derive(Clone)]
pub struct Views {
    log: Log,
    reader: Reader,
    projections: Arc<[Box<dyn Projection>]>,
}

impl Views {
    /// Creates the tables of any projection that has none yet.
    pub async fn open(log: Log, reader: Reader) -> Result<Self> {
        let projections: Vec<Box<dyn Projection>> = vec![
            Entities::<Mission>::boxed(),
            Entities::<TeachSession>::boxed(),
            Entities::<Execution>::boxed(),
            Entities::<Task>::boxed(),
            Entities::<Robot>::boxed(),
            Entities::<User>::boxed(),
            Entities::<ReplaySession>::boxed(),
            Entities::<MapHeader>::boxed(),
            Entities::<Route>::boxed(),
            Entities::<TrafficHold>::boxed(),
            Entities::<TrafficIncident>::boxed(),
            Entities::<SimSession>::boxed(),
            Entities::<Alert>::boxed(),
            Box::new(map::MapElements),
            Box::new(robot::RobotStates(reader)),
        ];
        let views = Self {
            log,
            reader,
            projections: projections.into(),
        };
        for projection in views.projections.iter() {
            views.prepare(&**projection, projection::LIVE).await?;
        }
        Ok(views)
    }

    pub fn names(&self) -> Vec<&'static str> {
        self.projections
            .iter()
            .map(|projection| projection.spec().name)
            .collect()
    }

    fn named(&self, name: &str) -> Result<&dyn Projection> {
        let found = self.projections.iter().find(|projection| {
            projection
                .spec()
                .name
                .eq_ignore_ascii_case(&name.replace('-', "_"))
        });
        found
            .map(Box::as_ref)
            .ok_or_else(|| Error::Unknown(name.to_owned(), self.names().join(", ")))
    }
}
