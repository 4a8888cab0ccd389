//! A PLC over Modbus TCP. `docs/runtime.md` has the register map.

use std::{io, time::Duration};

use retrace_contracts::mission::Pose;
use tokio::{
    sync::watch,
    time::{Instant, MissedTickBehavior, interval, sleep, timeout},
};
use tokio_modbus::{
    Slave,
    client::{Reader, Writer, tcp},
};

use super::{Inputs, Outputs, Plc};
use crate::config::PlcConfig;

const INPUT_REGISTERS: u16 = 31;
const NOTHING_SEEN: u16 = u16::MAX;
/// The PLC must answer within this, and speeds that are older than this are not sent.
const WATCHDOG: Duration = Duration::from_millis(500);

pub(super) struct Modbus {
    outputs: watch::Sender<(Instant, Outputs)>,
    inputs: watch::Receiver<Result<Inputs, String>>,
}

impl Modbus {
    pub(super) fn start(config: PlcConfig) -> Self {
        let (outputs, wanted) = watch::channel((Instant::now(), Outputs::default()));
        let (report, inputs) = watch::channel(Err("connecting".into()));
        tokio::spawn(async move {
            while !report.is_closed() {
                if let Err(error) = poll(&config, &wanted, &report).await {
                    let _ = report.send(Err(error.to_string()));
                }
                sleep(WATCHDOG).await;
            }
        });
        Self { outputs, inputs }
    }
}

impl Plc for Modbus {
    fn exchange(&mut self, outputs: &Outputs, _: f64) -> Result<Inputs, String> {
        let _ = self.outputs.send((Instant::now(), *outputs));
        self.inputs.borrow().clone()
    }
}

async fn poll(
    config: &PlcConfig,
    wanted: &watch::Receiver<(Instant, Outputs)>,
    report: &watch::Sender<Result<Inputs, String>>,
) -> io::Result<()> {
    let connecting = tokio::net::TcpStream::connect(config.endpoint.as_deref().unwrap_or_default());
    let stream = timeout(
        Duration::from_millis(config.connect_timeout_ms.unwrap_or(1000)),
        connecting,
    )
    .await??;
    stream.set_nodelay(true)?;
    let (mut plc, mut ticks) = (
        tcp::attach_slave(stream, Slave(1)),
        interval(Duration::from_secs_f64(config.poll_seconds())),
    );
    ticks.set_missed_tick_behavior(MissedTickBehavior::Skip);
    for beat in (0..=u16::MAX).cycle() {
        ticks.tick().await;
        let (decided, outputs) = *wanted.borrow();
        let outputs = if decided.elapsed() < WATCHDOG {
            outputs
        } else {
            Outputs::default()
        };
        timeout(
            WATCHDOG,
            plc.write_multiple_registers(0, &encode(&outputs, beat)),
        )
        .await?
        .map_err(io::Error::other)?
        .map_err(io::Error::other)?;
        let registers = timeout(WATCHDOG, plc.read_input_registers(0, INPUT_REGISTERS))
            .await?
            .map_err(io::Error::other)?
            .map_err(io::Error::other)?;
        let registers = registers
            .try_into()
            .map_err(|_| io::Error::other("the PLC sent too few registers"))?;
        if report.send(Ok(decode(&registers))).is_err() {
            break;
        }
    }
    Ok(())
}

fn encode(outputs: &Outputs, beat: u16) -> Vec<u16> {
    let scaled = |value: f64, scale: f64| (value * scale).round() as i16 as u16;
    let resets = outputs
        .reset_errors
        .iter()
        .enumerate()
        .map(|(bit, reset)| u16::from(*reset) << bit)
        .sum();
    let speeds = outputs.actuator_speeds.map(|speed| scaled(speed, 10.0));
    [
        &[
            beat,
            scaled(outputs.linear_mps, 1000.0),
            scaled(outputs.angular_rps, 1000.0),
        ][..],
        &speeds,
        &[resets, outputs.charge.into()],
    ]
    .concat()
}

fn decode(registers: &[u16; INPUT_REGISTERS as usize]) -> Inputs {
    let wide = |at: usize| u32::from(registers[at]) << 16 | u32::from(registers[at + 1]);
    let (long, short) = (
        |at: usize, scale: f64| f64::from(wide(at) as i32) / scale,
        |at: usize| f64::from(registers[at] as i16) / 10_000.0,
    );
    Inputs {
        estop: registers[0] & 1 != 0,
        lidar_faults: [registers[0] & 2 != 0, registers[0] & 4 != 0],
        battery_pct: f64::from(registers[1]) / 10.0,
        lidar_meters: [2, 3]
            .map(|at| (registers[at] != NOTHING_SEEN).then(|| f64::from(registers[at]) / 1000.0)),
        motor_errors: [4, 5, 6, 7, 8].map(|at| registers[at]),
        odometry: Pose {
            x: long(10, 10_000.0),
            y: long(12, 10_000.0),
            heading_rad: long(14, 1e6),
        },
        positions: [16, 18, 20, 22].map(|at| long(at, 100.0)),
        scan: (wide(26) != 0).then(|| {
            (
                wide(26),
                Pose {
                    x: short(28),
                    y: short(29),
                    heading_rad: short(30),
                },
            )
        }),
    }
}
