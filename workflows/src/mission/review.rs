//! Checking a version of a mission: to publish it, to show its flat steps, or to try it on a robot.

use retrace_domain::{
    Faults, MissionId, RefusalKind, RobotId,
    map::MapName,
    mission::{Command, DryRun, Mission, Plan, Version},
    robot::Robot,
    teach::TeachSession,
};

use super::{Missions, load_library};
use crate::{Context, Result, Versioned, command::UnitOfWork, map::map_name};

impl Missions {
    /// Limits are checked against the robot that is named, or else against the one that the draft
    /// was taught on.
    pub async fn publish(
        &self,
        context: &Context,
        id: MissionId,
        robot_id: Option<&RobotId>,
    ) -> Result<Versioned<Mission>> {
        context
            .run(&self.log, |unit| publish_draft(unit, id, robot_id))
            .await
    }

    /// The flat steps of any version, a draft too.
    pub async fn expand(&self, context: &Context, mission: &Mission, version: u32) -> Result<Plan> {
        let version = mission.version(version)?;
        let unit = UnitOfWork::new(&self.log, context);
        let mut faults = Faults::default();
        match expand_version(&unit, mission, version, &mut faults).await? {
            Some(plan) => Ok(plan),
            None => Err(faults.refusal(RefusalKind::Invalid).into()),
        }
    }

    /// Tries a version, by default the newest, against a robot where it now stands. Nothing moves.
    pub async fn dry_run(
        &self,
        context: &Context,
        id: MissionId,
        robot_id: &RobotId,
        version: Option<u32>,
    ) -> Result<DryRun> {
        let unit = UnitOfWork::new(&self.log, context);
        let mission = unit.get::<Mission>(&id).await?;
        let robot = unit.get::<Robot>(robot_id).await?;
        let number = version.unwrap_or(mission.newest().version);
        let version = mission.version(number)?;

        let mut faults = Faults::default();
        if let Err(archived) = mission.require_active() {
            faults.add("", archived.code, archived.detail);
        }
        let plan = expand_version(&unit, &mission, version, &mut faults).await?;

        let robots_map = map_name(&unit, robot.map()).await?;
        let robots_map = robots_map.as_deref().map(MapName::new);
        if let Some(plan) = &plan
            && let Err(wrong_map) = plan.require_map(robots_map.as_ref())
        {
            faults.absorb("", wrong_map);
        }

        let state = self.views.state(&robot, None).await?;
        let start = state.reading().snapshot(robot.capabilities());
        Ok(DryRun::of(plan.as_ref(), &robot, &start, faults))
    }
}

async fn publish_draft(
    unit: UnitOfWork,
    id: MissionId,
    robot_id: Option<&RobotId>,
) -> Result<Versioned<Mission>> {
    let mission = unit.get::<Mission>(&id).await?;
    let draft = mission.require_draft()?;
    let library = load_library(&unit, &mission, draft).await?;

    let mut faults = Faults::default();
    let (steps, plan) = library.review(&mission, draft, &mut faults);
    let robot = match robot_id {
        Some(robot_id) => Some(unit.get::<Robot>(robot_id).await?),
        None => robot_taught_on(&unit, draft).await?,
    };
    if let Some(plan) = &plan
        && let Some(robot) = &robot
    {
        plan.check(robot, &mut faults);
    }
    faults.require_none()?;

    let publish = Command::Publish {
        steps,
        derived: plan.map(|plan| plan.derived()).unwrap_or_default(),
        taught_on: library.maps_of(draft).pop_first(),
    };
    unit.execute(&id, publish).await
}

async fn robot_taught_on(unit: &UnitOfWork, draft: &Version) -> Result<Option<Robot>> {
    let Some(session_id) = draft.taught_in else {
        return Ok(None);
    };
    let Some(session) = unit.peek::<TeachSession>(&session_id).await? else {
        return Ok(None);
    };
    unit.peek(&session.robot_id).await
}

/// A version's flat steps. A draft is reviewed as if for publishing, and has none if it can't be
/// expanded.
async fn expand_version(
    unit: &UnitOfWork,
    mission: &Mission,
    version: &Version,
    faults: &mut Faults,
) -> Result<Option<Plan>> {
    let library = load_library(unit, mission, version).await?;
    if version.is_released() {
        let plan = library.expand(mission, version.version, &version.steps)?;
        return Ok(Some(plan));
    }
    let (_steps, plan) = library.review(mission, version, faults);
    Ok(plan)
}
