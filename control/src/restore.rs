//! Holds the work that was open in a restored backup. A restore goes back in time and the robots do
//! not, so any of it may have been done since.

use retrace_domain::{
    DateTime, Reason, Refusal,
    control::{Decision, Inputs},
    robot::Robot,
    task::{Task, TaskAction},
    teach::TeachSession,
};
use retrace_eventlog::{Head, now};
use retrace_robot_link::OUTBOXES;

use crate::{error::Result, term::Term};

/// This checkpoint has the time of a restore, in microseconds, until its open work is held.
const UNSETTLED: &str = "restore:unsettled";

/// What a restore commits with the data. What the outboxes had yet to send has been sent since.
pub fn checkpoints_after_restore(head: &Head) -> Vec<(&'static str, i64)> {
    let mut checkpoints = vec![(UNSETTLED, now().timestamp_micros())];
    for outbox in OUTBOXES {
        checkpoints.push((outbox, head.fact_position));
    }
    checkpoints
}

/// Returns when the restored work is held, and the working set shows that.
pub(crate) async fn settle(term: &Term) -> Result<()> {
    term.commit_once(UNSETTLED, |inputs, restored_at_us| {
        let restored_at = DateTime::from_timestamp_micros(restored_at_us).unwrap_or(inputs.now);
        hold_open_work(inputs, restored_at)
    })
    .await
}

fn hold_open_work(inputs: &Inputs, restored_at: DateTime) -> Result<Decision, Refusal> {
    let mut transaction = inputs.begin(None);
    let mut held_count = 0;
    for task in inputs.fleet.all::<Task>() {
        if task.created_at > restored_at || is_simulated(inputs, task) {
            continue;
        }
        if task.origin().is_some() {
            transaction.control_task(task.task_id, TaskAction::Cancel)?;
        } else {
            transaction.hold_task(task.task_id)?;
            if task.part_of.is_none() {
                held_count += 1;
            }
        }
    }

    let reason = Reason::new("restored", "it may have fired since the backup was made");
    transaction.skip_due_schedules(&reason)?;

    // Nobody is at the controls of a session from back then.
    let reason = Reason::new("restored", "it was open when the backup was made");
    for session in inputs.fleet.all::<TeachSession>() {
        if session.created_at <= restored_at {
            transaction.fail_session(session.teach_session_id, reason.clone())?;
        }
    }

    if held_count > 0 {
        tracing::warn!(
            held_count,
            "restored tasks wait for an Admin to release them"
        );
    }
    Ok(transaction.finish())
}

fn is_simulated(inputs: &Inputs, task: &Task) -> bool {
    let robot = task
        .robot_id
        .as_ref()
        .and_then(|id| inputs.fleet.get::<Robot>(id));
    robot.is_some_and(|robot| robot.simulation.is_some())
}
