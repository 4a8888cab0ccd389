//! A grant of traffic control, in each dialect.

use retrace_contracts::{
    classic::{self, SchedulePoint as WirePoint},
    v1,
};
use retrace_domain::{
    DateTime,
    control::Sending,
    map::seconds_after,
    robot::{Grant, Robot, SchedulePoint},
};

use crate::{Link, Result};

/// A schedule allows for taking this long to arrive.
const LATENCY_SECONDS: f64 = 0.2;
const SCHEDULE_STEP_MS: i64 = 250;
const DEFAULT_DECELERATION: f64 = 0.5;

pub(super) fn traffic_control(grant: &Grant, sending: &Sending<'_>) -> v1::TrafficControl {
    let arrival = seconds_after(sending.now, grant.meters / grant.speed_mps.max(0.01));
    v1::TrafficControl {
        allow_enter_path_id: grant.enter.map(|(path, _)| path.to_string()),
        allow_enter_node_id: grant.enter.map(|(_, node)| node.to_string()),
        max_speed_mps: Some(grant.speed_mps),
        target_speed_mps: Some(grant.speed_mps),
        hold_at_node_id: Some(grant.hold_at.to_string()),
        reservation_window: Some(v1::Window {
            start_at: sending.now,
            end_at: sending.now + sending.lifetime,
        }),
        action_window: grant.is_last.then(|| v1::Window {
            start_at: arrival,
            end_at: arrival + sending.lifetime,
        }),
        route_id: Some(grant.route_id.to_string()),
        granted_segments: Some(grant.segments),
    }
}

/// Speeds from which the robot can always stop within the grant.
pub(super) fn traffic_schedule(
    grant: &Grant,
    sending: &mut Sending<'_>,
) -> classic::TrafficSchedule {
    let deceleration = sending
        .robot
        .settings()
        .drive()
        .decel
        .filter(|rate| *rate > 0.0)
        .unwrap_or(DEFAULT_DECELERATION);
    let horizon_ms = sending.lifetime.num_milliseconds();
    let step = SCHEDULE_STEP_MS as f64 / 1000.0;
    let mut left = grant.meters;
    let points = (0..horizon_ms)
        .step_by(SCHEDULE_STEP_MS as usize)
        .map(|t_ms| {
            let lag = deceleration * (step + LATENCY_SECONDS);
            let target_vel = grant
                .speed_mps
                .min((lag * lag + 2.0 * deceleration * left.max(0.0)).sqrt() - lag);
            left -= target_vel * step;
            WirePoint {
                t_ms,
                target_vel: (target_vel * 1000.0).floor() / 1000.0,
            }
        });
    classic::TrafficSchedule {
        schedule_id: sending.ids.next::<uuid::Uuid>(sending.now).to_string(),
        generated_at: sending.now,
        horizon_ms,
        points: points.collect(),
        route_id: Some(grant.route_id.to_string()),
        granted_segments: Some(grant.segments),
    }
}

impl Link {
    /// The speeds of the last grant that a robot was sent, and when that was.
    pub async fn last_schedule(
        &self,
        robot: &Robot,
    ) -> Result<Option<(DateTime, Vec<SchedulePoint>)>> {
        let schedules = self
            .log
            .latest_samples(&[robot.robot_id.to_string()])
            .await?
            .into_iter()
            .filter_map(|sample| {
                let points = match retrace_contracts::Subject::parse(&sample.subject)?.kind {
                    "traffic.schedule" => super::alike(
                        retrace_contracts::decode::<classic::Envelope<classic::TrafficSchedule>>(
                            &sample.body,
                        )
                        .ok()?
                        .payload
                        .points,
                    ),
                    "traffic.control" => vec![SchedulePoint {
                        t_ms: 0,
                        target_vel: retrace_contracts::decode::<v1::Envelope<v1::TrafficControl>>(
                            &sample.body,
                        )
                        .ok()?
                        .payload
                        .target_speed_mps?,
                    }],
                    _ => return None,
                };
                Some((sample.received_at, points))
            });
        Ok(schedules.max_by_key(|(at, _)| *at))
    }
}
