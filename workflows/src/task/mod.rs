//! Tasks, and the executions that follow them. A request only queues or steers a task; the
//! controllers run it.

mod candidates;
mod execution;
mod order;
mod program;
mod queue;
mod references;
mod release;

use std::sync::Arc;

use retrace_domain::{
    ExecutionId, TaskId,
    control::WorkingSet,
    execution::Execution,
    robot::Robot,
    sim::SimSession,
    task::{Task, TaskAction},
};
use retrace_eventlog::Log;
use retrace_projections::Views;

use crate::{
    Context, Result, Versioned,
    command::{
        ControlRules, Decided, UnitOfWork,
        working_set::{include, include_related},
    },
    map::GraphCache,
    mission::PlanCache,
};

pub use order::Placed;
pub use queue::ExecutionRequest;
pub(crate) use queue::TaskRequest;
pub use release::Released;

#[derive(Clone)]
pub struct Tasks {
    pub(crate) log: Log,
    pub(crate) views: Views,
    pub(crate) rules: Arc<ControlRules>,
    pub(crate) plans: Arc<PlanCache>,
    pub(crate) graphs: Arc<GraphCache>,
}

impl Tasks {
    /// Pauses, resumes or cancels a task. It never needs the robot's answer.
    pub async fn control(
        &self,
        context: &Context,
        id: TaskId,
        action: TaskAction,
    ) -> Result<Versioned<Task>> {
        context
            .run(&self.log, |unit| async move {
                let decided = self.apply_action(&unit, id, action).await?;
                decided.get(&id)
            })
            .await
    }

    /// Does the same to an execution's task, which the execution follows.
    pub async fn control_execution(
        &self,
        context: &Context,
        id: ExecutionId,
        action: TaskAction,
    ) -> Result<Versioned<Execution>> {
        context
            .run(&self.log, |unit| async move {
                let task_id = unit.get::<Execution>(&id).await?.task_id;
                let decided = self.apply_action(&unit, task_id, action).await?;
                decided.get(&id)
            })
            .await
    }

    async fn apply_action(
        &self,
        unit: &UnitOfWork,
        id: TaskId,
        action: TaskAction,
    ) -> Result<Decided> {
        let working_set = working_set_of_task(unit, id).await?;
        let mut transaction = self.rules.begin(unit, working_set);
        transaction.control_task(id, action)?;
        unit.record(transaction)
    }
}

/// A task, with all that follows its changes: its run or its stretch, its execution, its robot, and
/// that robot's simulation.
async fn working_set_of_task(unit: &UnitOfWork, id: TaskId) -> Result<WorkingSet> {
    let mut working_set = WorkingSet::default();
    include_task(&mut working_set, unit, id).await?;
    Ok(working_set)
}

async fn include_task(working_set: &mut WorkingSet, unit: &UnitOfWork, id: TaskId) -> Result<()> {
    let task = include::<Task>(working_set, unit, &id).await?;

    let run_id = task.part_of.as_ref().map(|part_of| part_of.task_id);
    let stretch_id = task.run.as_ref().and_then(|run| run.stretch_task_id());
    if let Some(related_id) = run_id.or(stretch_id) {
        include_related::<Task>(working_set, unit, &related_id).await?;
    }
    if let Some(execution_id) = &task.execution_id {
        include_related::<Execution>(working_set, unit, execution_id).await?;
    }
    if let Some(robot_id) = &task.robot_id {
        let robot = include_related::<Robot>(working_set, unit, robot_id).await?;
        if let Some(simulation_id) = robot.and_then(|robot| robot.simulation) {
            include_related::<SimSession>(working_set, unit, &simulation_id).await?;
        }
    }
    Ok(())
}
