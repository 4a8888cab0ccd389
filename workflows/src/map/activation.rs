//! Activating a version of a map. It takes the place of the versions of the same name that are in
//! use, and the robots, tasks and holds that are on those move to it.

use std::collections::BTreeSet;

use retrace_domain::{
    MapVersionId,
    control::{Activation, LoadedMap, WorkingSet},
    map::{MapHeader, MapName, MapSummary, MapVersion},
    robot::Robot,
    task::{Task, TaskStatus},
    traffic::hold::TrafficHold,
};
use retrace_projections::{Query, Scope};

use super::{Maps, lookup::active_version_id};
use crate::{
    Context, Result, Versioned,
    command::{UnitOfWork, working_set::include_all},
};

const OPEN_STATUSES: [TaskStatus; 4] = [
    TaskStatus::Queued,
    TaskStatus::Assigned,
    TaskStatus::Running,
    TaskStatus::Paused,
];

pub struct ActivationReport {
    pub header: Versioned<MapHeader>,
    /// It names only the robots and tasks that the caller may see.
    pub activation: Activation,
}

/// An [`ActivationReport`] as receipts store it.
type StoredActivation = (Versioned<MapHeader>, Activation);

/// All that an activation touches.
struct Affected {
    /// All that is on any version of the map.
    working_set: WorkingSet,
    /// The version to activate.
    incoming: LoadedMap,
    /// The versions that it replaces.
    outgoing: Vec<LoadedMap>,
}

impl Maps {
    pub async fn activate(&self, context: &Context, id: MapVersionId) -> Result<ActivationReport> {
        let (header, activation) = context
            .run(&self.log, |unit| self.replace_versions_in_use(unit, id))
            .await?;
        Ok(ActivationReport { header, activation })
    }

    /// What activating a version would do. A draft can be tried too.
    pub async fn preview_activation(
        &self,
        context: &Context,
        id: MapVersionId,
    ) -> Result<ActivationReport> {
        let unit = UnitOfWork::new(&self.log, context);
        let Affected {
            working_set,
            incoming,
            outgoing,
        } = self.load_affected(&unit, id).await?;

        let outgoing_maps = outgoing.iter().map(|loaded| &loaded.map);
        let mut activation = Activation::plan(&working_set, &incoming.map, outgoing_maps, unit.now);

        keep_visible(&mut activation, &working_set, &context.scope);
        Ok(ActivationReport {
            header: into_header(incoming),
            activation,
        })
    }

    pub(super) async fn replace_versions_in_use(
        &self,
        unit: UnitOfWork,
        id: MapVersionId,
    ) -> Result<StoredActivation> {
        let Affected {
            working_set,
            mut incoming,
            mut outgoing,
        } = self.load_affected(&unit, id).await?;

        let mut transaction = self.rules.begin(&unit, working_set.clone());
        let mut activation = transaction.activate_map(&mut incoming, &mut outgoing)?;
        unit.record(transaction)?;

        keep_visible(&mut activation, &working_set, &unit.context.scope);
        Ok((into_header(incoming), activation))
    }

    async fn load_affected(&self, unit: &UnitOfWork, id: MapVersionId) -> Result<Affected> {
        let incoming = load_map(unit, id).await?;
        let name = &incoming.map.header.name;

        let mut working_set = WorkingSet::default();
        let version_ids = self.include_versions(&mut working_set, name).await?;
        self.include_occupants(&mut working_set, unit, &version_ids)
            .await?;

        let mut outgoing = Vec::new();
        for in_use_id in versions_in_use(unit, &working_set, name).await? {
            if in_use_id != id && working_set.published_map(in_use_id).is_some() {
                let version = load_map(unit, in_use_id).await?;
                outgoing.push(version);
            }
        }
        Ok(Affected {
            working_set,
            incoming,
            outgoing,
        })
    }

    /// Adds a summary of each version of a map, and gives their ids.
    async fn include_versions(
        &self,
        working_set: &mut WorkingSet,
        name: &str,
    ) -> Result<Vec<MapVersionId>> {
        let with_name = Query::default().with("name", [name]);
        let mut version_ids = Vec::new();
        for row in self.views.all::<MapHeader>(with_name).await? {
            if MapName::new(&row.entity.name) == MapName::new(name) {
                version_ids.push(row.entity.map_version_id);
                working_set.include(MapSummary::from(&row.entity), row.sequence);
            }
        }
        Ok(version_ids)
    }

    /// Adds the holds, the open tasks with their plans, and the robots that are on any of these
    /// versions.
    async fn include_occupants(
        &self,
        working_set: &mut WorkingSet,
        unit: &UnitOfWork,
        version_ids: &[MapVersionId],
    ) -> Result<()> {
        let on_this_map = Query::default().with("mapVersionId", version_ids);

        let holds = on_this_map.clone().with("released", [false]);
        include_all::<TrafficHold>(working_set, &self.views, holds).await?;

        let tasks = on_this_map.clone().with("status", OPEN_STATUSES);
        include_all::<Task>(working_set, &self.views, tasks).await?;
        self.plans.add_missing(unit, working_set).await?;

        // The robots come last, because each has to be unchanged when the activation commits.
        let robots = on_this_map.with("retired", [false]);
        include_all::<Robot>(working_set, &self.views, robots).await
    }
}

/// The active version of a map. Until it has one, the versions that live robots are on.
async fn versions_in_use(
    unit: &UnitOfWork,
    working_set: &WorkingSet,
    map_name: &str,
) -> Result<BTreeSet<MapVersionId>> {
    if let Some(active_id) = active_version_id(unit, map_name).await? {
        return Ok(BTreeSet::from([active_id]));
    }
    let live_robots = working_set
        .all::<Robot>()
        .filter(|robot| robot.simulation.is_none());
    Ok(live_robots.filter_map(Robot::map).collect())
}

async fn load_map(unit: &UnitOfWork, id: MapVersionId) -> Result<LoadedMap> {
    let found = unit.get_versioned::<MapVersion>(&id).await?;
    Ok(LoadedMap {
        map: found.value,
        sequence: found.sequence,
    })
}

fn into_header(loaded: LoadedMap) -> Versioned<MapHeader> {
    Versioned {
        value: loaded.map.header,
        sequence: loaded.sequence,
    }
}

/// Every robot and task moves with its map, but the caller is told only of their own.
fn keep_visible(activation: &mut Activation, working_set: &WorkingSet, scope: &Scope) {
    let is_visible = |task_id| {
        let task = working_set.get::<Task>(&task_id);
        task.is_some_and(|task| scope.admits(task))
    };
    activation
        .robot_ids
        .retain(|robot_id| scope.admits_robot(robot_id.as_str()));
    activation.task_ids.retain(|&task_id| is_visible(task_id));
    activation
        .stranded_tasks
        .retain(|stranded| is_visible(stranded.task_id));
}
