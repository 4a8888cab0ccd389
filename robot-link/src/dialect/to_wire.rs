//! Converts domain values to the wire types that both dialects share.
//!
//! These are functions because both sides belong to other crates, which rules out `From`.

use retrace_contracts::{MapAnchor, MapAnchors, mission as wire};
use retrace_domain::{
    ElementId, MapVersionId,
    map::{Anchor, Direction, Route, Segment, Spot},
    robot::{CamSide, GripState},
    task::TaskAction,
};

pub(super) fn grip_state(state: GripState) -> wire::GripState {
    match state {
        GripState::Open => wire::GripState::Open,
        GripState::Close => wire::GripState::Close,
    }
}

pub(super) fn cam_side(side: CamSide) -> wire::CamSide {
    match side {
        CamSide::Left => wire::CamSide::Left,
        CamSide::Right => wire::CamSide::Right,
        CamSide::Center => wire::CamSide::Center,
    }
}

pub(super) fn task_action(action: TaskAction) -> wire::TaskAction {
    match action {
        TaskAction::Pause => wire::TaskAction::Pause,
        TaskAction::Resume => wire::TaskAction::Resume,
        TaskAction::Cancel => wire::TaskAction::Cancel,
    }
}

pub(super) fn actuate_mode(is_relative: bool) -> wire::ActuateMode {
    if is_relative {
        wire::ActuateMode::Delta
    } else {
        wire::ActuateMode::Target
    }
}

pub(super) fn segments(route: &Route) -> Vec<wire::RouteSegment> {
    route.segments.iter().map(segment).collect()
}

fn segment(segment: &Segment) -> wire::RouteSegment {
    wire::RouteSegment {
        path_id: segment.path_id.to_string(),
        from_node_id: segment.from_node_id.to_string(),
        to_node_id: segment.to_node_id.to_string(),
        direction: direction(segment.direction),
        length_meters: segment.length_meters,
        speed_limit_mps: Some(segment.speed_mps),
        points: segment.checkpoints.iter().map(point).collect(),
    }
}

fn direction(direction: Direction) -> wire::Direction {
    match direction {
        Direction::Forward => wire::Direction::Forward,
        Direction::Reverse => wire::Direction::Reverse,
    }
}

fn point(spot: &Spot) -> wire::Point {
    wire::Point {
        x: spot.x,
        y: spot.y,
    }
}

pub(super) fn anchors(version: MapVersionId, anchors: &[(ElementId, Anchor)]) -> MapAnchors {
    let anchors = anchors.iter().map(|(id, anchor)| MapAnchor {
        anchor_id: id.to_string(),
        qr_code: anchor.qr_code.clone(),
        x: anchor.x,
        y: anchor.y,
    });
    MapAnchors {
        map_version_id: version.to_string(),
        anchors: anchors.collect(),
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn every_variant_is_spelled_on_the_wire_as_in_the_domain() {
        for state in [GripState::Open, GripState::Close] {
            assert_eq!(json!(grip_state(state)), json!(state));
        }
        for side in [CamSide::Left, CamSide::Right, CamSide::Center] {
            assert_eq!(json!(cam_side(side)), json!(side));
        }
        for action in [TaskAction::Pause, TaskAction::Resume, TaskAction::Cancel] {
            assert_eq!(json!(task_action(action)), json!(action));
        }
        for way in [Direction::Forward, Direction::Reverse] {
            assert_eq!(json!(direction(way)), json!(way));
        }
    }
}
