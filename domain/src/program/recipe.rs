//! All that a run's program is made from. It is in the log, so every leader makes the same program.

use std::{collections::BTreeSet, sync::Arc};

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use super::{
    Program,
    binder::Binder,
    points::{KnownPoints, NO_MAP, PointFinder},
};
use crate::{
    ElementId, Refusal,
    map::MapVersion,
    mission::{Call, Library, Pin},
};

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct Recipe {
    pub work: Work,
    #[serde(default, skip_serializing_if = "KnownPoints::is_empty")]
    points: KnownPoints,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, ToSchema)]
pub enum Work {
    Mission(Call),
    /// A `PICK_DROP` with a station mission at one end at least.
    Transport(Transport),
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "camelCase")]
pub struct Transport {
    /// There is none if the robot has the load already.
    pub pick: Option<Stop>,
    pub drop: Stop,
    /// Whether its robot has one, for an end with no mission. It is false until there is a robot.
    pub has_grip: bool,
}

/// One end of a transport.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "camelCase")]
pub struct Stop {
    pub point_id: ElementId,
    pub mission: Option<Call>,
}

/// A program, with all that it takes to make it again.
#[derive(Debug)]
pub struct LoadedProgram {
    pub recipe: Arc<Recipe>,
    pub program: Program,
    library: Arc<Library>,
}

impl Work {
    /// The versions that it calls itself.
    pub fn pins(&self) -> BTreeSet<Pin> {
        match self {
            Self::Mission(call) => BTreeSet::from([call.pin()]),
            Self::Transport(transport) => {
                let stops = transport.pick.iter().chain([&transport.drop]);
                let calls = stops.filter_map(|stop| stop.mission.as_ref());
                calls.map(Call::pin).collect()
            }
        }
    }
}

impl Transport {
    /// `None` unless one of the ends has a station mission.
    pub fn with_station_missions(
        map: &MapVersion,
        from: Option<ElementId>,
        to: ElementId,
    ) -> Option<Self> {
        let pick = from.map(|point_id| Stop {
            point_id,
            mission: map
                .point(point_id)
                .and_then(|point| point.pick_mission.as_deref().cloned()),
        });
        let drop = Stop {
            point_id: to,
            mission: map
                .point(to)
                .and_then(|point| point.drop_mission.as_deref().cloned()),
        };
        let has_a_mission = pick
            .iter()
            .chain([&drop])
            .any(|stop| stop.mission.is_some());
        has_a_mission.then_some(Self {
            pick,
            drop,
            has_grip: false,
        })
    }
}

impl Recipe {
    /// For a mission that takes no arguments and names no points.
    pub fn of_version(pin: Pin) -> Self {
        Self::without_points(Work::Mission(Call::without_arguments(pin)))
    }

    pub fn without_points(work: Work) -> Self {
        Self {
            work,
            points: KnownPoints::default(),
        }
    }

    pub(crate) fn names_points(&self) -> bool {
        !self.points.is_empty()
    }

    /// The recipe for the robot that runs it, with its points where a map has them now.
    pub(crate) fn adapted_to(
        &self,
        has_grip: bool,
        map: Option<&MapVersion>,
    ) -> Result<Self, Refusal> {
        let mut adapted = self.clone();
        if let Work::Transport(transport) = &mut adapted.work {
            transport.has_grip = has_grip;
        }
        if let Some(map) = map {
            adapted.points = self.points.moved_to(map)?;
        }
        Ok(adapted)
    }
}

impl LoadedProgram {
    /// Makes the program of new work, and checks every value in it. `library` must have all that
    /// the work's pins reach.
    pub fn for_new_work(
        library: Arc<Library>,
        work: Work,
        map: Option<&MapVersion>,
    ) -> Result<Self, Refusal> {
        let mut points = PointFinder::on(map);
        let program = Binder::new(&library, &mut points).bind_work(&work)?;
        let recipe = Recipe {
            work,
            points: points.known,
        };
        Ok(Self {
            recipe: Arc::new(recipe),
            program,
            library,
        })
    }

    pub fn from_recipe(library: Arc<Library>, recipe: Arc<Recipe>) -> Result<Self, Refusal> {
        let mut points = PointFinder::remembering(recipe.points.clone());
        let program = Binder::new(&library, &mut points).bind_work(&recipe.work)?;
        Ok(Self {
            recipe,
            program,
            library,
        })
    }

    pub(crate) fn with_recipe(&self, recipe: Arc<Recipe>) -> Result<Self, Refusal> {
        Self::from_recipe(self.library.clone(), recipe)
    }

    /// Whether new work was refused because it names points and was given no map.
    pub fn lacks_a_map(refusal: &Refusal) -> bool {
        refusal.faults.iter().any(|fault| fault.code == NO_MAP)
    }

    /// Whether every run of this version is sent the same one plan.
    pub fn follows_from_its_version(&self) -> bool {
        matches!(self.recipe.work, Work::Mission(_))
            && self.program.arguments.is_empty()
            && !self.recipe.names_points()
            && self.program.as_one_plan().is_some()
    }
}
