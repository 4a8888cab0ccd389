//! A robot's state, pieced together from its messages.
//!
//! Each field keeps its newest value, with the time that NATS received it. Readings can therefore
//! be added in any order, and a late one never overwrites a newer one.
//!
//! The methods name every field, so that a new field does not compile until each of them handles
//! it.

use std::sync::Arc;

use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::{
    MotionState, MotorStatus, Pose, Reading, ReportedMode, ReportedStatus, SafetyStopReason,
};
use crate::{DateTime, vehicle_order::OrderStatus};

/// The time that NATS received a value, and the value. It is stored as an array of the two.
pub type Timed<T> = (DateTime, T);

/// The newest value of each field of a [`Reading`].
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct RobotState {
    /// When the newest reading was received.
    pub at: Option<DateTime>,

    // Where it is and how it moves.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub pose: Option<Timed<Pose>>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub linear_mps: Option<Timed<f64>>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub target_linear_mps: Option<Timed<f64>>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub angular_rps: Option<Timed<f64>>,

    // Its mode, its safety and its faults.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub mode: Option<Timed<ReportedMode>>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub status: Option<Timed<ReportedStatus>>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub motion_state: Option<Timed<MotionState>>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub estop: Option<Timed<bool>>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub safety_stop_reason: Option<Timed<SafetyStopReason>>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub obstacle_detected: Option<Timed<bool>>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub obstacle_meters: Option<Timed<f64>>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub motors: Option<Timed<Vec<MotorStatus>>>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub error_code: Option<Timed<String>>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub error_message: Option<Timed<String>>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub mock_plc: Option<Timed<bool>>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub plc_error: Option<Timed<String>>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub lidar_fault: Option<Timed<String>>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub plc_connected: Option<Timed<bool>>,

    // Its battery and its controller.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub battery_pct: Option<Timed<f64>>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub voltage: Option<Timed<f64>>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub temperature: Option<Timed<f64>>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub uptime_ms: Option<Timed<i64>>,

    // Its place on the map and on its route.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub localized: Option<Timed<bool>>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub localization_confidence: Option<Timed<f64>>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub map_version_id: Option<Timed<String>>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub map_id: Option<Timed<String>>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub qr_code: Option<Timed<String>>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub track_position: Option<Timed<Value>>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub route_id: Option<Timed<String>>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub node_id: Option<Timed<String>>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub path_id: Option<Timed<String>>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub segment_index: Option<Timed<i64>>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub distance_along: Option<Timed<f64>>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub braking_meters: Option<Timed<f64>>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub action_seconds_left: Option<Timed<f64>>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub route_eta: Option<Timed<DateTime>>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub cam_side: Option<Timed<String>>,

    // Teaching.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub teach_enabled: Option<Timed<bool>>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub teach_session_id: Option<Timed<String>>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub teach_step_id: Option<Timed<String>>,

    // Its actuators.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub hoist_mm: Option<Timed<f64>>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub telescope_mm: Option<Timed<f64>>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub rotate_deg: Option<Timed<f64>>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub grip_mm: Option<Timed<f64>>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub grip_state: Option<Timed<String>>,

    #[serde(skip_serializing_if = "Option::is_none")]
    pub order: Option<Timed<Arc<OrderStatus>>>,
}

impl RobotState {
    /// Takes in a reading that NATS received at this time.
    pub fn observe(&mut self, at: DateTime, reading: Reading) {
        let Reading {
            pose,
            linear_mps,
            target_linear_mps,
            angular_rps,
            mode,
            status,
            motion_state,
            estop,
            safety_stop_reason,
            obstacle_detected,
            obstacle_meters,
            motors,
            error_code,
            error_message,
            mock_plc,
            plc_error,
            lidar_fault,
            plc_connected,
            battery_pct,
            voltage,
            temperature,
            uptime_ms,
            localized,
            localization_confidence,
            map_version_id,
            map_id,
            qr_code,
            track_position,
            route_id,
            node_id,
            path_id,
            segment_index,
            distance_along,
            braking_meters,
            action_seconds_left,
            route_eta,
            cam_side,
            teach_enabled,
            teach_session_id,
            teach_step_id,
            hoist_mm,
            telescope_mm,
            rotate_deg,
            grip_mm,
            grip_state,
            order,
        } = reading;

        self.at = self.at.max(Some(at));
        keep_newer(&mut self.pose, timed(at, pose));
        keep_newer(&mut self.linear_mps, timed(at, linear_mps));
        keep_newer(&mut self.target_linear_mps, timed(at, target_linear_mps));
        keep_newer(&mut self.angular_rps, timed(at, angular_rps));
        keep_newer(&mut self.mode, timed(at, mode));
        keep_newer(&mut self.status, timed(at, status));
        keep_newer(&mut self.motion_state, timed(at, motion_state));
        keep_newer(&mut self.estop, timed(at, estop));
        keep_newer(&mut self.safety_stop_reason, timed(at, safety_stop_reason));
        keep_newer(&mut self.obstacle_detected, timed(at, obstacle_detected));
        keep_newer(&mut self.obstacle_meters, timed(at, obstacle_meters));
        keep_newer(&mut self.motors, timed(at, motors));
        keep_newer(&mut self.error_code, timed(at, error_code));
        keep_newer(&mut self.error_message, timed(at, error_message));
        keep_newer(&mut self.mock_plc, timed(at, mock_plc));
        keep_newer(&mut self.plc_error, timed(at, plc_error));
        keep_newer(&mut self.lidar_fault, timed(at, lidar_fault));
        keep_newer(&mut self.plc_connected, timed(at, plc_connected));
        keep_newer(&mut self.battery_pct, timed(at, battery_pct));
        keep_newer(&mut self.voltage, timed(at, voltage));
        keep_newer(&mut self.temperature, timed(at, temperature));
        keep_newer(&mut self.uptime_ms, timed(at, uptime_ms));
        keep_newer(&mut self.localized, timed(at, localized));
        keep_newer(
            &mut self.localization_confidence,
            timed(at, localization_confidence),
        );
        keep_newer(&mut self.map_version_id, timed(at, map_version_id));
        keep_newer(&mut self.map_id, timed(at, map_id));
        keep_newer(&mut self.qr_code, timed(at, qr_code));
        keep_newer(&mut self.track_position, timed(at, track_position));
        keep_newer(&mut self.route_id, timed(at, route_id));
        keep_newer(&mut self.node_id, timed(at, node_id));
        keep_newer(&mut self.path_id, timed(at, path_id));
        keep_newer(&mut self.segment_index, timed(at, segment_index));
        keep_newer(&mut self.distance_along, timed(at, distance_along));
        keep_newer(&mut self.braking_meters, timed(at, braking_meters));
        keep_newer(
            &mut self.action_seconds_left,
            timed(at, action_seconds_left),
        );
        keep_newer(&mut self.route_eta, timed(at, route_eta));
        keep_newer(&mut self.cam_side, timed(at, cam_side));
        keep_newer(&mut self.teach_enabled, timed(at, teach_enabled));
        keep_newer(&mut self.teach_session_id, timed(at, teach_session_id));
        keep_newer(&mut self.teach_step_id, timed(at, teach_step_id));
        keep_newer(&mut self.hoist_mm, timed(at, hoist_mm));
        keep_newer(&mut self.telescope_mm, timed(at, telescope_mm));
        keep_newer(&mut self.rotate_deg, timed(at, rotate_deg));
        keep_newer(&mut self.grip_mm, timed(at, grip_mm));
        keep_newer(&mut self.grip_state, timed(at, grip_state));
        keep_newer(&mut self.order, timed(at, order));
    }

    /// Keeps the newer value of each field. Of two with the same time, that of `other` wins.
    pub fn merge(&mut self, other: Self) {
        let Self {
            at,
            pose,
            linear_mps,
            target_linear_mps,
            angular_rps,
            mode,
            status,
            motion_state,
            estop,
            safety_stop_reason,
            obstacle_detected,
            obstacle_meters,
            motors,
            error_code,
            error_message,
            mock_plc,
            plc_error,
            lidar_fault,
            plc_connected,
            battery_pct,
            voltage,
            temperature,
            uptime_ms,
            localized,
            localization_confidence,
            map_version_id,
            map_id,
            qr_code,
            track_position,
            route_id,
            node_id,
            path_id,
            segment_index,
            distance_along,
            braking_meters,
            action_seconds_left,
            route_eta,
            cam_side,
            teach_enabled,
            teach_session_id,
            teach_step_id,
            hoist_mm,
            telescope_mm,
            rotate_deg,
            grip_mm,
            grip_state,
            order,
        } = other;

        self.at = self.at.max(at);
        keep_newer(&mut self.pose, pose);
        keep_newer(&mut self.linear_mps, linear_mps);
        keep_newer(&mut self.target_linear_mps, target_linear_mps);
        keep_newer(&mut self.angular_rps, angular_rps);
        keep_newer(&mut self.mode, mode);
        keep_newer(&mut self.status, status);
        keep_newer(&mut self.motion_state, motion_state);
        keep_newer(&mut self.estop, estop);
        keep_newer(&mut self.safety_stop_reason, safety_stop_reason);
        keep_newer(&mut self.obstacle_detected, obstacle_detected);
        keep_newer(&mut self.obstacle_meters, obstacle_meters);
        keep_newer(&mut self.motors, motors);
        keep_newer(&mut self.error_code, error_code);
        keep_newer(&mut self.error_message, error_message);
        keep_newer(&mut self.mock_plc, mock_plc);
        keep_newer(&mut self.plc_error, plc_error);
        keep_newer(&mut self.lidar_fault, lidar_fault);
        keep_newer(&mut self.plc_connected, plc_connected);
        keep_newer(&mut self.battery_pct, battery_pct);
        keep_newer(&mut self.voltage, voltage);
        keep_newer(&mut self.temperature, temperature);
        keep_newer(&mut self.uptime_ms, uptime_ms);
        keep_newer(&mut self.localized, localized);
        keep_newer(&mut self.localization_confidence, localization_confidence);
        keep_newer(&mut self.map_version_id, map_version_id);
        keep_newer(&mut self.map_id, map_id);
        keep_newer(&mut self.qr_code, qr_code);
        keep_newer(&mut self.track_position, track_position);
        keep_newer(&mut self.route_id, route_id);
        keep_newer(&mut self.node_id, node_id);
        keep_newer(&mut self.path_id, path_id);
        keep_newer(&mut self.segment_index, segment_index);
        keep_newer(&mut self.distance_along, distance_along);
        keep_newer(&mut self.braking_meters, braking_meters);
        keep_newer(&mut self.action_seconds_left, action_seconds_left);
        keep_newer(&mut self.route_eta, route_eta);
        keep_newer(&mut self.cam_side, cam_side);
        keep_newer(&mut self.teach_enabled, teach_enabled);
        keep_newer(&mut self.teach_session_id, teach_session_id);
        keep_newer(&mut self.teach_step_id, teach_step_id);
        keep_newer(&mut self.hoist_mm, hoist_mm);
        keep_newer(&mut self.telescope_mm, telescope_mm);
        keep_newer(&mut self.rotate_deg, rotate_deg);
        keep_newer(&mut self.grip_mm, grip_mm);
        keep_newer(&mut self.grip_state, grip_state);
        keep_newer(&mut self.order, order);
    }

    /// All that is known, without the times.
    pub fn reading(&self) -> Reading {
        let Self {
            at: _,
            pose,
            linear_mps,
            target_linear_mps,
            angular_rps,
            mode,
            status,
            motion_state,
            estop,
            safety_stop_reason,
            obstacle_detected,
            obstacle_meters,
            motors,
            error_code,
            error_message,
            mock_plc,
            plc_error,
            lidar_fault,
            plc_connected,
            battery_pct,
            voltage,
            temperature,
            uptime_ms,
            localized,
            localization_confidence,
            map_version_id,
            map_id,
            qr_code,
            track_position,
            route_id,
            node_id,
            path_id,
            segment_index,
            distance_along,
            braking_meters,
            action_seconds_left,
            route_eta,
            cam_side,
            teach_enabled,
            teach_session_id,
            teach_step_id,
            hoist_mm,
            telescope_mm,
            rotate_deg,
            grip_mm,
            grip_state,
            order,
        } = self;

        Reading {
            pose: value_of(pose).cloned(),
            linear_mps: value_of(linear_mps).cloned(),
            target_linear_mps: value_of(target_linear_mps).cloned(),
            angular_rps: value_of(angular_rps).cloned(),
            mode: value_of(mode).cloned(),
            status: value_of(status).cloned(),
            motion_state: value_of(motion_state).cloned(),
            estop: value_of(estop).cloned(),
            safety_stop_reason: value_of(safety_stop_reason).cloned(),
            obstacle_detected: value_of(obstacle_detected).cloned(),
            obstacle_meters: value_of(obstacle_meters).cloned(),
            motors: value_of(motors).cloned(),
            error_code: value_of(error_code).cloned(),
            error_message: value_of(error_message).cloned(),
            mock_plc: value_of(mock_plc).cloned(),
            plc_error: value_of(plc_error).cloned(),
            lidar_fault: value_of(lidar_fault).cloned(),
            plc_connected: value_of(plc_connected).cloned(),
            battery_pct: value_of(battery_pct).cloned(),
            voltage: value_of(voltage).cloned(),
            temperature: value_of(temperature).cloned(),
            uptime_ms: value_of(uptime_ms).cloned(),
            localized: value_of(localized).cloned(),
            localization_confidence: value_of(localization_confidence).cloned(),
            map_version_id: value_of(map_version_id).cloned(),
            map_id: value_of(map_id).cloned(),
            qr_code: value_of(qr_code).cloned(),
            track_position: value_of(track_position).cloned(),
            route_id: value_of(route_id).cloned(),
            node_id: value_of(node_id).cloned(),
            path_id: value_of(path_id).cloned(),
            segment_index: value_of(segment_index).cloned(),
            distance_along: value_of(distance_along).cloned(),
            braking_meters: value_of(braking_meters).cloned(),
            action_seconds_left: value_of(action_seconds_left).cloned(),
            route_eta: value_of(route_eta).cloned(),
            cam_side: value_of(cam_side).cloned(),
            teach_enabled: value_of(teach_enabled).cloned(),
            teach_session_id: value_of(teach_session_id).cloned(),
            teach_step_id: value_of(teach_step_id).cloned(),
            hoist_mm: value_of(hoist_mm).cloned(),
            telescope_mm: value_of(telescope_mm).cloned(),
            rotate_deg: value_of(rotate_deg).cloned(),
            grip_mm: value_of(grip_mm).cloned(),
            grip_state: value_of(grip_state).cloned(),
            order: value_of(order).cloned(),
        }
    }
}

fn timed<T>(at: DateTime, value: Option<T>) -> Option<Timed<T>> {
    value.map(|value| (at, value))
}

/// A field's value without its time.
pub(super) fn value_of<T>(field: &Option<Timed<T>>) -> Option<&T> {
    field.as_ref().map(|(_, value)| value)
}

fn keep_newer<T>(known: &mut Option<Timed<T>>, offered: Option<Timed<T>>) {
    let Some((offered_at, _)) = &offered else {
        return;
    };
    if known
        .as_ref()
        .is_none_or(|(known_at, _)| offered_at >= known_at)
    {
        *known = offered;
    }
}

#[cfg(test)]
mod tests {
    use chrono::TimeDelta;
    use serde_json::json;

    use super::*;

    #[test]
    fn a_late_reading_fills_gaps_and_overwrites_nothing_newer() {
        let earlier = DateTime::UNIX_EPOCH;
        let later = earlier + TimeDelta::seconds(1);
        let newer_reading = Reading {
            battery_pct: Some(40.0),
            ..Reading::default()
        };
        let older_reading = Reading {
            battery_pct: Some(50.0),
            estop: Some(true),
            ..Reading::default()
        };

        let mut state = RobotState::default();
        state.observe(later, newer_reading);
        state.observe(earlier, older_reading);

        let expected = Reading {
            battery_pct: Some(40.0),
            estop: Some(true),
            ..Reading::default()
        };
        assert_eq!(state.reading(), expected);
        assert_eq!(state.at, Some(later));
    }

    #[test]
    fn known_unknown_and_empty_words_are_stored_as_they_came() {
        let at = "2026-03-01T00:00:00Z";
        let stored = json!({
            "at": at,
            "mode": [at, "DOCKING"],
            "status": [at, "RUNNING"],
            "safetyStopReason": [at, ""],
        });

        let state: RobotState = serde_json::from_value(stored.clone()).unwrap();

        let reading = state.reading();
        assert_eq!(reading.mode, Some(ReportedMode::Other("DOCKING".into())));
        assert_eq!(reading.status, Some(ReportedStatus::Running));
        assert_eq!(reading.safety_stop_reason, Some(SafetyStopReason::Cleared));
        assert_eq!(json!(state), stored);
    }
}
