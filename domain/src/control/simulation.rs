//! Gives the robots of each simulation session their tasks, keeps its report, and clears up when it ends.

use std::collections::BTreeMap;

use chrono::TimeDelta;

use super::{Decision, Inputs, Transaction, dispatch::unavailability, tasks::InternalTask};
use crate::{
    DateTime, Refusal, SimSessionId,
    map::MapVersion,
    robot::Robot,
    sim::{Command, Congestion, Measurement, SimSession, SimStatus},
    task::TaskAction,
};

const REPORT_INTERVAL: TimeDelta = TimeDelta::seconds(2);

struct Unreported {
    measurement: Measurement,
    since: DateTime,
}

#[derive(Default)]
pub struct Simulations {
    unreported: BTreeMap<SimSessionId, Unreported>,
    ticked_at: Option<DateTime>,
}

impl Simulations {
    /// Each decision stands by itself.
    pub fn tick(&mut self, inputs: &Inputs) -> Vec<Decision> {
        let elapsed = self
            .ticked_at
            .replace(inputs.now)
            .map_or(TimeDelta::zero(), |before| inputs.now - before);
        self.unreported
            .retain(|id, _| inputs.fleet.get::<SimSession>(id).is_some());
        let has_ended = |robot: &&Robot| {
            robot
                .simulation
                .is_some_and(|id| inputs.fleet.get::<SimSession>(&id).is_none())
        };
        let left_over = inputs.fleet.all::<Robot>().filter(has_ended);
        let mut decisions: Vec<Decision> = left_over
            .filter_map(|robot| inputs.decide(|transaction| retire(transaction, robot)))
            .collect();

        for session in inputs
            .fleet
            .all::<SimSession>()
            .filter(|session| session.status == SimStatus::Running)
        {
            let Some(graph) = inputs.fleet.graph(session.map_version_id) else {
                continue;
            };
            let fresh = || Unreported {
                measurement: Measurement::default(),
                since: inputs.now,
            };
            let unreported = self
                .unreported
                .entry(session.sim_session_id)
                .or_insert_with(fresh);
            measure(&mut unreported.measurement, inputs, session, elapsed);
            let due = (inputs.now - unreported.since >= REPORT_INTERVAL)
                .then(|| std::mem::replace(unreported, fresh()));
            decisions.extend(inputs.decide(|transaction| {
                give_tasks(transaction, inputs, session, &graph.map)?;
                due.map_or(Ok(()), |due| report(transaction, session, due.measurement))
            }));
        }
        decisions
    }
}

fn retire(transaction: &mut Transaction, robot: &Robot) -> Result<(), Refusal> {
    if let Some(task) = transaction.fleet.active_task_of(&robot.robot_id) {
        transaction.control_task(task.task_id, TaskAction::Cancel)?;
    }
    transaction
        .execute::<Robot>(&robot.robot_id, crate::robot::Command::Retire)
        .map(drop)
}

fn measure(
    measurement: &mut Measurement,
    inputs: &Inputs,
    session: &SimSession,
    elapsed: TimeDelta,
) {
    let seconds = elapsed.as_seconds_f64() * session.speed_multiplier;
    measurement.seconds += seconds;
    for wait in session
        .robot_ids
        .iter()
        .filter_map(|id| inputs.traffic.wait_of(id))
    {
        let none = || Congestion {
            node_id: wait.node_id,
            name: wait.node_name.clone(),
            waiting_seconds: 0.0,
        };
        measurement
            .waits
            .entry(wait.node_id)
            .or_insert_with(none)
            .waiting_seconds += seconds;
    }
}

fn give_tasks(
    transaction: &mut Transaction,
    inputs: &Inputs,
    session: &SimSession,
    map: &MapVersion,
) -> Result<(), Refusal> {
    let id = session.sim_session_id;
    let robots = session
        .robot_ids
        .iter()
        .filter_map(|id| inputs.fleet.get::<Robot>(id));
    for robot in robots.filter(|robot| unavailability(inputs, robot).is_none()) {
        let Some([from, to]) = transaction.fleet.require::<SimSession>(&id)?.next_task(map) else {
            break;
        };
        transaction.execute::<SimSession>(&id, Command::AddTask)?;
        transaction.give_internal_task(
            robot,
            session.map_version_id,
            InternalTask::Carry { from, to },
        )?;
    }
    Ok(())
}

fn report(
    transaction: &mut Transaction,
    session: &SimSession,
    measurement: Measurement,
) -> Result<(), Refusal> {
    let tasks = session
        .robot_ids
        .iter()
        .filter_map(|id| transaction.fleet.active_task_of(id));
    let open_tasks = tasks.filter(|task| !task.makes_way()).count();
    let command = Command::Measure(Measurement {
        open_tasks,
        ..measurement
    });
    transaction
        .execute::<SimSession>(&session.sim_session_id, command)
        .map(drop)
}
