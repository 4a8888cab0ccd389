//! Why each robot does or does not take a task.

use std::collections::BTreeSet;

use retrace_domain::{
    MapVersionId,
    alert::{Alert, AlertKind},
    control::{self, Candidate, WorkingSet},
    map::{MapHeader, MapSummary},
    robot::Robot,
    task::{Task, TaskStatus},
    teach::{Ask, TeachSession, TeachStatus},
    user::User,
};
use retrace_projections::Query;

use crate::{Context, Fleet, Result, unit_of_work::UnitOfWork};

impl Fleet {
    /// Each live robot that the caller may see.
    pub async fn candidates(&self, context: &Context, task: &Task) -> Result<Vec<Candidate>> {
        let unit = UnitOfWork::new(&self.log, context);
        let mut fleet = self.work_in_progress(&Query::default()).await?;
        let duplicates = Query::default()
            .with("open", [true])
            .with("kind", [AlertKind::DuplicateRobot]);
        self.include_all::<Alert>(&mut fleet, duplicates).await?;
        self.include_all::<Robot>(
            &mut fleet,
            Query::default()
                .with("retired", [false])
                .with("simulated", [false]),
        )
        .await?;
        unit.gather_related::<User>(&mut fleet, task.created_by.as_ref())
            .await?;
        self.add_graphs_for(&mut fleet, task).await?;
        if let Some(pin) = task.pin() {
            fleet.add_plan(pin, self.plan(&unit, pin).await?);
        }
        let plan = fleet.plan_of(task)?;

        let robots: Vec<&Robot> = fleet.all().collect();
        let states = self.views.states(&robots, None).await?;
        let mut inputs = self.inputs(fleet.clone());
        for (robot, state) in robots.into_iter().zip(states) {
            inputs.observations.recall(&robot.robot_id, state);
        }
        let task = task.clone();
        let judging =
            tokio::task::spawn_blocking(move || control::candidates(&inputs, &task, &plan));
        let mut candidates = judging
            .await
            .map_err(|error| crate::Error::Broken(error.to_string()))?;
        candidates.retain(|candidate| context.scope.admits_robot(candidate.robot_id.as_str()));
        Ok(candidates)
    }

    /// The tasks and teach sessions that have one of some robots now, from the read models.
    pub async fn work_in_progress(&self, of_robots: &Query) -> Result<WorkingSet> {
        let mut fleet = WorkingSet::default();
        let active = [
            TaskStatus::Assigned,
            TaskStatus::Running,
            TaskStatus::Paused,
        ];
        self.include_all::<Task>(&mut fleet, of_robots.clone().with("status", active))
            .await?;
        self.include_all::<TeachSession>(
            &mut fleet,
            of_robots.clone().with("status", [TeachStatus::Recording]),
        )
        .await?;
        self.include_all::<TeachSession>(
            &mut fleet,
            of_robots.clone().with("awaiting", [Ask::Start, Ask::Mode]),
        )
        .await?;
        Ok(fleet)
    }

    async fn add_graphs_for(&self, fleet: &mut WorkingSet, task: &Task) -> Result<()> {
        for row in self.views.all::<MapHeader>(Query::default()).await? {
            fleet.include(MapSummary::from(&row.entity), row.sequence);
        }
        let mut versions: BTreeSet<MapVersionId> = BTreeSet::new();
        for robot in fleet.all::<Robot>() {
            if let Some(named) = task
                .map_version_id
                .or(robot.map())
                .filter(|&id| fleet.published_map(id).is_some())
            {
                versions.extend([named, fleet.version_in_use(robot, named)]);
            }
        }
        for version in versions {
            let graph = self.map_graph(version).await?;
            fleet.add_graph(graph.value, graph.sequence);
        }
        Ok(())
    }
}
