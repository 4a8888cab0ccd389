//! Acknowledging alerts. The controllers raise and resolve them.

use retrace_domain::{
    AlertId,
    alert::{Alert, Command},
};
use retrace_eventlog::Log;

use crate::{Context, Result, Versioned};

#[derive(Clone)]
pub struct Alerts {
    pub(crate) log: Log,
}

impl Alerts {
    pub async fn acknowledge(&self, context: &Context, id: AlertId) -> Result<Versioned<Alert>> {
        context
            .execute(&self.log, &id, &|| Command::Acknowledge)
            .await
    }
}
