//! VDA 5050 in its versions 2.0, 2.1 and 3.0, for both the fleet's side and the vehicle's.
//!
//! One type serves every version of a message. Where versions name a field differently, the type
//! has each name as an optional field: a writer fills the one of its [`Version`], and a reader
//! takes whichever is there. Keywords stay text, because makers add their own.

mod action;
mod broker;
mod factsheet;
mod header;
mod order;
mod state;
mod subject;
mod topic;

pub use action::{Action, ActionParameter, InstantActions};
pub use broker::{Broker, BrokerError, Connection, Incoming, TlsFiles};
pub use factsheet::{
    Factsheet, OptionalParameter, PhysicalParameters, ProtocolFeatures, ProtocolLimits,
    SupportedAction, Timing, TypeSpecification,
};
pub use header::{Header, Message, Version};
pub use order::{ControlPoint, Edge, Node, NodePosition, Order, Trajectory};
pub use state::{
    ActionState, Battery, ConnectionMessage, EdgeState, Error, ErrorReference, Load, NodeState,
    Position, SafetyState, State, Velocity, Visualization,
};
pub use subject::{BridgedSubject, Passage};
pub use topic::{Address, Kind, Topic};
