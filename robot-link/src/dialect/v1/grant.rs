//! A grant of traffic control in `v1`: a `traffic.control` message, with the last path and node
//! that the robot may enter.

use retrace_contracts::{decode, v1 as wire};
use retrace_domain::{
    DateTime,
    control::SendContext,
    map::seconds_after,
    robot::{Grant, SchedulePoint},
};
use retrace_eventlog::Sample;

use crate::SentGrant;

/// Keeps the time of arrival finite when the granted speed is 0.
const MIN_SPEED_MPS: f64 = 0.01;

pub(super) fn traffic_control(grant: &Grant, context: &SendContext<'_>) -> wire::TrafficControl {
    let window_from = |start_at: DateTime| wire::Window {
        start_at,
        end_at: start_at + context.lifetime,
    };
    let seconds_to_drive = grant.meters / grant.speed_mps.max(MIN_SPEED_MPS);
    let arrival = seconds_after(context.now, seconds_to_drive);

    wire::TrafficControl {
        allow_enter_path_id: grant.enter.map(|end| end.path_id.to_string()),
        allow_enter_node_id: grant.enter.map(|end| end.node_id.to_string()),
        max_speed_mps: Some(grant.speed_mps),
        target_speed_mps: Some(grant.speed_mps),
        hold_at_node_id: Some(grant.hold_at.to_string()),
        reservation_window: Some(window_from(context.now)),
        action_window: grant.is_last.then(|| window_from(arrival)),
        route_id: Some(grant.route_id.to_string()),
        granted_segments: Some(grant.segments),
    }
}

/// Reads a stored grant back, as a schedule of one point.
pub(crate) fn read_grant(sample: &Sample) -> Option<SentGrant> {
    let envelope: wire::Envelope<wire::TrafficControl> = decode(&sample.body).ok()?;
    let control = envelope.payload;
    let speed = SchedulePoint {
        t_ms: 0,
        target_vel: control.target_speed_mps?,
    };
    Some(SentGrant {
        sent_at: sample.received_at,
        speeds: vec![speed],
        route_id: control.route_id.and_then(|id| id.parse().ok()),
        segments: control.granted_segments,
    })
}
