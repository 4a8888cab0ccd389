//! When the robots of a map charge and park.

use retrace_domain::{policy::Policy, user::Role};

use crate::http::{Call, Reply, Result, Routes};

pub(super) fn add_routes(routes: &mut Routes) {
    routes
        .get("/maps/{id}/policy", Role::Viewer, get)
        .operation("getMapPolicy", "When its robots charge and park");
    routes
        .put("/maps/{id}/policy", Role::Planner, set)
        .operation("setMapPolicy", "Set that, for every version of the map");
}

async fn get(call: Call) -> Result<Reply<Policy>> {
    Ok(Reply::new(call.fleet().maps.policy(call.id()?).await?))
}

async fn set(call: Call, policy: Policy) -> Result<Reply<Policy>> {
    let maps = &call.fleet().maps;
    let stored = maps.set_policy(&call.context, call.id()?, policy).await?;
    Ok(Reply::new(stored))
}
