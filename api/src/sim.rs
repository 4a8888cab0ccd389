//! Simulation sessions: simulated robots that work on a map, apart from the live fleet.

use retrace_domain::{
    DateTime, MapVersionId, Refusal, RobotId, SimSessionId, UserId,
    sim::{SimConfig, SimReport, SimSession, SimStatus},
    user::Role,
};
use retrace_projections::Scope;
use retrace_workflows::sim::SimRequest;
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use crate::{
    http::{Call, Reply, Result, Routes},
    resource::{self, Resource},
};

const REAL_TIME: f64 = 1.0;

pub(crate) fn add_routes(routes: &mut Routes) {
    resource::add_read_routes::<SimSession>(routes, Role::Viewer);
    routes
        .post("/sim/sessions", Role::Planner, create)
        .operation("createSim", "Prepare a simulation")
        .creates();
    routes
        .post("/sim/sessions/{id}/start", Role::Planner, start)
        .operation("startSim", "Make it RUNNING");
    routes
        .post("/sim/sessions/{id}/pause", Role::Planner, pause)
        .operation("pauseSim", "Make it PAUSED");
    routes
        .post("/sim/sessions/{id}/stop", Role::Planner, stop)
        .operation("stopSim", "Make it STOPPED");
}

impl Resource for SimSession {
    const PATH: &'static str = "/sim/sessions";
    type View = SimView;
}

#[derive(Deserialize, ToSchema)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
struct NewSim {
    map_version_id: MapVersionId,
    speed_multiplier: Option<f64>,
    config: Option<SimConfig>,
}

async fn create(call: Call, body: NewSim) -> Result<Reply<SimView>> {
    if *call.scope() != Scope::All {
        let detail = "a simulation makes new robots, so it needs access to all robots";
        return Err(Refusal::invalid("", "invalid_value", detail).into());
    }

    let request = SimRequest {
        map_version_id: body.map_version_id,
        speed_multiplier: body.speed_multiplier.unwrap_or(REAL_TIME),
        config: body.config.unwrap_or_default(),
    };
    let simulations = &call.fleet().simulations;
    let session = simulations.create(&call.context, &request).await?;
    resource::created(&call, session).await
}

async fn start(call: Call) -> Result<Reply<SimView>> {
    switch_to(&call, SimStatus::Running).await
}

async fn pause(call: Call) -> Result<Reply<SimView>> {
    switch_to(&call, SimStatus::Paused).await
}

async fn stop(call: Call) -> Result<Reply<SimView>> {
    switch_to(&call, SimStatus::Stopped).await
}

async fn switch_to(call: &Call, status: SimStatus) -> Result<Reply<SimView>> {
    let id = call.id()?;
    let simulations = &call.fleet().simulations;
    let session = simulations.switch(&call.context, id, status).await?;
    resource::changed(call, session).await
}

#[derive(Serialize, ToSchema)]
#[serde(rename_all = "camelCase")]
#[schema(as = SimSession)]
pub(crate) struct SimView {
    sim_session_id: SimSessionId,
    map_version_id: MapVersionId,
    status: SimStatus,
    speed_multiplier: f64,
    config: SimConfig,
    robot_ids: Vec<RobotId>,
    report: SimReport,
    created_by: Option<UserId>,
    created_at: DateTime,
}

impl From<SimSession> for SimView {
    fn from(session: SimSession) -> Self {
        Self {
            sim_session_id: session.sim_session_id,
            map_version_id: session.map_version_id,
            status: session.status,
            speed_multiplier: session.speed_multiplier,
            config: session.config,
            robot_ids: session.robot_ids,
            report: session.report,
            created_by: session.created_by,
            created_at: session.created_at,
        }
    }
}
