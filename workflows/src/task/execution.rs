//! What can be done with an execution besides steering its task: signalling it, resuming it after a
//! failure, and reading the steps that it has run.

use std::sync::Arc;

use retrace_domain::{
    Entity, ExecutionId, Refusal, Root, TaskId,
    execution::{self, Execution, NewExecution},
    mission::Mission,
    program::{LoadedProgram, Recipe, StepHistory, StepRecord},
    task::{Command, NewTask, Run, Signal, Task},
};
use retrace_eventlog::EventFilter;

use super::{Tasks, program::require_fit, queue::Target, working_set_of_task};
use crate::{Context, Result, Versioned, command::UnitOfWork, new_id};

const EVENTS_PER_READ: usize = 5000;

impl Tasks {
    /// Answers a `waitForSignal` step, now or when the run comes to it.
    pub async fn signal(
        &self,
        context: &Context,
        id: ExecutionId,
        signal: &Signal,
    ) -> Result<Versioned<Execution>> {
        context
            .run(&self.log, |unit| async move {
                let task_id = unit.get::<Execution>(&id).await?.task_id;
                let task = unit.get::<Task>(&task_id).await?;
                let loaded = self.program_of(&unit, &task).await?;
                if !loaded.program.signal_names.contains(&signal.name) {
                    let detail = format!("the mission has no signal \"{}\"", signal.name);
                    return Err(Refusal::invalid("/name", "unknown_signal", detail).into());
                }

                let working_set = working_set_of_task(&unit, task_id).await?;
                let mut transaction = self.rules.begin(&unit, working_set);
                transaction.change_task(task_id, Command::Signal(signal.clone()))?;
                unit.record(transaction)?.get(&id)
            })
            .await
    }

    /// Starts a new execution at the step where one has failed, on the same robot.
    pub async fn resume_execution(
        &self,
        context: &Context,
        id: ExecutionId,
    ) -> Result<Versioned<Execution>> {
        context
            .run(&self.log, |unit| self.queue_resumption(unit, id))
            .await
    }

    async fn queue_resumption(
        &self,
        unit: UnitOfWork,
        failed_id: ExecutionId,
    ) -> Result<Versioned<Execution>> {
        let execution_id: ExecutionId = new_id();
        let task_id: TaskId = new_id();
        let resume = execution::Command::Resume { by: execution_id };
        let failed = unit.execute::<Execution>(&failed_id, resume).await?.value;
        let failed_task = unit.get::<Task>(&failed.task_id).await?;
        unit.get::<Mission>(&failed.mission_id)
            .await?
            .require_active()?;

        let target =
            Target::find(&unit, failed.robot_id.as_ref(), failed_task.map_version_id).await?;
        let loaded = self.program_of(&unit, &failed_task).await?;
        require_fit(&unit, &loaded.program, &target).await?;

        let requested = NewExecution {
            execution_id,
            mission_id: failed.mission_id,
            mission_version_id: failed.mission_version_id,
            version: failed.version,
            step_count: failed.step_count,
            robot_id: failed.robot_id.clone(),
            task_id,
            priority: failed.priority,
            arguments: failed.arguments,
            resumes: Some(failed_id),
        };
        let requested = execution::Event::ExecutionRequested(requested);
        unit.create::<Execution>(&execution_id, requested).await?;

        let run = Run::resuming(&failed_task, loaded.program.step_count);
        let task = NewTask {
            priority: failed.priority,
            robot_id: failed.robot_id,
            map_version_id: target.map_version_id(),
            execution_id: Some(execution_id),
            deadline_at: failed_task.deadline_at,
            recipe: Some(loaded.recipe.clone()),
            run: Some(Box::new(run)),
            ..NewTask::new(
                task_id,
                failed_task.task_type,
                failed_task.parameters,
                unit.correlation_id(),
            )
        };
        self.enqueue(&unit, task, &target).await?.get(&execution_id)
    }

    /// Every step that an execution has begun, in that order.
    pub async fn steps_of(
        &self,
        context: &Context,
        execution: &Execution,
    ) -> Result<Vec<StepRecord>> {
        let unit = UnitOfWork::new(&self.log, context);
        let task = unit.get::<Task>(&execution.task_id).await?;
        let loaded = self.program_of(&unit, &task).await?;

        let mut history = StepHistory::of(&loaded.program);
        let mut filter = EventFilter::of_type(Task::TYPE, 0);
        filter.aggregate_ids = vec![task.task_id.to_string()];
        loop {
            let events = self.log.events(&filter, EVENTS_PER_READ).await?;
            for event in &events {
                let stamped = self.log.decode::<Root<Task>>(event)?;
                history.apply(stamped.change, stamped.at);
                filter.after = event.position;
            }
            if events.len() < EVENTS_PER_READ {
                return Ok(history.into_records());
            }
        }
    }

    /// That of a task which runs a mission.
    async fn program_of(&self, unit: &UnitOfWork, task: &Task) -> Result<Arc<LoadedProgram>> {
        let of_its_version = || task.pin().map(Recipe::of_version).map(Arc::new);
        let Some(recipe) = task.recipe.clone().or_else(of_its_version) else {
            return Err(Refusal::not_found("mission of task", task.task_id).into());
        };
        self.plans.program(unit, &recipe).await
    }
}
