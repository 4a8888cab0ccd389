//! Finds the levels of a file. Each `mapId` is one, also where several layouts share it, unless
//! those say that they are on different levels. A file with a single floor gets no level.

use std::collections::{HashMap, HashSet};

use retrace_domain::{Refusal, map::Level};

use super::{choice::SourceLayout, extension};
use crate::{
    STOREY_METERS,
    builder::{LayoutBuilder, require_room_for_levels},
};

#[derive(Default)]
pub(super) struct Levels {
    pub(super) all: Vec<Level>,
    /// The index of the level of each part of a layout.
    by_part: HashMap<Part, usize>,
}

/// The nodes of one layout that have the same `mapId`.
#[derive(Clone, PartialEq, Eq, Hash)]
struct Part {
    layout: usize,
    map_id: Option<String>,
}

/// The parts that lie on one level.
struct Floor<'a> {
    map_id: Option<&'a String>,
    /// LIF's `layoutLevelId`.
    level_id: Option<String>,
    layouts: Vec<&'a SourceLayout<'a>>,
}

impl Levels {
    pub(super) fn of(
        layouts: &[SourceLayout<'_>],
        builder: &mut LayoutBuilder,
    ) -> Result<Self, Refusal> {
        let mut levels = Self::default();
        for layout in layouts {
            if let Some(stated) = extension::level(&layout.fields)
                && let Some(level) = builder.faults.read(&layout.pointer(), stated.parse()?)
            {
                levels.add(level, parts_of(layout));
            }
        }
        if levels.all.is_empty() {
            levels.add_floors(&floors_of(layouts)?, builder);
        }
        Ok(levels)
    }

    /// A node with no `mapId` is on the first floor of its layout.
    pub(super) fn name_for(
        &self,
        layout: &SourceLayout<'_>,
        map_id: Option<String>,
    ) -> Option<String> {
        let part = Part {
            layout: layout.index,
            map_id: map_id.or_else(|| layout.map_ids.first().cloned()),
        };
        let index = self.by_part.get(&part)?;
        Some(self.all[*index].name.clone())
    }

    fn add(&mut self, level: Level, parts: impl IntoIterator<Item = Part>) {
        for part in parts {
            self.by_part.insert(part, self.all.len());
        }
        self.all.push(level);
    }

    fn add_floors(&mut self, floors: &[Floor<'_>], builder: &mut LayoutBuilder) {
        if floors.len() <= 1 {
            return;
        }
        let mut names = HashSet::new();
        for (floor, storey) in floors.iter().zip(storeys_of(floors)) {
            let mut name = floor.name();
            if name.is_empty() || !names.insert(name.to_lowercase()) {
                name = format!("{name} level {storey}").trim().to_owned();
            }
            let warning = format!("LIF gives no elevations, so levels are {STOREY_METERS} m apart");
            builder.warn(&warning, &name);

            let level = Level {
                map_id: floor.map_id.filter(|&id| *id != name).cloned(),
                ..Level::new(name, f64::from(storey) * STOREY_METERS)
            };
            let parts = floor.layouts.iter().map(|layout| Part {
                layout: layout.index,
                map_id: floor.map_id.cloned(),
            });
            self.add(level, parts);
        }
    }
}

impl Floor<'_> {
    /// That of its layout, if it is the whole of just one.
    fn name(&self) -> String {
        let first = self.layouts[0];
        let is_one_layout = self.layouts.len() == 1 && first.map_ids.len() == 1;
        match self.map_id {
            Some(map_id) if !is_one_layout => map_id.clone(),
            Some(_) | None => first.id.clone(),
        }
    }
}

/// A layout whose nodes name no `mapId` is a single part.
fn map_ids_of<'a>(layout: &'a SourceLayout<'_>) -> Vec<Option<&'a String>> {
    if layout.map_ids.is_empty() {
        return vec![None];
    }
    layout.map_ids.iter().map(Some).collect()
}

fn parts_of(layout: &SourceLayout<'_>) -> Vec<Part> {
    let part = |map_id: Option<&String>| Part {
        layout: layout.index,
        map_id: map_id.cloned(),
    };
    map_ids_of(layout).into_iter().map(part).collect()
}

fn floors_of<'a>(layouts: &'a [SourceLayout<'a>]) -> Result<Vec<Floor<'a>>, Refusal> {
    let mut floors: Vec<Floor<'a>> = Vec::new();
    for layout in layouts {
        let level_id = layout.fields.text("layoutLevelId");
        for map_id in map_ids_of(layout) {
            let is_identified = map_id.is_some() || level_id.is_some();
            let is_same = |floor: &&mut Floor<'a>| {
                is_identified && floor.map_id == map_id && floor.level_id == level_id
            };
            match floors.iter_mut().find(is_same) {
                Some(floor) => floor.layouts.push(layout),
                None => floors.push(Floor {
                    map_id,
                    level_id: level_id.clone(),
                    layouts: vec![layout],
                }),
            }
            require_room_for_levels(floors.len())?;
        }
    }
    Ok(floors)
}

/// By their `layoutLevelId`s if those are distinct whole numbers, and otherwise by their order.
fn storeys_of(floors: &[Floor<'_>]) -> Vec<i16> {
    let number_of = |floor: &Floor<'_>| floor.level_id.as_ref()?.parse::<i16>().ok();
    let stated: Vec<i16> = floors.iter().filter_map(number_of).collect();
    let distinct: HashSet<&i16> = stated.iter().collect();
    if distinct.len() == floors.len() {
        stated
    } else {
        (0..=i16::MAX).take(floors.len()).collect()
    }
}
