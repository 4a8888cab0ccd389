//! Begins the current step of a task while its vehicle has no order, and goes on to the next.

use super::{Turn, Wish, running_at};
use crate::{
    DateTime, Reason, Refusal, TaskId,
    control::vehicle::routing,
    map::seconds_after,
    mission::{Action, Plan, Step},
    robot::{TaskUpdate, turn_rad},
    task::{Task, TaskStatus},
    vehicle_order::{InstantAction, NewOrder, NodeWriter, OrderAction, OrderNode, Release},
};

/// A step that the fleet times. After a pause or a change of leader, it is waited in full again.
#[derive(Debug, Clone, Copy)]
pub(super) struct Wait {
    task_id: TaskId,
    step_index: usize,
    since: DateTime,
}

impl Turn<'_> {
    pub(super) fn begin_step(&mut self) -> Result<(), Refusal> {
        let Some(task) = self.task().filter(|task| task.status != TaskStatus::Paused) else {
            self.memory.wait = None;
            return Ok(());
        };
        if !self.status.is_at_rest() {
            let wish = Wish::CancelForeign(task.task_id);
            return self.insist_while_automatic(wish, InstantAction::CancelOrder(None));
        }
        if self.status.is_charging {
            let wish = Wish::StopCharging(task.task_id);
            return self.insist_while_automatic(wish, InstantAction::StopCharging);
        }
        if self.inputs.status_if_receptive(self.robot).is_none() {
            return Ok(());
        }

        if let Some(action) = OrderAction::of_custom_task(&task) {
            return self.order_in_place(&task, 0, action);
        }
        let plan = self.transaction.fleet.plan_of(&task)?;
        let index = task.current_step.as_ref().map_or(0, |step| step.index);
        let Some(flat) = plan.steps.get(index) else {
            return self.report(&task, TaskUpdate::Done);
        };
        let graph = task
            .map_version_id
            .and_then(|map| self.inputs.fleet.graph_in_use(self.robot, map));
        let map = graph.map(|graph| &graph.map);
        if let Some(action) = OrderAction::of_step(&task, &plan, index, map) {
            return self.order_in_place(&task, index, action);
        }

        match &flat.step.action {
            Action::MoveToPoint(_) => self.begin_move(&task, &flat.step),
            Action::Wait(wait) => self.wait(&task, &plan, index, wait.seconds),
            Action::Assert(_) => self.wait(&task, &plan, index, 0.0),
            Action::Hoist(_)
            | Action::Telescope(_)
            | Action::Rotate(_)
            | Action::Grip(_)
            | Action::CamToggle(_) => {
                let refusal = Refusal::unsupported("step that moves an actuator");
                self.transaction.fail_task(task.task_id, refusal.into())
            }
        }
    }

    /// A person who drives the vehicle is not disturbed.
    fn insist_while_automatic(&mut self, wish: Wish, action: InstantAction) -> Result<(), Refusal> {
        if self.inputs.condition(self.robot).immobility().is_some() {
            return Ok(());
        }
        self.insist_on(wish, action)
    }

    /// Traffic control turns the route into an order.
    fn begin_move(&mut self, task: &Task, step: &Step) -> Result<(), Refusal> {
        if task.map_version_id.is_none() {
            let message = "a vehicle drives only on a map, and this one is on none";
            let reason = Reason::new("no_route", message);
            return self.transaction.fail_task(task.task_id, reason);
        }
        let step_id = Some(step.step_id.as_str());
        routing::push_route(self.transaction, self.inputs, self.robot, task, step_id)
    }

    /// An order of one node, for an action where the vehicle stands.
    fn order_in_place(
        &mut self,
        task: &Task,
        step_index: usize,
        action: OrderAction,
    ) -> Result<(), Refusal> {
        let Some(mut node) = self.node_here() else {
            let reason = Reason::new(
                "robot_not_localized",
                "the vehicle does not say where it is",
            );
            return self.transaction.fail_task(task.task_id, reason);
        };
        node.is_goal = true;

        let order = NewOrder {
            order_id: self.transaction.new_id(),
            task_id: task.task_id,
            step_index,
            map_id: self.inputs.map_id_for(self.robot),
            action: Some(action),
            release: Release {
                base: vec![node],
                horizon: Vec::new(),
            },
        };
        self.transaction.issue_order(self.robot, task, order)
    }

    fn node_here(&self) -> Option<OrderNode> {
        let spot = self.inputs.spot_of(self.robot)?;
        let vehicle = self.robot.vehicle()?;
        let fleet = &self.inputs.fleet;
        let map = self.robot.map();
        match map.and_then(|map| fleet.graph_in_use(self.robot, map)) {
            Some(graph) => Some(NodeWriter { graph, vehicle }.node_at(spot)),
            None => Some(OrderNode::first("start".into(), spot)),
        }
    }

    fn wait(
        &mut self,
        task: &Task,
        plan: &Plan,
        index: usize,
        seconds: f64,
    ) -> Result<(), Refusal> {
        let step = &plan.steps[index].step;
        self.report(task, running_at(Some(&step.step_id)))?;

        let is_this_step = |wait: &Wait| wait.task_id == task.task_id && wait.step_index == index;
        let wait = self.memory.wait.filter(is_this_step).unwrap_or(Wait {
            task_id: task.task_id,
            step_index: index,
            since: self.inputs.now,
        });
        self.memory.wait = Some(wait);

        let seconds = seconds.max(step.required_time_seconds.unwrap_or(0.0));
        if self.inputs.now < seconds_after(wait.since, seconds) {
            return Ok(());
        }
        self.finish_step(task, plan, index)
    }

    /// Checks what the step expects, and takes the task to its next step or to its end.
    pub(super) fn finish_step(
        &mut self,
        task: &Task,
        plan: &Plan,
        index: usize,
    ) -> Result<(), Refusal> {
        let step = plan.steps.get(index).map(|flat| &flat.step);
        let update = if let Some(reason) = step.and_then(|step| self.missed_expectation(step)) {
            TaskUpdate::Failed(reason)
        } else if let Some(next) = plan.steps.get(index + 1) {
            running_at(Some(&next.step.step_id))
        } else {
            TaskUpdate::Done
        };
        self.report(task, update)
    }

    fn missed_expectation(&self, step: &Step) -> Option<Reason> {
        let reported = self.inputs.observation(self.robot).state.pose;
        for (_, check) in step.checks() {
            let Some(expected) = &check.expected.pose else {
                continue;
            };
            let miss = match reported {
                None => "the vehicle reports no pose".to_owned(),
                Some((_, pose)) => {
                    let meters = (pose.x - expected.x).hypot(pose.y - expected.y);
                    let heading_rad = expected.heading_rad.unwrap_or(pose.heading_rad);
                    let rad = turn_rad(pose.heading_rad, heading_rad);
                    if meters <= check.tolerance.meters && rad <= check.tolerance.rad {
                        continue;
                    }
                    format!("the pose is off by {meters:.3} m and {rad:.3} rad")
                }
            };
            let message = format!("step {}: {miss}", step.step_id);
            return Some(Reason::new("verification_failed", message));
        }
        None
    }
}
