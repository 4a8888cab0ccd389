//! Finds the points that a program names, and records what it has read of them.
//!
//! The record is enough to make the same program again, with no map.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};
use serde_json::Value;
use utoipa::ToSchema;

use crate::{
    ElementId, Refusal,
    map::MapVersion,
    mission::{Frame, ParameterType},
};

/// The code of the fault for a point that is named where there is no map.
pub(super) const NO_MAP: &str = "map_needed";

/// The points of a program, by the names and ids that it calls them.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, ToSchema)]
pub(super) struct KnownPoints(BTreeMap<String, KnownPoint>);

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "camelCase")]
pub(super) struct KnownPoint {
    pub(super) point_id: ElementId,
    pub(super) name: String,
    pub(super) frame: Frame,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub(super) level: Option<String>,
    /// The keys of its metadata that the program reads.
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    metadata: BTreeMap<String, Value>,
}

pub(super) struct PointFinder<'a> {
    map: Option<&'a MapVersion>,
    pub(super) known: KnownPoints,
    /// There is no run yet, so any name will do.
    pub(super) is_guessing: bool,
}

impl<'a> PointFinder<'a> {
    pub(super) fn on(map: Option<&'a MapVersion>) -> Self {
        Self {
            map,
            known: KnownPoints::default(),
            is_guessing: false,
        }
    }

    pub(super) fn remembering(known: KnownPoints) -> Self {
        Self {
            known,
            ..Self::on(None)
        }
    }

    pub(super) fn guessing() -> Self {
        Self {
            is_guessing: true,
            ..Self::on(None)
        }
    }

    pub(super) fn find(&mut self, name_or_id: &str) -> Result<&mut KnownPoint, Refusal> {
        let point = match self.known.0.remove(name_or_id) {
            Some(known) => known,
            None => self.look_up(name_or_id)?,
        };
        Ok(self.known.0.entry(name_or_id.to_owned()).or_insert(point))
    }

    fn look_up(&self, name_or_id: &str) -> Result<KnownPoint, Refusal> {
        if self.is_guessing {
            return Ok(KnownPoint {
                point_id: ElementId::OFF_PATHS,
                name: name_or_id.to_owned(),
                frame: Frame::default(),
                level: None,
                metadata: BTreeMap::new(),
            });
        }
        let Some(map) = self.map else {
            let detail = format!("there is no map on which to find the point \"{name_or_id}\"");
            return Err(Refusal::invalid("", NO_MAP, detail));
        };
        let (point_id, point) = map.point_called(name_or_id)?;
        Ok(KnownPoint {
            point_id,
            name: point.name.clone(),
            frame: Frame::of(point),
            level: map.level_of_point(point).map(str::to_owned),
            metadata: BTreeMap::new(),
        })
    }

    /// A single value of a point's metadata.
    pub(super) fn metadata(&mut self, name_or_id: &str, key: &str) -> Result<Value, Refusal> {
        let map = self.map;
        let point = self.find(name_or_id)?;
        let on_map = map.and_then(|map| metadata_on(map, point.point_id, key));
        let Some(value) = point.metadata.get(key).or(on_map).cloned() else {
            let detail = format!(
                "the point \"{}\" has no `{key}` in its metadata",
                point.name
            );
            return Err(Refusal::invalid("", "missing_argument", detail));
        };
        if ParameterType::of(&value).is_none() {
            let detail = format!("`{key}` of the point \"{}\" is no single value", point.name);
            return Err(Refusal::invalid("", "wrong_type", detail));
        }
        point.metadata.insert(key.to_owned(), value.clone());
        Ok(value)
    }
}

impl KnownPoints {
    pub(super) fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    /// The same points, where another version of their map has them. It refuses a version in which
    /// a value has changed, because the run was checked with the old one.
    pub(super) fn moved_to(&self, map: &MapVersion) -> Result<Self, Refusal> {
        let version = map.header.version;
        let changed = |detail| Refusal::conflict("map_changed", detail);

        let mut moved = self.clone();
        for known in moved.0.values_mut() {
            let name = &known.name;
            let Some(point) = map.point(known.point_id) else {
                return Err(changed(format!(
                    "version {version} of the map has no point \"{name}\""
                )));
            };
            for (key, value) in &known.metadata {
                if metadata_on(map, known.point_id, key) != Some(value) {
                    return Err(changed(format!(
                        "`{key}` of the point \"{name}\" has changed in version {version} of the map"
                    )));
                }
            }
            known.frame = Frame::of(point);
            known.level = map.level_of_point(point).map(str::to_owned);
        }
        Ok(moved)
    }
}

fn metadata_on<'a>(map: &'a MapVersion, point_id: ElementId, key: &str) -> Option<&'a Value> {
    let metadata = map.point(point_id)?.metadata.as_ref()?;
    metadata.get(key).filter(|value| !value.is_null())
}
