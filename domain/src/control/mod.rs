//! Fleet control, as pure state machines: [`Inputs`] go in, and [`Decision`]s and grants come out.
//!
//! | Controller | Decides |
//! |---|---|
//! | [`TrafficController`], one for each floor | Who may move where |
//! | [`Vehicles`], one for each robot | What to tell a robot, and what its reports mean |
//! | [`Dispatcher`] | Which robot gets which task, and which charges or parks |
//! | [`advance_runs`] | What a mission does next |
//! | [`Watchdog`] | Deadlines, waiting reasons and alerts |
//! | [`Simulations`] | The tasks and the report of each simulation session |
//!
//! They share nothing but the log, which each sees as a [`WorkingSet`], and what robots report,
//! which each sees as [`Observations`]. A controller makes a decision in a [`Transaction`], as a
//! user's request does.
//!
//! The leader runs each controller as a job of its own, and the fleet simulator steps the same ones
//! in simulated time.

mod activation;
mod activity;
mod adapter;
mod battery;
mod decision;
mod dependencies;
mod devices;
mod dispatch;
mod floors;
mod graphs;
mod inputs;
mod loads;
mod observation;
mod orders;
mod plans;
mod runs;
mod sessions;
mod settings;
mod simulation;
mod tasks;
mod tracked;
mod traffic;
mod transaction;
mod vehicle;
mod vehicle_ids;
mod watchdog;
mod working_set;

pub use activation::{Activation, LoadedMap, LostElement, StrandedTask};
pub use activity::ActivityRecorder;
pub use adapter::{
    Abilities, Adapter, Adapters, Delivery, GrantTerm, Message, Received, SendContext,
};
pub use decision::{Decision, DeviceMessage, Entry, Origin, Record, RecordedEvent};
pub use dispatch::{Candidate, Dispatcher, Matching, candidates};
pub use floors::{Floor, FloorKey};
pub use inputs::{Inputs, Settings, WatchedSpan};
pub use observation::{Observation, Observations};
pub use runs::advance_runs;
pub use simulation::Simulations;
pub use tracked::{FOLLOWED_TYPES, Tracked};
pub use traffic::{GRANT_LIFETIME, TrafficController, TrafficOutput, TrafficReport};
pub use transaction::Transaction;
pub use vehicle::{Fact, Vehicles};
pub use vehicle_ids::{VehicleIds, VehicleName};
pub use watchdog::{Watchdog, report_disk};
pub use working_set::{Applied, WorkingSet};
