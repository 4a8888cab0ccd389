//! The levels of charge that the controllers go by. A robot that reports none is at none of them.

use chrono::TimeDelta;

use super::Inputs;
use crate::{
    map::PointType,
    policy::Charging,
    robot::{Condition, Robot, Service},
};

/// With no more charge than this, a robot gets only a task to charge.
const EMPTY_PCT: f64 = 5.0;
/// With less than this and no charging policy, it gets only tasks that name it.
const LOW_PCT: f64 = 20.0;
/// A robot that has just come online may say its charge before its map.
const TIME_TO_REPORT_MAP: TimeDelta = TimeDelta::seconds(5);

pub(super) fn is_empty(condition: Condition<'_>) -> bool {
    condition.battery_pct().is_some_and(|pct| pct <= EMPTY_PCT)
}

pub(super) fn is_low(condition: Condition<'_>) -> bool {
    condition.battery_pct().is_some_and(|pct| pct < LOW_PCT)
}

/// A robot that has less needs a person. Under a policy, one that is merely critical is on its way
/// to a charger or waits for one.
pub(super) fn alert_pct(inputs: &Inputs, robot: &Robot) -> f64 {
    let may_yet_get_a_policy = !inputs.fleet.policies_by_map.is_empty()
        && robot.map().is_none()
        && inputs.is_recent(Some(robot.since), TIME_TO_REPORT_MAP);
    if may_yet_get_a_policy {
        return EMPTY_PCT;
    }
    let Some(charging) = inputs.fleet.policy_for(robot).charging else {
        return LOW_PCT;
    };
    let condition = inputs.condition(robot);
    let is_critical = is_critical(condition, charging);
    if is_critical && !can_be_sent_to_charge(inputs, robot) {
        return charging.critical_percent;
    }
    charging.reserve_percent()
}

pub(super) fn is_critical(condition: Condition<'_>, charging: Charging) -> bool {
    condition
        .battery_pct()
        .is_some_and(|pct| pct < charging.critical_percent)
}

fn can_be_sent_to_charge(inputs: &Inputs, robot: &Robot) -> bool {
    let graph = robot
        .map()
        .and_then(|map| inputs.fleet.graph_in_use(robot, map));
    let has_charger = graph.is_none_or(|graph| {
        graph
            .map
            .points()
            .any(|(_, point)| point.r#type == PointType::Charge)
    });
    has_charger && robot.service == Service::InService
}
