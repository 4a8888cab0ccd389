//! Makes the program of a new task, and checks every value in it before anything moves.

use std::sync::Arc;

use retrace_domain::{
    Faults, Refusal,
    map::{MapName, MapVersion},
    program::{LoadedProgram, Program, Work},
    robot::Robot,
    task::{NewTask, Run},
};

use super::{Tasks, queue::Target};
use crate::{
    Error, Result,
    command::UnitOfWork,
    map::{active_maps, map_name, map_of_robot},
    robot::check_program,
};

impl Tasks {
    /// Gives the task its recipe if it needs one. A program that names points binds it to their
    /// map.
    pub(super) async fn add_program(
        &self,
        unit: &UnitOfWork,
        task: &mut NewTask,
        work: Work,
        target: &mut Target,
    ) -> Result<Arc<LoadedProgram>> {
        let loaded = match self
            .plans
            .program_for(unit, work.clone(), target.map.as_ref())
            .await
        {
            Err(Error::Refused(refusal)) if LoadedProgram::lacks_a_map(&refusal) => {
                let (loaded, map) = self
                    .program_on_some_map(unit, &work, target, refusal)
                    .await?;
                target.map = Some(map);
                loaded
            }
            outcome => outcome?,
        };
        require_fit(unit, &loaded.program, target).await?;

        task.map_version_id = target.map_version_id();
        if !loaded.follows_from_its_version() {
            task.recipe = Some(loaded.recipe.clone());
        }
        if loaded.program.as_one_plan().is_none() {
            task.run = Some(Box::new(Run::from_the_start(loaded.program.step_count)));
        }
        Ok(loaded)
    }

    /// For a request that settles no map: on the one that its robot reports, or else on the only
    /// active map that has its points.
    async fn program_on_some_map(
        &self,
        unit: &UnitOfWork,
        work: &Work,
        target: &Target,
        mut refusal: Refusal,
    ) -> Result<(Arc<LoadedProgram>, MapVersion)> {
        let maps = match &target.robot {
            Some(robot) => map_of_robot(unit, robot).await?.into_iter().collect(),
            None => active_maps(unit).await?,
        };

        let mut possible = Vec::new();
        for map in maps {
            match self.plans.program_for(unit, work.clone(), Some(&map)).await {
                Ok(loaded) => possible.push((loaded, map)),
                Err(Error::Refused(on_this_map)) => refusal = on_this_map,
                Err(error) => return Err(error),
            }
        }
        if possible.len() > 1 {
            let detail = "several maps have these points; name a robot or a map";
            return Err(Refusal::invalid("/mapVersionId", "ambiguous_name", detail).into());
        }
        Ok(possible.pop().ok_or(refusal)?)
    }
}

/// Refuses a program that the robot can't carry out, or that was taught on another map.
pub(super) async fn require_fit(
    unit: &UnitOfWork,
    program: &Program,
    target: &Target,
) -> Result<()> {
    // What a robot can do is unknown until it has first spoken.
    if let Some(robot) = &target.robot
        && robot.identity.is_some()
    {
        let mut faults = Faults::default();
        check_program(program, robot, &mut faults);
        faults.require_none()?;
    }

    if target.map.is_some() || target.robot.is_some() {
        let robots_map_id = target.robot.as_ref().and_then(Robot::map);
        let map = map_name(unit, target.map_version_id().or(robots_map_id)).await?;
        let map = map.as_deref().map(MapName::new);
        program.robot_steps.require_map(map.as_ref())?;
    }
    Ok(())
}
