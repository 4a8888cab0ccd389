//! A grant of traffic control in `classic`: a `traffic.schedule` message, with a speed for each
//! moment.
//!
//! Each speed is one from which the robot can still stop within the grant, even if it keeps that
//! speed for a whole step and the schedule arrives late.

use retrace_contracts::{classic as wire, decode};
use retrace_domain::{
    control::SendContext,
    robot::{Grant, Robot, SchedulePoint},
};
use retrace_eventlog::Sample;
use uuid::Uuid;

use crate::SentGrant;

/// A schedule allows for taking this long to arrive.
const LATENCY_SECONDS: f64 = 0.2;
const STEP_MS: usize = 250;
const STEP_SECONDS: f64 = STEP_MS as f64 / 1000.0;
/// Assumed for a robot that has reported none.
const DEFAULT_DECELERATION_MPS2: f64 = 0.5;
const MM_PER_METER: f64 = 1000.0;

pub(super) fn traffic_schedule(
    grant: &Grant,
    context: &mut SendContext<'_>,
) -> wire::TrafficSchedule {
    let schedule_id: Uuid = context.ids.next(context.now);
    let horizon_ms = context.lifetime.num_milliseconds();
    let deceleration_mps2 = deceleration_of(context.robot);

    wire::TrafficSchedule {
        schedule_id: schedule_id.to_string(),
        generated_at: context.now,
        horizon_ms,
        points: plan_speeds(grant, deceleration_mps2, horizon_ms),
        route_id: Some(grant.route_id.to_string()),
        granted_segments: Some(grant.segments),
    }
}

/// Reads a stored grant back.
pub(crate) fn read_grant(sample: &Sample) -> Option<SentGrant> {
    let envelope: wire::Envelope<wire::TrafficSchedule> = decode(&sample.body).ok()?;
    let schedule = envelope.payload;
    let speeds = schedule.points.iter().map(|point| SchedulePoint {
        t_ms: point.t_ms,
        target_vel: point.target_vel,
    });
    Some(SentGrant {
        sent_at: sample.received_at,
        speeds: speeds.collect(),
        route_id: schedule.route_id.and_then(|id| id.parse().ok()),
        segments: schedule.granted_segments,
    })
}

fn deceleration_of(robot: &Robot) -> f64 {
    match robot.settings().drive().decel {
        Some(rate) if rate > 0.0 => rate,
        Some(_) | None => DEFAULT_DECELERATION_MPS2,
    }
}

fn plan_speeds(grant: &Grant, deceleration_mps2: f64, horizon_ms: i64) -> Vec<wire::SchedulePoint> {
    let mut points = Vec::new();
    let mut meters_left = grant.meters;
    for t_ms in (0..horizon_ms).step_by(STEP_MS) {
        let safe_mps = safe_speed_mps(meters_left.max(0.0), deceleration_mps2);
        let speed_mps = grant.speed_mps.min(safe_mps);
        meters_left -= speed_mps * STEP_SECONDS;

        let rounded_down_mps = (speed_mps * MM_PER_METER).floor() / MM_PER_METER;
        points.push(wire::SchedulePoint {
            t_ms,
            target_vel: rounded_down_mps,
        });
    }
    points
}

/// The speed `v` that solves `v * reaction_seconds + v² / (2 * deceleration) = meters`.
fn safe_speed_mps(meters: f64, deceleration_mps2: f64) -> f64 {
    let reaction_seconds = STEP_SECONDS + LATENCY_SECONDS;
    let lag_mps = deceleration_mps2 * reaction_seconds;
    (lag_mps * lag_mps + 2.0 * deceleration_mps2 * meters).sqrt() - lag_mps
}
