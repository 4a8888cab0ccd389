//! Keeps each vehicle's robot id for ever.
//!
//! A vehicle gets its id with its first message. That message is stored as a fact with a mark, in
//! the same commit as all else under that id, and so the log itself says who has which.

use retrace_domain::control::{Observations, VehicleIds, VehicleName};
use retrace_eventlog::{Fact, FactFilter};
use retrace_vda5050::{BridgedSubject, Kind};

use crate::{Link, Result};

/// What a vehicle's first message is `about`.
pub(crate) const INTRODUCTION: &str = "new-vehicle";

pub(crate) fn name_in(subject: &BridgedSubject) -> VehicleName {
    let address = &subject.topic.address;
    (address.manufacturer.clone(), address.serial_number.clone())
}

pub fn is_introduction(fact: &Fact) -> bool {
    fact.about.as_deref() == Some(INTRODUCTION)
}

/// Replaces the ids that are known. One that was given and never stored is given anew.
pub fn recall_vehicle_ids(introductions: &[Fact], observations: &mut Observations) {
    let mut ids = VehicleIds::default();
    for fact in introductions.iter().filter(|fact| is_introduction(fact)) {
        if let Some(subject) = BridgedSubject::parse(&fact.subject)
            && let Ok(robot_id) = fact.robot_id.parse()
        {
            ids.insert(name_in(&subject), robot_id);
        }
    }
    observations.replace_vehicle_ids(ids);
}

impl Link {
    pub(crate) async fn load_vehicle_ids(&self) -> Result<()> {
        let filter = FactFilter {
            mentioning: vec![INTRODUCTION.into()],
            kinds: Kind::FROM_VEHICLE.map(|kind| kind.name().to_owned()).into(),
            ..FactFilter::default()
        };
        let introductions = self.log.facts(&filter, VehicleIds::LIMIT).await?;
        recall_vehicle_ids(&introductions, &mut self.presence.observations());
        Ok(())
    }
}
