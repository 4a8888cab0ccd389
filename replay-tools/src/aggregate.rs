//! The types of aggregate, and the past state of one whose type is only known by name.

use futures::future::BoxFuture;
use retrace_domain::{
    Entity, Root,
    activity::RobotActivity,
    alert::Alert,
    device::DeviceRequests,
    execution::Execution,
    map::{MapVersion, Route},
    mission::Mission,
    policy::MapPolicy,
    replay::ReplaySession,
    robot::Robot,
    schedule::Schedule,
    sim::SimSession,
    study::Study,
    task::Task,
    teach::TeachSession,
    traffic::{hold::TrafficHold, incident::TrafficIncident},
    user::User,
    vehicle_order::VehicleOrders,
    webhook::Webhook,
};
use retrace_eventlog::Log;
use serde_json::{Value, json};

use crate::{History, Result, catalogue::EventSchemas};

/// Every type of aggregate. One that is missing here has no history that can be looked up.
const ALL_TYPES: &[AggregateType] = &[
    AggregateType::of::<Mission>(),
    AggregateType::of::<TeachSession>(),
    AggregateType::of::<Execution>(),
    AggregateType::of::<Task>(),
    AggregateType::of::<Robot>(),
    AggregateType::of::<User>(),
    AggregateType::of::<ReplaySession>(),
    AggregateType::of::<MapVersion>(),
    AggregateType::of::<Route>(),
    AggregateType::of::<TrafficHold>(),
    AggregateType::of::<TrafficIncident>(),
    AggregateType::of::<Alert>(),
    AggregateType::of::<SimSession>(),
    AggregateType::of::<MapPolicy>(),
    AggregateType::of::<Schedule>(),
    AggregateType::of::<Webhook>(),
    AggregateType::of::<VehicleOrders>(),
    AggregateType::of::<DeviceRequests>(),
    AggregateType::of::<RobotActivity>(),
    AggregateType::of::<Study>(),
];

/// The name of every type of aggregate.
pub fn aggregate_type_names() -> Vec<&'static str> {
    ALL_TYPES.iter().map(|known| known.name).collect()
}

pub(crate) fn all_event_schemas() -> impl Iterator<Item = EventSchemas> {
    ALL_TYPES.iter().map(|known| (known.event_schemas)())
}

struct AggregateType {
    name: &'static str,
    /// Whether access to it follows access to a robot.
    is_confined: bool,
    state_at: for<'a> fn(&'a Log, &'a str, i64) -> BoxFuture<'a, Result<Value>>,
    event_schemas: fn() -> EventSchemas,
}

impl AggregateType {
    const fn of<E: Entity>() -> Self {
        Self {
            name: E::TYPE,
            is_confined: E::CONFINED,
            state_at: state_at::<E>,
            event_schemas: EventSchemas::of::<E>,
        }
    }
}

fn state_at<'a, E: Entity>(
    log: &'a Log,
    id: &'a str,
    position: i64,
) -> BoxFuture<'a, Result<Value>> {
    Box::pin(async move {
        let loaded = log.load_at::<Root<E>>(id, position).await?;
        Ok(json!(loaded.aggregate))
    })
}

/// The types that a user may see without access to any robot.
pub(crate) fn unconfined_types() -> Vec<String> {
    ALL_TYPES
        .iter()
        .filter(|aggregate_type| !aggregate_type.is_confined)
        .map(|aggregate_type| aggregate_type.name.to_owned())
        .collect()
}

impl History {
    /// An aggregate's state at a position. It is `null` if there was no such aggregate then, or if
    /// there is no such type.
    pub fn state_by_name<'a>(
        &'a self,
        aggregate_type: &'a str,
        id: &'a str,
        position: i64,
    ) -> BoxFuture<'a, Result<Value>> {
        Box::pin(async move {
            match ALL_TYPES.iter().find(|known| known.name == aggregate_type) {
                Some(known) => (known.state_at)(&self.log, id, position).await,
                None => Ok(Value::Null),
            }
        })
    }
}
