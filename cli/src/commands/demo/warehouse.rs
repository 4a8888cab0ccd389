//! The map of a small warehouse: two-way aisles on a grid, with shelves along the top, docks along
//! the bottom, and a charger. A door leads from the middle aisle to a parking area.

use std::f64::consts::FRAC_PI_2;

use anyhow::Result;
use retrace_domain::map::Spot;
use serde_json::{Value, json};

use super::client::{Client, text_field};

pub(super) const NAME: &str = "Demo warehouse";

/// From the bottom to the top.
const ROW_NAMES: [&str; 3] = ["A", "B", "C"];
const DOCK_ROW: usize = 0;
const CHARGER_ROW: usize = 1;
const SHELF_ROW: usize = 2;
const COLUMNS: usize = 5;
const PARKING_BAYS: usize = 3;
const SPACING_METERS: f64 = 3.0;
const SPEED_ALONG_ROWS_MPS: f64 = 1.5;
const SPEED_BETWEEN_ROWS_MPS: f64 = 1.0;
const SPEED_IN_PARKING_MPS: f64 = 0.7;
/// The first shelf has its totes at this height, and each further one a step higher.
const FIRST_SHELF_MM: usize = 200;
const SHELF_STEP_MM: usize = 100;

/// Finds the warehouse, or builds it, and puts these robots on it. Returns its version's id.
pub(super) async fn open(api: &Client, robot_ids: &[String]) -> Result<String> {
    let map_id = match active_version(api).await? {
        Some(id) => id,
        None => build(api).await?,
    };

    let is_connected = |robot: &Value| robot["connected"] == true;
    for robot_id in robot_ids {
        let path = format!("/robots/{robot_id}");
        api.wait_until(&path, &is_connected).await?;
        api.patch(&path, json!({"mapVersionId": map_id})).await?;
    }
    Ok(map_id)
}

/// A node that has no station, and is far from where the other robots start.
pub(super) fn far_end_of_the_middle_aisle() -> Spot {
    let crossing = Crossing {
        row: CHARGER_ROW,
        column: COLUMNS - 1,
    };
    Spot::new(crossing.x(), crossing.y())
}

/// The points that have a height.
pub(super) async fn shelves(api: &Client, map_id: &str) -> Result<Vec<Value>> {
    let mut points = api.list(&format!("/maps/{map_id}/points")).await?;
    points.retain(|point| point["metadata"]["heightMm"].is_number());
    Ok(points)
}

/// The id of the warehouse's active map version.
pub(super) async fn active_version(api: &Client) -> Result<Option<String>> {
    let maps = api
        .list(&format!("/maps?name={NAME}&isActive=true"))
        .await?;
    let Some(map) = maps.first() else {
        return Ok(None);
    };
    Ok(Some(text_field(map, "mapVersionId").to_owned()))
}

/// Draws, publishes and activates the map, and returns the id of its version.
async fn build(api: &Client) -> Result<String> {
    let map = api.post("/maps", json!({"name": NAME})).await?;
    let map_path = format!("/maps/{}", text_field(&map, "mapVersionId"));

    let mut draft = Draft {
        api,
        map_path: &map_path,
        node_ids: Vec::new(),
    };
    for row in 0..ROW_NAMES.len() {
        for column in 0..COLUMNS {
            draft.add_crossing(Crossing { row, column }).await?;
        }
    }

    draft.add_parking_area().await?;

    let policy = json!({
        "charging": {"criticalPercent": 20, "idleBelowPercent": 80, "resumePercent": 50},
        "parking": {"afterIdleSeconds": 10},
    });
    api.put(&format!("{map_path}/policy"), policy).await?;

    api.post_empty(&format!("{map_path}/publish")).await?;
    let active = api.post_empty(&format!("{map_path}/activate")).await?;
    Ok(text_field(&active, "mapVersionId").to_owned())
}

/// A place on the grid, counted from 0 at the bottom left.
#[derive(Clone, Copy)]
struct Crossing {
    row: usize,
    column: usize,
}

/// A place where robots work.
struct Station {
    name: String,
    point_type: &'static str,
}

impl Crossing {
    fn name(self) -> String {
        format!("{}{}", ROW_NAMES[self.row], self.column + 1)
    }

    fn x(self) -> f64 {
        self.column as f64 * SPACING_METERS
    }

    fn y(self) -> f64 {
        self.row as f64 * SPACING_METERS
    }

    fn station(self) -> Option<Station> {
        match self.row {
            CHARGER_ROW if self.column == 0 => Some(Station {
                name: "Charger".to_owned(),
                point_type: "CHARGE",
            }),
            DOCK_ROW if self.column > 0 => Some(Station {
                name: format!("Dock {}", self.column),
                point_type: "PICK_DROP",
            }),
            SHELF_ROW if self.column > 0 => Some(Station {
                name: format!("Shelf {}", self.column),
                point_type: "PICK_DROP",
            }),
            _ => None,
        }
    }
}

/// The map while it is drawn, row by row.
struct Draft<'a> {
    api: &'a Client,
    map_path: &'a str,
    /// In the order in which the nodes were added.
    node_ids: Vec<String>,
}

impl Draft<'_> {
    /// Adds a node, its paths to the nodes left of it and below it, and its station.
    async fn add_crossing(&mut self, crossing: Crossing) -> Result<()> {
        let node = json!({"name": crossing.name(), "x": crossing.x(), "y": crossing.y()});
        let node = self.add("nodes", node).await?;
        let node_id = text_field(&node, "nodeId");
        let index = self.node_ids.len();

        if crossing.column > 0 {
            let left = &self.node_ids[index - 1];
            self.add_path(left, node_id, SPEED_ALONG_ROWS_MPS).await?;
        }
        if crossing.row > 0 {
            let below = &self.node_ids[index - COLUMNS];
            self.add_path(below, node_id, SPEED_BETWEEN_ROWS_MPS)
                .await?;
        }
        if let Some(station) = crossing.station() {
            let mut point = json!({
                "name": station.name,
                "type": station.point_type,
                "x": crossing.x(),
                "y": crossing.y(),
                "attachedNodeId": node_id,
            });
            if crossing.row == SHELF_ROW {
                let height_mm = FIRST_SHELF_MM + SHELF_STEP_MM * (crossing.column - 1);
                point["headingRad"] = json!(FRAC_PI_2);
                point["metadata"] = json!({"heightMm": height_mm});
            }
            self.add("points", point).await?;
        }

        self.node_ids.push(node_id.to_owned());
        Ok(())
    }

    /// Adds a row of bays right of the grid, with a lobby in front of them, and the door to that.
    async fn add_parking_area(&self) -> Result<()> {
        let Spot { x: aisle_x, y, .. } = far_end_of_the_middle_aisle();
        let aisle_id = &self.node_ids[CHARGER_ROW * COLUMNS + COLUMNS - 1];
        let lobby_x = aisle_x + SPACING_METERS;
        let lobby = self
            .add("nodes", json!({"name": "Lobby", "x": lobby_x, "y": y}))
            .await?;
        let lobby_id = text_field(&lobby, "nodeId");

        let doorway_id = self
            .add_path(aisle_id, lobby_id, SPEED_BETWEEN_ROWS_MPS)
            .await?;
        let door = json!({"name": "parking-door", "kind": "DOOR", "pathIds": [doorway_id]});
        self.add("devices", door).await?;

        let mut node_ids = vec![lobby_id.to_owned()];
        for number in 0..PARKING_BAYS {
            let bay = json!({
                "name": format!("Bay {}", number + 1),
                "x": lobby_x + SPACING_METERS,
                "y": number as f64 * SPACING_METERS,
                "isParking": true,
            });
            let bay = self.add("nodes", bay).await?;
            let bay_id = text_field(&bay, "nodeId");
            self.add_path(lobby_id, bay_id, SPEED_BETWEEN_ROWS_MPS)
                .await?;
            node_ids.push(bay_id.to_owned());
        }
        let area =
            json!({"name": "Parking", "elementIds": node_ids, "speedLimit": SPEED_IN_PARKING_MPS});
        self.add("zones", area).await?;
        Ok(())
    }

    /// Returns the id of the path.
    async fn add_path(&self, from_id: &str, to_id: &str, speed_limit_mps: f64) -> Result<String> {
        let path = json!({
            "fromNodeId": from_id,
            "toNodeId": to_id,
            "twoWay": true,
            "speedLimit": speed_limit_mps,
        });
        let path = self.add("paths", path).await?;
        Ok(text_field(&path, "pathId").to_owned())
    }

    async fn add(&self, collection: &str, element: Value) -> Result<Value> {
        let path = format!("{}/{collection}", self.map_path);
        self.api.post(&path, element).await
    }
}
