//! Releases the tasks that are held after a restore.

use retrace_domain::{TaskId, control::WorkingSet, task::Task};
use retrace_projections::{Page, Query, Scope};
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use super::{Tasks, include_task, working_set_of_task};
use crate::{Context, Result, Versioned};

/// One request releases at most this many, the oldest first.
const MAX_RELEASED: usize = 1000;

#[derive(Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "camelCase")]
#[schema(as = ReleasedTasks)]
pub struct Released {
    pub released: usize,
    /// Ask again until this is 0.
    pub still_held: usize,
}

impl Tasks {
    pub async fn release(&self, context: &Context, id: TaskId) -> Result<Versioned<Task>> {
        context
            .run(&self.log, |unit| async move {
                let working_set = working_set_of_task(&unit, id).await?;
                let mut transaction = self.rules.begin(&unit, working_set);
                transaction.release_task(id)?;
                unit.record(transaction)?.get(&id)
            })
            .await
    }

    /// Releases the held tasks that are within a scope.
    pub async fn release_all(&self, context: &Context, scope: &Scope) -> Result<Released> {
        let held = &Query::within(scope).with("held", ["true"]);
        let first_page = Page {
            limit: MAX_RELEASED,
            ..Page::default()
        };
        context
            .run(&self.log, |unit| async move {
                let held_count = self.views.count::<Task>(held.clone()).await? as usize;
                let rows = self.views.list::<Task>(held, first_page).await?;
                let ids: Vec<TaskId> = rows.iter().map(|row| row.entity.task_id).collect();

                let mut working_set = WorkingSet::default();
                for &id in &ids {
                    include_task(&mut working_set, &unit, id).await?;
                }
                let mut transaction = self.rules.begin(&unit, working_set);
                for &id in &ids {
                    transaction.release_task(id)?;
                }
                unit.record(transaction)?;

                Ok(Released {
                    released: ids.len(),
                    still_held: held_count.saturating_sub(ids.len()),
                })
            })
            .await
    }
}
