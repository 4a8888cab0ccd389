//! Traffic: the overview of a map, holds, incidents, and what robots are granted.

mod grant;
mod hold;
mod incident;
mod overview;

use retrace_domain::{traffic::incident::TrafficIncident, user::Role};

use crate::{http::Routes, resource};
pub(crate) use overview::TrafficOverview;

pub(crate) fn add_routes(routes: &mut Routes) {
    resource::add_read_routes::<TrafficIncident>(routes, Role::Viewer);
    grant::add_routes(routes);
    hold::add_routes(routes);
    overview::add_routes(routes);
}
