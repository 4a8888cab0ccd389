//! Work that was open at another installation is not ours to carry on. It ends here, and no robot is told.

use retrace_domain::{
    Reason, Refusal,
    control::{Decision, Inputs},
    task::Task,
    teach::TeachSession,
};
use retrace_eventlog::CheckpointUpdate;

use crate::{
    Result,
    term::{Outcome, Term},
};

/// This checkpoint is set while an imported history still has open work.
pub(crate) const UNSETTLED: &str = "import:unsettled";

pub(crate) async fn settle(term: &Term) -> Result<()> {
    loop {
        let mark = term.fleet.log.checkpoint(UNSETTLED).await?;
        if mark == 0 {
            return term.catch_up().await;
        }
        term.catch_up().await?;
        let decision = end_open_work(&term.inputs())?;
        let checkpoint = CheckpointUpdate {
            name: UNSETTLED.into(),
            from: mark,
            to: 0,
        };
        if let Outcome::Committed(position) = term.commit(decision, Some(checkpoint)).await? {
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
