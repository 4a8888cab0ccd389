//! Takes each run from one stretch of its program to the next.
//!
//! **Inputs:** the tasks that the backend runs itself, their programs, and their robots' conditions.
//!
//! **Outputs:** decisions that send a stretch, wait for a signal, or end a run.
//!
//! **Invariant:** a stretch is sent in the commit that moves its run's position, and this remembers
//! nothing. So no restart repeats a step or skips one.

use chrono::TimeDelta;

use super::{Decision, Inputs, Transaction, watchdog::reason_robot_is_gone};
use crate::{
    Reason, Refusal,
    mission::{Action, Circumstances, SignalWait},
    program::{Failure, Leaf, Next, Position, Program},
    robot::{GripState, Robot},
    task::{
        Command, Event, NewTask, PartOf, Phase, Run, Task, TaskParameters, TaskStatus, TaskType,
        WaitCause,
    },
};

/// After these, nobody knows what the robot has done, or it is not to be used. No `try` goes on.
const FINAL_FAILURES: [&str; 7] = [
    "robot_lost",
    "robot_restarted",
    "robot_no_response",
    "robot_out_of_service",
    "robot_removed",
    "task_expired",
    "map_changed",
];

/// Each decision commits independently. One that fails to is made again.
pub fn advance_runs(inputs: &Inputs) -> Vec<Decision> {
    if !inputs.is_current() {
        return Vec::new();
    }
    let mut decisions = Vec::new();
    for task in inputs.fleet.active_runs() {
        let has_stretch_under_way = task
            .run
            .as_ref()
            .is_some_and(|run| run.stretch_task_id().is_some());
        if !has_stretch_under_way {
            decisions.extend(inputs.decide(|transaction| advance(transaction, inputs, task)));
        }
    }
    decisions
}

fn advance(transaction: &mut Transaction, inputs: &Inputs, task: &Task) -> Result<(), Refusal> {
    let Some(robot) = inputs.fleet.robot_of(task) else {
        let reason = Reason::new("robot_retired", "its robot was retired");
        return transaction.fail_task(task.task_id, reason);
    };
    if task.is_held() {
        return Ok(());
    }
    if let Some(reason) = reason_robot_is_gone(inputs, robot) {
        return transaction.fail_task(task.task_id, reason);
    }
    if task.status == TaskStatus::Paused {
        return Ok(());
    }

    let mut runner = Runner {
        transaction,
        inputs,
        robot,
        program: inputs.fleet.program_of(task.task_id)?,
        task: task.clone(),
    };
    runner.advance()
}

/// One run, in one tick.
struct Runner<'a> {
    transaction: &'a mut Transaction,
    inputs: &'a Inputs,
    robot: &'a Robot,
    /// Adapting a recipe moves places, and leaves the nodes as they are.
    program: &'a Program,
    /// As the transaction has it.
    task: Task,
}

impl Runner<'_> {
    fn run(&self) -> Result<&Run, Refusal> {
        let run = self.task.run.as_deref();
        run.ok_or_else(|| Refusal::not_found("run of task", self.task.task_id))
    }

    fn record(&mut self, event: Event) -> Result<(), Refusal> {
        self.task = self.transaction.record_on_task(self.task.task_id, event)?;
        Ok(())
    }

    fn wait_for(&mut self, reason: Reason) -> Result<(), Refusal> {
        self.task = self
            .transaction
            .change_task(self.task.task_id, Command::Wait(reason))?;
        Ok(())
    }

    fn advance(&mut self) -> Result<(), Refusal> {
        self.end_wait_if_due()?;
        self.note_grip()?;

        match self.next()? {
            None => Ok(()),
            Some(Next::At(position)) => self.begin(position),
            Some(Next::Done) => self.record(Event::TaskCompleted {}),
            Some(Next::Failed { failure, resume_at }) => {
                let step = failure.step;
                self.record(Event::RunAbandoned { resume_at, step })?;
                self.transaction
                    .fail_task(self.task.task_id, failure.reason)
            }
        }
    }

    fn end_wait_if_due(&mut self) -> Result<(), Refusal> {
        let run = self.run()?;
        let Phase::AwaitingSignal { since } = run.phase else {
            return Ok(());
        };
        let Some(Leaf::WaitForSignal(wait)) = self.program.leaf_at(&run.position) else {
            return Ok(());
        };
        let SignalWait {
            name,
            timeout_seconds,
            ..
        } = &wait.payload;
        let timeout = TimeDelta::milliseconds((timeout_seconds * 1000.0) as i64);

        if run.has_pending_signal(name) {
            self.record(Event::SignalTaken { name: name.clone() })
        } else if self.inputs.has_outlasted(since, timeout) {
            let message = format!("the signal \"{name}\" did not come within {timeout_seconds} s");
            self.record(Event::StepFailed(Reason::new("signal_timeout", message)))
        } else {
            self.wait_for(reason_to_wait_for(&wait.payload))
        }
    }

    /// Notes whether the steps of a stretch that were done have left the grip closed.
    fn note_grip(&mut self) -> Result<(), Refusal> {
        let run = self.run()?;
        let Some(Leaf::Stretch(stretch)) = self.program.leaf_at(&run.position) else {
            return Ok(());
        };
        let done_count = match run.phase {
            Phase::Succeeded => stretch.steps.len(),
            Phase::NotBegun | Phase::Failed(_) => run.position.offset,
            Phase::Sent { .. } | Phase::AwaitingSignal { .. } => return Ok(()),
        };

        let done = stretch.steps.iter().take(done_count);
        let mut states = done.filter_map(|flat| flat.step.action.actuation()?.1.state);
        let is_closed = states.next_back().map(|state| state == GripState::Close);
        match is_closed {
            Some(is_closed) if run.has_closed_grip != Some(is_closed) => {
                self.record(Event::GripNoted { is_closed })
            }
            Some(_) | None => Ok(()),
        }
    }

    /// `None` while the run is still at its position.
    fn next(&self) -> Result<Option<Next>, Refusal> {
        let run = self.run()?;
        let position = run.position.clone();
        let circumstances = self.circumstances(run);

        let next = match (&run.phase, self.program.leaf_at(&position)) {
            (Phase::NotBegun, _) => self.program.next_from(position, &circumstances),
            (Phase::Succeeded, _) => self.program.next_from(position.passed(), &circumstances),
            (Phase::Failed(reason), Some(leaf)) => {
                let failure = Failure {
                    reason: reason.clone(),
                    step: leaf.step(position.offset),
                };
                if FINAL_FAILURES.contains(&reason.code.as_str()) {
                    Next::Failed {
                        failure,
                        resume_at: position,
                    }
                } else {
                    self.program
                        .next_after_failure(position, failure, &circumstances)
                }
            }
            (Phase::Sent { .. } | Phase::AwaitingSignal { .. } | Phase::Failed(_), _) => {
                return Ok(None);
            }
        };
        Ok(Some(next))
    }

    fn circumstances(&self, run: &Run) -> Circumstances {
        let state = &self.inputs.observation(self.robot).state;
        let reports_closed_grip = || {
            let reported = state.grip_state.as_ref();
            reported.is_some_and(|(_, word)| word.parse().ok() == Some(GripState::Close))
        };
        Circumstances {
            signals: run.signal_values(),
            battery_pct: self.inputs.condition(self.robot).battery_pct(),
            has_load: run.has_closed_grip.unwrap_or_else(reports_closed_grip),
            last_qr_code: state.qr_code.as_ref().map(|(_, code)| code.clone()),
        }
    }

    fn begin(&mut self, position: Position) -> Result<(), Refusal> {
        let Some(leaf) = self.program.leaf_at(&position) else {
            return Ok(());
        };
        match leaf {
            Leaf::WaitForSignal(wait) => {
                let step = wait.step.clone();
                self.record(Event::SignalAwaited { position, step })?;
                self.wait_for(reason_to_wait_for(&wait.payload))
            }
            Leaf::Stretch(_) => {
                let plan = &self.program.robot_steps;
                let parameters = TaskParameters {
                    mission_id: Some(plan.mission_id),
                    version: Some(plan.version),
                    ..TaskParameters::default()
                };
                self.send(leaf, position, TaskType::RunMission, parameters)
            }
            Leaf::Action(action) => {
                let parameters = TaskParameters {
                    action_type: Some(action.payload.action_type.clone()),
                    action_parameters: action.payload.parameters.clone(),
                    ..TaskParameters::default()
                };
                self.send(leaf, position, TaskType::Custom, parameters)
            }
        }
    }

    /// Gives the robot what is at a position as a task, once it is fit for one.
    fn send(
        &mut self,
        leaf: &Leaf,
        position: Position,
        task_type: TaskType,
        parameters: TaskParameters,
    ) -> Result<(), Refusal> {
        let fleet = &self.inputs.fleet;
        let robot = self.robot;
        let run_id = self.task.task_id;
        if let Some(cause) = self.inputs.condition(robot).unfitness() {
            return self.wait_for(cause.reason());
        }
        let map_version_id = self
            .task
            .map_version_id
            .map(|named| fleet.version_in_use(robot, named));
        if map_version_id.is_some_and(|version| fleet.graph(version).is_none()) {
            return Ok(());
        }
        if let Some(reason) = self.reason_not_to_resume(leaf, &position)? {
            return self.transaction.fail_task(run_id, reason);
        }
        match self.transaction.adapt_recipe(self.task.clone(), robot) {
            Ok(adapted) => self.task = adapted,
            Err(refusal) => return self.transaction.fail_task(run_id, refusal.into()),
        }

        let task_id = self.transaction.new_id();
        self.record(Event::StretchSent {
            position: position.clone(),
            task_id,
            step: leaf.step(position.offset),
            end_index: leaf.indexes().end,
        })?;

        let stretch = NewTask {
            priority: self.task.priority,
            robot_id: Some(robot.robot_id.clone()),
            map_version_id,
            execution_id: self.task.execution_id,
            part_of: Some(PartOf {
                task_id: run_id,
                position,
            }),
            ..NewTask::new(
                task_id,
                task_type,
                parameters,
                self.task.correlation_id.clone(),
            )
        };
        self.transaction.rely_on::<Robot>(&robot.robot_id)?;
        self.transaction
            .create::<Task>(Event::TaskCreated(stretch))?;
        self.transaction.assign_task(task_id, robot, map_version_id)
    }

    /// A resumed run counts on its robot being where the failed one left it, unless it moves first.
    fn reason_not_to_resume(
        &self,
        leaf: &Leaf,
        position: &Position,
    ) -> Result<Option<Reason>, Refusal> {
        let Some(failed_at) = self.run()?.resumes_from else {
            return Ok(None);
        };
        let last_route = self.inputs.fleet.last_routes.get(&self.robot.robot_id);
        let has_driven_for_other_work = last_route.is_some_and(|route| {
            route.estimated_start_time > failed_at
                && Some(route.estimated_start_time) < self.task.assigned_at
        });
        let moves_first = match leaf {
            Leaf::Stretch(stretch) => stretch
                .steps
                .get(position.offset)
                .is_some_and(|flat| matches!(flat.step.action, Action::MoveToPoint(_))),
            Leaf::Action(_) | Leaf::WaitForSignal(_) => false,
        };
        let is_first_step = leaf.step(position.offset).index == 0;

        if !has_driven_for_other_work || moves_first || is_first_step {
            return Ok(None);
        }
        let message = "the robot has driven elsewhere since the run failed; start the mission anew";
        Ok(Some(Reason::new("robot_moved", message)))
    }
}

fn reason_to_wait_for(wait: &SignalWait) -> Reason {
    let message = match &wait.prompt {
        Some(prompt) => prompt.clone(),
        None => format!("it waits for the signal \"{}\"", wait.name),
    };
    WaitCause::WaitingForSignal.because(message)
}
