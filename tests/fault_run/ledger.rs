//! The record of all that the workload was promised, which the checker holds the nodes to.

use std::sync::{
    Mutex, MutexGuard,
    atomic::{AtomicBool, Ordering},
};

#[derive(Default)]
pub(super) struct Ledger {
    pub(super) commands: Vec<AcknowledgedCommand>,
    /// The ids of the probe's telemetry that JetStream confirmed. Telemetry is purged from NATS
    /// once it is stored, so NATS can't tell later.
    pub(super) confirmed_probes: Vec<String>,
    pub(super) wrong_answers: Vec<WrongAnswer>,
    pub(super) retries: usize,
}

/// An answer that no fault excuses.
pub(super) struct WrongAnswer {
    pub(super) correlation_id: String,
    pub(super) description: String,
}

/// A command that a node answered with success, and so must have stored exactly once.
pub(super) struct AcknowledgedCommand {
    pub(super) correlation_id: String,
    /// The type of the event that stands for it. A motion command has none.
    pub(super) event_type: Option<&'static str>,
}

/// What the tasks of a workload share: the ledger, and the signal to stop.
#[derive(Default)]
pub(super) struct Shared {
    ledger: Mutex<Ledger>,
    stopping: AtomicBool,
}

impl Shared {
    pub(super) fn ledger(&self) -> MutexGuard<'_, Ledger> {
        self.ledger.lock().unwrap()
    }

    pub(super) fn stop(&self) {
        self.stopping.store(true, Ordering::Relaxed);
    }

    pub(super) fn is_stopping(&self) -> bool {
        self.stopping.load(Ordering::Relaxed)
    }
}
