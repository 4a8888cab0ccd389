//! Binds a transport: a move to each end, and there the station's mission or the built-in step.

use std::collections::BTreeSet;

use serde_json::json;

use super::{
    Program, Stop, Transport,
    binder::{Binder, Site, released},
    scope::{Argument, Passed},
    sequence::Sequence,
};
use crate::{
    Refusal,
    mission::{Arguments, Call, STATION},
    task::TransportEnd,
};

impl Binder<'_, '_> {
    pub(super) fn bind_transport(mut self, transport: &Transport) -> Result<Program, Refusal> {
        let picking = transport.pick.iter().map(|stop| (TransportEnd::Pick, stop));
        let ends = picking.chain([(TransportEnd::Drop, &transport.drop)]);

        let mut sequence = Sequence::default();
        let mut first_pin = None;
        let mut taught_on = BTreeSet::new();
        for (end, stop) in ends {
            let approach = end.approach(Some(stop.point_id));
            sequence.add_step(approach, self.count_step(1));

            let Some(call) = &stop.mission else {
                let handling = end.handling(transport.has_grip);
                sequence.add_step(handling, self.count_step(1));
                continue;
            };
            let (_, version) = released(self.library, call.pin())?;
            taught_on.extend(self.library.maps_reached_by(version));
            first_pin.get_or_insert(call.pin());

            let takes_station = version.parameter(STATION).is_some();
            let passed = arguments_at(stop, call, takes_station);
            let site = Site::outermost(end.step_id(), end.pointer_in_request());
            self.add_called_steps(call.pin(), passed, &site, &mut sequence);
        }

        let Some(pin) = first_pin else {
            return Err(Refusal::invalid(
                "",
                "invalid_value",
                "neither end has a mission",
            ));
        };
        self.finish(sequence, pin, taught_on, Arguments::new())
    }
}

fn arguments_at(stop: &Stop, call: &Call, takes_station: bool) -> Passed {
    let mut passed = Passed::new();
    for (name, value) in &call.arguments {
        passed.insert(name.clone(), Argument::written(value.clone()));
    }
    if takes_station {
        passed.insert(STATION.to_owned(), Argument::written(json!(stop.point_id)));
    }
    passed
}
