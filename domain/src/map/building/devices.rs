//! Finds the edges and nodes that each device guards.

use std::collections::BTreeSet;

use super::{Building, DeviceIndex, Guard, ZoneRules, edges_of_path};
use crate::map::{Device, DeviceKind, MapVersion, Network};

/// How fast a lift is taken to rise and fall.
const LIFT_SPEED_MPS: f64 = 1.0;

impl Building {
    pub(super) fn add_devices(&mut self, network: &mut Network, map: &MapVersion) {
        for (index, device) in map.devices().enumerate() {
            let paths = device.path_ids.iter();
            let edges: BTreeSet<usize> = paths
                .flat_map(|&id| edges_of_path(network, map, id))
                .collect();
            match device.kind {
                DeviceKind::Lift => self.add_lift(network, index, device, edges),
                DeviceKind::Door | DeviceKind::Station => {
                    self.add_gate(network, index, device, edges);
                }
            }

            if let Some(point) = device.point_id.and_then(|id| map.point(id))
                && let Some(node) = network.node_serving(map, point)
            {
                self.node_mut(node).stations.push(index);
            }
            self.devices.push(device.clone());
        }
    }

    /// A device that stays where it is.
    fn add_gate(
        &mut self,
        network: &mut Network,
        index: DeviceIndex,
        device: &Device,
        edges: BTreeSet<usize>,
    ) {
        for edge in edges {
            network.edges[edge].wait_seconds += device.wait_seconds();
            self.edge_mut(edge).guards.push(Guard::in_place(index));
        }
    }

    /// A lift also guards every way into its cabin, and out of it.
    fn add_lift(
        &mut self,
        network: &mut Network,
        index: DeviceIndex,
        device: &Device,
        listed_edges: BTreeSet<usize>,
    ) {
        let mut rides = listed_edges;
        rides.retain(|&edge| network.edges[edge].changes_level());
        let cabins: BTreeSet<usize> = rides
            .iter()
            .flat_map(|&ride| [network.edges[ride].from, network.edges[ride].to])
            .collect();
        let edges: BTreeSet<usize> = cabins
            .iter()
            .flat_map(|&cabin| network.edges_at(cabin))
            .collect();

        let zone = self.zones.len();
        self.zones.push(ZoneRules {
            capacity: Some(1),
            ..ZoneRules::default()
        });
        for &cabin in &cabins {
            let traits = self.node_mut(cabin);
            traits.lift = Some(index);
            traits.zones.push(zone);
        }

        for edge_index in edges {
            let edge = &mut network.edges[edge_index];
            let start = network.nodes[edge.from].spot;
            let end = network.nodes[edge.to].spot;
            let leads_into_cabin = cabins.contains(&edge.to);
            // Any way from one cabin to another goes by the lift, whether it is listed or not.
            let is_ride = leads_into_cabin && cabins.contains(&edge.from) && edge.changes_level();
            if is_ride {
                // The lift moves first. Then the robot drives what lies between the two nodes.
                edge.line = vec![start, start.at_elevation(end.z), end];
                edge.wait_seconds += (end.z - start.z).abs() / LIFT_SPEED_MPS;
            } else if leads_into_cabin {
                edge.wait_seconds += device.wait_seconds();
            }

            let traits = self.edge_mut(edge_index);
            traits.is_ride |= is_ride;
            traits.zones.push(zone);
            traits.guards.push(Guard {
                device: index,
                elevation_meters: Some(if leads_into_cabin { end.z } else { start.z }),
            });
        }
    }
}
