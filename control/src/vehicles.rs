//! Runs the vehicle controllers. The effects of facts commit with the checkpoint that passes them: once, and never lost.

use std::{collections::BTreeSet, sync::Arc, time::Duration};

use retrace_domain::{
    control::{Fact, Inputs, Vehicles, Watched},
    robot::Robot,
    task::Task,
};
use retrace_eventlog::{CheckpointUpdate, FACTS};
use retrace_robot_link::news_of;
use retrace_workflows::Versioned;
use tokio::time::{Instant, timeout};

use crate::{
    Error, Result,
    recovery::load_all,
    term::{Outcome, Term, think},
};

pub(crate) const CHECKPOINT: &str = "reactor:facts";

const TICK: Duration = Duration::from_millis(100);
const BATCH: usize = 200;
/// A checkpoint that has passed only facts with no effect is saved this rarely.
const IDLE_SAVE: i64 = 2000;

struct Job {
    term: Arc<Term>,
    vehicles: Vehicles,
    /// The last fact that was reacted to, and the last that the checkpoint knows of.
    reacted: i64,
    saved: i64,
    /// It is halved when a batch fails, so that one robot's trouble can't keep the others' facts from committing.
    batch_size: usize,
}

pub(crate) async fn run(term: Arc<Term>) -> Result<()> {
    let mut news = term.fleet.log.subscribe(&[FACTS]);
    let saved = term.fleet.log.checkpoint(CHECKPOINT).await?;
    let mut job = Job {
        term,
        vehicles: Vehicles::default(),
        reacted: saved,
        saved,
        batch_size: BATCH,
    };
    let mut next_tick = Instant::now();
    loop {
        let is_drained = job.react_to_next_facts().await?;
        if Instant::now() >= next_tick {
            job.tick().await?;
            next_tick = Instant::now() + TICK;
        }
        if is_drained {
            let _ = timeout(TICK, news.wait()).await;
        }
    }
}

impl Job {
    /// Says whether there are no more.
    async fn react_to_next_facts(&mut self) -> Result<bool> {
        let stored = self.term.fleet.link.presence().watched();
        let facts = self
            .term
            .fleet
            .log
            .facts_after(self.reacted, self.batch_size)
            .await?;
        let is_drained = facts.len() < self.batch_size;
        let Some(last) = facts.last() else {
            self.term.report_watched(stored);
            return Ok(true);
        };
        if !self
            .react(facts.iter().filter_map(news_of).collect(), last.position)
            .await?
        {
            self.batch_size = facts.len().div_ceil(2);
            return Ok(false);
        }
        self.reacted = last.position;
        self.batch_size = BATCH.min(self.batch_size * 2);
        let until_last_fact = |watched: Watched| Watched {
            until: watched.until.min(last.received_at),
            ..watched
        };
        self.term.report_watched(if is_drained {
            stored
        } else {
            stored.map(until_last_fact)
        });
        Ok(is_drained)
    }

    /// Says whether the facts have taken effect.
    async fn react(&mut self, facts: Vec<Fact>, last_position: i64) -> Result<bool> {
        if facts.is_empty() && last_position - self.saved < IDLE_SAVE {
            return Ok(true);
        }
        let is_single = facts.len() == 1;
        // After the facts were read, so that whatever they answer is known.
        self.term.catch_up().await?;
        let inputs = self.inputs_for(&facts).await?;
        let (vehicles, decision) = match think(self.vehicles.clone(), move |vehicles| {
            vehicles.react(&inputs, &facts)
        })
        .await
        {
            Err(Error::Panicked(error)) if error.is_panic() => {
                tracing::error!(%error, position = last_position, passed_over = is_single, "a fact could not be reacted to");
                return Ok(is_single);
            }
            thought => thought?,
        };
        if !decision.is_empty() || last_position - self.saved >= IDLE_SAVE {
            let checkpoint = CheckpointUpdate {
                name: CHECKPOINT.into(),
                from: self.saved,
                to: last_position,
            };
            let Outcome::Committed(position) = self.term.commit(decision, Some(checkpoint)).await?
            else {
                return Ok(false);
            };
            self.saved = last_position;
            self.term.catch_up_to(position).await;
        }
        self.vehicles = vehicles;
        Ok(true)
    }

    /// A robot may speak of what the working set does not have: an ended task, itself when retired, or any map.
    async fn inputs_for(&self, facts: &[Fact]) -> Result<Inputs> {
        let log = &self.term.fleet.log;
        let mut inputs = self.term.inputs();
        let fleet = &mut inputs.fleet;
        let robots: BTreeSet<_> = facts
            .iter()
            .map(|fact| &fact.robot_id)
            .filter(|id| fleet.get::<Robot>(id).is_none())
            .collect();
        for Versioned { value, sequence } in
            load_all::<Robot>(log, robots.iter().map(ToString::to_string).collect()).await?
        {
            fleet.include(value, sequence);
        }
        let tasks: BTreeSet<_> = facts
            .iter()
            .filter_map(Fact::task_id)
            .filter(|id| fleet.get::<Task>(id).is_none())
            .collect();
        for Versioned { value, sequence } in
            load_all::<Task>(log, tasks.iter().map(ToString::to_string).collect()).await?
        {
            if !value.is_open() {
                fleet.include(value, sequence);
            }
        }
        for fact in facts {
            let Some(robot) = fleet.get::<Robot>(&fact.robot_id) else {
                continue;
            };
            let of_task = fleet
                .active_task_of(&fact.robot_id)
                .and_then(|task| task.map_version_id);
            let Some(named) = fact
                .map_asked_about()
                .or(of_task)
                .filter(|&id| fleet.published_map(id).is_some())
            else {
                continue;
            };
            let version = fleet.version_in_use(robot, named);
            if fact.may_need_a_route() && !fleet.has_current_graph(version) {
                let graph = self.term.fleet.maps.graph(version).await?;
                fleet.add_graph(graph.value, graph.sequence);
            }
        }
        Ok(inputs)
    }

    async fn tick(&mut self) -> Result<()> {
        let inputs = self.term.inputs();
        let (vehicles, decisions) = think(std::mem::take(&mut self.vehicles), move |vehicles| {
            vehicles.tick(&inputs)
        })
        .await?;
        self.vehicles = vehicles;
        self.term.commit_each(decisions).await
    }
}
