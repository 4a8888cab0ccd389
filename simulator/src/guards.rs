//! Takes one rule's guard away, by keeping from the controllers what it goes by, or by dropping what it decides.
//! The controllers themselves have no switch for that.

use std::collections::BTreeMap;

use chrono::TimeDelta;
use retrace_domain::{
    DateTime, Entity, RobotId,
    alert::Alert,
    control::{Decision, Entry, Inputs, Record},
    mission::{Pin, Plan},
    robot::{Pose, Reading, ReportedMode, Robot, RobotState},
    traffic::hold::TrafficHold,
};

use crate::{Rule, Site, link::Packet};

pub(crate) struct Guards {
    unguarded: Option<Rule>,
    /// When a version of the map was last activated.
    pub(crate) activated_at: DateTime,
    /// Where the robots that were carried elsewhere stood before.
    pub(crate) former_poses: BTreeMap<RobotId, Pose>,
    taught_elsewhere: (Pin, Plan),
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

    pub(crate) fn inputs_for_traffic(&self, mut inputs: Inputs) -> Inputs {
        if self.unguarded == Some(Rule::OneFloor) {
            let older: Vec<TrafficHold> = inputs
                .fleet
                .all::<TrafficHold>()
                .filter(|hold| hold.start_time < self.activated_at)
                .cloned()
                .collect();
            for hold in older {
                inputs.fleet.track(
                    TrafficHold {
                        released_at: Some(inputs.now),
                        ..hold
                    },
                    i64::MAX,
                );
            }
        }
        if self.unguarded == Some(Rule::SpaceIsKept) {
            for (robot, &pose) in &self.former_poses {
                make_believe(
                    &mut inputs,
                    robot,
                    Reading {
                        pose: Some(pose),
                        ..Reading::default()
                    },
                );
            }
        }
        inputs
    }

    pub(crate) fn inputs_for_dispatch(&self, mut inputs: Inputs) -> Inputs {
        if self.unguarded == Some(Rule::OnlyFitRobots) {
            let robots: Vec<RobotId> = inputs.fleet.all::<Robot>().map(Entity::id).collect();
            for robot in robots {
                make_believe(
                    &mut inputs,
                    &robot,
                    Reading {
                        mode: Some(ReportedMode::Idle),
                        ..Reading::default()
                    },
                );
            }
        }
        if self.unguarded == Some(Rule::MissionKnowsItsMap) {
            let (pin, mut plan) = self.taught_elsewhere.clone();
            plan.taught_on.clear();
            inputs.fleet.add_plan(pin, plan);
        }
        inputs
    }

    pub(crate) fn filter(&self, mut decision: Decision) -> Decision {
        let is_dropped = |record: &Record| match self.unguarded {
            Some(Rule::EvidenceBeatsReport) => record
                .events
                .iter()
                .any(|event| event.payload.contains("position_mismatch")),
            Some(Rule::NoSilentWait) => {
                record.aggregate_type == Alert::TYPE
                    || record
                        .events
                        .iter()
                        .any(|event| event.event_type == "TaskHeldUp")
            }
            Some(_) | None => false,
        };
        let has_other_records = decision.records().count() > 1;
        if self.unguarded != Some(Rule::NoSilentWait) || !has_other_records {
            decision
                .entries
                .retain(|(_, entry)| !matches!(entry, Entry::Record(record) if is_dropped(record)));
        }
        decision
    }

    /// A robot can tell that motion was asked for before a stop only by its time.
    pub(crate) fn on_its_way(&self, mut motion: Packet) -> Packet {
        if self.unguarded == Some(Rule::StopWins)
            && let Ok(serde_json::Value::Object(mut envelope)) =
                serde_json::from_slice(&motion.body)
        {
            envelope.remove("ts");
            motion.body = serde_json::Value::Object(envelope).to_string().into_bytes();
        }
        motion
    }
}

/// Lays a reading over all that the robot has really said.
fn make_believe(inputs: &mut Inputs, robot: &RobotId, reading: Reading) {
    let mut state = RobotState::default();
    state.observe(inputs.now + TimeDelta::milliseconds(1), reading);
    inputs.observations.recall(robot, state);
}
