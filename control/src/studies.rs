//! Runs the studies that were asked for, one at a time, on a thread that gets only the processor
//! time which nothing else wants. One that a change of leader cuts off is run again.

use std::{ops::ControlFlow, sync::Arc, thread, time::Duration};

use retrace_domain::{
    Entity, Reason, Refusal, StudyId,
    study::{Command, FleetResult, Setup, Study},
};
use retrace_eventlog::{EventFilter, Follower};
use retrace_simulator::run_study;
use retrace_workflows::{Context, Error as WorkflowError, study::Studies};
use tokio::{
    sync::{oneshot, watch},
    time::timeout,
};

use crate::{error::Result, term::Term};

/// This often, a study that runs is checked for whether it has been canceled.
const CHECK_INTERVAL: Duration = Duration::from_secs(1);
/// Progress is an event, so it is noted only in steps of this.
const PROGRESS_STEP: f64 = 0.05;
const EVENTS_PER_BATCH: usize = 100;
/// The lowest priority that there is.
const NICENESS: i32 = 19;

pub(crate) async fn run(term: Arc<Term>) -> Result<()> {
    let log = &term.fleet.log;
    let studies = &term.fleet.studies;
    let mut changes = Follower::events(log, &[Study::TYPE], EventFilter::of_type(Study::TYPE, 0));
    loop {
        // So a fleet with no study reads no read model for this.
        changes.wait_for_batch(EVENTS_PER_BATCH).await?;
        while let Some(study) = studies.open().await?.first() {
            if let Some(end) = carry_out(studies, study).await? {
                record(studies, study.study_id, end).await?;
            }
        }
    }
}

/// Returns how it has ended, unless it was canceled.
async fn carry_out(studies: &Studies, study: &Study) -> Result<Option<Command>> {
    let id = study.study_id;
    record(studies, id, Command::Progress(0.0)).await?;
    let setup = match studies.set_up(&study.question).await {
        Ok(setup) => setup,
        Err(WorkflowError::Refused(refusal)) => return Ok(Some(failure(refusal))),
        Err(error) => return Err(error.into()),
    };

    let mut worker = Worker::start(setup);
    let mut noted_progress = 0.0;
    loop {
        match timeout(CHECK_INTERVAL, &mut worker.outcome).await {
            Ok(Ok(Ok(results))) => return Ok(results.map(Command::Complete)),
            Ok(Ok(Err(refusal))) => return Ok(Some(failure(refusal))),
            Ok(Err(_)) => {
                let reason = Reason::new(
                    "internal",
                    "the simulator has stopped; see the server's log",
                );
                return Ok(Some(Command::Fail(reason)));
            }
            Err(_still_running) => {}
        }
        if studies.has_ended(id).await? {
            return Ok(None);
        }
        let progress = *worker.progress.borrow();
        if progress >= noted_progress + PROGRESS_STEP {
            noted_progress = progress;
            record(studies, id, Command::Progress(progress)).await?;
        }
    }
}

fn failure(refusal: Refusal) -> Command {
    Command::Fail(Reason::new(refusal.code, refusal.detail))
}

async fn record(studies: &Studies, id: StudyId, command: Command) -> Result<()> {
    studies.change(&Context::system(), id, &command).await?;
    Ok(())
}

/// Its thread stops soon after it is dropped.
struct Worker {
    progress: watch::Receiver<f64>,
    outcome: oneshot::Receiver<Result<Option<Vec<FleetResult>>, Refusal>>,
}

impl Worker {
    fn start(setup: Setup) -> Self {
        let (progress_sender, progress) = watch::channel(0.0);
        let (outcome_sender, outcome) = oneshot::channel();
        thread::spawn(move || {
            // On Linux each thread has a priority of its own.
            let this_thread = rustix::thread::gettid();
            if let Err(error) = rustix::process::setpriority_process(Some(this_thread), NICENESS) {
                tracing::warn!(%error, "a study runs at the priority of the fleet");
            }
            let report_progress = |share: f64| match progress_sender.send(share) {
                Ok(()) => ControlFlow::Continue(()),
                Err(_) => ControlFlow::Break(()),
            };
            let _ = outcome_sender.send(run_study(&setup, &report_progress));
        });
        Self { progress, outcome }
    }
}
