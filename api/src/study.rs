//! Studies: what would happen with other fleets, or on another map.

use retrace_domain::{
    DateTime, MapVersionId, StudyId, UserId,
    study::{Command, FleetResult, Orders, Question, Study, StudyStatus},
    user::Role,
};
use retrace_projections::Scope;
use serde::Serialize;
use utoipa::ToSchema;

use crate::{
    http::{Call, Problem, Reply, Result, Routes},
    resource::{self, Resource},
};

pub(crate) fn add_routes(routes: &mut Routes) {
    resource::add_read_routes::<Study>(routes, Role::Viewer);
    routes
        .post("/sim/studies", Role::Planner, create)
        .operation("createStudy", "Have a study run in the background")
        .creates();
    routes
        .post("/sim/studies/{id}/cancel", Role::Planner, cancel)
        .operation("cancelStudy", "Stop it");
}

impl Resource for Study {
    const PATH: &'static str = "/sim/studies";
    type View = StudyView;
}

async fn create(call: Call, question: Question) -> Result<Reply<StudyView>> {
    if *call.scope() != Scope::All {
        return Err(Problem::forbidden("a study needs access to all robots"));
    }
    let study = call
        .fleet()
        .studies
        .request(&call.context, &question)
        .await?;
    resource::created(&call, study).await
}

async fn cancel(call: Call) -> Result<Reply<StudyView>> {
    let studies = &call.fleet().studies;
    let study = studies
        .change(&call.context, call.id()?, &Command::Cancel)
        .await?;
    resource::changed(&call, study).await
}

#[derive(Serialize, ToSchema)]
#[serde(rename_all = "camelCase")]
#[schema(as = Study)]
pub(crate) struct StudyView {
    study_id: StudyId,
    map_version_id: MapVersionId,
    robots: Vec<u32>,
    seed: u64,
    orders: Orders,
    status: StudyStatus,
    /// From 0 to 1.
    progress: f64,
    /// One for each fleet, once it is `COMPLETED`.
    results: Vec<FleetResult>,
    error_code: Option<String>,
    error_message: Option<String>,
    created_by: Option<UserId>,
    created_at: DateTime,
    finished_at: Option<DateTime>,
}

impl From<Study> for StudyView {
    fn from(study: Study) -> Self {
        let (error_code, error_message) =
            study.error.map(|error| (error.code, error.message)).unzip();
        Self {
            study_id: study.study_id,
            map_version_id: study.question.map_version_id,
            robots: study.question.robots,
            seed: study.question.seed,
            orders: study.question.orders,
            status: study.status,
            progress: study.progress,
            results: study.results,
            error_code,
            error_message,
            created_by: study.created_by,
            created_at: study.created_at,
            finished_at: study.finished_at,
        }
    }
}
