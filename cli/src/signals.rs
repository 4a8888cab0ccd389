//! The signals that tell a command to stop.

use std::io;

use anyhow::Result;
use futures::future::LocalBoxFuture;
use tokio::signal::unix::{Signal, SignalKind, signal};

pub(crate) struct StopSignals {
    interrupt: Signal,
    terminate: Signal,
    hangup: Signal,
}

impl StopSignals {
    /// Listens from this call on, so that a signal during start-up is not lost.
    pub(crate) fn listen() -> io::Result<Self> {
        Ok(Self {
            interrupt: signal(SignalKind::interrupt())?,
            terminate: signal(SignalKind::terminate())?,
            hangup: signal(SignalKind::hangup())?,
        })
    }

    /// Returns when any of them has come.
    pub(crate) async fn received(&mut self) {
        tokio::select! {
            _ = self.interrupt.recv() => {}
            _ = self.terminate.recv() => {}
            _ = self.hangup.recv() => {}
        }
    }
}

/// Runs work for which being told to stop is a normal end.
pub(crate) async fn run_until_stopped(work: LocalBoxFuture<'_, Result<()>>) -> Result<()> {
    let mut stop_signals = StopSignals::listen()?;
    tokio::select! {
        outcome = work => outcome,
        () = stop_signals.received() => Ok(()),
    }
}
