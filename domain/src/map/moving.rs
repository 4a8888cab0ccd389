//! What follows a node that is moved: its points, its paths, and the anchors on those.

use super::{Anchor, Element, ElementKind, MapVersion, Path, Point, Spot, line_length};
use crate::ElementId;

pub(super) struct NodeMove {
    pub(super) node_id: ElementId,
    pub(super) from: Spot,
    pub(super) to: Spot,
}

/// A path's line before and after the move.
struct Redrawn {
    before: Vec<Spot>,
    after: Vec<Spot>,
}

impl MapVersion {
    /// The other elements that a move changes, as they are after it.
    pub(super) fn followers_of(&self, moved: &NodeMove) -> Vec<(ElementId, Element)> {
        let mut followers = Vec::new();
        for (&id, element) in self.elements() {
            let follower = match element {
                Element::Node(_) | Element::Level(_) | Element::Zone(_) | Element::Device(_) => {
                    None
                }
                Element::Path(path) => self.follow_with_path(moved, path).map(Element::Path),
                Element::Point(point) => follow_with_point(moved, point).map(Element::Point),
                Element::Anchor(anchor) => {
                    self.follow_with_anchor(moved, anchor).map(Element::Anchor)
                }
            };
            if let Some(follower) = follower.filter(|follower| follower != element) {
                followers.push((id, follower));
            }
        }
        followers
    }

    /// Its corners stay, and a length that is stated changes as much as its line does.
    fn follow_with_path(&self, moved: &NodeMove, path: &Path) -> Option<Path> {
        let line = self.redraw(moved, path)?;
        let mut points = path.points.clone();
        points.retain(|&corner| corner != moved.from);
        Some(Path {
            length_meters: path.length_meters.map(|meters| meters * line.stretch()),
            points,
            ..path.clone()
        })
    }

    /// The code stays where it is on the floor, so only its distance along the path changes.
    fn follow_with_anchor(&self, moved: &NodeMove, anchor: &Anchor) -> Option<Anchor> {
        let line = self.redraw(moved, self.path(anchor.path_id)?)?;
        let meters_along = |line: &[Spot]| anchor.spot().project(line).share * line_length(line);
        let shift = meters_along(&line.after) - meters_along(&line.before);
        Some(Anchor {
            distance_along_path: (anchor.distance_along_path + shift).max(0.0),
            ..anchor.clone()
        })
    }

    /// `None` unless the path ends at the moved node, and has a node at its other end too.
    fn redraw(&self, moved: &NodeMove, path: &Path) -> Option<Redrawn> {
        let ends = [path.from_node_id, path.to_node_id];
        let has_both_ends = || {
            let nodes = self.of_kind(ElementKind::Node);
            ends.iter().all(|end| nodes.contains_key(end))
        };
        if !ends.contains(&moved.node_id) || !has_both_ends() {
            return None;
        }

        let before = self.polyline(path);
        let mut after = before.clone();
        let end = if path.from_node_id == moved.node_id {
            after.first_mut()?
        } else {
            after.last_mut()?
        };
        *end = moved.to;
        Some(Redrawn { before, after })
    }
}

fn follow_with_point(moved: &NodeMove, point: &Point) -> Option<Point> {
    if point.attached_node_id != Some(moved.node_id) {
        return None;
    }
    Some(Point {
        x: moved.to.x + (point.x - moved.from.x),
        y: moved.to.y + (point.y - moved.from.y),
        ..point.clone()
    })
}

impl Redrawn {
    fn stretch(&self) -> f64 {
        let meters_before = line_length(&self.before);
        if meters_before == 0.0 {
            return 1.0;
        }
        line_length(&self.after) / meters_before
    }
}
