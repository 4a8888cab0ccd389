//! Ends the work that was open in an imported history. It was another installation's, so it is not
//! ours to carry on, and no robot is told.

use retrace_domain::{
    Reason, Refusal,
    control::{Decision, Inputs},
    task::Task,
    teach::TeachSession,
};
use retrace_eventlog::Head;
use retrace_robot_link::OUTBOXES;

use crate::{error::Result, term::Term, vehicles};

/// This checkpoint serves as a flag. An import sets it, and ending the open work clears it.
const UNSETTLED: &str = "import:unsettled";

/// What an import commits with the data, so that nothing acts on the old facts.
pub fn checkpoints_after_import(head: &Head) -> Vec<(&'static str, i64)> {
    let mut checkpoints = vec![(UNSETTLED, 1), (vehicles::CHECKPOINT, head.fact_position)];
    for outbox in OUTBOXES {
        checkpoints.push((outbox, head.fact_position));
    }
    checkpoints
}

/// Returns when no imported work is open, and the working set shows that.
pub(crate) async fn settle(term: &Term) -> Result<()> {
    term.commit_once(UNSETTLED, |inputs, _| end_open_work(inputs))
        .await
}

fn end_open_work(inputs: &Inputs) -> Result<Decision, Refusal> {
    let reason = Reason::new("imported", "it was open when its history was exported");
    let mut transaction = inputs.begin(None);
    for task in inputs.fleet.all::<Task>() {
        transaction.fail_task(task.task_id, reason.clone())?;
    }
    transaction.skip_due_schedules(&reason)?;
    for session in inputs.fleet.all::<TeachSession>() {
        transaction.fail_session(session.teach_session_id, reason.clone())?;
        transaction.confirm_session(session.teach_session_id)?;
    }

    let mut decision = transaction.finish();
    decision.drop_messages();
    Ok(decision)
}
