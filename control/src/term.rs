//! What the jobs of one term as the leader share: the working set, a few reports for each other, and the way to commit.

use std::{
    collections::BTreeMap,
    sync::{Arc, Mutex, MutexGuard, PoisonError},
};

use futures::{StreamExt, stream};
use retrace_domain::{
    DateTime,
    control::{Decision, FloorKey, Inputs, TrafficReport, Watched, WorkingSet},
    map::Graph,
};
use retrace_eventlog::{CheckpointUpdate, Conflict, Lease};
use retrace_workflows::{Fleet, Versioned, append_for};
use tokio::sync::{Notify, watch};

use crate::{Error, Result};

const CONCURRENT_COMMITS: usize = 128;

#[derive(Clone)]
pub(crate) struct Snapshot {
    pub(crate) fleet: WorkingSet,
    /// It has every event up to this one.
    pub(crate) position: i64,
    /// When that was last seen to be the end of the log.
    pub(crate) confirmed_at: DateTime,
}

#[derive(Debug, PartialEq)]
pub(crate) enum Outcome {
    /// With the position that the working set must reach to show it.
    Committed(i64),
    /// Something that it was decided on has changed, and nothing of it was written.
    Outdated,
}

pub(crate) struct Term {
    pub(crate) fleet: Fleet,
    pub(crate) lease: Lease,
    /// Only the follower changes it.
    pub(crate) snapshot: watch::Sender<Snapshot>,
    pub(crate) follower_wanted: Notify,
    built_graphs: Mutex<Vec<Versioned<Arc<Graph>>>>,
    watched: Mutex<Option<Watched>>,
    traffic_reports: Mutex<BTreeMap<FloorKey, TrafficReport>>,
}

fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

impl Term {
    pub(crate) fn new(fleet: Fleet, lease: Lease, snapshot: Snapshot) -> Self {
        Self {
            fleet,
            lease,
            snapshot: watch::Sender::new(snapshot),
            follower_wanted: Notify::new(),
            built_graphs: Mutex::default(),
            watched: Mutex::default(),
            traffic_reports: Mutex::default(),
        }
    }

    pub(crate) fn working_set(&self) -> WorkingSet {
        self.snapshot.borrow().fleet.clone()
    }

    pub(crate) fn inputs(&self) -> Inputs {
        // This comes first, so that the rest holds all that was watched.
        let watched = *lock(&self.watched);
        let observations = self.fleet.link.presence().observations().clone();
        let mut inputs = self.fleet.inputs(self.working_set());
        inputs.watched = watched;
        inputs.observations = observations;
        inputs.traffic = TrafficReport::combining(lock(&self.traffic_reports).values());
        inputs
    }

    pub(crate) fn report_watched(&self, watched: Option<Watched>) {
        *lock(&self.watched) = watched;
    }

    pub(crate) fn report_traffic(&self, floor: &FloorKey, report: Option<TrafficReport>) {
        let mut reports = lock(&self.traffic_reports);
        match report {
            Some(report) => reports.insert(floor.clone(), report),
            None => reports.remove(floor),
        };
    }

    pub(crate) fn offer_graph(&self, graph: Versioned<Arc<Graph>>) {
        lock(&self.built_graphs).push(graph);
        self.follower_wanted.notify_one();
    }

    pub(crate) fn take_built_graphs(&self) -> Vec<Versioned<Arc<Graph>>> {
        std::mem::take(&mut lock(&self.built_graphs))
    }

    /// Commits a decision together with a checkpoint, if this node still leads.
    pub(crate) async fn commit(
        &self,
        decision: Decision,
        checkpoint: Option<CheckpointUpdate>,
    ) -> Result<Outcome> {
        let mut append = append_for(decision)?;
        append.checkpoints.push(self.lease.fence());
        append.checkpoints.extend(checkpoint);
        match self.fleet.log.append(append).await {
            Ok(position) => Ok(Outcome::Committed(position)),
            Err(retrace_eventlog::Error::Conflict(
                Conflict::Stream(_) | Conflict::Claim { .. },
            )) => Ok(Outcome::Outdated),
            Err(error) => Err(error.into()),
        }
    }

    /// Commits each decision by itself, and waits until the working set shows what came of them. Its controller makes
    /// an outdated one again, if it still holds.
    pub(crate) async fn commit_each(&self, decisions: Vec<Decision>) -> Result<()> {
        if decisions.is_empty() {
            return Ok(());
        }
        let commits = stream::iter(decisions).map(|decision| self.commit(decision, None));
        let outcomes: Vec<Result<Outcome>> =
            commits.buffer_unordered(CONCURRENT_COMMITS).collect().await;
        self.catch_up().await?;
        for outcome in outcomes {
            match outcome {
                Err(Error::Log(error)) if error.is_transient() => return Err(error.into()),
                Err(error) => {
                    tracing::error!(%error, "a controller's decision could not be stored")
                }
                Ok(_) => {}
            }
        }
        Ok(())
    }

    /// Waits until the working set has all that has committed so far.
    pub(crate) async fn catch_up(&self) -> Result<()> {
        self.catch_up_to(self.fleet.log.head().await?.event_position)
            .await;
        Ok(())
    }

    pub(crate) async fn catch_up_to(&self, position: i64) {
        if self.snapshot.borrow().position < position {
            self.follower_wanted.notify_one();
            let _ = self
                .snapshot
                .subscribe()
                .wait_for(|snapshot| snapshot.position >= position)
                .await;
        }
    }
}

/// Lets a controller decide off the async threads, and hands it back with the result.
pub(crate) async fn think<C, T>(
    mut controller: C,
    decide: impl FnOnce(&mut C) -> T + Send + 'static,
) -> Result<(C, T)>
where
    C: Send + 'static,
    T: Send + 'static,
{
    let thinking = tokio::task::spawn_blocking(move || {
        let result = decide(&mut controller);
        (controller, result)
    });
    Ok(thinking.await?)
}
