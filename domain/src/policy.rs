//! When the robots of a map charge and park. A policy belongs to the map, and not to a version.

use chrono::TimeDelta;
use serde::{Deserialize, Serialize};
use strum::{AsRefStr, VariantNames};
use utoipa::ToSchema;
use uuid::Uuid;

use crate::{DateTime, Entity, Faults, PolicyId, Refusal, Stamp, map::MapName};

const MAX_IDLE_SECONDS: f64 = 86_400.0;
/// A charge task ends at 99%, so a higher level would start the next at once.
const MAX_PERCENT: f64 = 95.0;

/// Each part is off until it is set.
#[derive(Debug, Clone, Copy, Default, PartialEq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "camelCase")]
#[schema(as = MapPolicy)]
pub struct Policy {
    pub charging: Option<Charging>,
    pub parking: Option<Parking>,
}

#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "camelCase")]
#[schema(as = ChargingPolicy)]
pub struct Charging {
    /// Below this, a robot finishes its task and goes to a charger.
    pub critical_percent: f64,
    /// Below this, an idle robot goes to a charger.
    pub idle_below_percent: f64,
    /// From this on, work may take a robot off its charger.
    pub resume_percent: f64,
}

#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "camelCase")]
#[schema(as = ParkingPolicy)]
pub struct Parking {
    /// How long an idle robot may stay on a station.
    pub after_idle_seconds: f64,
}

impl Charging {
    /// What a robot should still have when it reaches a charger.
    pub(crate) fn reserve_percent(self) -> f64 {
        self.critical_percent / 2.0
    }
}

impl Parking {
    pub(crate) fn idle_time(self) -> TimeDelta {
        TimeDelta::milliseconds((self.after_idle_seconds * 1000.0) as i64)
    }
}

impl Policy {
    fn check(&self) -> Result<(), Refusal> {
        let mut faults = Faults::default();
        if let Some(charging) = self.charging {
            let critical = charging.critical_percent;
            faults.check_range(
                "/charging/criticalPercent",
                critical,
                0.0..=MAX_PERCENT - 1.0,
            );
            if faults.is_empty() {
                let idle_below = charging.idle_below_percent;
                faults.check_range(
                    "/charging/idleBelowPercent",
                    idle_below,
                    critical..=MAX_PERCENT,
                );
                // With no gap, a robot would leave its charger and turn back at once.
                let resume = charging.resume_percent;
                faults.check_range("/charging/resumePercent", resume, critical + 1.0..=100.0);
            }
        }
        if let Some(parking) = self.parking {
            let seconds = parking.after_idle_seconds;
            faults.check_range("/parking/afterIdleSeconds", seconds, 0.0..=MAX_IDLE_SECONDS);
        }
        faults.require_none()
    }
}

#[derive(Debug, Clone, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct MapPolicy {
    pub map: MapName,
    pub policy: Policy,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, AsRefStr, VariantNames, ToSchema)]
#[serde(rename_all_fields = "camelCase")]
pub enum Event {
    PolicySet { map: MapName, policy: Policy },
}

impl MapPolicy {
    /// It follows from the name, so a map can have only one.
    pub fn id_for(map: &MapName) -> PolicyId {
        Uuid::new_v5(&Uuid::NAMESPACE_OID, map.to_string().as_bytes()).into()
    }

    /// Checks a policy, and returns the event that sets it.
    pub fn set(map: MapName, policy: Policy) -> Result<Event, Refusal> {
        policy.check()?;
        Ok(Event::PolicySet { map, policy })
    }
}

impl Entity for MapPolicy {
    const TYPE: &'static str = "MapPolicy";
    type Id = PolicyId;
    type Command = Policy;
    type Event = Event;

    fn begin(Event::PolicySet { map, policy }: Event, _: Stamp) -> Option<Self> {
        Some(Self { map, policy })
    }

    fn decide(&self, policy: Policy, _: DateTime) -> Result<Vec<Event>, Refusal> {
        if policy == self.policy {
            return Ok(Vec::new());
        }
        Ok(vec![Self::set(self.map.clone(), policy)?])
    }

    fn evolve(&mut self, Event::PolicySet { policy, .. }: Event, _: Stamp) {
        self.policy = policy;
    }

    fn id(&self) -> PolicyId {
        Self::id_for(&self.map)
    }
}
