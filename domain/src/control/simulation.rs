//! Runs the scenario of each simulation session.
//!
//! A session's robots are driven by the same controllers as real ones. This one takes the place of
//! the users and the dispatcher: it gives each free robot the scenario's next task.
//!
//! **Inputs:** the sessions, their robots, and the traffic report.
//!
//! **Outputs:** decisions that give tasks, add to a session's report, and retire its robots.
//!
//! **Invariant:** a task is created in the same decision that counts it in its session, and every
//! robot of a session that has ended is retired.

use std::collections::BTreeMap;

use chrono::TimeDelta;

use super::{Decision, Inputs, Transaction, dispatch::unavailability, tasks::InternalTask};
use crate::{
    DateTime, Refusal, SimSessionId,
    map::MapVersion,
    robot::{self, Robot},
    sim::{Command, Congestion, Measurement, SimSession, SimStatus},
    task::TaskAction,
};

const REPORT_INTERVAL: TimeDelta = TimeDelta::seconds(2);

#[derive(Default)]
pub struct Simulations {
    meters: BTreeMap<SimSessionId, Meter>,
    ticked_at: Option<DateTime>,
}

impl Simulations {
    /// Each decision commits independently.
    pub fn tick(&mut self, inputs: &Inputs) -> Vec<Decision> {
        let elapsed = match self.ticked_at {
            Some(ticked_at) => inputs.now - ticked_at,
            None => TimeDelta::zero(),
        };
        self.ticked_at = Some(inputs.now);
        self.meters.retain(|id, _| !has_ended(inputs, id));

        let mut decisions = Vec::new();
        for robot in inputs.fleet.all::<Robot>() {
            if robot.simulation.is_some_and(|id| has_ended(inputs, &id)) {
                decisions.extend(inputs.decide(|transaction| retire(transaction, robot)));
            }
        }
        for session in inputs.fleet.all::<SimSession>() {
            if session.status == SimStatus::Running {
                decisions.extend(self.run_session(inputs, session, elapsed));
            }
        }
        decisions
    }

    fn run_session(
        &mut self,
        inputs: &Inputs,
        session: &SimSession,
        elapsed: TimeDelta,
    ) -> Option<Decision> {
        let graph = inputs.fleet.graph(session.map_version_id)?;
        let meter = self
            .meters
            .entry(session.sim_session_id)
            .or_insert_with(|| Meter::starting_at(inputs.now));
        meter.measure(inputs, session, elapsed);
        let due_measurement = meter.take_if_due(inputs.now);

        inputs.decide(|transaction| {
            give_tasks(transaction, inputs, session, &graph.map)?;
            if let Some(measurement) = due_measurement {
                add_to_report(transaction, session, measurement)?;
            }
            Ok(())
        })
    }
}

/// Adds up the time and the waits that are not yet in a session's report.
struct Meter {
    measurement: Measurement,
    since: DateTime,
}

impl Meter {
    fn starting_at(since: DateTime) -> Self {
        Self {
            measurement: Measurement::default(),
            since,
        }
    }

    fn measure(&mut self, inputs: &Inputs, session: &SimSession, elapsed: TimeDelta) {
        let simulated_seconds = elapsed.as_seconds_f64() * session.speed_multiplier;
        self.measurement.seconds += simulated_seconds;

        for robot_id in &session.robot_ids {
            let Some(wait) = inputs.traffic.wait_of(robot_id) else {
                continue;
            };
            let at_node = self.measurement.waits.entry(wait.node_id);
            let congestion = at_node.or_insert_with(|| Congestion {
                node_id: wait.node_id,
                name: wait.node_name.clone(),
                waiting_seconds: 0.0,
            });
            congestion.waiting_seconds += simulated_seconds;
        }
    }

    /// Hands out the measurement and starts afresh, if it is time for a report.
    fn take_if_due(&mut self, now: DateTime) -> Option<Measurement> {
        if now - self.since < REPORT_INTERVAL {
            return None;
        }
        self.since = now;
        Some(std::mem::take(&mut self.measurement))
    }
}

/// A session leaves the working set when it ends.
fn has_ended(inputs: &Inputs, id: &SimSessionId) -> bool {
    inputs.fleet.get::<SimSession>(id).is_none()
}

fn retire(transaction: &mut Transaction, robot: &Robot) -> Result<(), Refusal> {
    if let Some(task) = transaction.fleet.active_task_of(&robot.robot_id) {
        transaction.control_task(task.task_id, TaskAction::Cancel)?;
    }
    transaction.execute::<Robot>(&robot.robot_id, robot::Command::Retire)?;
    Ok(())
}

/// Gives each free robot of the session a task, while the scenario has any left.
fn give_tasks(
    transaction: &mut Transaction,
    inputs: &Inputs,
    session: &SimSession,
    map: &MapVersion,
) -> Result<(), Refusal> {
    let session_id = session.sim_session_id;
    for robot_id in &session.robot_ids {
        let Some(robot) = inputs.fleet.get::<Robot>(robot_id) else {
            continue;
        };
        if unavailability(inputs, robot).is_some() {
            continue;
        }

        // The transaction's copy of the session counts the tasks that this loop has added.
        let current = transaction.fleet.require::<SimSession>(&session_id)?;
        let Some([from, to]) = current.next_task(map) else {
            break;
        };
        transaction.execute::<SimSession>(&session_id, Command::AddTask)?;
        let task = InternalTask::Carry { from, to };
        transaction.give_internal_task(robot, session.map_version_id, task)?;
    }
    Ok(())
}

fn add_to_report(
    transaction: &mut Transaction,
    session: &SimSession,
    mut measurement: Measurement,
) -> Result<(), Refusal> {
    measurement.open_tasks = session
        .robot_ids
        .iter()
        .filter_map(|id| transaction.fleet.active_task_of(id))
        .filter(|task| !task.makes_way())
        .count();
    transaction.execute::<SimSession>(&session.sim_session_id, Command::Measure(measurement))?;
    Ok(())
}
