//! A house with a door and a lift. From `Start`, a robot passes the door to `Lobby`, rides from
//! `Cabin below` to `Cabin above`, and drives back over the lobby to `Office`.

use std::collections::HashMap;

use crate::harness::*;

pub(super) const DOOR: &str = "Front door";
pub(super) const LIFT: &str = "lift-1";

/// Publishes and activates it.
pub(super) async fn house(api: &Api) -> Site {
    let id = id_of(
        &api.post("/maps", json!({"name": "House"})).await,
        "mapVersionId",
    );
    let add = async |kind: &str, fields: Value| {
        let mut added = api.post(&format!("/maps/{id}/{kind}s"), fields).await;
        added[format!("{kind}Id")].take()
    };

    add("level", json!({"name": "Ground", "elevationMeters": 0})).await;
    add("level", json!({"name": "Upper", "elevationMeters": 3})).await;

    let mut named = HashMap::new();
    for (name, x, level) in [
        ("Start", 0, "Ground"),
        ("Lobby", 2, "Ground"),
        ("Cabin below", 4, "Ground"),
        ("Cabin above", 4, "Upper"),
        ("Landing", 2, "Upper"),
    ] {
        let node = json!({"name": name, "x": x, "y": 0, "level": level});
        named.insert(name.to_owned(), add("node", node).await);
    }
    for (name, from, to) in [
        ("Doorway", "Start", "Lobby"),
        ("In", "Lobby", "Cabin below"),
        ("Ride", "Cabin below", "Cabin above"),
        ("Out", "Cabin above", "Landing"),
    ] {
        let path = json!({"fromNodeId": named[from], "toNodeId": named[to], "twoWay": true});
        named.insert(name.to_owned(), add("path", path).await);
    }
    let office = json!({
        "name": "Office", "type": "PICK_DROP", "x": 2, "y": 0, "attachedNodeId": named["Landing"],
    });
    named.insert("Office".to_owned(), add("point", office).await);

    for (name, kind, path) in [(DOOR, "DOOR", "Doorway"), (LIFT, "LIFT", "Ride")] {
        let device =
            json!({"name": name, "kind": kind, "pathIds": [named[path]], "expectedWaitSeconds": 2});
        add("device", device).await;
    }

    api.post(&format!("/maps/{id}/publish"), Value::Null).await;
    let site = Site { id, named };
    site.activate(api).await;
    site
}
