//! Looks up the last grant that a robot was sent. Grants are stored as telemetry.

use retrace_domain::{
    DateTime,
    robot::{Robot, SchedulePoint},
};

use crate::{Link, Result, dialect};

impl Link {
    /// When a robot was last sent a grant, and the speeds in it.
    pub async fn last_schedule(
        &self,
        robot: &Robot,
    ) -> Result<Option<(DateTime, Vec<SchedulePoint>)>> {
        let samples = self
            .log
            .latest_samples(&[robot.robot_id.to_string()])
            .await?;

        // A robot that has changed its dialect has a last grant in each.
        let schedules = samples.iter().filter_map(|sample| {
            let speeds = dialect::scheduled_speeds(sample)?;
            Some((sample.received_at, speeds))
        });
        Ok(schedules.max_by_key(|(sent_at, _)| *sent_at))
    }
}
