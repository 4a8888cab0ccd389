//! Roles, scopes, tokens and the audit trail.

mod audit;
mod operations;
mod recovery;
mod roles;
mod scopes;
mod tokens;

use crate::harness::*;

/// The roles, from the weakest to the strongest. Each may do all that those before it may.
pub(crate) const ROLES: [&str; 4] = ["Viewer", "Operator", "Planner", "Admin"];

/// A client of the same node that has not logged in.
fn anonymous_client(api: &Api) -> Api {
    Api {
        token: String::new(),
        ..api.clone()
    }
}
