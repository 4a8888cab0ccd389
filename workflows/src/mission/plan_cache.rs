//! Keeps what follows from published versions, which never changes: what they reach, and the
//! programs that are made of them.

use std::{collections::BTreeSet, sync::Arc};

use quick_cache::sync::Cache;
use retrace_domain::{
    Refusal,
    control::WorkingSet,
    map::MapVersion,
    mission::{Library, Mission, Pin, Plan},
    program::{LoadedProgram, Recipe, Work},
};

use super::load_library;
use crate::{Result, command::UnitOfWork};

const MAX_LIBRARIES: usize = 256;
const MAX_PROGRAMS: usize = 256;

pub(crate) struct PlanCache {
    /// By the versions that they were loaded for.
    libraries: Cache<BTreeSet<Pin>, Arc<Library>>,
    /// By the JSON of their recipes.
    programs: Cache<String, Arc<LoadedProgram>>,
}

impl PlanCache {
    pub(crate) fn new() -> Self {
        Self {
            libraries: Cache::new(MAX_LIBRARIES),
            programs: Cache::new(MAX_PROGRAMS),
        }
    }

    /// The flat steps of a version that takes no arguments and names no points. It refuses a draft.
    pub(crate) async fn plan(&self, unit: &UnitOfWork, pin: Pin) -> Result<Plan> {
        let recipe = Arc::new(Recipe::of_version(pin));
        let loaded = self.program(unit, &recipe).await?;
        Ok(loaded.program.robot_steps.clone())
    }

    /// The program of a task that is in the log.
    pub(crate) async fn program(
        &self,
        unit: &UnitOfWork,
        recipe: &Arc<Recipe>,
    ) -> Result<Arc<LoadedProgram>> {
        let key = serde_json::to_string(recipe)?;
        if let Some(loaded) = self.programs.get(&key) {
            return Ok(loaded);
        }

        let library = self.library(unit, recipe.work.pins()).await?;
        let loaded = Arc::new(LoadedProgram::from_recipe(library, recipe.clone())?);
        self.programs.insert(key, loaded.clone());
        Ok(loaded)
    }

    /// Checks new work, and makes its program with the points of `map`.
    pub(crate) async fn program_for(
        &self,
        unit: &UnitOfWork,
        work: Work,
        map: Option<&MapVersion>,
    ) -> Result<Arc<LoadedProgram>> {
        // A recipe with no points is the same on every map.
        let key = serde_json::to_string(&Recipe::without_points(work.clone()))?;
        if let Some(loaded) = self.programs.get(&key) {
            return Ok(loaded);
        }

        let library = self.library(unit, work.pins()).await?;
        let loaded = Arc::new(LoadedProgram::for_new_work(library, work, map)?);
        self.programs
            .insert(serde_json::to_string(&loaded.recipe)?, loaded.clone());
        Ok(loaded)
    }

    async fn library(&self, unit: &UnitOfWork, pins: BTreeSet<Pin>) -> Result<Arc<Library>> {
        if let Some(library) = self.libraries.get(&pins) {
            return Ok(library);
        }

        let mut library = Library::default();
        for pin in &pins {
            let Some(mission) = unit.peek::<Mission>(&pin.mission_id).await? else {
                let detail = format!("there is no mission {}", pin.mission_id);
                return Err(Refusal::invalid("", "mission_not_found", detail).into());
            };
            let version = mission.released(pin.version)?;
            library.merge(load_library(unit, &mission, version).await?);
        }

        let library = Arc::new(library);
        self.libraries.insert(pins, library.clone());
        Ok(library)
    }

    /// Adds the plans and the programs that the tasks of a working set lack.
    pub(crate) async fn add_missing(
        &self,
        unit: &UnitOfWork,
        working_set: &mut WorkingSet,
    ) -> Result<()> {
        for pin in working_set.missing_plans() {
            working_set.add_plan(pin, self.plan(unit, pin).await?);
        }
        for (task_id, recipe) in working_set.missing_programs() {
            working_set.add_program(task_id, self.program(unit, &recipe).await?);
        }
        Ok(())
    }
}
