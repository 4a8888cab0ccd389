//! The state of a door, a lift or a station. One that does not speak NATS polls for its request
//! here, and answers here.

use retrace_contracts::device as wire;
use retrace_domain::{DateTime, Faults, UnknownWord, user::Role};
use retrace_workflows::device::DeviceExchange;
use serde::{Deserialize, Serialize};
use serde_with::DeserializeFromStr;
use strum::{EnumString, VariantNames};
use utoipa::ToSchema;

use crate::http::{Call, Reply, Result, Routes};

pub(crate) fn add_routes(routes: &mut Routes) {
    routes
        .get("/devices/{name}/state", Role::Viewer, get)
        .operation(
            "getDeviceState",
            "What it was last asked, and what it has last said",
        );
    routes
        .put("/devices/{name}/state", Role::Operator, report)
        .operation("setDeviceState", "Say how it stands");
}

async fn get(call: Call) -> Result<Reply<DeviceView>> {
    let name: String = call.path_segment("name")?;
    let exchange = call.fleet().devices.last_exchange(&name).await?;
    Ok(Reply::new(DeviceView::new(name, exchange)))
}

#[derive(Deserialize, ToSchema)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
struct DeviceReport {
    /// That of the request which it answers.
    request_id: Option<String>,
    state: DeviceState,
    /// Where a lift is.
    level: Option<String>,
}

async fn report(call: Call, body: DeviceReport) -> Result<Reply<DeviceView>> {
    let name: String = call.path_segment("name")?;
    let mut faults = Faults::default();
    let status = wire::Status {
        request_id: body
            .request_id
            .map(|id| faults.check_name("/requestId", &id)),
        state: body.state.into(),
        level: body.level.map(|level| faults.check_name("/level", &level)),
        simulated: false,
    };
    faults.require_none()?;

    let exchange = call.fleet().devices.report(&name, status).await?;
    Ok(Reply::new(DeviceView::new(name, exchange)))
}

/// `requestId`, `state` and `level` are what the device has last said.
#[derive(Serialize, ToSchema)]
#[serde(rename_all = "camelCase")]
#[schema(as = DeviceStatus)]
struct DeviceView {
    name: String,
    /// What it was last asked. It is new to the device if that has not named its id.
    request: Option<RequestView>,
    request_id: Option<String>,
    state: Option<DeviceState>,
    level: Option<String>,
    reported_at: Option<DateTime>,
}

#[derive(Serialize, ToSchema)]
#[serde(rename_all = "camelCase")]
#[schema(as = DeviceRequest)]
struct RequestView {
    request_id: String,
    /// `OPEN`, `CLOSE`, `CALL`, `RELEASE` or `PREPARE`.
    #[schema(value_type = String)]
    action: wire::Action,
    #[serde(skip_serializing_if = "Option::is_none")]
    level: Option<String>,
}

#[derive(Clone, Copy, Serialize, ToSchema, EnumString, VariantNames, DeserializeFromStr)]
#[serde(rename_all = "UPPERCASE")]
#[strum(serialize_all = "UPPERCASE", ascii_case_insensitive)]
#[strum(parse_err_ty = UnknownWord, parse_err_fn = UnknownWord::of::<Self>)]
enum DeviceState {
    Ready,
    Busy,
    Closed,
    Fault,
}

impl DeviceView {
    fn new(name: String, exchange: DeviceExchange) -> Self {
        let state = exchange.status.as_ref().map(|status| status.state.into());
        let status = exchange.status.unwrap_or_default();
        Self {
            name,
            request: exchange.request.map(|request| RequestView {
                request_id: request.request_id,
                action: request.action,
                level: request.level,
            }),
            request_id: status.request_id,
            state,
            level: status.level,
            reported_at: exchange.reported_at,
        }
    }
}

impl From<DeviceState> for wire::State {
    fn from(state: DeviceState) -> Self {
        match state {
            DeviceState::Ready => Self::Ready,
            DeviceState::Busy => Self::Busy,
            DeviceState::Closed => Self::Closed,
            DeviceState::Fault => Self::Fault,
        }
    }
}

impl From<wire::State> for DeviceState {
    fn from(state: wire::State) -> Self {
        match state {
            wire::State::Ready => Self::Ready,
            wire::State::Busy => Self::Busy,
            wire::State::Closed => Self::Closed,
            wire::State::Fault => Self::Fault,
        }
    }
}
