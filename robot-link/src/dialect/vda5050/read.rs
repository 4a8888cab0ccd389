//! Reads what vehicles publish, in any of the versions.

use retrace_domain::{
    control::Received,
    robot::{Reading, Report},
    vehicle_order::Presence,
};
use retrace_vda5050::{ConnectionMessage, Header, Kind, State, Visualization};
use serde::de::DeserializeOwned;

use super::{factsheet, state, word};

pub(super) fn decode(kind: Kind, body: &[u8]) -> Result<Received, String> {
    // Nothing in a header is needed, so one that can't be read is no fault.
    let header: Header = content(body).unwrap_or_default();
    let mut order_id = None;
    let report = match kind {
        Kind::State => {
            let state: State = content(body)?;
            order_id = Some(state.order_id.clone());
            Report::State(state::read(state, &header))
        }
        Kind::Visualization => Report::State(read_visualization(content(body)?)),
        Kind::Connection => Report::Presence(read_connection(&content(body)?)?),
        Kind::Factsheet => Report::Factsheet(factsheet::read(content(body)?)),
        Kind::Order | Kind::InstantActions => return Err("only the fleet sends these".into()),
    };

    Ok(Received {
        robot_id: String::new(),
        message_id: String::new(),
        correlation_id: order_id,
        robot_time: header.time(),
        report,
    })
}

fn content<T: DeserializeOwned>(body: &[u8]) -> Result<T, String> {
    retrace_contracts::decode(body).map_err(|error| error.to_string())
}

fn read_visualization(visualization: Visualization) -> Reading {
    let position = visualization
        .agv_position
        .or(visualization.mobile_robot_position);
    state::read_motion(position, visualization.velocity)
}

fn read_connection(message: &ConnectionMessage) -> Result<Presence, String> {
    match word(&message.connection_state).as_str() {
        "online" => Ok(Presence::Announced),
        "offline" | "connectionbroken" | "hibernating" => Ok(Presence::Gone),
        _ => Err(format!(
            "connectionState: there is no state {}",
            message.connection_state
        )),
    }
}
