//! Writes the properties that a node or an edge has for each type of vehicle that may use it.

use std::collections::BTreeSet;

use retrace_domain::map::{Element, MapVersion, Node, Path, Spot};
use serde_json::{Value, json};

use super::{
    document as lif,
    kept::{ANY_VEHICLE_TYPE, EDGE_PROPERTIES, Kept, NODE_PROPERTIES, TYPE_KEY},
};

pub(super) struct PropertyWriter {
    /// What is for all robots lists these: ours, and each that the map names anywhere.
    all_types: Vec<String>,
}

impl PropertyWriter {
    pub(super) fn of(map: &MapVersion) -> Self {
        let mut named: BTreeSet<&String> = BTreeSet::new();
        for (_, element) in map.elements() {
            if let Element::Node(Node { vehicle_types, .. })
            | Element::Path(Path { vehicle_types, .. }) = element
            {
                named.extend(vehicle_types);
            }
        }
        let mut all_types = vec![ANY_VEHICLE_TYPE.to_owned()];
        all_types.extend(named.into_iter().cloned());
        Self { all_types }
    }

    /// A node that was not imported with properties offers `action_types`.
    pub(super) fn of_node(&self, node: &Node, action_types: &[&str]) -> Vec<lif::Properties> {
        let kept = Kept::from_metadata(node.metadata.as_ref());
        let mut list = self.begin_with(&kept, NODE_PROPERTIES, &node.vehicle_types);
        if kept.get(NODE_PROPERTIES).is_none() {
            let actions: Vec<lif::Action<'_>> = action_types.iter().copied().map(action).collect();
            for properties in &mut list {
                properties.insert("actions".into(), json!(actions));
            }
        }
        list
    }

    pub(super) fn of_edge(&self, path: &Path, line: &[Spot]) -> Vec<lif::Properties> {
        let kept = Kept::from_metadata(path.metadata.as_ref());
        let mut list = self.begin_with(&kept, EDGE_PROPERTIES, &path.vehicle_types);

        // Each type keeps its own limit, unless that of the path has been changed since.
        let kept_limits = list
            .iter()
            .filter_map(|properties| properties.get("maxSpeed"));
        let lowest_kept = kept_limits.filter_map(Value::as_f64).reduce(f64::min);
        for properties in &mut list {
            if lowest_kept != path.speed_limit {
                properties.remove("maxSpeed");
                properties.extend(
                    path.speed_limit
                        .map(|limit| ("maxSpeed".into(), limit.into())),
                );
            }
            properties.entry("rotationAllowed").or_insert(true.into());
            if line.len() > 2 {
                properties.insert("trajectory".into(), json!(trajectory(line)));
            }
        }
        list
    }

    fn begin_with(
        &self,
        kept: &Kept,
        list_key: &str,
        own_types: &[String],
    ) -> Vec<lif::Properties> {
        let types = if own_types.is_empty() {
            &self.all_types
        } else {
            own_types
        };
        let mut list = Vec::new();
        for vehicle_type in types {
            let mut properties = kept.properties_for(list_key, vehicle_type);
            properties.insert(TYPE_KEY.into(), json!(vehicle_type));
            list.push(properties);
        }
        list
    }
}

fn action(action_type: &str) -> lif::Action<'_> {
    lif::Action {
        action_type,
        requirement_type: "CONDITIONAL",
        blocking_type: "HARD",
    }
}

/// A polyline is a curve of degree 1. Its knots run evenly from 0 to 1, with the first and the last
/// doubled.
fn trajectory(line: &[Spot]) -> lif::Trajectory {
    let pieces = line.len() - 1;
    let mut knot_vector = vec![0.0];
    for corner in 0..=pieces {
        knot_vector.push(corner as f64 / pieces as f64);
    }
    knot_vector.push(1.0);

    lif::Trajectory {
        degree: 1,
        knot_vector,
        control_points: line.to_vec(),
    }
}
