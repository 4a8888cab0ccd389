//! Runs the vehicle controllers, which react to what robots say and to the passing of time.
//!
//! The effects of facts commit together with the checkpoint that passes them, so each fact takes
//! effect once, and none is lost.

use std::{collections::BTreeSet, mem, sync::Arc, time::Duration};

use retrace_domain::{
    MapVersionId,
    control::{Fact, Inputs, Vehicles, WorkingSet},
    robot::Robot,
    task::Task,
};
use retrace_eventlog::{Checkpoint, Facts, Follower, Log};
use retrace_robot_link::controller_fact;
use retrace_workflows::Fleet;
use tokio::time::{Instant, timeout};

use crate::{
    error::{Error, Result},
    isolation::decide_off_thread,
    load::load_all,
    term::{CommitOutcome, Term},
};

pub(crate) const CHECKPOINT: &str = "reactor:facts";

const TICK: Duration = Duration::from_millis(100);
const MAX_BATCH_SIZE: usize = 200;
/// A checkpoint that has passed only facts with no effect is saved once it is this far behind.
const MAX_UNSAVED_FACTS: i64 = 2000;

pub(crate) async fn run(term: Arc<Term>) -> Result<()> {
    let mut job = VehicleJob::resume(term).await?;
    let mut next_tick = Instant::now();
    loop {
        let backlog = job.react_to_next_batch().await?;

        if Instant::now() >= next_tick {
            job.tick().await?;
            next_tick = Instant::now() + TICK;
        }

        if backlog == Backlog::Drained {
            let _ = timeout(TICK, job.follower.wait()).await;
        }
    }
}

/// Whether more facts are waiting.
#[derive(PartialEq)]
enum Backlog {
    Drained,
    Remaining,
}

#[derive(PartialEq)]
enum BatchOutcome {
    /// The facts have taken effect, or are passed over for good.
    Done,
    /// Nothing of the batch has taken effect.
    TryAgain,
}

struct VehicleJob {
    term: Arc<Term>,
    vehicles: Vehicles,
    /// It stands at the last fact that was reacted to.
    follower: Follower<Facts>,
    checkpoint: Checkpoint,
    /// It is halved when a batch fails, so that one robot's trouble can't keep the others' facts
    /// from committing.
    batch_size: usize,
}

impl VehicleJob {
    async fn resume(term: Arc<Term>) -> Result<Self> {
        let checkpoint = Checkpoint::load(&term.fleet.log, CHECKPOINT).await?;
        let follower = Follower::facts(&term.fleet.log, checkpoint.position());
        Ok(Self {
            term,
            vehicles: Vehicles::default(),
            follower,
            checkpoint,
            batch_size: MAX_BATCH_SIZE,
        })
    }

    async fn react_to_next_batch(&mut self) -> Result<Backlog> {
        // This is read first, so that every fact of its span is already in the log.
        let mut watched = self.term.fleet.link.presence().watched();
        let batch = self.follower.peek(self.batch_size).await?;
        let is_drained = batch.len() < self.batch_size;
        let Some(last) = batch.last() else {
            self.term.report_watched(watched);
            return Ok(Backlog::Drained);
        };

        let facts = batch.iter().filter_map(controller_fact).collect();
        let outcome = self.react(facts, last.position).await?;
        if outcome == BatchOutcome::TryAgain {
            self.batch_size = batch.len().div_ceil(2);
            return Ok(Backlog::Remaining);
        }
        self.follower.move_to(last.position);
        self.batch_size = MAX_BATCH_SIZE.min(self.batch_size * 2);

        if is_drained {
            self.term.report_watched(watched);
            return Ok(Backlog::Drained);
        }
        // What robots said after this batch has not been reacted to yet.
        if let Some(watched) = &mut watched {
            watched.until = watched.until.min(last.received_at);
        }
        self.term.report_watched(watched);
        Ok(Backlog::Remaining)
    }

    async fn react(&mut self, facts: Vec<Fact>, last_position: i64) -> Result<BatchOutcome> {
        let is_save_due = last_position - self.checkpoint.position() >= MAX_UNSAVED_FACTS;
        if facts.is_empty() && !is_save_due {
            return Ok(BatchOutcome::Done);
        }
        let is_single_fact = facts.len() == 1;

        // This comes after the facts were read, so that whatever they answer is known.
        self.term.catch_up().await?;
        let inputs = self.inputs_for(&facts).await?;

        // A copy reacts, so that the controllers stay as they are if nothing commits.
        let reaction = decide_off_thread(self.vehicles.clone(), move |vehicles| {
            vehicles.react(&inputs, &facts)
        });
        let decided = match reaction.await {
            Ok(decided) => decided,
            Err(Error::Panicked(error)) if error.is_panic() => {
                tracing::error!(
                    %error,
                    position = last_position,
                    passed_over = is_single_fact,
                    "a fact could not be reacted to"
                );
                // Batches shrink until the fact at fault is alone, and then it is passed over.
                if is_single_fact {
                    return Ok(BatchOutcome::Done);
                }
                return Ok(BatchOutcome::TryAgain);
            }
            Err(error) => return Err(error),
        };

        let decision = decided.output;
        if !decision.is_empty() || is_save_due {
            let update = self.checkpoint.update_to(last_position);
            let outcome = self.term.commit(decision, Some(update)).await?;
            let CommitOutcome::Committed { position } = outcome else {
                return Ok(BatchOutcome::TryAgain);
            };
            self.checkpoint.mark_saved(last_position);
            self.term.catch_up_to(position).await;
        }
        self.vehicles = decided.controller;
        Ok(BatchOutcome::Done)
    }

    /// A robot may speak of what the working set does not have: itself when retired, an ended
    /// task, or any map.
    async fn inputs_for(&self, facts: &[Fact]) -> Result<Inputs> {
        let fleet = &self.term.fleet;
        let mut inputs = self.term.inputs();
        include_missing_robots(&fleet.log, &mut inputs.fleet, facts).await?;
        include_ended_tasks(&fleet.log, &mut inputs.fleet, facts).await?;
        include_missing_graphs(fleet, &mut inputs.fleet, facts).await?;
        Ok(inputs)
    }

    async fn tick(&mut self) -> Result<()> {
        let inputs = self.term.inputs();
        let vehicles = mem::take(&mut self.vehicles);
        let decided = decide_off_thread(vehicles, move |vehicles| vehicles.tick(&inputs)).await?;
        self.vehicles = decided.controller;
        self.term.commit_each(decided.output).await
    }
}

async fn include_missing_robots(
    log: &Log,
    working_set: &mut WorkingSet,
    facts: &[Fact],
) -> Result<()> {
    let missing: BTreeSet<_> = facts
        .iter()
        .map(|fact| &fact.robot_id)
        .filter(|id| working_set.get::<Robot>(id).is_none())
        .collect();
    let ids = missing.iter().map(ToString::to_string).collect();

    let robots = load_all::<Robot>(log, ids).await?;
    for robot in robots {
        working_set.include(robot.value, robot.sequence);
    }
    Ok(())
}

async fn include_ended_tasks(
    log: &Log,
    working_set: &mut WorkingSet,
    facts: &[Fact],
) -> Result<()> {
    let missing: BTreeSet<_> = facts
        .iter()
        .filter_map(Fact::task_id)
        .filter(|id| working_set.get::<Task>(id).is_none())
        .collect();
    let ids = missing.iter().map(ToString::to_string).collect();

    let tasks = load_all::<Task>(log, ids).await?;
    for task in tasks {
        if !task.value.is_open() {
            working_set.include(task.value, task.sequence);
        }
    }
    Ok(())
}

async fn include_missing_graphs(
    fleet: &Fleet,
    working_set: &mut WorkingSet,
    facts: &[Fact],
) -> Result<()> {
    for fact in facts {
        let Some(version) = map_version_for(working_set, fact) else {
            continue;
        };
        if fact.may_need_a_route() && !working_set.has_current_graph(version) {
            let graph = fleet.maps.graph(version).await?;
            working_set.add_graph(graph.value, graph.sequence);
        }
    }
    Ok(())
}

/// The version in use of the map that the fact asks about, or else of the map of its robot's task.
fn map_version_for(working_set: &WorkingSet, fact: &Fact) -> Option<MapVersionId> {
    let robot = working_set.get::<Robot>(&fact.robot_id)?;
    let active_task = working_set.active_task_of(&fact.robot_id);
    let map_of_task = active_task.and_then(|task| task.map_version_id);
    let named = fact.map_asked_about().or(map_of_task)?;

    let is_published = working_set.published_map(named).is_some();
    is_published.then(|| working_set.version_in_use(robot, named))
}
