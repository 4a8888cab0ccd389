//! Keeps the plans of published versions. What such a version expands to never changes.

use quick_cache::sync::Cache;
use retrace_domain::mission::{Mission, Pin, Plan};

use super::load_library;
use crate::{Result, command::UnitOfWork};

const MAX_PLANS: usize = 256;

pub(crate) struct PlanCache {
    plans: Cache<Pin, Plan>,
}

impl PlanCache {
    pub(crate) fn new() -> Self {
        Self {
            plans: Cache::new(MAX_PLANS),
        }
    }

    /// The flat steps of a version. It refuses a draft.
    pub(crate) async fn get(&self, unit: &UnitOfWork, pin: Pin) -> Result<Plan> {
        if let Some(plan) = self.plans.get(&pin) {
            return Ok(plan);
        }

        let mission = unit.get::<Mission>(&pin.mission_id).await?;
        let version = mission.released(pin.version)?;
        let library = load_library(unit, &mission, version).await?;
        let plan = library.expand(&mission, pin.version, &version.steps)?;

        self.plans.insert(pin, plan.clone());
        Ok(plan)
    }
}
