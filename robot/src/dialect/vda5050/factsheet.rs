//! Writes a robot's `factsheet`. The two major versions name nearly all of it differently.

use std::collections::BTreeMap;

use retrace_vda5050::Version;
use serde_json::{Value, json};

use crate::{order::NODE_ACTIONS, runtime::Runtime};

/// The runtime does not know its body, so it states the largest square that can turn in the room
/// that the fleet gives a robot with no footprint.
const SIZE_METERS: f64 = 0.49;
const INSTANT_ACTIONS: [&str; 7] = [
    "startPause",
    "stopPause",
    "cancelOrder",
    "stateRequest",
    "factsheetRequest",
    "startCharging",
    "stopCharging",
];

pub(super) fn write(robot: &Runtime) -> Value {
    let series_name = robot.config.model.as_deref().unwrap_or("runtime");
    match robot.config.vda5050.version() {
        Version::V2_0 | Version::V2_1 => write_v2(robot, series_name),
        Version::V3_0 => write_v3(robot, series_name),
    }
}

fn write_v2(robot: &Runtime, series_name: &str) -> Value {
    let limits = robot.drive.limits;
    json!({
        "typeSpecification": {
            "seriesName": series_name,
            "agvKinematic": "DIFF",
            "agvClass": "CARRIER",
            "maxLoadMass": 0,
            "localizationTypes": ["DMC"],
            "navigationTypes": ["AUTONOMOUS"],
        },
        "physicalParameters": {
            "speedMin": 0,
            "speedMax": limits.speed,
            "accelerationMax": limits.accel,
            "decelerationMax": limits.decel,
            "heightMax": SIZE_METERS,
            "width": SIZE_METERS,
            "length": SIZE_METERS,
        },
        "protocolLimits": {
            "maxStringLens": {},
            "maxArrayLens": {},
            "timing": {"minOrderInterval": 0, "minStateInterval": 0},
        },
        "protocolFeatures": {
            "optionalParameters": optional_parameters("order.edges.maxSpeed"),
            "agvActions": actions(&["initPosition"]),
        },
        "agvGeometry": {},
        "loadSpecification": {},
    })
}

fn write_v3(robot: &Runtime, series_name: &str) -> Value {
    let limits = robot.drive.limits;
    let mut actions = actions(&["initializePosition", "clearInstantActions"]);
    for action in &mut actions {
        action["pauseAllowed"] = json!(true);
        action["cancelAllowed"] = json!(true);
    }
    json!({
        "typeSpecification": {
            "seriesName": series_name,
            "mobileRobotKinematics": "DIFFERENTIAL",
            "mobileRobotClass": "CARRIER",
            "maximumLoadMass": 0,
            "localizationTypes": ["DMC"],
            "navigationTypes": ["FREELY_NAVIGATING"],
        },
        "physicalParameters": {
            "minimumSpeed": 0,
            "maximumSpeed": limits.speed,
            "maximumAcceleration": limits.accel,
            "maximumDeceleration": limits.decel,
            "minimumHeight": SIZE_METERS,
            "maximumHeight": SIZE_METERS,
            "width": SIZE_METERS,
            "length": SIZE_METERS,
        },
        "protocolLimits": {
            "maximumStringLengths": {},
            "maximumArrayLengths": {},
            "timing": {"minimumOrderInterval": 0, "minimumStateInterval": 0},
        },
        "protocolFeatures": {
            "optionalParameters": optional_parameters("order.edges.maximumSpeed"),
            "mobileRobotActions": actions,
        },
        "mobileRobotGeometry": {},
        "loadSpecification": {},
    })
}

fn optional_parameters(speed_limit: &str) -> Vec<Value> {
    let supported = [
        "order.nodes.nodePosition.theta",
        "order.nodes.nodePosition.allowedDeviationXY",
        "order.edges.trajectory",
        speed_limit,
    ];
    let entry = |parameter| json!({"parameter": parameter, "support": "SUPPORTED"});
    supported.map(entry).into()
}

/// `more_instant` are those that only this version has.
fn actions(more_instant: &[&str]) -> Vec<Value> {
    let mut scopes_by_type: BTreeMap<&str, Vec<&str>> = BTreeMap::new();
    for action_type in NODE_ACTIONS {
        scopes_by_type.entry(action_type).or_default().push("NODE");
    }
    for &action_type in INSTANT_ACTIONS.iter().chain(more_instant) {
        scopes_by_type
            .entry(action_type)
            .or_default()
            .push("INSTANT");
    }
    let entry = |(action_type, scopes)| json!({"actionType": action_type, "actionScopes": scopes});
    scopes_by_type.into_iter().map(entry).collect()
}
