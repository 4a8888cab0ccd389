//! What has to be done for a vehicle whatever its order: asking for its reports, and following what
//! they say of its map and its load.

use chrono::TimeDelta;
use uuid::Uuid;

use super::{OrderMemory, Turn, Wish};
use crate::{
    DateTime, Refusal, TaskId,
    control::{Decision, Inputs},
    robot::{Command, Robot, RobotCommand, Unfitness},
    task::Stage,
    teach::TeachSession,
    vehicle_order::{Cargo, InstantAction, Standing},
};

/// A report is asked for this often. After that, the vehicle's own next state is waited for.
const MAX_REQUESTS: i32 = 6;
/// Not every vehicle has a factsheet.
const MAX_FACTSHEET_REQUESTS: i32 = 3;

/// The state that ends an order may have been lost, so one is asked for after this much silence.
const SHORTEST_SILENCE: TimeDelta = TimeDelta::seconds(2);
/// The longer nothing has been released, the more silence is borne: this share of that time.
const SILENCE_DIVISOR: i32 = 8;
const MAX_KEPT_INSTANT_ACTIONS: usize = 16;

impl OrderMemory {
    pub(super) fn ask_for_reports(&mut self, inputs: &Inputs, robot: &Robot) -> Option<Decision> {
        let action = self.next_request(inputs, robot)?;
        inputs.decide(|transaction| transaction.tell(robot, &RobotCommand::Instant(action)))
    }

    fn next_request(&mut self, inputs: &Inputs, robot: &Robot) -> Option<InstantAction> {
        let now = inputs.now;
        let observation = inputs.observation(robot);
        let condition = inputs.condition(robot);
        let announced_at = observation.announced_at;

        let fresh_status = condition.order_status().filter(|&(reported_at, _)| {
            observation.heard_at.is_some() && Some(reported_at) >= announced_at
        });
        let Some((reported_at, status)) = fresh_status else {
            let may_be_there = robot.connected || announced_at > observation.left_at;
            let wish = Wish::State(announced_at);
            let is_due = may_be_there && self.for_state.is_due_up_to(MAX_REQUESTS, wish, now);
            return is_due.then_some(InstantAction::RequestState);
        };
        let is_driven_by_hand = matches!(
            condition.immobility(),
            Some(Unfitness::ManualMode | Unfitness::TeachMode)
        );
        if !robot.connected || is_driven_by_hand {
            return None;
        }

        if is_news_overdue(inputs, robot, reported_at) {
            let wish = Wish::State(Some(reported_at));
            let is_due = self.for_state.is_due_up_to(MAX_REQUESTS, wish, now);
            return is_due.then_some(InstantAction::RequestState);
        }
        if status.kept_instant_actions > MAX_KEPT_INSTANT_ACTIONS {
            let is_due = self.for_forgetting.is_due(Wish::ForgetEnded, now);
            return is_due.then_some(InstantAction::ForgetEnded);
        }
        self.for_forgetting.forget();

        // A vehicle that has connected anew may have been refitted.
        let limit = match robot.vehicle()?.factsheet {
            Some(_) => i32::from(announced_at.is_some()),
            None => MAX_FACTSHEET_REQUESTS,
        };
        let wish = Wish::Factsheet(announced_at);
        let is_due = self.for_factsheet.is_due_up_to(limit, wish, now);
        is_due.then_some(InstantAction::RequestFactsheet)
    }
}

/// Whether a vehicle that should be at work has been silent for long enough to ask.
fn is_news_overdue(inputs: &Inputs, robot: &Robot, reported_at: DateTime) -> bool {
    let Some(order) = inputs.fleet.open_order_of(&robot.robot_id) else {
        return false;
    };
    let Some((_, status)) = inputs.condition(robot).order_status() else {
        return false;
    };
    let waits_for_us = !order.reaches_goal && order.is_base_passed(status);
    let is_done = order.standing(status, reported_at) == Standing::Done;
    let is_free_to_go = inputs.condition(robot).unfitness().is_none();
    if order.is_live() && (waits_for_us || is_done) && is_free_to_go {
        return false;
    }
    let last_change = order.withdrawn_at.unwrap_or(order.updated_at);
    let silence = SHORTEST_SILENCE.max((inputs.now - last_change) / SILENCE_DIVISOR);
    inputs.now - reported_at > silence
}

impl Turn<'_> {
    /// The map may have been published only after the vehicle named it.
    pub(super) fn follow_map(&mut self) -> Result<(), Refusal> {
        let Some((_, map_id)) = &self.inputs.observation(self.robot).state.map_id else {
            return Ok(());
        };
        let version = self.inputs.fleet.version_called(map_id);
        if version == self.robot.reported_map {
            return Ok(());
        }
        self.change_robot(version.map_or(Command::LeaveMap, Command::ReportMap))
    }

    /// A vehicle knows nothing of teach sessions. A person drives it, and we only watch.
    pub(super) fn answer_teach_session(&mut self) -> Result<(), Refusal> {
        for session in self.inputs.fleet.all::<TeachSession>() {
            if session.robot_id == self.robot.robot_id && session.awaited.is_some() {
                self.transaction
                    .take_session_answer(session.teach_session_id, None)?;
            }
        }
        Ok(())
    }

    /// A vehicle that can tell is believed about its load, unless a transport is moving that.
    pub(super) fn follow_load(&mut self) -> Result<(), Refusal> {
        let fleet = &self.inputs.fleet;
        let work = fleet.work_of(&self.robot.robot_id);
        let is_carried =
            work.is_some_and(|task| task.is_delivery() || task.stage() != Stage::BeforePick);
        match (&self.status.cargo, &self.robot.load) {
            _ if is_carried => Ok(()),
            (Cargo::Empty, Some(_)) => self.change_robot(Command::RemoveLoad),
            (Cargo::Loaded { load_id }, None) => {
                let last_task = fleet.last_task_of(&self.robot.robot_id);
                let transport = last_task.filter(|task| task.stage() != Stage::BeforePick);
                self.change_robot(Command::SenseLoad {
                    task_id: transport.map_or(TaskId(Uuid::nil()), |task| task.task_id),
                    load_id: load_id.clone(),
                })?;
                self.transaction.call_off_next_pick(&self.robot.robot_id)
            }
            (Cargo::Unknown, _) | (Cargo::Empty, None) | (Cargo::Loaded { .. }, Some(_)) => Ok(()),
        }
    }

    fn change_robot(&mut self, command: Command) -> Result<(), Refusal> {
        self.transaction
            .execute::<Robot>(&self.robot.robot_id, command)?;
        Ok(())
    }
}
