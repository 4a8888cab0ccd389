//! Lets a request change the fleet by the same rules as the controllers, in one of their
//! transactions.

use chrono::TimeDelta;
use retrace_domain::control::{Inputs, Settings, Tracked, Transaction, WorkingSet};
use retrace_eventlog::now;
use retrace_robot_link::{Link, adapter_for};

use super::{UnitOfWork, Versioned};
use crate::Result;

/// Supplies what the controllers' rules take from outside: the settings, the adapters, the time and
/// a random seed.
pub(crate) struct ControlRules {
    link: Link,
    settings: Settings,
}

impl ControlRules {
    pub(crate) fn new(link: Link, settings: Settings) -> Self {
        Self { link, settings }
    }

    pub(crate) fn configured_settings(&self) -> Settings {
        self.settings
    }

    /// The configured settings, with the broker's own limit on a message once it has told it.
    pub(crate) fn current_settings(&self) -> Settings {
        let mut settings = self.settings;
        if let Some(max_message_bytes) = self.link.max_message_bytes() {
            settings.max_message_bytes = max_message_bytes;
        }
        settings
    }

    /// How long a robot has to answer a command.
    pub(crate) fn ack_timeout(&self) -> TimeDelta {
        self.settings.ack_timeout
    }

    pub(crate) fn inputs(&self, working_set: WorkingSet) -> Inputs {
        let settings = self.current_settings();
        Inputs::new(working_set, settings, adapter_for, now(), rand::random())
    }

    /// Begins a transaction in the name of the unit's user. It has no effect until
    /// [`UnitOfWork::record`] takes it.
    pub(crate) fn begin(&self, unit: &UnitOfWork, working_set: WorkingSet) -> Transaction {
        self.inputs(working_set).begin(unit.context.user)
    }
}

impl UnitOfWork {
    /// Ends a transaction, and adds what it has decided to the unit's changes.
    pub(crate) fn record(&self, transaction: Transaction) -> Result<Decided> {
        let working_set = transaction.fleet().clone();
        self.add_decision(transaction.finish())?;
        Ok(Decided { working_set })
    }
}

/// The aggregates as a transaction has left them. The unit's own copies are older.
pub(crate) struct Decided {
    working_set: WorkingSet,
}

impl Decided {
    pub(crate) fn get<E: Tracked>(&self, id: &E::Id) -> Result<Versioned<E>> {
        Ok(Versioned {
            value: self.working_set.require::<E>(id)?.clone(),
            sequence: self.working_set.sequence::<E>(id),
        })
    }
}
