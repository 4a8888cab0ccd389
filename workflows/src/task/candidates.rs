//! Why each robot does or does not take a task.
//!
//! Any node can answer: it builds a working set from the read models, and applies the dispatcher's
//! own rules to it.

use std::collections::BTreeSet;

use retrace_domain::{
    MapVersionId,
    alert::{Alert, AlertKind},
    control::{self, Candidate, Inputs, WorkingSet},
    map::{MapHeader, MapSummary},
    policy::MapPolicy,
    robot::Robot,
    task::{Task, TaskStatus},
    teach::{Ask, TeachSession, TeachStatus},
    user::User,
};
use retrace_projections::Query;
use tokio::task::spawn_blocking;

use super::Tasks;
use crate::{
    Context, Result,
    command::{
        UnitOfWork,
        working_set::{include_all, include_related},
    },
};

impl Tasks {
    /// Each live robot that the caller may see.
    pub async fn candidates(&self, context: &Context, task: &Task) -> Result<Vec<Candidate>> {
        let unit = UnitOfWork::new(&self.log, context);
        let working_set = self.working_set_for_dispatch(&unit, task).await?;
        let plan = working_set.plan_of(task)?;
        let inputs = self.inputs_with_robot_states(&working_set).await?;

        let task = task.clone();
        let judge = move || control::candidates(&inputs, &task, &plan);
        let mut candidates = spawn_blocking(judge).await?;

        candidates.retain(|candidate| context.scope.admits_robot(candidate.robot_id.as_str()));
        Ok(candidates)
    }

    /// The tasks and teach sessions that have one of some robots now, from the read models.
    pub async fn work_in_progress(&self, of_robots: &Query) -> Result<WorkingSet> {
        let mut working_set = WorkingSet::default();

        let active = of_robots.clone().with("status", TaskStatus::ACTIVE);
        include_all::<Task>(&mut working_set, &self.views, active).await?;

        let recording = of_robots.clone().with("status", [TeachStatus::Recording]);
        include_all::<TeachSession>(&mut working_set, &self.views, recording).await?;

        let starting = of_robots.clone().with("awaiting", [Ask::Start, Ask::Mode]);
        include_all::<TeachSession>(&mut working_set, &self.views, starting).await?;

        Ok(working_set)
    }

    /// All that the dispatcher looks at for this task.
    async fn working_set_for_dispatch(&self, unit: &UnitOfWork, task: &Task) -> Result<WorkingSet> {
        let mut working_set = self.work_in_progress(&Query::default()).await?;

        let duplicate_robots = Query::default()
            .with("open", [true])
            .with("kind", [AlertKind::DuplicateRobot]);
        include_all::<Alert>(&mut working_set, &self.views, duplicate_robots).await?;

        let live_robots = Query::default()
            .with("retired", [false])
            .with("simulated", [false]);
        include_all::<Robot>(&mut working_set, &self.views, live_robots).await?;

        if let Some(creator_id) = &task.created_by {
            include_related::<User>(&mut working_set, unit, creator_id).await?;
        }
        self.include_maps(&mut working_set, task).await?;
        self.include_steps_of(&mut working_set, unit, task).await?;
        Ok(working_set)
    }

    async fn include_steps_of(
        &self,
        working_set: &mut WorkingSet,
        unit: &UnitOfWork,
        task: &Task,
    ) -> Result<()> {
        let whole = match &task.part_of {
            Some(part_of) => &unit.get::<Task>(&part_of.task_id).await?,
            None => task,
        };
        if let Some(recipe) = &whole.recipe {
            working_set.add_program(whole.task_id, self.plans.program(unit, recipe).await?);
        } else if let Some(pin) = whole.pin_of_plan() {
            working_set.add_plan(pin, self.plans.plan(unit, pin).await?);
        }
        Ok(())
    }

    /// Adds a summary of every map, and the graph of each version on which a robot might run the
    /// task.
    async fn include_maps(&self, working_set: &mut WorkingSet, task: &Task) -> Result<()> {
        for row in self.views.all::<MapHeader>(Query::default()).await? {
            working_set.include(MapSummary::from(&row.entity), row.sequence);
        }

        let mut version_ids = BTreeSet::new();
        for robot in working_set.all::<Robot>() {
            if let Some(named_id) = task.map_version_id.or(robot.map())
                && working_set.published_map(named_id).is_some()
            {
                version_ids.insert(named_id);
                version_ids.insert(working_set.version_in_use(robot, named_id));
            }
        }

        for version_id in version_ids {
            self.include_policy(working_set, version_id).await?;
            let graph = self.graphs.current(&self.log, version_id).await?;
            working_set.add_graph(graph.value, graph.sequence);
        }
        Ok(())
    }

    async fn include_policy(
        &self,
        working_set: &mut WorkingSet,
        version_id: MapVersionId,
    ) -> Result<()> {
        if let Some(map) = working_set.map_name(Some(version_id)) {
            let policy_id = MapPolicy::id_for(map);
            include_related::<MapPolicy>(working_set, &UnitOfWork::unscoped(&self.log), &policy_id)
                .await?;
        }
        Ok(())
    }

    /// The stored states stand in for what the leader has observed.
    async fn inputs_with_robot_states(&self, working_set: &WorkingSet) -> Result<Inputs> {
        let robots: Vec<&Robot> = working_set.all().collect();
        let states = self.views.states(&robots, None).await?;

        let mut inputs = self.rules.inputs(working_set.clone());
        for (robot, state) in robots.into_iter().zip(states) {
            inputs.observations.recall(&robot.robot_id, state);
        }
        Ok(inputs)
    }
}
