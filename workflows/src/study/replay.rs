//! Turns the tasks that were ordered in a past period into orders for a study, on any map.

use std::collections::{BTreeMap, btree_map::Entry};

use retrace_domain::{
    ElementId, Refusal, RobotId,
    map::MapVersion,
    report::Period,
    study::{MAX_ORDERS, Replay, ReplayedOrder},
    task::{AssignmentMode, Task, TaskParameters, TaskStatus, TaskType},
};
use retrace_projections::{Page, Query, Views};

use crate::{Result, command::UnitOfWork, mission::PlanCache};

const TASKS_PER_PAGE: usize = 1000;

pub(super) async fn real_orders(
    unit: &UnitOfWork,
    views: &Views,
    map: &MapVersion,
    period: Period,
) -> Result<Replay> {
    let mut translator = Translator {
        unit,
        map,
        plans: PlanCache::new(),
        named_robots: BTreeMap::new(),
        replay: Replay::default(),
    };
    let mut page = Page {
        cursor: None,
        limit: TASKS_PER_PAGE,
        newest_first: false,
        from: Some(period.from),
        to: Some(period.to),
    };
    loop {
        let rows = views.list::<Task>(&Query::default(), page).await?;
        let Some(last) = rows.last() else {
            break;
        };
        page.cursor = Some(last.ordinal);
        for row in rows.into_iter().filter(|row| is_real_order(&row.entity)) {
            translator.add(row.entity).await?;
        }
        if translator.replay.orders.len() > MAX_ORDERS {
            let detail = format!("a study replays at most {MAX_ORDERS} orders");
            return Err(Refusal::invalid("/orders", "limit_exceeded", detail).into());
        }
    }

    let mut replay = translator.replay;
    replay.orders.sort_by_key(|order| order.at);
    Ok(replay)
}

/// One that was canceled before any robot had it has cost nothing.
fn is_real_order(task: &Task) -> bool {
    let was_withdrawn = task.status == TaskStatus::Canceled && task.assigned_at.is_none();
    task.origin().is_none() && task.part_of.is_none() && !task.is_simulated() && !was_withdrawn
}

struct Translator<'a> {
    unit: &'a UnitOfWork,
    map: &'a MapVersion,
    plans: PlanCache,
    /// The number of each robot that an order has named, in the order in which they came up.
    named_robots: BTreeMap<RobotId, usize>,
    replay: Replay,
}

impl Translator<'_> {
    async fn add(&mut self, task: Task) -> Result<()> {
        let Some(parameters) = self.parameters_on_map(&task).await? else {
            self.replay.skipped += 1;
            return Ok(());
        };
        let named_robot = task
            .robot_id
            .filter(|_| task.assignment_mode == AssignmentMode::Manual);
        let next_number = self.named_robots.len();
        self.replay.orders.push(ReplayedOrder {
            at: task
                .created_at
                .max(task.terms.not_before.unwrap_or(task.created_at)),
            task_type: task.task_type,
            parameters,
            priority: task.priority,
            deadline_at: task.deadline_at,
            robot_number: named_robot.map(|id| *self.named_robots.entry(id).or_insert(next_number)),
        });
        Ok(())
    }

    /// `None` if the map lacks one of its places, or if the simulator can't run it.
    async fn parameters_on_map(&mut self, task: &Task) -> Result<Option<TaskParameters>> {
        if task.task_type == TaskType::Custom {
            return Ok(None);
        }
        if task.task_type == TaskType::RunMission {
            let Some(pin) = task.pin_of_plan() else {
                return Ok(None);
            };
            if let Entry::Vacant(missing) = self.replay.plans.entry(pin) {
                missing.insert(self.plans.plan(self.unit, pin).await?);
            }
        }

        let mut parameters = task.parameters.clone();
        let places = [
            &mut parameters.point_id,
            &mut parameters.from_point_id,
            &mut parameters.to_point_id,
        ];
        for place in places.into_iter().flatten() {
            match self.same_place(task, *place).await? {
                Some(id) => *place = id,
                None => return Ok(None),
            }
        }
        Ok(Some(parameters))
    }

    /// The element that has the same id, or else the point that has the same name.
    async fn same_place(&self, task: &Task, id: ElementId) -> Result<Option<ElementId>> {
        if self.map.point(id).is_some() || self.map.node(id).is_some() {
            return Ok(Some(id));
        }
        let Some(version) = task.map_version_id else {
            return Ok(None);
        };
        let original = self.unit.get::<MapVersion>(&version).await?;
        let namesake = original
            .point(id)
            .and_then(|point| self.map.point_called(&point.name).ok());
        Ok(namesake.map(|(id, _)| id))
    }
}
