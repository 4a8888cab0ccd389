//! Lets a long path carry several robots. A robot holds an edge by itself, so a path that has a
//! following distance is cut into stretches of at least that length, with *interim* nodes between
//! them.

use uuid::Uuid;

use super::{
    Network, Spot, line_length,
    network::{Edge, Vertex},
};

/// Robots have to brake for each node that they may not pass, so shorter stretches gain nothing.
const MIN_STRETCH_METERS: f64 = 2.0;
const MAX_STRETCHES: usize = 64;
/// A network that has this many nodes gets no further interim ones.
const MAX_NODES_IN_ALL: usize = 400_000;

/// The stretches of an edge, in order. Their interim nodes are added to the network.
pub(super) fn split_for_following(
    network: &mut Network,
    whole: Edge,
    following_meters: Option<f64>,
) -> Vec<Edge> {
    let count = count_stretches(&whole, following_meters);
    if count <= 1 || network.nodes.len() >= MAX_NODES_IN_ALL {
        return vec![whole];
    }

    let stretch_meters = line_length(&whole.line) / count as f64;
    let meters = whole.meters / count as f64;
    let mut stretches = Vec::new();
    let mut rest = Edge { meters, ..whole };
    for number in 1..count {
        let (line, line_ahead) = cut(&rest.line, stretch_meters);
        let interim = network.add_node(Vertex {
            id: Uuid::new_v5(&rest.path_id.0, &(number as u64).to_be_bytes()).into(),
            spot: line_ahead[0],
            is_interim: true,
        });
        stretches.push(Edge {
            to: interim,
            line,
            ..rest
        });
        rest.from = interim;
        rest.line = line_ahead;
    }
    stretches.push(rest);
    stretches
}

fn count_stretches(edge: &Edge, following_meters: Option<f64>) -> usize {
    match following_meters {
        Some(meters) if meters > 0.0 && !edge.changes_level() => {
            let fitting = line_length(&edge.line) / meters.max(MIN_STRETCH_METERS);
            (fitting as usize).min(MAX_STRETCHES)
        }
        Some(_) | None => 1,
    }
}

/// The first so many metres of a polyline, and the rest.
fn cut(line: &[Spot], meters: f64) -> (Vec<Spot>, Vec<Spot>) {
    let mut meters_left = meters;
    let mut next = 1;
    while next < line.len() - 1 && line[next - 1].distance(line[next]) <= meters_left {
        meters_left -= line[next - 1].distance(line[next]);
        next += 1;
    }

    let from = line[next - 1];
    let to = line[next];
    let share = meters_left / from.distance(to);
    let cut = Spot {
        x: from.x + share * (to.x - from.x),
        y: from.y + share * (to.y - from.y),
        z: from.z,
    };
    let mut first = line[..next].to_vec();
    if cut != from {
        first.push(cut);
    }
    (first, [&[cut], &line[next..]].concat())
}
