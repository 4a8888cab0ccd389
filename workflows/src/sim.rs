//! Simulation sessions, and the robots that they bring.

use retrace_domain::{
    MapVersionId, SimSessionId,
    map::MapVersion,
    robot::{self, Registration, Robot},
    sim::{Command, SimConfig, SimSession, SimStatus},
};
use retrace_eventlog::Log;

use crate::{Context, Result, Versioned, command::UnitOfWork, new_id};

pub struct SimRequest {
    pub map_version_id: MapVersionId,
    pub speed_multiplier: f64,
    pub config: SimConfig,
}

#[derive(Clone)]
pub struct Simulations {
    pub(crate) log: Log,
}

impl Simulations {
    /// Its robots are registered as simulated before they first speak, so no live task can reach
    /// one.
    pub async fn create(
        &self,
        context: &Context,
        request: &SimRequest,
    ) -> Result<Versioned<SimSession>> {
        context
            .run(&self.log, |unit| create_with_robots(unit, request))
            .await
    }

    /// Starts, pauses or stops a simulation.
    pub async fn switch(
        &self,
        context: &Context,
        id: SimSessionId,
        status: SimStatus,
    ) -> Result<Versioned<SimSession>> {
        context
            .execute(&self.log, &id, &|| Command::Switch(status))
            .await
    }
}

async fn create_with_robots(
    unit: UnitOfWork,
    request: &SimRequest,
) -> Result<Versioned<SimSession>> {
    let id = new_id();
    let map = unit.get::<MapVersion>(&request.map_version_id).await?;
    let created = SimSession::create(id, &map, request.speed_multiplier, request.config.clone())?;
    let session = unit.create::<SimSession>(&id, created).await?;

    for robot_id in &session.value.robot_ids {
        let simulated = robot::Event::RobotSimulated {
            robot_id: robot_id.clone(),
            registration: Registration {
                map_version_id: Some(request.map_version_id),
                ..Registration::default()
            },
            simulation: id,
        };
        unit.create::<Robot>(robot_id, simulated).await?;
    }
    Ok(session)
}
