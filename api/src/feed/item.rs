//! The items of the feed, and the stored events that they stand for. The items are public, and stay
//! as they are whatever becomes of those events.

use std::collections::BTreeSet;

use retrace_domain::{
    DateTime, Entity, Root, alert::Alert, execution::Execution, map::MapHeader, mission::Mission,
    robot::Robot, task::Task,
};
use retrace_eventlog::Event;
use retrace_projections::Scope;
use retrace_workflows::Fleet;
use serde::Serialize;
use serde_json::Value;
use utoipa::ToSchema;

use crate::{
    http::{Problem, Result},
    resource::{Resource, state_after},
};

/// Each stored event that makes an item, with that item's type.
const TYPES: [(&str, &str); 20] = [
    ("TaskCreated", "task.queued"),
    ("TaskRequeued", "task.queued"),
    ("TaskAssigned", "task.assigned"),
    ("TaskPicked", "task.picked"),
    ("TaskCompleted", "task.completed"),
    ("TaskFailed", "task.failed"),
    ("TaskCanceled", "task.canceled"),
    ("ExecutionRequested", "execution.queued"),
    ("ExecutionStarted", "execution.started"),
    ("ExecutionCompleted", "execution.completed"),
    ("ExecutionFailed", "execution.failed"),
    ("ExecutionCanceled", "execution.canceled"),
    ("AlertRaised", "alert.raised"),
    ("AlertAcknowledged", "alert.acknowledged"),
    ("AlertResolved", "alert.resolved"),
    ("RobotCameOnline", "robot.online"),
    ("RobotWentOffline", "robot.offline"),
    ("RobotRetired", "robot.offline"),
    ("VersionPublished", "mission.published"),
    ("MapActivated", "map.activated"),
];

/// The aggregates that have those events.
pub(super) const AGGREGATE_TYPES: [&str; 6] = [
    Task::TYPE,
    Execution::TYPE,
    Alert::TYPE,
    Robot::TYPE,
    Mission::TYPE,
    MapHeader::TYPE,
];

/// A CloudEvent.
#[derive(Serialize, ToSchema)]
#[schema(as = FeedItem)]
pub(crate) struct Item {
    specversion: &'static str,
    /// It is the same in every delivery of the item.
    pub(crate) id: String,
    source: &'static str,
    r#type: &'static str,
    time: DateTime,
    /// The path of the resource.
    subject: String,
    /// Its place in the log.
    pub(crate) position: i64,
    /// The resource as it was then.
    data: Value,
}

/// The stored events that make the items of some types, each of which may end in `*`. No types
/// means all.
pub(crate) fn event_types_for(patterns: &BTreeSet<String>) -> Result<Vec<String>, String> {
    let matches = |pattern: &str, item_type: &str| {
        let pattern = pattern.trim().to_lowercase();
        match pattern.strip_suffix('*') {
            Some(prefix) => item_type.starts_with(prefix),
            None => item_type == pattern,
        }
    };
    for pattern in patterns {
        if !TYPES
            .iter()
            .any(|(_, item_type)| matches(pattern, item_type))
        {
            let mut known: Vec<&str> = TYPES.iter().map(|&(_, item_type)| item_type).collect();
            known.dedup();
            return Err(format!("\"{pattern}\" is none of {}", known.join(", ")));
        }
    }

    let is_wanted = |item_type: &str| {
        patterns.is_empty() || patterns.iter().any(|pattern| matches(pattern, item_type))
    };
    let wanted = TYPES.iter().filter(|(_, item_type)| is_wanted(item_type));
    Ok(wanted
        .map(|&(event_type, _)| event_type.to_owned())
        .collect())
}

/// `None` if the event makes no item, or none for this scope.
pub(super) async fn of_event(fleet: &Fleet, scope: &Scope, event: &Event) -> Result<Option<Item>> {
    let log = &fleet.log;
    let maker = ItemMaker {
        fleet,
        scope,
        event,
    };
    match event.aggregate_type.as_str() {
        Task::TYPE => {
            // The stretches of a run are no news of their own.
            let task = state_after::<Task>(log, event).await?;
            maker.make(task.filter(|task| task.part_of.is_none())).await
        }
        Execution::TYPE => {
            maker
                .make(state_after::<Execution>(log, event).await?)
                .await
        }
        Alert::TYPE => maker.make(state_after::<Alert>(log, event).await?).await,
        Robot::TYPE => maker.make(state_after::<Robot>(log, event).await?).await,
        Mission::TYPE => maker.make(state_after::<Mission>(log, event).await?).await,
        MapHeader::TYPE => {
            // This passes the cache by, which has the whole map under the same key.
            let map = log
                .load_at::<Root<MapHeader>>(&event.aggregate_id, event.position)
                .await?;
            maker.make(map.aggregate.into_entity()).await
        }
        _ => Ok(None),
    }
}

struct ItemMaker<'a> {
    fleet: &'a Fleet,
    scope: &'a Scope,
    event: &'a Event,
}

impl ItemMaker<'_> {
    async fn make<E: Resource>(&self, entity: Option<E>) -> Result<Option<Item>> {
        let event = self.event;
        let entity = entity.filter(|entity| self.scope.admits(entity));
        let known = TYPES
            .iter()
            .find(|(event_type, _)| *event_type == event.event_type);
        let Some((entity, &(_, item_type))) = entity.zip(known) else {
            return Ok(None);
        };

        let views = E::views(self.fleet, vec![entity], Some(event.recorded_at)).await?;
        Ok(Some(Item {
            specversion: "1.0",
            // Positions are used again after a restore, and an aggregate's id is not.
            id: format!("{}-{}", event.aggregate_id, event.position),
            source: "/api/v1/feed",
            r#type: item_type,
            time: event.recorded_at,
            subject: format!("{}/{}", E::PATH, event.aggregate_id),
            position: event.position,
            data: serde_json::to_value(views.first()).map_err(Problem::internal)?,
        }))
    }
}

#[cfg(test)]
mod tests {
    use strum::VariantNames;

    use super::*;

    #[test]
    fn every_item_stands_for_an_event_of_exactly_one_aggregate() {
        let event_types = [
            <Task as Entity>::Event::VARIANTS,
            <Execution as Entity>::Event::VARIANTS,
            <Alert as Entity>::Event::VARIANTS,
            <Robot as Entity>::Event::VARIANTS,
            <Mission as Entity>::Event::VARIANTS,
            <MapHeader as Entity>::Event::VARIANTS,
        ]
        .concat();

        for (event_type, _) in TYPES {
            let count = event_types
                .iter()
                .filter(|&&known| known == event_type)
                .count();
            assert_eq!(count, 1, "{event_type}");
        }
    }
}
