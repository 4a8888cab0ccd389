//! Gives a vehicle what the planner permits it, as an order or as an update of its order.
//!
//! An update begins at the last node of the one before, so the next is given only when the vehicle
//! has confirmed the last.

use chrono::TimeDelta;

use super::{
    base::{PendingRelease, Update},
    guidance::Guidance,
};
use crate::{
    Refusal,
    control::{Decision, Inputs, Transaction},
    map::{Segment, Spot},
    mission::{Action, Plan},
    robot::Robot,
    task::{Task, TaskStatus},
    traffic::{PlanStatus, Planner},
    vehicle_order::{
        Event, NewOrder, NodeWriter, Order, OrderAction, OrderNode, OrderStatus, Release,
        VehicleOrders,
    },
};

/// A decision that has not shown up in the log after this long is made again.
const COMMIT_TIMEOUT: TimeDelta = TimeDelta::seconds(1);
const MAX_HORIZON_NODES: usize = 10;
/// A route that goes on from farther than this from the end of the base needs a new order.
const MAX_GAP_METERS: f64 = 0.5;

/// The way that a vehicle has not been released yet.
struct WayAhead<'a> {
    /// From the end of the base to the goal.
    segments: &'a [Segment],
    /// How many of those the planner permits.
    permitted: usize,
    /// The planner permits all of it, and agrees that it ends at the goal.
    is_free_to_goal: bool,
}

impl Guidance {
    pub(super) fn release(
        &mut self,
        planner: &Planner,
        inputs: &Inputs,
        robot: &Robot,
    ) -> Option<Decision> {
        let plan_status = planner.plan_status(&self.robot_id)?;
        let order = inputs.fleet.open_order_of(&self.robot_id);
        if let Some(order) = order {
            if !order.is_live() {
                return None;
            }
            if plan_status.is_endangered && !self.base.is_used_up(inputs, robot) {
                return self.withdraw(inputs, robot, order);
            }
        }
        if let Some(pending) = &mut self.base.pending {
            if inputs.is_too_soon(Some(pending.proposed_at), COMMIT_TIMEOUT) {
                return None;
            }
            pending.proposed_at = inputs.now;
            return Some(pending.decision.clone());
        }

        let task = inputs.fleet.active_task_of(&self.robot_id)?;
        let status = inputs.status_if_receptive(robot)?;
        if !self.is_under_way || plan_status.halted || task.status == TaskStatus::Paused {
            return None;
        }
        if let Some(order) = order
            && !is_ready_for_update(inputs, robot, task, order, status)
        {
            return None;
        }

        let course = self.course.as_ref()?;
        let first_step = match order {
            Some(_) => self.base.ends_at_step.max(plan_status.finished),
            None => plan_status.finished,
        };
        let way = WayAhead::of(
            course.segments_ahead(&plan_status)?,
            &plan_status,
            first_step,
        )?;
        let draft = Draft {
            inputs,
            robot,
            task,
            status,
            plan: &inputs.fleet.plan_of(task).ok()?,
            writer: NodeWriter {
                graph: planner.graph(),
                vehicle: robot.vehicle()?,
            },
            way,
        };

        let mut transaction = inputs.begin(None);
        let released = match order {
            Some(order) if !draft.way.goes_on_from(order.end_of_base().spot) => {
                return self.withdraw(inputs, robot, order);
            }
            Some(order) => draft.extend(&mut transaction, order),
            None => draft.issue(&mut transaction),
        };
        match released {
            Ok(Some(steps)) => self.propose(transaction, inputs, task, first_step + steps),
            Ok(None) => None,
            Err(refusal) => inputs.fail_task(task, refusal.into()),
        }
    }

    fn propose(
        &mut self,
        transaction: Transaction,
        inputs: &Inputs,
        task: &Task,
        ends_at_step: usize,
    ) -> Option<Decision> {
        let update = Update::of(transaction.fleet.last_order_of(&self.robot_id)?);
        let decision = transaction.finish();
        self.base.pending = Some(PendingRelease {
            decision: decision.clone(),
            proposed_at: inputs.now,
            update,
            ends_at_step,
            orders_sequence: inputs.fleet.sequence::<VehicleOrders>(&self.robot_id),
            task_id: task.task_id,
            task_sequence: inputs.fleet.sequence::<Task>(&task.task_id),
        });
        Some(decision)
    }

    /// The task goes on with a new order, from wherever the vehicle comes to rest.
    fn withdraw(&mut self, inputs: &Inputs, robot: &Robot, order: &Order) -> Option<Decision> {
        let sequence = inputs.fleet.sequence::<VehicleOrders>(&self.robot_id);
        if let Some((decided_on, at)) = self.base.withdrawal
            && decided_on == sequence
            && inputs.is_too_soon(Some(at), COMMIT_TIMEOUT)
        {
            return None;
        }
        self.base.withdrawal = Some((sequence, inputs.now));
        inputs.decide(|transaction| transaction.withdraw_order(robot, order))
    }
}

fn is_ready_for_update(
    inputs: &Inputs,
    robot: &Robot,
    task: &Task,
    order: &Order,
    status: &OrderStatus,
) -> bool {
    let interval = robot.vehicle().map(|vehicle| vehicle.min_order_interval());
    order.task_id == task.task_id
        && !order.reaches_goal
        && order.is_confirmed_by(status)
        && !inputs.is_too_soon(Some(order.updated_at), interval.unwrap_or_default())
}

impl<'a> WayAhead<'a> {
    /// `course` begins with the step that the vehicle is on. `first_step` is the planner's count of
    /// finished steps at the end of the base.
    fn of(course: &'a [Segment], plan_status: &PlanStatus, first_step: usize) -> Option<Self> {
        let released = first_step - plan_status.finished;
        let is_all_permitted =
            plan_status.permitted == course.len() && plan_status.permitted == plan_status.planned;
        Some(Self {
            segments: course.get(released..)?,
            permitted: plan_status.permitted.saturating_sub(released),
            is_free_to_goal: is_all_permitted && plan_status.plan_reaches_goal,
        })
    }

    /// Only a permitted segment is sure to begin where the planner has the vehicle.
    fn goes_on_from(&self, spot: Spot) -> bool {
        let first = self.segments.first().filter(|_| self.permitted > 0);
        let start = first.and_then(|segment| segment.checkpoints.first());
        start.is_none_or(|start| start.distance(spot) <= MAX_GAP_METERS)
    }
}

/// All that one order message is made from.
struct Draft<'a> {
    inputs: &'a Inputs,
    robot: &'a Robot,
    task: &'a Task,
    status: &'a OrderStatus,
    plan: &'a Plan,
    writer: NodeWriter<'a>,
    way: WayAhead<'a>,
}

/// The nodes that follow the end of a base.
struct NextNodes {
    release: Release,
    /// How many of the planner's steps are released with them.
    steps: usize,
}

impl Draft<'_> {
    /// Returns how many steps it has released, if it has issued an order.
    fn issue(&self, transaction: &mut Transaction) -> Result<Option<usize>, Refusal> {
        let current_index = self.task.current_step.as_ref().map_or(0, |step| step.index);
        let routed_step_id = self.task.routed_step_id.as_deref().unwrap_or_default();
        let routed = self.plan.move_named(routed_step_id);
        let is_current_step = routed.is_some_and(|routed| routed.index == current_index);
        let spot = self.inputs.spot_of(self.robot);
        let Some(spot) = spot.filter(|_| is_current_step && self.status.is_at_rest()) else {
            return Ok(None);
        };

        let mut first = self.writer.node_at(spot);
        let room = self.writer.vehicle.max_nodes() - 1;
        let NextNodes { mut release, steps } = self.nodes_after(&first, current_index, room)?;
        // A vehicle that is at its goal already needs no second node, unless it has to turn.
        if let [goal] = release.base.as_slice()
            && goal.is_goal
            && goal.name == first.name
            && goal.heading_rad.is_none()
        {
            release.base.clear();
            first.is_goal = true;
        }
        release.base.insert(0, first);

        let map = &self.writer.graph.map;
        let order = NewOrder {
            order_id: transaction.new_id(),
            task_id: self.task.task_id,
            step_index: current_index,
            map_id: self.inputs.map_id_for(self.robot),
            action: OrderAction::after_move(self.task, self.plan, current_index, map),
            release,
        };
        transaction.issue_order(self.robot, self.task, order)?;
        Ok(Some(steps))
    }

    /// Returns how many steps it has released, if there was anything to release.
    fn extend(
        &self,
        transaction: &mut Transaction,
        order: &Order,
    ) -> Result<Option<usize>, Refusal> {
        if self.way.permitted == 0 && !self.way.is_free_to_goal {
            return Ok(None);
        }
        let held = self.status.released_nodes_left.max(1);
        let room = self.writer.vehicle.max_nodes().saturating_sub(held);
        let NextNodes { release, steps } =
            self.nodes_after(order.end_of_base(), order.step_index, room)?;
        if release.base.is_empty() {
            return Ok(None);
        }

        let extended = Event::OrderExtended {
            passed_sequence_id: order.passed_sequence_id(self.status),
            release,
        };
        transaction.send_order(self.robot, self.task, extended)?;
        Ok(Some(steps))
    }

    /// Takes whole segments, for as long as the vehicle has room for their nodes.
    fn nodes_after(
        &self,
        last: &OrderNode,
        step_index: usize,
        room: usize,
    ) -> Result<NextNodes, Refusal> {
        let mut nodes: Vec<OrderNode> = Vec::new();
        let mut base_length = 0;
        let mut steps = 0;
        let mut is_whole_way = true;
        for (index, segment) in self.way.segments.iter().enumerate() {
            let along = self
                .writer
                .nodes_along(nodes.last().unwrap_or(last), segment);
            if along.len() >= self.writer.vehicle.max_nodes() {
                let detail = "a path has more corners than the vehicle takes nodes in one order";
                return Err(Refusal::invalid("", "unsupported_by_robot", detail));
            }
            let is_permitted = index < self.way.permitted;
            let is_horizon_full = !is_permitted && nodes.len() - base_length >= MAX_HORIZON_NODES;
            // It may have another map there.
            let leaves_the_level = !is_permitted && !segment.end().is_level_with(last.spot);
            if is_horizon_full || leaves_the_level || nodes.len() + along.len() > room {
                is_whole_way = false;
                break;
            }
            nodes.extend(along);
            if is_permitted {
                base_length = nodes.len();
                steps += 1;
            }
        }

        let is_goal_released = is_whole_way && self.way.is_free_to_goal;
        if is_goal_released && nodes.is_empty() && room > 0 {
            nodes.push(last.repeated());
            base_length = 1;
        }
        let is_goal_in_horizon = is_whole_way && nodes.len() > base_length;
        if (is_goal_released || is_goal_in_horizon)
            && let Some(goal) = nodes.last_mut()
        {
            goal.is_goal = true;
            goal.heading_rad = self.heading_after(step_index);
        }

        let horizon = nodes.split_off(base_length);
        let release = Release {
            base: nodes,
            horizon,
        };
        Ok(NextNodes { release, steps })
    }

    fn heading_after(&self, step_index: usize) -> Option<f64> {
        let Action::MoveToPoint(to) = &self.plan.steps.get(step_index)?.step.action else {
            return None;
        };
        to.heading_rad
    }
}
