//! The parts of a `building.yaml` that matter to robots, parsed within limits.

use std::collections::BTreeMap;

use indexmap::IndexMap;
use retrace_domain::{Refusal, map::Spot};
use serde::{Deserialize, de::IgnoredAny};
use serde_json::{Map, Value};

use crate::invalid_file;

/// How many keys, values and brackets a file may have. A lane takes about 40.
const MAX_YAML_EVENTS: usize = 8_000_000;
/// The editor writes no aliases. A few are allowed for files that a script has written.
const MAX_EVENTS_FROM_ALIASES: usize = 100_000;

#[derive(Deserialize)]
pub(super) struct Building {
    #[serde(default, alias = "building_name")]
    pub(super) name: String,
    #[serde(default)]
    pub(super) coordinate_system: String,
    /// The level that all others are aligned with. Without it, that is the first.
    pub(super) reference_level_name: Option<String>,
    pub(super) levels: IndexMap<String, Level>,
    #[serde(default)]
    pub(super) lifts: BTreeMap<String, Lift>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
pub(super) struct Level {
    pub(super) elevation: f64,
    pub(super) vertices: Vec<Vertex>,
    pub(super) lanes: Vec<Edge>,
    pub(super) doors: Vec<Edge>,
    pub(super) measurements: Vec<Edge>,
    pub(super) fiducials: Vec<Fiducial>,
}

#[derive(Deserialize)]
#[serde(from = "VertexRow")]
pub(super) struct Vertex {
    /// In the building's coordinate system.
    pub(super) position: Spot,
    pub(super) name: String,
    pub(super) params: Params,
}

/// `[x, y, z, name, params]`
#[derive(Deserialize)]
struct VertexRow(
    f64,
    f64,
    IgnoredAny,
    #[serde(default)] Option<String>,
    #[serde(default)] Params,
);

/// A line between two vertices, which are given by their indexes.
#[derive(Deserialize)]
#[serde(from = "EdgeRow")]
pub(super) struct Edge {
    pub(super) start: usize,
    pub(super) end: usize,
    pub(super) params: Params,
}

/// `[start, end, params]`
#[derive(Deserialize)]
struct EdgeRow(usize, usize, #[serde(default)] Params);

/// A mark that is straight above the marks of the same name on lower levels.
#[derive(Deserialize)]
#[serde(from = "(f64, f64, String)")]
pub(super) struct Fiducial {
    pub(super) position: Spot,
    pub(super) name: String,
}

#[derive(Deserialize)]
pub(super) struct Lift {
    /// Its centre, in the coordinates of its reference floor.
    pub(super) x: f64,
    pub(super) y: f64,
    pub(super) reference_floor_name: Option<String>,
    #[serde(default)]
    pub(super) yaw: f64,
    /// Of its cabin, in m.
    pub(super) width: f64,
    pub(super) depth: f64,
    /// The doors that open on each level.
    #[serde(default)]
    pub(super) level_doors: BTreeMap<String, Vec<IgnoredAny>>,
}

/// Each value comes after a number for its type.
#[derive(Default, Deserialize)]
pub(super) struct Params(BTreeMap<String, (IgnoredAny, Value)>);

pub(super) fn parse(text: &str) -> Result<Building, Refusal> {
    let mut options = serde_saphyr::options! {
        budget: serde_saphyr::budget! {
            max_events: MAX_YAML_EVENTS,
            max_nodes: MAX_YAML_EVENTS,
        },
        // Otherwise a door that is named `n` would be read as false.
        strict_booleans: true,
        with_snippet: false,
    };
    options.alias_limits.max_total_replayed_events = MAX_EVENTS_FROM_ALIASES;

    serde_saphyr::from_str_with_options(text, options)
        .map_err(|error| invalid_file("malformed", format!("the YAML can't be read: {error}")))
}

impl From<VertexRow> for Vertex {
    fn from(VertexRow(x, y, _, name, params): VertexRow) -> Self {
        Self {
            position: Spot::new(x, y),
            name: name.unwrap_or_default().trim().to_owned(),
            params,
        }
    }
}

impl From<EdgeRow> for Edge {
    fn from(EdgeRow(start, end, params): EdgeRow) -> Self {
        Self { start, end, params }
    }
}

impl From<(f64, f64, String)> for Fiducial {
    fn from((x, y, name): (f64, f64, String)) -> Self {
        Self {
            position: Spot::new(x, y),
            name,
        }
    }
}

impl Params {
    /// An empty text counts as absent.
    pub(super) fn text(&self, name: &str) -> Option<String> {
        let (_, value) = self.0.get(name)?;
        let text = match value {
            Value::Null => return None,
            Value::String(text) => text.trim().to_owned(),
            other => other.to_string(),
        };
        (!text.is_empty()).then_some(text)
    }

    pub(super) fn is_set(&self, name: &str) -> bool {
        self.text(name)
            .is_some_and(|text| text.eq_ignore_ascii_case("true"))
    }

    /// Those of these that have a value, as the metadata of an element.
    pub(super) fn metadata(&self, names: &[&str]) -> Option<Value> {
        let mut kept = Map::new();
        for &name in names {
            if let Some(text) = self.text(name) {
                kept.insert(name.to_owned(), text.into());
            }
        }
        (!kept.is_empty()).then(|| serde_json::json!({ "rmf": kept }))
    }
}
