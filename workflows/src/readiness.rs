//! Whether a node can do its work, and if not, why.

use std::time::Duration;

use serde::Serialize;

use crate::Fleet;

/// The node that holds this lease runs ingestion and fleet control.
pub const LEADER_LEASE: &str = "leader";
/// A change of leader must not take every node out of service.
const LEADER_GRACE: Duration = Duration::from_secs(3);

/// Each flag is true while that part is well.
#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Readiness {
    pub database: bool,
    pub writable: bool,
    pub read_models: bool,
    pub leader: bool,
    pub nats: bool,
    pub ingestion: bool,
    /// A sentence on each thing that is wrong. With none, the node is ready.
    pub problems: Vec<String>,
}

impl Fleet {
    pub async fn readiness(&self) -> Readiness {
        let read_models = !self.log.is_unreachable() && self.views.are_fresh().await;
        let leader = self.has_leader().await;
        let database = !self.log.is_unreachable();
        let writable = self.log.is_writable();
        let nats = self.link.is_ready().await;

        let mut problems = Vec::new();
        let mut require = |holds: bool, problem: &str| {
            if !holds {
                problems.push(problem.to_owned());
            }
        };
        require(database, "Postgres is away");
        if database {
            require(writable, "Postgres is read-only");
            require(read_models, "a read model is behind the log");
            require(leader, "no node leads");
        }
        require(nats, "NATS is away, or JetStream does not answer");

        let ingestion_problems = self.ingestion_problems();
        let ingestion = ingestion_problems.is_empty();
        problems.extend(ingestion_problems);
        Readiness {
            database,
            writable,
            read_models,
            leader,
            nats,
            ingestion,
            problems,
        }
    }

    pub async fn has_leader(&self) -> bool {
        if self.log.is_unreachable() {
            return false;
        }
        let is_leased = self.log.is_leased(LEADER_LEASE, LEADER_GRACE).await;
        is_leased.unwrap_or(false)
    }

    fn ingestion_problems(&self) -> Vec<String> {
        let health = self.link.health();
        let mut problems = Vec::new();
        if health.is_store_full {
            problems.push("JetStream's store is full, and drops what robots publish".to_owned());
        }
        for stream in health.stuck_streams {
            problems.push(format!("ingestion is stuck in the stream {stream}"));
        }
        if let Some(cause) = self.link.lasting_ingestion_failure() {
            problems.push(format!("ingestion keeps failing: {cause}"));
        }
        problems
    }
}
