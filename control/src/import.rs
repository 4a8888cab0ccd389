//! Ends the work that was open in an imported history. It was another installation's, so it is not
//! ours to carry on, and no robot is told.

use retrace_domain::{
    Reason, Refusal,
    control::{Decision, Inputs},
    task::Task,
    teach::TeachSession,
};
use retrace_eventlog::Checkpoint;

use crate::{
    error::Result,
    term::{CommitOutcome, Term},
};

/// This checkpoint serves as a flag. An import sets it, and ending the open work clears it.
pub(crate) const UNSETTLED: &str = "import:unsettled";
const CLEARED: i64 = 0;

/// Returns when no imported work is open, and the working set shows that.
pub(crate) async fn settle(term: &Term) -> Result<()> {
    loop {
        let flag = Checkpoint::load(&term.fleet.log, UNSETTLED).await?;
        term.catch_up().await?;
        if flag.position() == CLEARED {
            return Ok(());
        }

        let decision = end_open_work(&term.inputs())?;
        let outcome = term.commit(decision, Some(flag.update_to(CLEARED))).await?;
        if let CommitOutcome::Committed { position } = outcome {
            term.catch_up_to(position).await;
            return Ok(());
        }
    }
}

fn end_open_work(inputs: &Inputs) -> Result<Decision, Refusal> {
    let reason = Reason::new("imported", "it was open when its history was exported");
    let mut transaction = inputs.begin(None);
    for task in inputs.fleet.all::<Task>() {
        transaction.fail_task(task.task_id, reason.clone())?;
    }
    for session in inputs.fleet.all::<TeachSession>() {
        transaction.fail_session(session.teach_session_id, reason.clone())?;
        transaction.confirm_session(session.teach_session_id)?;
    }

    let mut decision = transaction.finish();
    decision.drop_messages();
    Ok(decision)
}
