//! How exactly the motors move, on the mock and behind a PLC that is polled slowly.

use retrace_contracts::mission::Point;
use serde_json::{Value, json};

use super::harness::{TestRobot, hoist_to, move_to, step};
use crate::{
    Config, TICK_SECONDS,
    drive::{Allowance, Drive, Waypoint},
    motor::Actuator,
    plc::{Inputs, MockPlc, Outputs},
    servo::{Limits, Motion, Servo, Setpoint},
};

const POLL_RATES_HZ: [f64; 4] = [50.0, 25.0, 10.0, 5.0];
const TICKS_PER_MINUTE: usize = 3000;
const ROUNDING_ERROR: f64 = 1e-9;

#[test]
fn motors_keep_their_speed_acceleration_and_travel_limits() {
    let mut robot = TestRobot::new();
    robot.assign(&[
        step("moveToPoint", json!({"x": 4, "y": 3, "headingRad": 3})),
        hoist_to(1000.0),
    ]);

    for _ in 0..700 {
        let drive_speed_before = robot.runtime.drive.velocity.linear_mps;
        let hoist_speed_before = robot.runtime.servos.hoist.speed;
        robot.run_for(TICK_SECONDS);

        let drive_speed = robot.runtime.drive.velocity.linear_mps;
        assert!(drive_speed <= 1.5);
        assert!((drive_speed - drive_speed_before).abs() <= 1.5 * TICK_SECONDS + ROUNDING_ERROR);

        let hoist_speed = robot.runtime.servos.hoist.speed;
        assert!(hoist_speed <= 300.0);
        assert!((hoist_speed - hoist_speed_before).abs() <= 1000.0 * TICK_SECONDS + ROUNDING_ERROR);
        assert!(robot.runtime.inputs.positions.hoist <= 1000.0);
    }

    let pose = robot.runtime.true_pose();
    assert!((pose.x - 4.0).hypot(pose.y - 3.0) < 0.01, "{pose:?}");
    assert!((pose.heading_rad - 3.0).abs() < 0.01, "{pose:?}");
    assert_eq!(robot.all("task.done").len(), 1);
}

#[test]
fn qr_scans_correct_odometry() {
    let anchor_near_the_goal = json!({"code": 7, "pose": {"x": 9.5, "y": 0}});

    assert!(meters_off_after_drifting(json!([])) > 0.4);
    assert!(meters_off_after_drifting(json!([anchor_near_the_goal])) < 0.03);
}

/// How far from its goal a robot ends after 10 m, if its odometry is 5% off.
fn meters_off_after_drifting(anchors: Value) -> f64 {
    let mut robot = TestRobot::with_config(json!({"odometryDrift": 0.05, "qrAnchors": anchors}));
    robot.assign(&[move_to(10.0, 0.0)]);
    robot.run_for(12.0);
    (robot.runtime.true_pose().x - 10.0).abs()
}

#[test]
fn an_actuator_comes_to_its_target_without_overshoot_at_any_poll_rate() {
    for poll_hz in POLL_RATES_HZ {
        let config = polled_at(poll_hz);
        let limits = Limits {
            lag_seconds: config.plc.lag_seconds(),
            ..config.factory_settings().actuator_limits(Actuator::Hoist)
        };
        let mut hoist = Servo {
            limits,
            setpoint: Setpoint::Position(500.0),
            speed: 0.0,
        };

        let track = run_behind_slow_plc(&config, |seen| {
            hoist.step(seen.positions.hoist, Motion::Allowed, TICK_SECONDS);
            let mut outputs = Outputs::default();
            outputs.actuator_speeds.hoist = hoist.speed;
            outputs
        });

        let highest = track
            .iter()
            .map(|truth| truth.positions.hoist)
            .fold(0.0, f64::max);
        let last = track.last().unwrap().positions.hoist;
        assert!(!hoist.is_busy(), "{poll_hz} Hz");
        assert!(highest < 500.2, "{poll_hz} Hz: {highest}");
        assert!(last > 499.8, "{poll_hz} Hz: {last}");
    }
}

#[test]
fn a_robot_keeps_to_its_path_and_stops_within_its_grant_at_any_poll_rate() {
    for poll_hz in POLL_RATES_HZ {
        let config = polled_at(poll_hz);
        let mut drive = Drive::default();
        drive.follow(&path_with_a_corner());
        drive.limits = Limits {
            lag_seconds: config.plc.lag_seconds(),
            ..config.factory_settings().drive_limits()
        };

        let track = run_behind_slow_plc(&config, |seen| {
            let up_to_y_7 = Allowance {
                meters: 7.0 - seen.odometry.y,
                ..Allowance::UNLIMITED
            };
            drive.step(seen.odometry, Motion::Allowed, up_to_y_7, TICK_SECONDS);
            Outputs {
                linear_mps: drive.velocity.linear_mps,
                angular_rps: drive.velocity.angular_rps,
                ..Outputs::default()
            }
        });

        for pair in track.windows(2) {
            let before = pair[0].odometry;
            let pose = pair[1].odometry;
            let meters_off_path = pose.y.abs().min((pose.x - 3.0).abs());
            assert!(meters_off_path < 0.05, "{poll_hz} Hz: {pose:?}");
            assert!(pose.y >= before.y, "{poll_hz} Hz: it backed up to {pose:?}");
            assert!(pose.y < 7.005, "{poll_hz} Hz: {pose:?}");
        }
        assert!(track.last().unwrap().odometry.y > 6.99, "{poll_hz} Hz");
    }
}

/// A waypoint every meter, from the origin to (3, 0) and on to (3, 9).
fn path_with_a_corner() -> Vec<Waypoint> {
    let waypoint = |x: i32, y: i32| Waypoint {
        position: Point {
            x: x.into(),
            y: y.into(),
        },
        speed_limit_mps: 2.0,
        segment: None,
    };
    let along_x = (1..=3).map(|x| waypoint(x, 0));
    let along_y = (1..=9).map(|y| waypoint(3, y));
    along_x.chain(along_y).collect()
}

fn polled_at(poll_hz: f64) -> Config {
    serde_json::from_value(json!({"plc": {"enabled": true, "pollHz": poll_hz}})).unwrap()
}

/// Where a robot truly is at each tick of a minute, if its PLC takes speeds and gives a reading
/// only once a poll.
fn run_behind_slow_plc(
    config: &Config,
    mut control: impl FnMut(&Inputs) -> Outputs,
) -> Vec<Inputs> {
    let ticks_per_poll = (config.plc.poll_seconds() / TICK_SECONDS).round() as usize;
    let mut plc = MockPlc::new(config);
    let mut wanted = Outputs::default();
    let mut sent = Outputs::default();
    let mut seen = Inputs::default();

    let mut track = Vec::new();
    for tick in 0..TICKS_PER_MINUTE {
        let truth = plc.exchange(&sent, TICK_SECONDS);
        if tick % ticks_per_poll == 0 {
            sent = wanted;
            seen = truth;
        }
        wanted = control(&seen);
        track.push(truth);
    }
    track
}
