//! Orders, for robots that take no tasks and whose grants never lapse, as in VDA 5050.
//!
//! An order is one move of a task, with the action at its end. Its *base* is the nodes that the
//! vehicle may drive to, and can't be taken back. Its *horizon* is the nodes that are planned after
//! those. An *update* adds to the base, and replaces the horizon.
//!
//! All orders of one robot are one aggregate. So every change to what it may do is decided on the
//! change before, and a new leader knows all that was released.

mod action;
mod nodes;
mod order;
mod standing;
mod status;
mod vehicle;

use serde::{Deserialize, Serialize};
use strum::{AsRefStr, VariantNames};
use utoipa::ToSchema;

use crate::{Audience, DateTime, Entity, Refusal, RobotId, Stamp};

pub use action::{InstantAction, OrderAction};
pub(crate) use nodes::NodeWriter;
pub use nodes::{OrderEdge, OrderNode};
pub use order::{NewOrder, Order, Release};
pub(crate) use standing::Standing;
pub use status::{ActionReport, ActionStatus, Cargo, OrderStatus, Rejection, Sent};
pub use vehicle::{Factsheet, Presence, Vehicle};

#[derive(Debug, Clone, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct VehicleOrders {
    pub robot_id: RobotId,
    /// It may have ended.
    pub last: Order,
    /// How many order messages the robot has been sent in all. It numbers them.
    pub messages_sent: u32,
}

/// Each event is also the command that asks for it.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, AsRefStr, VariantNames, ToSchema)]
#[serde(rename_all_fields = "camelCase")]
pub enum Event {
    OrderIssued {
        robot_id: RobotId,
        order: Box<NewOrder>,
    },
    OrderAccepted {},
    OrderExtended {
        /// The vehicle has passed the nodes up to this one.
        passed_sequence_id: u32,
        release: Release,
    },
    /// The last update is sent again.
    OrderRepeated {},
    OrderPaused {},
    OrderResumed {},
    /// The vehicle is to give it up. Its base is held until the vehicle has.
    OrderWithdrawn {},
    OrderEnded {},
}

impl Entity for VehicleOrders {
    const TYPE: &'static str = "VehicleOrders";
    const CONFINED: bool = true;
    type Id = RobotId;
    type Command = Event;
    type Event = Event;

    fn begin(event: Event, Stamp { at, .. }: Stamp) -> Option<Self> {
        let Event::OrderIssued { robot_id, order } = event else {
            return None;
        };
        Some(Self {
            robot_id,
            last: Order::issued(*order, at),
            messages_sent: 1,
        })
    }

    fn decide(&self, event: Event, _: DateTime) -> Result<Vec<Event>, Refusal> {
        let order = &self.last;
        let is_possible = match &event {
            Event::OrderIssued { .. } => order.has_ended,
            Event::OrderExtended { .. } => order.is_live() && !order.reaches_goal,
            Event::OrderAccepted {}
            | Event::OrderRepeated {}
            | Event::OrderPaused {}
            | Event::OrderResumed {}
            | Event::OrderWithdrawn {} => order.is_live(),
            Event::OrderEnded {} => !order.has_ended,
        };
        if !is_possible {
            let detail = format!("{} does not fit the robot's last order", event.as_ref());
            return Err(Refusal::conflict("invalid_state", detail));
        }
        Ok(vec![event])
    }

    fn evolve(&mut self, event: Event, Stamp { at, .. }: Stamp) {
        match event {
            Event::OrderIssued { order, .. } => {
                self.last = Order::issued(*order, at);
                self.count_message();
            }
            Event::OrderAccepted {} => self.last.accepted_at = Some(at),
            Event::OrderExtended {
                passed_sequence_id,
                release,
            } => {
                self.last.extend(passed_sequence_id, release, at);
                self.count_message();
            }
            Event::OrderRepeated {} => self.count_message(),
            Event::OrderPaused {} => self.last.is_paused = true,
            Event::OrderResumed {} => self.last.is_paused = false,
            Event::OrderWithdrawn {} => self.last.withdrawn_at = Some(at),
            Event::OrderEnded {} => self.last.has_ended = true,
        }
    }

    fn id(&self) -> RobotId {
        self.robot_id.clone()
    }

    fn audience(&self) -> Audience<'_> {
        Audience {
            robot_id: Some(&self.robot_id),
            owner: None,
        }
    }
}

impl VehicleOrders {
    fn count_message(&mut self) {
        self.messages_sent = self.messages_sent.wrapping_add(1);
    }
}
