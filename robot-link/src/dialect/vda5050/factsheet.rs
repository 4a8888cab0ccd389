//! Reads a factsheet. A value that makes no sense is taken as not given.

use retrace_domain::{robot::MAX_MAGNITUDE, vehicle_order::Factsheet};
use retrace_vda5050 as wire;

use super::word;
use crate::dialect::text::{clean, clean_optional};

const MAX_ACTION_TYPES: usize = 500;
/// An order that leads anywhere has this many nodes.
const FEWEST_NODES: usize = 2;
/// The arrays that limit an order, each with how many more nodes than entries it allows.
const NODE_LIMITS: [(&str, usize); 4] = [
    ("order.nodes", 0),
    ("order.edges", 1),
    ("state.nodeStates", 0),
    ("state.edgeStates", 1),
];

pub(super) fn read(sheet: wire::Factsheet) -> Factsheet {
    let physical = &sheet.physical_parameters;
    let features = &sheet.protocol_features;
    let takes = |field: &str| {
        let mut listed = features.optional_parameters.iter();
        listed.any(|optional| word(&optional.parameter).ends_with(field))
    };
    let navigation_types = &sheet.type_specification.navigation_types;
    let is_on_lines = |navigation: &String| word(navigation).contains("line");
    let actions = features.agv_actions.iter().take(MAX_ACTION_TYPES);

    Factsheet {
        series_name: clean_optional(sheet.type_specification.series_name.clone()),
        length_meters: positive(physical.length),
        width_meters: positive(physical.width),
        max_speed_mps: positive(physical.speed_max),
        max_accel_mps2: positive(physical.acceleration_max),
        max_decel_mps2: positive(physical.deceleration_max.map(f64::abs)),
        is_line_guided: !navigation_types.is_empty() && navigation_types.iter().all(is_on_lines),
        takes_trajectories: takes("trajectory"),
        lacks_speed_limits: !features.optional_parameters.is_empty()
            && !takes("maxspeed")
            && !takes("maximumspeed"),
        action_types: actions.map(|action| clean(&action.action_type)).collect(),
        max_nodes: max_nodes(&sheet.protocol_limits),
        min_order_interval_seconds: positive(sheet.protocol_limits.timing.min_order_interval),
    }
}

fn max_nodes(limits: &wire::ProtocolLimits) -> Option<usize> {
    let by_array = NODE_LIMITS.iter().filter_map(|&(array, more)| {
        let entries = positive(*limits.max_array_lens.get(array)?)?;
        Some(entries as usize + more)
    });
    Some(by_array.min()?.max(FEWEST_NODES))
}

fn positive(value: Option<f64>) -> Option<f64> {
    value.filter(|&value| value > 0.0 && value <= MAX_MAGNITUDE)
}
