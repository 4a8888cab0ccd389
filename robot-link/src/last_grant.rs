//! Looks up the last grant that robots were sent. Grants are stored as telemetry.

use std::collections::BTreeMap;

use retrace_domain::{DateTime, RouteId, robot::SchedulePoint};

use crate::{Link, Result, dialect};

/// A grant as it is read back from its message.
pub struct SentGrant {
    pub sent_at: DateTime,
    pub speeds: Vec<SchedulePoint>,
    pub route_id: Option<RouteId>,
    /// How many segments the robot may drive, counted from the start of the route.
    pub segments: Option<usize>,
}

impl Link {
    /// By the robot's id. A robot that has had none is left out.
    pub async fn last_grants(&self, robot_ids: &[String]) -> Result<BTreeMap<String, SentGrant>> {
        let mut samples = self.log.latest_samples(robot_ids).await?;
        // A robot that has changed its dialect has a last grant in each.
        samples.sort_by_key(|sample| sample.received_at);

        let mut grants = BTreeMap::new();
        for sample in samples {
            if let Some(grant) = dialect::sent_grant(&sample) {
                grants.insert(sample.robot_id, grant);
            }
        }
        Ok(grants)
    }
}
