//! Asks each device of a floor for what robots need of it, and tells the planner what it is ready
//! for.
//!
//! **Invariant:** a device is asked for something else only while no robot has a grant through it,
//! and from that moment on it counts as not ready. So a request that is on its way into the log
//! can't close a door on a robot.

use std::collections::{BTreeMap, BTreeSet};

use chrono::TimeDelta;

use crate::{
    DateTime, RobotId,
    control::{Decision, FloorKey, Inputs, devices::Standing},
    device::{DeviceAction, DeviceRequest, DeviceRequests},
    map::{Device, DeviceKind, Graph, MapName},
    traffic::{Demand, Opening, Planner, Urgency},
};

/// A request that has not shown up in the log after this long is proposed again.
const COMMIT_TIMEOUT: TimeDelta = TimeDelta::seconds(1);
/// How often a request is sent again: while it has no answer, while the device is at it, and while
/// the device is out of order.
const UNANSWERED_INTERVAL: TimeDelta = TimeDelta::seconds(1);
const WORKING_INTERVAL: TimeDelta = TimeDelta::seconds(3);
const FAULTY_INTERVAL: TimeDelta = TimeDelta::seconds(5);
/// A device is asked this much earlier than it takes to get ready, so that a grant is there before
/// the robot has to brake.
const LEAD_SECONDS: f64 = 6.0;
/// One that is ready stays so for a robot that is due within this many times as long.
const LEADS_TO_STAY_READY: f64 = 2.0;

#[derive(Default)]
pub(super) struct Devices {
    /// By the name of the device.
    proposals: BTreeMap<String, Proposal>,
    sent_at: BTreeMap<String, DateTime>,
}

/// A request that has been decided, and has not shown up in the log.
struct Proposal {
    decision: Decision,
    proposed_at: DateTime,
    /// What it was decided on. Once that has changed, it has committed or never will.
    sequence: i64,
}

/// One device, in one tick.
struct Turn<'a> {
    inputs: &'a Inputs,
    graph: &'a Graph,
    map: &'a MapName,
    device: &'a Device,
    requests: Option<&'a DeviceRequests>,
    standing: Standing,
}

enum Wish<'a> {
    Keep,
    OpenFor(&'a Demand),
    Release,
}

impl Devices {
    /// Tells the planner which devices are ready, and which are out of order. Returns what is wrong
    /// with each device that a person should look at, by its name.
    pub(super) fn observe(
        &mut self,
        planner: &mut Planner,
        inputs: &Inputs,
        map: &MapName,
    ) -> BTreeMap<String, String> {
        self.proposals.retain(|name, proposal| {
            inputs.fleet.sequence::<DeviceRequests>(name) == proposal.sequence
        });

        let graph = planner.graph().clone();
        let mut openings = BTreeMap::new();
        let mut faulty = BTreeSet::new();
        let mut complaints = BTreeMap::new();
        for (index, device) in graph.network.building.devices.iter().enumerate() {
            let turn = Turn::new(inputs, &graph, map, device);
            if let Some(complaint) = turn.standing.complaint() {
                let kind = device.kind.to_string().to_lowercase();
                let name = &device.name;
                complaints.insert(name.clone(), format!("The {kind} \"{name}\" {complaint}"));
            }
            if turn.is_out_of_order() {
                faulty.insert(index);
            } else if turn.standing == Standing::Done
                && !self.proposals.contains_key(&device.name)
                && let Some(opening) = turn.asked_opening()
            {
                openings.insert(index, opening);
            }
        }
        planner.set_devices(openings, faulty);
        complaints
    }

    /// The requests that follow from the planner's grants and plans, and the repeats that are due.
    pub(super) fn ask(
        &mut self,
        planner: &Planner,
        inputs: &Inputs,
        map: &MapName,
    ) -> Vec<Decision> {
        let graph = planner.graph();
        let devices = &graph.network.building.devices;
        if devices.is_empty() {
            return Vec::new();
        }

        let mut demands = planner.demands();
        let mut decisions = Vec::new();
        for (index, device) in devices.iter().enumerate() {
            let turn = Turn::new(inputs, graph, map, device);
            let demands = demands.remove(&index).unwrap_or_default();
            decisions.extend(self.take_turn(&turn, &demands));
        }
        decisions
    }

    fn take_turn(&mut self, turn: &Turn<'_>, demands: &[Demand]) -> Option<Decision> {
        let inputs = turn.inputs;
        let name = &turn.device.name;
        if let Some(proposal) = self.proposals.get_mut(name) {
            if inputs.is_too_soon(Some(proposal.proposed_at), COMMIT_TIMEOUT) {
                return None;
            }
            proposal.proposed_at = inputs.now;
            return Some(proposal.decision.clone());
        }
        if turn.is_taken_by_another_floor() {
            return None;
        }

        let request = match turn.wish(demands) {
            Wish::Keep => return self.repeat_if_due(turn),
            Wish::OpenFor(demand) => turn.opening_request(demand),
            Wish::Release => turn.releasing_request()?,
        };
        let decision = inputs.decide(|transaction| transaction.ask_device(request))?;
        let proposal = Proposal {
            decision: decision.clone(),
            proposed_at: inputs.now,
            sequence: inputs.fleet.sequence::<DeviceRequests>(name),
        };
        self.proposals.insert(name.clone(), proposal);
        self.sent_at.insert(name.clone(), inputs.now);
        Some(decision)
    }

    fn repeat_if_due(&mut self, turn: &Turn<'_>) -> Option<Decision> {
        let inputs = turn.inputs;
        let request = &turn.requests?.last;
        let interval = match turn.standing {
            Standing::Done => return None,
            Standing::Unanswered => UNANSWERED_INTERVAL,
            Standing::Working => WORKING_INTERVAL,
            Standing::Silent | Standing::Stuck | Standing::ReportsFault => FAULTY_INTERVAL,
        };
        if inputs.is_too_soon(self.sent_at.get(&request.device_name).copied(), interval) {
            return None;
        }
        self.sent_at.insert(request.device_name.clone(), inputs.now);
        inputs.decide(|transaction| transaction.ask_device_again(request))
    }
}

/// The last request of a lift, if that has called it to a level at which it now stands ready.
pub(super) fn answered_call<'a>(inputs: &'a Inputs, lift: &Device) -> Option<&'a DeviceRequest> {
    let request = &inputs.fleet.get::<DeviceRequests>(&lift.name)?.last;
    let is_there =
        request.action == DeviceAction::Call && inputs.standing_of(lift) == Standing::Done;
    is_there.then_some(request)
}

impl<'a> Turn<'a> {
    fn new(inputs: &'a Inputs, graph: &'a Graph, map: &'a MapName, device: &'a Device) -> Self {
        Self {
            inputs,
            graph,
            map,
            device,
            requests: inputs.fleet.get(&device.name),
            standing: inputs.standing_of(device),
        }
    }

    /// The last request, if that is to make the device ready.
    fn open_request(&self) -> Option<&DeviceRequest> {
        let last = self.requests.map(|requests| &requests.last);
        last.filter(|request| request.action.opens())
    }

    /// What this floor has asked the device to be ready for.
    fn asked_opening(&self) -> Option<Opening> {
        let request = self.open_request()?;
        if request.map != *self.map || request.action != DeviceAction::to_open(self.device.kind) {
            return None;
        }
        let elevation_meters = match &request.level {
            Some(name) => Some(self.graph.map.level_named(name)?.elevation_meters),
            None => None,
        };
        Some(self.opening(&request.robot_id, elevation_meters))
    }

    fn opening(&self, robot_id: &RobotId, elevation_meters: Option<f64>) -> Opening {
        let is_for_one_robot = self.device.kind == DeviceKind::Station;
        Opening {
            elevation_meters,
            robot_id: is_for_one_robot.then(|| robot_id.clone()),
        }
    }

    /// One that has only not answered a release is worth a try.
    fn is_out_of_order(&self) -> bool {
        match self.standing {
            Standing::Done | Standing::Unanswered | Standing::Working => false,
            Standing::Silent | Standing::Stuck => self.open_request().is_some(),
            Standing::ReportsFault => true,
        }
    }

    /// Two maps may have the same device. A floor has it until that releases it, or has no robots.
    fn is_taken_by_another_floor(&self) -> bool {
        let Some(request) = self.requests.map(|requests| &requests.last) else {
            return false;
        };
        let floor = FloorKey {
            map: request.map.clone(),
            simulation: None,
        };
        request.map != *self.map
            && request.action.opens()
            && self.inputs.fleet.floors().contains_key(&floor)
    }

    fn wish<'demand>(&self, demands: &'demand [Demand]) -> Wish<'demand> {
        let asked = self.asked_opening();
        // It stays out of order until it has done what it was asked, which is how that is noticed.
        if self.is_out_of_order() || self.is_about_to_close() {
            return Wish::Keep;
        }
        if let Some(asked) = &asked
            && demands.iter().any(|demand| self.holds(demand, asked))
        {
            return Wish::Keep;
        }

        let is_asked_for = |demand: &Demand| {
            asked == Some(self.opening(&demand.robot_id, demand.elevation_meters))
        };
        let is_lift_occupied = self.device.kind == DeviceKind::Lift
            && demands
                .iter()
                .any(|demand| demand.urgency == Urgency::Inside);
        let is_prepared_for_another = self.device.kind == DeviceKind::Station && asked.is_some();
        match self.next_to_serve(demands, is_asked_for) {
            Some(next) if is_asked_for(next) => Wish::Keep,
            Some(_) if is_prepared_for_another => Wish::Release,
            Some(next) => Wish::OpenFor(next),
            None if is_lift_occupied || self.open_request().is_none() => Wish::Keep,
            None => Wish::Release,
        }
    }

    /// A device that names no request could be taken to be ready again by what it said before it
    /// closed. So a release gets a moment to be answered.
    fn is_about_to_close(&self) -> bool {
        let asked_at = self.requests.map(|requests| requests.asked_at);
        self.open_request().is_none()
            && self.standing == Standing::Unanswered
            && self.inputs.is_recent(asked_at, UNANSWERED_INTERVAL)
    }

    /// Whether a robot needs the device to stay as it was asked.
    fn holds(&self, demand: &Demand, asked: &Opening) -> bool {
        match demand.urgency {
            Urgency::InTheWay => demand.elevation_meters == asked.elevation_meters,
            Urgency::Inside => {
                let is_at_work = self.inputs.fleet.work_of(&demand.robot_id).is_some();
                asked.robot_id.as_ref() == Some(&demand.robot_id) && is_at_work
            }
            Urgency::Riding | Urgency::DueIn(_) => false,
        }
    }

    /// The first demand in the planner's order, if its time has come.
    fn next_to_serve<'demand>(
        &self,
        demands: &'demand [Demand],
        is_asked_for: impl Fn(&Demand) -> bool,
    ) -> Option<&'demand Demand> {
        let due = demands.iter().filter_map(|demand| match demand.urgency {
            Urgency::Riding => Some((f64::MIN, demand)),
            Urgency::DueIn(seconds) => Some((seconds, demand)),
            Urgency::InTheWay | Urgency::Inside => None,
        });
        let (seconds, first) = due.min_by(|(one, _), (other, _)| one.total_cmp(other))?;

        let mut lead_seconds = self.device.wait_seconds() + LEAD_SECONDS;
        if is_asked_for(first) {
            lead_seconds *= LEADS_TO_STAY_READY;
        }
        (seconds <= lead_seconds).then_some(first)
    }

    fn opening_request(&self, demand: &Demand) -> DeviceRequest {
        let level = demand
            .elevation_meters
            .and_then(|meters| self.graph.map.level_at(meters));
        let task = self.inputs.fleet.work_of(&demand.robot_id);
        DeviceRequest {
            request_id: self.inputs.id_source().next(self.inputs.now),
            device_name: self.device.name.clone(),
            action: DeviceAction::to_open(self.device.kind),
            level: level.map(|level| level.name.clone()),
            map: self.map.clone(),
            robot_id: demand.robot_id.clone(),
            task_id: task.map(|task| task.task_id),
            correlation_id: task.map(|task| task.correlation_id.clone()),
        }
    }

    fn releasing_request(&self) -> Option<DeviceRequest> {
        Some(DeviceRequest {
            request_id: self.inputs.id_source().next(self.inputs.now),
            action: DeviceAction::to_release(self.device.kind),
            level: None,
            map: self.map.clone(),
            ..self.open_request()?.clone()
        })
    }
}
