//! The one way to run a command.
//!
//! [`Context::run`] gives a use case a fresh [`UnitOfWork`], through which it loads and changes
//! aggregates. All of its changes are then appended to the log, or none. If another command changed
//! one of those aggregates first, the use case runs again with a new unit.
//!
//! A change that the controllers can also make goes through their `Transaction`: the use case loads
//! a small [`working_set`], and [`ControlRules`] begins a transaction on it.

mod append;
mod audit;
mod context;
mod recall;
mod rules;
mod run;
mod unit_of_work;
pub(crate) mod working_set;

pub use append::append_for;
pub use audit::PendingAudit;
pub use context::{Context, Idempotency, IfMatch};
pub(crate) use recall::recall;
pub(crate) use rules::{ControlRules, Decided};
pub(crate) use unit_of_work::UnitOfWork;
pub use unit_of_work::Versioned;
