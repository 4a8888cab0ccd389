//! The tables beside the logs that can't be derived from them. A backup has them all, and an
//! export only those without which the history can't be read.

use serde::{Deserialize, Serialize};
use serde_json::Value;
use sqlx::PgConnection;

use crate::{Extent, Result};

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub enum SideTable {
    Secrets,
    Checkpoints,
    Receipts,
    StreamGaps,
    LatestTelemetry,
    Images,
    OwnReadModels,
    PersonalNames,
    AuditAddresses,
}

impl SideTable {
    pub(crate) fn all_of(extent: Extent) -> &'static [Self] {
        match extent {
            Extent::History => &[Self::PersonalNames, Self::AuditAddresses],
            Extent::Installation => &[
                Self::Secrets,
                Self::Checkpoints,
                Self::Receipts,
                Self::StreamGaps,
                Self::LatestTelemetry,
                Self::Images,
                Self::OwnReadModels,
                Self::PersonalNames,
                Self::AuditAddresses,
            ],
        }
    }

    /// Selects each row as a JSON object.
    pub(crate) fn select_sql(self) -> String {
        format!("SELECT to_jsonb(side_row) FROM {} side_row", self.name())
    }

    pub(crate) async fn insert(
        self,
        connection: &mut PgConnection,
        rows: Vec<Value>,
    ) -> Result<()> {
        let name = self.name();
        let sql =
            format!("INSERT INTO {name} SELECT * FROM jsonb_populate_recordset(NULL::{name}, $1)");
        sqlx::query(&sql)
            .bind(Value::Array(rows))
            .execute(connection)
            .await?;
        Ok(())
    }

    fn name(self) -> &'static str {
        match self {
            Self::Secrets => "secrets",
            Self::Checkpoints => "checkpoints",
            Self::Receipts => "receipts",
            Self::StreamGaps => "stream_gaps",
            Self::LatestTelemetry => "latest_telemetry",
            Self::Images => "images",
            Self::OwnReadModels => "own_read_models",
            Self::PersonalNames => "personal_names",
            Self::AuditAddresses => "audit_addresses",
        }
    }
}
