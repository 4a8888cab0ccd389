//! A PLC over Modbus TCP.
//!
//! A task of its own polls the PLC, so that the runtime never waits for it. The two share only the
//! latest outputs and the latest inputs.

use std::{io, time::Duration};

use tokio::{
    net::TcpStream,
    sync::watch,
    time::{Instant, MissedTickBehavior, interval, sleep, timeout},
};
use tokio_modbus::{
    Slave,
    client::{Context, Reader, Writer, tcp},
};

use super::{
    registers::{INPUT_COUNT, InputRegisters, Odometry, encode_outputs},
    signals::{Inputs, Outputs},
};
use crate::config::{PlcConfig, WordOrder};

const FIRST_REGISTER: u16 = 0;
/// The PLC must answer within this, and speeds that are older than this are not sent.
const WATCHDOG: Duration = Duration::from_millis(500);
const RECONNECT_DELAY: Duration = Duration::from_millis(500);

/// The latest inputs, or why the PLC is out of reach.
type Reading = Result<Inputs, String>;

#[derive(Clone, Copy)]
struct TimedOutputs {
    outputs: Outputs,
    decided_at: Instant,
}

impl TimedOutputs {
    fn now(outputs: Outputs) -> Self {
        Self {
            outputs,
            decided_at: Instant::now(),
        }
    }
}

pub(super) struct ModbusPlc {
    outputs: watch::Sender<TimedOutputs>,
    reading: watch::Receiver<Reading>,
}

impl ModbusPlc {
    /// Starts to poll, and goes on until this is dropped.
    pub(super) fn start(config: PlcConfig) -> Self {
        let (outputs_sender, outputs_receiver) =
            watch::channel(TimedOutputs::now(Outputs::default()));
        let (reading_sender, reading_receiver) = watch::channel(Err("connecting".into()));

        let poller = Poller {
            config,
            outputs: outputs_receiver,
            reading: reading_sender,
            odometry: Odometry::default(),
        };
        tokio::spawn(poller.run());
        Self {
            outputs: outputs_sender,
            reading: reading_receiver,
        }
    }

    pub(super) fn exchange(&self, outputs: Outputs) -> Reading {
        let _ = self.outputs.send(TimedOutputs::now(outputs));
        self.reading.borrow().clone()
    }
}

struct Poller {
    config: PlcConfig,
    outputs: watch::Receiver<TimedOutputs>,
    reading: watch::Sender<Reading>,
    odometry: Odometry,
}

impl Poller {
    async fn run(mut self) {
        while !self.reading.is_closed() {
            if let Err(error) = self.connect_and_poll().await {
                let _ = self.reading.send(Err(error.to_string()));
            }
            sleep(RECONNECT_DELAY).await;
        }
    }

    /// Polls until the connection fails, or the runtime is gone.
    async fn connect_and_poll(&mut self) -> io::Result<()> {
        let mut plc = self.connect().await?;
        let mut polls = interval(Duration::from_secs_f64(self.config.poll_seconds()));
        polls.set_missed_tick_behavior(MissedTickBehavior::Skip);

        let mut heartbeat: u16 = 0;
        loop {
            polls.tick().await;
            write_outputs(&mut plc, self.fresh_outputs(), heartbeat).await?;
            heartbeat = heartbeat.wrapping_add(1);

            let registers = read_inputs(&mut plc, self.config.word_order).await?;
            let inputs = registers.decode(&mut self.odometry);
            if self.reading.send(Ok(inputs)).is_err() {
                return Ok(());
            }
        }
    }

    async fn connect(&self) -> io::Result<Context> {
        let endpoint = self.config.endpoint.as_deref().unwrap_or_default();
        let stream = timeout(self.config.connect_timeout(), TcpStream::connect(endpoint)).await??;
        stream.set_nodelay(true)?;
        Ok(tcp::attach_slave(stream, Slave(self.config.unit_id())))
    }

    /// The latest outputs, or a stop if the runtime has stalled.
    fn fresh_outputs(&self) -> Outputs {
        let latest = *self.outputs.borrow();
        if latest.decided_at.elapsed() < WATCHDOG {
            latest.outputs
        } else {
            Outputs::default()
        }
    }
}

async fn write_outputs(plc: &mut Context, outputs: Outputs, heartbeat: u16) -> io::Result<()> {
    let registers = encode_outputs(&outputs, heartbeat);
    let request = plc.write_multiple_registers(FIRST_REGISTER, &registers);
    let response = timeout(WATCHDOG, request).await?;
    into_io_result(response)
}

async fn read_inputs(plc: &mut Context, word_order: WordOrder) -> io::Result<InputRegisters> {
    let request = plc.read_input_registers(FIRST_REGISTER, INPUT_COUNT);
    let response = timeout(WATCHDOG, request).await?;
    let values = into_io_result(response)?;

    let registers = InputRegisters::new(values, word_order);
    registers.ok_or_else(|| io::Error::other("the PLC sent too few registers"))
}

/// A request can fail on the connection, or be answered with a Modbus exception.
fn into_io_result<T>(response: tokio_modbus::Result<T>) -> io::Result<T> {
    let answer = response.map_err(io::Error::other)?;
    answer.map_err(io::Error::other)
}
