//! A robot against a PLC that answers over Modbus TCP.

use std::{
    future::{self, Ready},
    net::SocketAddr,
    sync::{Arc, Mutex},
    time::Duration,
};

use serde_json::{Value, json};
use tokio::net::TcpListener;
use tokio_modbus::{
    ExceptionCode, Request, Response,
    server::{Service, tcp},
};

use super::harness::{TestRobot, hoist_to};
use crate::TICK_SECONDS;

// The registers of `docs/runtime.md` that this test uses.
const INPUT_COUNT: u16 = 31;
const FLAGS: usize = 0;
const BATTERY: usize = 1;
const FIRST_LIDAR: usize = 2;
const SECOND_LIDAR: usize = 3;
const HOIST_POSITION_LOW_WORD: usize = 17;
const HOIST_SPEED: usize = 3;

const ESTOP_BIT: u16 = 1;
const NO_OBSTACLE: u16 = u16::MAX;

#[tokio::test]
async fn a_modbus_plc_is_driven_and_its_absence_is_offline_or_the_mock() {
    let listener = TcpListener::bind("127.0.0.1:0").await.unwrap();
    let config = config_for(listener.local_addr().unwrap());
    let mut config_with_fallback = config.clone();
    config_with_fallback["plc"]["useMockWhenDisconnected"] = json!(true);

    // The PLC does not answer yet.
    let mut robot = TestRobot::with_config(config);
    robot.run_for(0.0);
    assert_eq!(robot.last("status")["status"], "OFFLINE");

    let mut with_fallback = TestRobot::with_config(config_with_fallback);
    with_fallback.run_for(0.0);
    assert_eq!(with_fallback.last("status")["status"], "RUNNING");
    assert_eq!(with_fallback.last("status")["plc"]["mock"], true);
    drop(with_fallback);

    let plc = HoistPlc::serve(listener);
    run_until(&mut robot, |robot| {
        robot.last("status")["status"] == "RUNNING"
    })
    .await;
    assert_eq!(robot.last("status")["batteryPercent"], 87.5);
    assert_eq!(robot.last("status")["plc"]["mock"], false);

    robot.assign(&[hoist_to(60.0)]);
    run_until(&mut robot, |robot| !robot.all("task.done").is_empty()).await;
    let hundredths_of_mm = plc.input(HOIST_POSITION_LOW_WORD);
    assert!(hundredths_of_mm.abs_diff(6000) < 200, "{hundredths_of_mm}");

    plc.set_input(FLAGS, ESTOP_BIT);
    run_until(&mut robot, |robot| robot.last("status")["estop"] == true).await;
}

fn config_for(endpoint: SocketAddr) -> Value {
    json!({"plc": {"enabled": true, "endpoint": endpoint, "useMockWhenDisconnected": false}})
}

/// Steps the robot in real time.
async fn run_until(robot: &mut TestRobot, condition: impl Fn(&TestRobot) -> bool) {
    for _ in 0..1000 {
        robot.run_for(TICK_SECONDS);
        if condition(robot) {
            return;
        }
        tokio::time::sleep(Duration::from_secs_f64(TICK_SECONDS)).await;
    }
    panic!("never came true: {:?}", robot.last("status"));
}

/// A PLC whose hoist moves as it is told.
#[derive(Clone)]
struct HoistPlc {
    inputs: Arc<Mutex<Vec<u16>>>,
}

impl HoistPlc {
    fn serve(listener: TcpListener) -> Self {
        let mut inputs = vec![0; INPUT_COUNT.into()];
        inputs[BATTERY] = 875;
        inputs[FIRST_LIDAR] = NO_OBSTACLE;
        inputs[SECOND_LIDAR] = NO_OBSTACLE;
        let plc = Self {
            inputs: Arc::new(Mutex::new(inputs)),
        };

        let service = plc.clone();
        tokio::spawn(async move {
            let accept = |stream, _address| future::ready(Ok(Some((service.clone(), stream))));
            tcp::Server::new(listener).serve(&accept, |_error| {}).await
        });
        plc
    }

    fn input(&self, address: usize) -> u16 {
        self.inputs.lock().unwrap()[address]
    }

    fn set_input(&self, address: usize, value: u16) {
        self.inputs.lock().unwrap()[address] = value;
    }

    /// A speed in 0.1 mm/s, kept for one poll of 20 ms, moves a fifth as many hundredths of a mm.
    fn move_hoist(&self, speed: i16) {
        let position = self.input(HOIST_POSITION_LOW_WORD);
        self.set_input(
            HOIST_POSITION_LOW_WORD,
            position.saturating_add_signed(speed / 5),
        );
    }
}

impl Service for HoistPlc {
    type Request = Request<'static>;
    type Response = Response;
    type Exception = ExceptionCode;
    type Future = Ready<Result<Response, ExceptionCode>>;

    fn call(&self, request: Request<'static>) -> Self::Future {
        let response = match request {
            Request::ReadInputRegisters(0, INPUT_COUNT) => {
                let inputs = self.inputs.lock().unwrap().clone();
                Ok(Response::ReadInputRegisters(inputs))
            }
            Request::WriteMultipleRegisters(0, outputs) => {
                self.move_hoist(outputs[HOIST_SPEED].cast_signed());
                Ok(Response::WriteMultipleRegisters(0, outputs.len() as u16))
            }
            _ => Err(ExceptionCode::IllegalFunction),
        };
        future::ready(response)
    }
}
