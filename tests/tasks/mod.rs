//! Tasks: orders, dispatch, routes, loads, schedules, charging and parking.

mod dispatch;
mod loads;
mod orders;
mod routes;
mod schedules;
mod upkeep;
