//! A simulation session: simulated robots do generated tasks on a map, apart from the live fleet.

mod config;
mod report;
mod scenario;

use std::ops::RangeInclusive;

use serde::{Deserialize, Serialize};
use serde_with::DeserializeFromStr;
use strum::{AsRefStr, Display, EnumString, VariantNames};
use utoipa::ToSchema;

pub use config::{SimConfig, SimDialect, SimFault, SimFaultKind};
pub use report::{Congestion, Measurement, SimReport};

use crate::{
    Audience, DateTime, Entity, Faults, MapVersionId, Refusal, RobotId, SimSessionId, Stamp,
    UnknownWord, UserId, map::MapVersion,
};

const SPEED_MULTIPLIERS: RangeInclusive<f64> = 0.1..=20.0;

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct SimSession {
    pub sim_session_id: SimSessionId,
    pub map_version_id: MapVersionId,
    pub status: SimStatus,
    /// Simulated seconds for each real one.
    pub speed_multiplier: f64,
    pub config: SimConfig,
    pub robot_ids: Vec<RobotId>,
    pub report: SimReport,
    pub created_by: Option<UserId>,
    pub created_at: DateTime,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, ToSchema)]
#[serde(rename_all = "UPPERCASE")]
#[derive(Display, EnumString, VariantNames, DeserializeFromStr)]
#[strum(serialize_all = "UPPERCASE", ascii_case_insensitive)]
#[strum(parse_err_ty = UnknownWord, parse_err_fn = UnknownWord::of::<Self>)]
pub enum SimStatus {
    Created,
    Running,
    Paused,
    // Ended before all its tasks had.
    Stopped,
    Completed,
}

#[derive(Clone)]
pub enum Command {
    /// Starts, pauses or stops it.
    Switch(SimStatus),
    /// Counts a task that was generated.
    AddTask,
    /// Counts a task that has failed.
    CountFailure,
    /// Adds to the report, and completes the session if all its tasks have ended.
    Measure(Measurement),
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, AsRefStr, VariantNames, ToSchema)]
#[serde(rename_all_fields = "camelCase")]
pub enum Event {
    SimCreated {
        sim_session_id: SimSessionId,
        map_version_id: MapVersionId,
        speed_multiplier: f64,
        config: SimConfig,
    },
    SimSwitched {
        status: SimStatus,
    },
    /// The whole new report.
    SimMeasured(SimReport),
}

impl SimSession {
    /// Checks a new session, and returns its first event.
    pub fn create(
        sim_session_id: SimSessionId,
        map: &MapVersion,
        speed_multiplier: f64,
        config: SimConfig,
    ) -> Result<Event, Refusal> {
        map.header.require_published()?;

        let mut faults = Faults::default();
        faults.check_range("/speedMultiplier", speed_multiplier, SPEED_MULTIPLIERS);
        config.check(map, &mut faults);

        faults.into_result(Event::SimCreated {
            sim_session_id,
            map_version_id: map.header.map_version_id,
            speed_multiplier,
            config,
        })
    }

    /// Whether it has started and has not ended.
    pub fn is_live(&self) -> bool {
        matches!(self.status, SimStatus::Running | SimStatus::Paused)
    }

    pub fn has_ended(&self) -> bool {
        matches!(self.status, SimStatus::Stopped | SimStatus::Completed)
    }

    fn switch(&self, status: SimStatus) -> Result<Vec<Event>, Refusal> {
        if status == self.status {
            return Ok(Vec::new());
        }

        let is_allowed = match self.status {
            SimStatus::Created => status != SimStatus::Paused,
            SimStatus::Running | SimStatus::Paused => true,
            SimStatus::Stopped | SimStatus::Completed => false,
        };
        if !is_allowed {
            let detail = format!("the simulation is {}", self.status);
            return Err(Refusal::conflict("wrong_state", detail));
        }
        Ok(vec![Event::SimSwitched { status }])
    }

    fn count_task(&self) -> Vec<Event> {
        let mut report = self.report.clone();
        report.tasks_created += 1;
        vec![Event::SimMeasured(report)]
    }

    fn count_failure(&self) -> Vec<Event> {
        // What is cut short by the end of the session has not failed.
        if self.has_ended() {
            return Vec::new();
        }
        let mut report = self.report.clone();
        report.tasks_failed += 1;
        vec![Event::SimMeasured(report)]
    }

    fn measure(&self, measurement: Measurement) -> Vec<Event> {
        let mut report = self.report.clone();
        report.add(measurement);
        let ended_tasks = report.tasks_completed + report.tasks_failed;

        let mut events = vec![Event::SimMeasured(report)];
        if self.is_live() && ended_tasks >= self.config.tasks {
            events.push(Event::SimSwitched {
                status: SimStatus::Completed,
            });
        }
        events
    }
}

/// Ids such as `sim-1a2b3c4d-001`. The end of the session's id sets them apart from other
/// sessions'.
fn robot_ids(session: SimSessionId, count: usize) -> Vec<RobotId> {
    let session_suffix = session.0.as_u128() as u32;
    (1..=count)
        .map(|number| format!("sim-{session_suffix:08x}-{number:03}"))
        .filter_map(|id| id.parse().ok())
        .collect()
}

impl Entity for SimSession {
    const TYPE: &'static str = "SimSession";
    const CONFINED: bool = true;
    type Id = SimSessionId;
    type Command = Command;
    type Event = Event;

    fn begin(event: Event, stamp: Stamp) -> Option<Self> {
        let Event::SimCreated {
            sim_session_id,
            map_version_id,
            speed_multiplier,
            config,
        } = event
        else {
            return None;
        };
        Some(Self {
            sim_session_id,
            map_version_id,
            status: SimStatus::Created,
            speed_multiplier,
            robot_ids: robot_ids(sim_session_id, config.robots),
            config,
            report: SimReport::default(),
            created_by: stamp.by,
            created_at: stamp.at,
        })
    }

    fn decide(&self, command: Command, _now: DateTime) -> Result<Vec<Event>, Refusal> {
        match command {
            Command::Switch(status) => self.switch(status),
            Command::AddTask => Ok(self.count_task()),
            Command::CountFailure => Ok(self.count_failure()),
            Command::Measure(measurement) => Ok(self.measure(measurement)),
        }
    }

    fn evolve(&mut self, event: Event, _stamp: Stamp) {
        match event {
            Event::SimCreated { .. } => {}
            Event::SimSwitched { status } => self.status = status,
            Event::SimMeasured(report) => self.report = report,
        }
    }

    fn id(&self) -> SimSessionId {
        self.sim_session_id
    }

    fn audience(&self) -> Audience<'_> {
        Audience {
            robot_id: None,
            owner: self.created_by,
        }
    }
}
