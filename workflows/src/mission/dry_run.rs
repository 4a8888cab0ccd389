//! Trying a version, or steps that are not saved, against a robot where it now stands. Nothing
//! moves.

use retrace_domain::{
    Faults, MissionId, Refusal, RobotId,
    map::{MapName, MapVersion},
    mission::{
        Arguments, DryRun, Library, Mission, Parameter, Trial, Version, VersionStatus,
        check_parameters, read_steps,
    },
    program::Program,
    robot::Robot,
};
use retrace_robot_link::adapter_for;
use serde_json::Value;
use tokio::task::spawn_blocking;

use super::{Missions, load_library};
use crate::{Context, Result, command::UnitOfWork, map::map_of_robot};

pub struct DryRunRequest {
    pub robot_id: RobotId,
    /// The default is the newest.
    pub version: Option<u32>,
    /// These two are tried in place of the version's own.
    pub steps: Option<Vec<Value>>,
    pub parameters: Option<Vec<Parameter>>,
    pub arguments: Arguments,
}

impl Missions {
    pub async fn dry_run(
        &self,
        context: &Context,
        id: MissionId,
        request: DryRunRequest,
    ) -> Result<DryRun> {
        let unit = UnitOfWork::new(&self.log, context);
        let mission = unit.get::<Mission>(&id).await?;
        let robot = unit.get::<Robot>(&request.robot_id).await?;
        let saved = mission.version(request.version.unwrap_or(mission.newest().version))?;

        let graph = match map_of_robot(&unit, &robot).await? {
            Some(map) => Some(
                self.graphs
                    .get(&unit, map.header.map_version_id)
                    .await?
                    .value,
            ),
            None => None,
        };
        let map = graph.as_ref().map(|graph| &graph.map);

        let mut faults = Faults::default();
        if let Err(archived) = mission.require_active() {
            faults.add("", archived.code, archived.detail);
        }
        let mut program = None;
        match with_unsaved(saved, request.parameters, request.steps) {
            Ok(version) => {
                let library = load_library(&unit, &mission, &version).await?;
                program = program_to_try(
                    &library,
                    &mission,
                    version,
                    &request.arguments,
                    map,
                    &mut faults,
                );
            }
            Err(refusal) => faults.absorb("", refusal),
        }

        let state = self.views.state(&robot, None).await?;
        let start = state.reading().snapshot(robot.capabilities());
        let try_out = move || {
            let trial = Trial {
                robot: &robot,
                takes_custom_actions: adapter_for(&robot).abilities().takes_custom_tasks,
                start: &start,
                graph: graph.as_deref(),
            };
            DryRun::of(program.as_ref(), &trial, faults)
        };
        Ok(spawn_blocking(try_out).await?)
    }
}

/// The draft that the version would be if these were saved over it.
fn with_unsaved(
    saved: &Version,
    parameters: Option<Vec<Parameter>>,
    steps: Option<Vec<Value>>,
) -> Result<Version, Refusal> {
    let mut version = saved.clone();
    let mut faults = Faults::default();
    if let Some(parameters) = parameters {
        check_parameters(&parameters, &mut faults);
        version.parameters = parameters;
        version.status = VersionStatus::Draft;
    }
    if let Some(steps) = steps {
        version.steps = read_steps(steps, &mut faults).into();
        version.status = VersionStatus::Draft;
    }
    faults.into_result(version)
}

/// A draft is first reviewed as if for publishing.
fn program_to_try(
    library: &Library,
    mission: &Mission,
    mut version: Version,
    arguments: &Arguments,
    map: Option<&MapVersion>,
    faults: &mut Faults,
) -> Option<Program> {
    if !version.is_released() {
        let review = library.review(mission, &version, faults);
        review.program?;
        version = review.frozen;
    }

    let program = Program::of_version(library, mission, &version, arguments, map)
        .map_err(|refusal| faults.absorb("", refusal))
        .ok()?;
    let map_name = map.map(|map| MapName::new(&map.header.name));
    if let Err(wrong_map) = program.robot_steps.require_map(map_name.as_ref()) {
        faults.absorb("", wrong_map);
    }
    Some(program)
}
