//! Activating a version of a map.

use std::collections::BTreeSet;

use retrace_domain::{
    MapVersionId,
    control::{Activation, LoadedMap, Tracked, WorkingSet},
    map::{MapHeader, MapName, MapSummary, MapVersion},
    robot::Robot,
    task::{Task, TaskStatus},
    traffic::hold::TrafficHold,
};
use retrace_projections::{Listed, Query, Scope};

use crate::{Context, Fleet, Result, Versioned, unit_of_work::UnitOfWork};

const OPEN: [TaskStatus; 4] = [
    TaskStatus::Queued,
    TaskStatus::Assigned,
    TaskStatus::Running,
    TaskStatus::Paused,
];

/// All that is on any version of one map.
struct Occupancy {
    fleet: WorkingSet,
    incoming: LoadedMap,
    outgoing: Vec<LoadedMap>,
}

impl Fleet {
    /// It takes the place of the versions of the same name that are in use, and all that is on those moves to it.
    pub async fn activate_map(
        &self,
        context: &Context,
        id: MapVersionId,
    ) -> Result<(Versioned<MapHeader>, Activation)> {
        context
            .run(&self.log, |unit| async move {
                let Occupancy {
                    fleet,
                    mut incoming,
                    mut outgoing,
                } = self.occupancy(&unit, id).await?;
                let mut activation = Activation::default();
                self.decide(&unit, fleet.clone(), |transaction| {
                    transaction
                        .activate_map(&mut incoming, &mut outgoing)
                        .map(|done| activation = done)
                })?;
                let header = Versioned {
                    value: incoming.map.header,
                    sequence: incoming.sequence,
                };
                Ok((header, visible_part(activation, &fleet, &context.scope)))
            })
            .await
    }

    /// What activating it would do. A draft can be tried too.
    pub async fn preview_activation(
        &self,
        context: &Context,
        id: MapVersionId,
    ) -> Result<(Versioned<MapHeader>, Activation)> {
        let unit = UnitOfWork::new(&self.log, context);
        let Occupancy {
            fleet,
            incoming,
            outgoing,
        } = self.occupancy(&unit, id).await?;
        let activation = Activation::plan(
            &fleet,
            &incoming.map,
            outgoing.iter().map(|loaded| &loaded.map),
            unit.now,
        );
        let header = Versioned {
            value: incoming.map.header,
            sequence: incoming.sequence,
        };
        Ok((header, visible_part(activation, &fleet, &context.scope)))
    }

    async fn occupancy(&self, unit: &UnitOfWork, id: MapVersionId) -> Result<Occupancy> {
        let incoming = load_map(unit, id).await?;
        let name = &incoming.map.header.name;
        let mut fleet = WorkingSet::default();
        let mut versions = Vec::new();
        for row in self
            .views
            .all::<MapHeader>(Query::default().with("name", [name]))
            .await?
        {
            if MapName::new(&row.entity.name) == MapName::new(name) {
                versions.push(row.entity.map_version_id);
                fleet.include(MapSummary::from(&row.entity), row.sequence);
            }
        }
        let on_this_map = || Query::default().with("mapVersionId", &versions);
        self.include_all::<TrafficHold>(&mut fleet, on_this_map().with("released", [false]))
            .await?;
        self.include_all::<Task>(&mut fleet, on_this_map().with("status", OPEN))
            .await?;
        for pin in fleet.missing_plans() {
            fleet.add_plan(pin, self.plan(unit, pin).await?);
        }
        // The robots come last, because each has to be unchanged when the activation commits.
        self.include_all::<Robot>(&mut fleet, on_this_map().with("retired", [false]))
            .await?;

        let in_use: BTreeSet<MapVersionId> = match unit.active_version(name).await? {
            Some(active) => [active].into(),
            None => fleet
                .all::<Robot>()
                .filter(|robot| robot.simulation.is_none())
                .filter_map(Robot::map)
                .collect(),
        };
        let mut outgoing = Vec::new();
        for version in in_use
            .into_iter()
            .filter(|&version| version != id && fleet.published_map(version).is_some())
        {
            outgoing.push(load_map(unit, version).await?);
        }
        Ok(Occupancy {
            fleet,
            incoming,
            outgoing,
        })
    }

    pub(crate) async fn include_all<E: Tracked + Listed>(
        &self,
        fleet: &mut WorkingSet,
        query: Query,
    ) -> Result<()> {
        for row in self.views.all::<E>(query).await? {
            fleet.include(row.entity, row.sequence);
        }
        Ok(())
    }
}

async fn load_map(unit: &UnitOfWork, id: MapVersionId) -> Result<LoadedMap> {
    let Versioned {
        value: map,
        sequence,
    } = unit.versioned::<MapVersion>(&id).await?;
    Ok(LoadedMap { map, sequence })
}

/// Every robot and task moves with its map, but the caller is told only of their own.
fn visible_part(mut activation: Activation, fleet: &WorkingSet, scope: &Scope) -> Activation {
    let is_visible = |id| {
        fleet
            .get::<Task>(&id)
            .is_some_and(|task| scope.admits(task))
    };
    activation
        .robot_ids
        .retain(|id| scope.admits_robot(id.as_str()));
    activation.task_ids.retain(|&id| is_visible(id));
    activation
        .stranded_tasks
        .retain(|stranded| is_visible(stranded.task_id));
    activation
}
