//! Looks up what an order refers to by name: its map, and the tasks that it comes after.

use retrace_domain::{
    Claim, MapVersionId, Refusal, TaskId,
    robot::Robot,
    task::{Order, Task, Terms},
};
use uuid::Uuid;

use super::queue::TaskRequest;
use crate::{
    Result,
    command::UnitOfWork,
    map::{active_maps, active_version_id, map_of_robot},
};

/// The version that an order names or implies. With none, its robot's map or its program decides.
pub(super) async fn map_of_order(unit: &UnitOfWork, order: &Order) -> Result<Option<MapVersionId>> {
    if let Some(name) = &order.map {
        let Some(id) = active_version_id(unit, name.trim()).await? else {
            let detail = format!("no active map is named \"{name}\"");
            return Err(Refusal::invalid("/map", "map_not_found", detail).into());
        };
        return Ok(Some(id));
    }
    if order.map_version_id.is_some() || !order.task_type.needs_a_map() {
        return Ok(order.map_version_id);
    }

    if let Some(robot_id) = &order.robot_id
        && let Some(map) = map_of_robot(unit, &unit.get::<Robot>(robot_id).await?).await?
    {
        return Ok(Some(map.header.map_version_id));
    }
    match active_maps(unit).await?.as_slice() {
        [only] => Ok(Some(only.header.map_version_id)),
        _ => Ok(None),
    }
}

pub(super) async fn terms_of(unit: &UnitOfWork, request: &TaskRequest) -> Result<Terms> {
    let order = &request.order;
    let mut after = Vec::new();
    for (index, reference) in order.predecessors().iter().enumerate() {
        let Some(task) = task_called(unit, reference).await? else {
            let detail = format!("no task has the taskId or the externalId \"{reference}\"");
            return Err(
                Refusal::invalid(&format!("/after/{index}"), "task_not_found", detail).into(),
            );
        };
        after.push(task.task_id);
    }

    let fingerprint = match order.external_id {
        Some(_) => Some(fingerprint_of(order)?),
        None => None,
    };
    Ok(Terms {
        after,
        fingerprint,
        retry_of: request.retry_of,
        schedule_id: request.schedule_id,
        ..order.terms()
    })
}

/// The same for two orders with the same values, whatever their spacing and the order of keys.
pub(super) fn fingerprint_of(order: &Order) -> Result<String> {
    let mut json = serde_json::to_value(order)?;
    json.sort_all_objects();
    Ok(Uuid::new_v5(&Uuid::NAMESPACE_OID, json.to_string().as_bytes()).to_string())
}

/// The id of the task that has an `externalId`, whoever asks.
pub(super) async fn task_with_external_id(
    unit: &UnitOfWork,
    external_id: &str,
) -> Result<Option<TaskId>> {
    let owner = unit
        .claim_owner(Claim::ExternalId(external_id.to_owned()))
        .await?;
    Ok(owner.and_then(|owner| owner.parse().ok()))
}

/// A task that the caller may see, by its id or else by its `externalId`.
async fn task_called(unit: &UnitOfWork, reference: &str) -> Result<Option<Task>> {
    if let Ok(id) = reference.parse()
        && let Some(task) = unit.find::<Task>(&id).await?
    {
        return Ok(Some(task));
    }
    match task_with_external_id(unit, reference).await? {
        Some(id) => unit.find::<Task>(&id).await,
        None => Ok(None),
    }
}
