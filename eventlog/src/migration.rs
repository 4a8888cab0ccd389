//! Brings the schema up to date: with all the migrations that it lacks, or with none.

use sqlx::{Connection, PgConnection, Postgres, Transaction};

use crate::Result;

/// Nodes that start together take turns. The lock of `sqlx` would end before our commit.
const BEGIN_IN_TURN: &str =
    "BEGIN; SELECT pg_advisory_xact_lock(hashtext('retrace'), hashtext('migration'))";

pub(crate) async fn migrate(connection: &mut PgConnection) -> Result<()> {
    let transaction = migrate_uncommitted(connection).await?;
    transaction.commit().await?;
    Ok(())
}

/// Shows whether the migrations would work, and leaves the database as it is.
pub(crate) async fn rehearse(connection: &mut PgConnection) -> Result<()> {
    let transaction = migrate_uncommitted(connection).await?;
    transaction.rollback().await?;
    Ok(())
}

async fn migrate_uncommitted(connection: &mut PgConnection) -> Result<Transaction<'_, Postgres>> {
    let mut transaction = connection.begin_with(BEGIN_IN_TURN).await?;
    sqlx::migrate!("../migrations")
        .set_locking(false)
        .run_direct(&mut *transaction)
        .await
        .map_err(sqlx::Error::from)?;
    Ok(transaction)
}
