//! Checking a version of a mission: to publish it, or to show its flat steps.

use retrace_domain::{
    Faults, MissionId, RefusalKind, RobotId,
    mission::{Command, Mission, Outline, Review, Version},
    robot::Robot,
    teach::TeachSession,
};

use super::{Missions, load_library};
use crate::{Context, Result, Versioned, command::UnitOfWork, robot::check_program};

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
    pub async fn expand(
        &self,
        context: &Context,
        mission: &Mission,
        version: u32,
    ) -> Result<Outline> {
        let version = mission.version(version)?;
        let unit = UnitOfWork::new(&self.log, context);
        let library = load_library(&unit, mission, version).await?;
        if version.is_released() {
            return Ok(library.outline(mission, version));
        }

        let mut faults = Faults::default();
        let review = library.review(mission, version, &mut faults);
        if review.program.is_none() {
            return Err(faults.refusal(RefusalKind::Invalid).into());
        }
        Ok(library.outline(mission, &review.frozen))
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
    let Review { frozen, program } = library.review(&mission, draft, &mut faults);
    let robot = match robot_id {
        Some(robot_id) => Some(unit.get::<Robot>(robot_id).await?),
        None => robot_taught_on(&unit, draft).await?,
    };
    let Some(program) = program else {
        return Err(faults.refusal(RefusalKind::Invalid).into());
    };
    if let Some(robot) = &robot {
        check_program(&program, robot, &mut faults);
    }
    faults.require_none()?;

    let publish = Command::Publish {
        steps: frozen.steps,
        derived: program.derived(),
        taught_on: frozen.taught_on,
        warnings: program.contradictions(),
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
