//! Reads the fleet as it is now, or as it was at the moment that `asOf` asks for.

use retrace_domain::{
    DateTime,
    control::Tracked,
    robot::{Robot, RobotState},
    teach::{TeachSession, TeachStatus},
};
use retrace_eventlog::now;
use retrace_projections::{Listed, Query, Scope};
use retrace_replay_tools::{History, LogPoint};
use retrace_workflows::Fleet;

use crate::{
    http::{Call, Result},
    robot::visible_robots,
};

pub(crate) struct Vantage<'a> {
    pub(crate) fleet: &'a Fleet,
    pub(crate) scope: &'a Scope,
    /// With none, it is now.
    past: Option<LogPoint>,
}

impl<'a> Vantage<'a> {
    pub(crate) fn now(fleet: &'a Fleet, scope: &'a Scope) -> Self {
        Self {
            fleet,
            scope,
            past: None,
        }
    }

    pub(crate) async fn of(call: &'a Call) -> Result<Self> {
        let mut vantage = Self::now(call.fleet(), call.scope());
        if let Some(as_of) = call.as_of()? {
            vantage.past = Some(call.history().resolve(as_of).await?);
        }
        Ok(vantage)
    }

    pub(crate) fn time(&self) -> DateTime {
        self.past.as_ref().map_or_else(now, |past| past.time)
    }

    /// Those in the scope that are not retired.
    pub(crate) async fn robots(&self) -> Result<Vec<Robot>> {
        match self.past {
            Some(_) => self.open(Query::within(self.scope)).await,
            None => visible_robots(self.fleet, self.scope).await,
        }
    }

    pub(crate) async fn states(&self, robots: &[&Robot]) -> Result<Vec<RobotState>> {
        let past_time = self.past.as_ref().map(|past| past.time);
        Ok(self.fleet.views.states(robots, past_time).await?)
    }

    pub(crate) async fn recording_sessions(&self) -> Result<Vec<TeachSession>> {
        let recording = Query::within(self.scope).with("status", [TeachStatus::Recording]);
        self.open(recording).await
    }

    /// Those that match a query. It must ask only for what is still going on.
    pub(crate) async fn open<E: Listed + Tracked>(&self, query: Query) -> Result<Vec<E>> {
        let Some(past) = &self.past else {
            return Ok(self.fleet.views.entities(query).await?);
        };
        let history = History {
            log: self.fleet.log.clone(),
            views: self.fleet.views.clone(),
        };
        let mut entities = history.open_at::<E>(past.position).await?;
        entities.retain(|entity| query.matches(entity));
        Ok(entities)
    }

    pub(crate) async fn count_open<E: Listed + Tracked>(&self, query: Query) -> Result<i64> {
        match self.past {
            Some(_) => Ok(self.open::<E>(query).await?.len() as i64),
            None => Ok(self.fleet.views.count::<E>(query).await?),
        }
    }
}
