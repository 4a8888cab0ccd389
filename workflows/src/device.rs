//! Doors, lifts and stations, for those that speak HTTP and for whoever wants to look at one.

use retrace_contracts::{decode, device as wire};
use retrace_domain::{
    DateTime, Refusal,
    device::DeviceRequests,
    map::{MapHeader, MapStatus, MapVersion},
};
use retrace_eventlog::Log;
use retrace_projections::{Query, Views};
use retrace_robot_link::{
    Link,
    device::{last_states, write_action},
};

use crate::{Result, command::UnitOfWork};

/// What a device was last asked, and what it has last said.
pub struct DeviceExchange {
    pub request: Option<wire::Request>,
    pub status: Option<wire::Status>,
    pub reported_at: Option<DateTime>,
}

#[derive(Clone)]
pub struct Devices {
    pub(crate) log: Log,
    pub(crate) views: Views,
    pub(crate) link: Link,
}

impl Devices {
    /// Refuses a device that was never asked, and that no published map has.
    pub async fn last_exchange(&self, name: &str) -> Result<DeviceExchange> {
        let name = name.to_owned();
        let unit = UnitOfWork::unscoped(&self.log);
        let requests = unit.peek::<DeviceRequests>(&name).await?;
        if requests.is_none() && !self.is_on_a_published_map(&unit, &name).await? {
            return Err(Refusal::not_found("device", name).into());
        }

        let sample = last_states(&self.log, &[name]).await?.pop();
        Ok(DeviceExchange {
            request: requests.map(|requests| wire::Request {
                request_id: requests.last.request_id.to_string(),
                action: write_action(requests.last.action),
                level: requests.last.level,
            }),
            status: sample.as_ref().and_then(|sample| decode(&sample.body).ok()),
            reported_at: sample.map(|sample| sample.received_at),
        })
    }

    /// The state goes through NATS, so that it is logged and takes effect like any other.
    pub async fn report(&self, name: &str, status: wire::Status) -> Result<DeviceExchange> {
        let request = self.last_exchange(name).await?.request;
        self.link.publish_device_state(name, &status).await?;
        Ok(DeviceExchange {
            request,
            status: Some(status),
            reported_at: Some(retrace_eventlog::now()),
        })
    }

    async fn is_on_a_published_map(&self, unit: &UnitOfWork, name: &str) -> Result<bool> {
        let published = Query::default().with("status", [MapStatus::Published]);
        let headers = self.views.entities::<MapHeader>(published).await?;
        for header in headers
            .iter()
            .rev()
            .filter(|header| header.device_count > 0)
        {
            let map = unit.get::<MapVersion>(&header.map_version_id).await?;
            if map.devices().any(|device| device.name == name) {
                return Ok(true);
            }
        }
        Ok(false)
    }
}
