//! Orders as a WMS places them: once for each `externalId`, many at a time, and again after an end.

use retrace_domain::{
    Claim, Faults, Refusal, TaskId,
    robot::Robot,
    task::{Command, Order, Task, Urgency},
};
use serde::{Deserialize, Serialize};

use super::{
    Tasks,
    queue::TaskRequest,
    references::{fingerprint_of, task_with_external_id},
};
use crate::{Context, Error, Result, Versioned, command::UnitOfWork};

const MAX_BATCH: usize = 1000;

/// The task of an order. It is stored in receipts, where that of an earlier release has no flag.
#[derive(Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Placed {
    pub value: Task,
    pub sequence: i64,
    /// An earlier order with the same `externalId` has made it.
    #[serde(default)]
    pub is_repeat: bool,
}

impl Placed {
    pub fn into_versioned(self) -> Versioned<Task> {
        Versioned {
            value: self.value,
            sequence: self.sequence,
        }
    }
}

impl Tasks {
    pub async fn create(&self, context: &Context, order: &Order) -> Result<Placed> {
        let place = || {
            context.run(
                &self.log,
                |unit| async move { self.place(&unit, order).await },
            )
        };
        again_if_overtaken(place).await
    }

    /// Takes all or none. An order may come `after` one before it, by its `externalId`.
    pub async fn create_batch(&self, context: &Context, orders: &[Order]) -> Result<Vec<Placed>> {
        let mut faults = Faults::default();
        faults.check_length("/tasks", orders.len(), MAX_BATCH);
        if orders.is_empty() {
            faults.add("/tasks", "invalid_value", "a batch needs at least one task");
        }
        faults.require_none()?;

        again_if_overtaken(|| context.run(&self.log, |unit| self.place_all(unit, orders))).await
    }

    async fn place_all(&self, unit: UnitOfWork, orders: &[Order]) -> Result<Vec<Placed>> {
        let mut placed = Vec::new();
        for (index, order) in orders.iter().enumerate() {
            let outcome = self.place(&unit, order).await;
            placed.push(outcome.map_err(|error| error.within(&format!("/tasks/{index}")))?);
        }
        Ok(placed)
    }

    async fn place(&self, unit: &UnitOfWork, order: &Order) -> Result<Placed> {
        let earlier = earlier_task_of(unit, order).await?;
        let is_repeat = earlier.is_some();
        let Versioned { value, sequence } = match earlier {
            Some(earlier) => earlier,
            None => self.queue_order(unit, &order.clone().into()).await?,
        };
        Ok(Placed {
            value,
            sequence,
            is_repeat,
        })
    }

    pub async fn change_urgency(
        &self,
        context: &Context,
        id: TaskId,
        urgency: Urgency,
    ) -> Result<Versioned<Task>> {
        context
            .execute(&self.log, &id, &|| Command::ChangeUrgency(urgency))
            .await
    }

    /// Queues an ended task again, as a new one.
    pub async fn retry(&self, context: &Context, id: TaskId) -> Result<Versioned<Task>> {
        context
            .run(&self.log, |unit| async move {
                let request = TaskRequest {
                    retry_of: Some(id),
                    ..order_to_retry(&unit, id).await?.into()
                };
                self.queue_order(&unit, &request).await
            })
            .await
    }
}

/// Of two requests with one `externalId` that arrive together, the second finds the first's task
/// when it tries again.
async fn again_if_overtaken<T, F: Future<Output = Result<T>>>(
    attempt: impl Fn() -> F,
) -> Result<T> {
    match attempt().await {
        Err(Error::Refused(refusal)) if refusal.code == "external_id_taken" => attempt().await,
        outcome => outcome,
    }
}

async fn earlier_task_of(unit: &UnitOfWork, order: &Order) -> Result<Option<Versioned<Task>>> {
    let Some(external_id) = &order.external_id else {
        return Ok(None);
    };
    let Some(id) = task_with_external_id(unit, external_id).await? else {
        return Ok(None);
    };

    let fingerprint = Some(fingerprint_of(order)?);
    let earlier = unit.peek_versioned::<Task>(&id).await?;
    let is_same_order =
        |task: &Task| task.terms.fingerprint == fingerprint && unit.context.scope.admits(task);
    match earlier {
        Some(earlier) if is_same_order(&earlier.value) => Ok(Some(earlier)),
        Some(_) | None => Err(Claim::ExternalId(external_id.clone()).refusal().into()),
    }
}

/// A load that is still on its robot is not at its pick, so then that robot only delivers it.
async fn order_to_retry(unit: &UnitOfWork, id: TaskId) -> Result<Order> {
    let task = unit.get::<Task>(&id).await?;
    if task.is_open() {
        let detail = format!("can't retry a task that is {}", task.status);
        return Err(Refusal::conflict("wrong_state", detail).into());
    }
    if task.part_of.is_some() || task.origin().is_some() {
        return Err(Refusal::conflict(
            "wrong_state",
            "only a task that was ordered can be retried",
        )
        .into());
    }

    let mut order = Order::repeating(&task);
    if let Some(robot_id) = &task.robot_id
        && let Some(load) = unit.get::<Robot>(robot_id).await?.load
        && load.task_id == id
    {
        order.robot_id = Some(robot_id.clone());
        order.max_attempts = None;
        order.parameters.from = None;
        order.parameters.from_point_id = None;
    }
    Ok(order)
}
