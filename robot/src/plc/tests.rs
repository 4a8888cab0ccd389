use std::sync::{Arc, Mutex};

use serde_json::json;
use tokio_modbus::{
    Request, Response,
    server::{Service, tcp},
};

use super::{Actuator, Inputs, Mock, Outputs, Plc};
use crate::{
    Config, TICK_SECONDS,
    drive::{Allowance, Drive, Waypoint},
    servo::{Aim, Limits, Servo},
    settings::Settings,
    tests::Bench,
};

const POLL_RATES: [f64; 4] = [50.0, 25.0, 10.0, 5.0];

fn polled_at(hz: f64) -> Config {
    serde_json::from_value(json!({"plc": {"enabled": true, "pollHz": hz}})).unwrap()
}

/// Where a robot truly is at each tick of a minute, if its PLC takes speeds and gives a reading only once a poll.
fn track(config: &Config, mut control: impl FnMut(&Inputs) -> Outputs) -> Vec<Inputs> {
    let (mut plc, ticks_a_poll) = (
        Mock::new(config),
        (config.plc.poll_seconds() / TICK_SECONDS).round() as usize,
    );
    let (mut wanted, mut sent, mut seen) = Default::default();
    let tick = |number| {
        let truth = plc.exchange(&sent, TICK_SECONDS).unwrap();
        if number % ticks_a_poll == 0 {
            (sent, seen) = (wanted, truth);
        }
        wanted = control(&seen);
        truth
    };
    (0..3000).map(tick).collect()
}

#[test]
fn an_actuator_comes_to_its_target_without_overshoot_at_any_poll_rate() {
    for config in POLL_RATES.map(polled_at) {
        let limits = Limits {
            lag_seconds: config.plc.lag_seconds(),
            ..Settings::factory(&config).actuator(Actuator::Hoist)
        };
        let mut hoist = Servo {
            limits,
            aim: Aim::Position(500.0),
            speed: 0.0,
        };
        let track = track(&config, |seen| {
            hoist.step(seen.positions[0], false, TICK_SECONDS);
            Outputs {
                actuator_speeds: [hoist.speed, 0.0, 0.0, 0.0],
                ..Outputs::default()
            }
        });
        let highest = track
            .iter()
            .map(|truth| truth.positions[0])
            .fold(0.0, f64::max);
        let last = track.last().unwrap().positions[0];
        assert!(
            !hoist.is_busy() && highest < 500.2 && last > 499.8,
            "{:?}: {highest}, {last}",
            config.plc
        );
    }
}

#[test]
fn a_robot_keeps_to_its_path_and_stops_within_its_grant_at_any_poll_rate() {
    for config in POLL_RATES.map(polled_at) {
        let limits = Limits {
            lag_seconds: config.plc.lag_seconds(),
            ..Settings::factory(&config).drive()
        };
        let corners = (1..=3).map(|x| (x, 0)).chain((1..=9).map(|y| (3, y)));
        let waypoints = corners.map(|(x, y)| Waypoint {
            x: x.into(),
            y: y.into(),
            speed_limit: 2.0,
            segment: None,
        });
        let mut drive = Drive {
            limits,
            waypoints: waypoints.collect(),
            ..Drive::default()
        };
        let track = track(&config, |seen| {
            drive.step(
                seen.odometry,
                false,
                Allowance {
                    meters: 7.0 - seen.odometry.y,
                    ..Allowance::ANY
                },
                TICK_SECONDS,
            );
            Outputs {
                linear_mps: drive.linear_mps,
                angular_rps: drive.angular_rps,
                ..Outputs::default()
            }
        });
        let poses = Vec::from_iter(track.iter().map(|truth| truth.odometry));
        for pair in poses.windows(2) {
            let (on_path, goes_on) = (
                pair[1].y.abs().min((pair[1].x - 3.0).abs()) < 0.05,
                pair[1].y >= pair[0].y,
            );
            assert!(
                on_path && goes_on && pair[1].y < 7.005,
                "{:?}: {pair:?}",
                config.plc
            );
        }
        assert!(poses.last().unwrap().y > 6.99, "{:?}", config.plc);
    }
}

/// A PLC whose hoist moves as it is told. It holds the input registers.
#[derive(Clone)]
struct Hoist(Arc<Mutex<Vec<u16>>>);

impl Service for Hoist {
    type Request = Request<'static>;
    type Response = Response;
    type Exception = tokio_modbus::ExceptionCode;
    type Future = std::future::Ready<Result<Response, Self::Exception>>;

    fn call(&self, request: Request<'static>) -> Self::Future {
        let mut inputs = self.0.lock().unwrap();
        std::future::ready(match request {
            Request::ReadInputRegisters(0, 31) => Ok(Response::ReadInputRegisters(inputs.clone())),
            Request::WriteMultipleRegisters(0, outputs) => {
                inputs[17] = inputs[17].saturating_add_signed(outputs[3] as i16 / 5);
                Ok(Response::WriteMultipleRegisters(0, outputs.len() as u16))
            }
            _ => Err(tokio_modbus::ExceptionCode::IllegalFunction),
        })
    }
}

async fn until(bench: &mut Bench, holds: impl Fn(&Bench) -> bool) {
    for _ in 0..1000 {
        bench.run(TICK_SECONDS);
        if holds(bench) {
            return;
        }
        tokio::time::sleep(std::time::Duration::from_millis(20)).await;
    }
    panic!("never came true: {:?}", bench.last("status"));
}

#[tokio::test]
async fn a_modbus_plc_is_driven_and_its_absence_is_offline_or_the_mock() {
    let listener = tokio::net::TcpListener::bind("127.0.0.1:0").await.unwrap();
    let config = |fallback| json!({"plc": {"enabled": true, "endpoint": listener.local_addr().unwrap(), "useMockWhenDisconnected": fallback}});
    let (mut strict, mut lenient) = (Bench::new(config(false)), Bench::new(config(true)));
    strict.run(0.0);
    lenient.run(0.0);
    assert_eq!(strict.last("status")["status"], "OFFLINE");
    assert_eq!(
        (
            &lenient.last("status")["status"],
            &lenient.last("status")["plc"]["mock"]
        ),
        (&json!("RUNNING"), &json!(true))
    );
    drop(lenient);

    let plc = Hoist(Arc::new(Mutex::new(
        [vec![0, 875, u16::MAX, u16::MAX], vec![0; 27]].concat(),
    )));
    let service = plc.clone();
    tokio::spawn(async move {
        let accept = |stream, _| std::future::ready(Ok(Some((service.clone(), stream))));
        tcp::Server::new(listener).serve(&accept, |_| {}).await
    });
    until(&mut strict, |bench| {
        bench.last("status")["status"] == "RUNNING"
    })
    .await;
    assert_eq!(
        (
            &strict.last("status")["batteryPercent"],
            &strict.last("status")["plc"]["mock"]
        ),
        (&json!(87.5), &json!(false))
    );
    strict.assign(&[("hoist", json!({"targetMm": 60}))]);
    until(&mut strict, |bench| !bench.all("task.done").is_empty()).await;
    let hoist = plc.0.lock().unwrap()[17];
    assert!(hoist.abs_diff(6000) < 200, "{hoist}");
    plc.0.lock().unwrap()[0] = 1;
    until(&mut strict, |bench| bench.last("status")["estop"] == true).await;
}
