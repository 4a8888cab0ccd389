//! Alerts. The controllers raise and resolve them.

use retrace_domain::{
    AlertId,
    alert::{Alert, Command},
};

use crate::{Context, Fleet, Result, Versioned};

impl Fleet {
    pub async fn acknowledge_alert(
        &self,
        context: &Context,
        id: AlertId,
    ) -> Result<Versioned<Alert>> {
        self.execute(context, &id, || Command::Acknowledge).await
    }
}
