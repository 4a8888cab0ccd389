//! Takes one rule's guard away, to show that the checker notices when the rule is broken.
//!
//! The controllers have no switch for that. So this keeps from them what the guard goes by, or
//! drops what it decides. With no rule unguarded, everything passes through as it is.

use std::collections::BTreeMap;

use chrono::TimeDelta;
use retrace_domain::{
    DateTime, Entity, RobotId,
    alert::Alert,
    control::{Decision, Entry, Inputs, Record},
    robot::{Pose, Reading, ReportedMode, Robot, RobotState},
    traffic::hold::TrafficHold,
};
use serde_json::Value;

use crate::{Rule, Site, link::Packet, site::TaughtMission};

/// A faked reading is dated this far ahead, so that it is newer than every real one.
const FAKED_READING_LEAD: TimeDelta = TimeDelta::milliseconds(1);
/// A faked entity has this sequence, so that it replaces the real one.
const FAKED_SEQUENCE: i64 = i64::MAX;

pub(crate) struct Guards {
    unguarded: Option<Rule>,
    /// When a version of the map was last activated.
    pub(crate) activated_at: DateTime,
    /// Where the robots that were carried elsewhere stood before.
    pub(crate) former_poses: BTreeMap<RobotId, Pose>,
    taught_elsewhere: TaughtMission,
}

impl Guards {
    pub(crate) fn new(unguarded: Option<Rule>, site: &Site) -> Self {
        Self {
            unguarded,
            activated_at: DateTime::UNIX_EPOCH,
            former_poses: BTreeMap::new(),
            taught_elsewhere: site.taught_elsewhere.clone(),
        }
    }

    pub(crate) fn filter_traffic_inputs(&self, mut inputs: Inputs) -> Inputs {
        if self.is_unguarded(Rule::OneFloor) {
            self.hide_holds_from_before_activation(&mut inputs);
        }
        if self.is_unguarded(Rule::SpaceIsKept) {
            self.show_former_poses(&mut inputs);
        }
        inputs
    }

    pub(crate) fn filter_dispatch_inputs(&self, mut inputs: Inputs) -> Inputs {
        if self.is_unguarded(Rule::OnlyFitRobots) {
            show_all_robots_as_idle(&mut inputs);
        }
        if self.is_unguarded(Rule::MissionKnowsItsMap) {
            let TaughtMission { pin, mut plan } = self.taught_elsewhere.clone();
            plan.taught_on.clear();
            inputs.fleet.add_plan(pin, plan);
        }
        inputs
    }

    pub(crate) fn filter_decision(&self, mut decision: Decision) -> Decision {
        if self.is_unguarded(Rule::EvidenceBeatsReport) {
            drop_records(&mut decision, reports_a_position_mismatch);
        }
        // A decision that does more than explain a wait is left whole.
        if self.is_unguarded(Rule::NoSilentWait) && decision.records().count() <= 1 {
            drop_records(&mut decision, explains_a_wait);
        }
        decision
    }

    /// A robot can tell that motion was asked for before a stop only by its time.
    pub(crate) fn filter_motion(&self, mut motion: Packet) -> Packet {
        if self.is_unguarded(Rule::StopWins)
            && let Ok(Value::Object(mut envelope)) = serde_json::from_slice(&motion.body)
        {
            envelope.remove("ts");
            motion.body = Value::Object(envelope).to_string().into_bytes();
        }
        motion
    }

    fn is_unguarded(&self, rule: Rule) -> bool {
        self.unguarded == Some(rule)
    }

    fn hide_holds_from_before_activation(&self, inputs: &mut Inputs) {
        let older: Vec<TrafficHold> = inputs
            .fleet
            .all::<TrafficHold>()
            .filter(|hold| hold.start_time < self.activated_at)
            .cloned()
            .collect();
        for mut hold in older {
            hold.released_at = Some(inputs.now);
            inputs.fleet.track(hold, FAKED_SEQUENCE);
        }
    }

    fn show_former_poses(&self, inputs: &mut Inputs) {
        for (robot_id, &pose) in &self.former_poses {
            let reading = Reading {
                pose: Some(pose),
                ..Reading::default()
            };
            fake_reading(inputs, robot_id, reading);
        }
    }
}

fn show_all_robots_as_idle(inputs: &mut Inputs) {
    let robot_ids: Vec<RobotId> = inputs.fleet.all::<Robot>().map(Entity::id).collect();
    for robot_id in robot_ids {
        let reading = Reading {
            mode: Some(ReportedMode::Idle),
            ..Reading::default()
        };
        fake_reading(inputs, &robot_id, reading);
    }
}

/// Lays a reading over all that the robot has really said.
fn fake_reading(inputs: &mut Inputs, robot_id: &RobotId, reading: Reading) {
    let mut state = RobotState::default();
    state.observe(inputs.now + FAKED_READING_LEAD, reading);
    inputs.observations.recall(robot_id, state);
}

fn drop_records(decision: &mut Decision, is_dropped: fn(&Record) -> bool) {
    decision.entries.retain(|(_, entry)| match entry {
        Entry::Record(record) => !is_dropped(record),
        Entry::Message(_) | Entry::DeviceMessage(_) => true,
    });
}

fn reports_a_position_mismatch(record: &Record) -> bool {
    let mut events = record.events.iter();
    events.any(|event| event.payload.contains("position_mismatch"))
}

fn explains_a_wait(record: &Record) -> bool {
    let mut events = record.events.iter();
    record.aggregate_type == Alert::TYPE || events.any(|event| event.event_type == "TaskHeldUp")
}
