//! Chooses what becomes a map: all of a file, one of its layouts, or the nodes with one `mapId`.

use std::collections::BTreeSet;

use retrace_domain::Refusal;

use super::{
    extension,
    unparsed::{Fields, Unparsed},
};
use crate::{LayoutChoice, builder::require_room_for, invalid_file};

/// A layout of the file.
pub(super) struct SourceLayout<'a> {
    pub(super) index: usize,
    pub(super) id: String,
    pub(super) fields: Fields<'a>,
    pub(super) nodes: Vec<Unparsed<'a>>,
    /// Those of its nodes that are to be read.
    pub(super) map_ids: BTreeSet<String>,
}

pub(super) struct Chosen<'a> {
    pub(super) layouts: Vec<SourceLayout<'a>>,
    /// The ids of the other layouts.
    pub(super) left_out: Vec<String>,
    /// The `mapId` to keep to, if there are others.
    pub(super) floor: Option<String>,
}

impl SourceLayout<'_> {
    pub(super) fn pointer(&self) -> String {
        format!("/layouts/{}", self.index)
    }
}

pub(super) fn choose<'a>(file: &Fields<'a>, choice: &LayoutChoice) -> Result<Chosen<'a>, Refusal> {
    let mut chosen = Chosen {
        layouts: layouts_of(file)?,
        left_out: Vec::new(),
        floor: None,
    };
    if let Some(wanted) = &choice.layout_id {
        chosen.keep_layout(wanted)?;
    }
    if choice.map_id.is_none() {
        require_room_for(chosen.layouts.iter().map(|layout| layout.nodes.len()).sum())?;
    }

    for layout in &mut chosen.layouts {
        let nodes = layout.nodes.iter();
        layout.map_ids = nodes
            .filter_map(|node| node.fields().text("mapId"))
            .collect();
    }
    if let Some(wanted) = &choice.map_id {
        chosen.keep_floor(wanted)?;
    }
    Ok(chosen)
}

fn layouts_of<'a>(file: &Fields<'a>) -> Result<Vec<SourceLayout<'a>>, Refusal> {
    let mut layouts = Vec::new();
    for (index, layout) in file.list("layouts").into_iter().enumerate() {
        let fields = layout.fields();
        layouts.push(SourceLayout {
            index,
            id: fields.text("layoutId").unwrap_or_default(),
            nodes: extension::with_inactive(&fields, "nodes"),
            map_ids: BTreeSet::new(),
            fields,
        });
    }
    if layouts.is_empty() {
        return Err(invalid_file(
            "unknown_format",
            "the JSON is not LIF: it has no layouts",
        ));
    }
    Ok(layouts)
}

impl Chosen<'_> {
    fn keep_layout(&mut self, wanted: &str) -> Result<(), Refusal> {
        let mut ids: Vec<String> = self
            .layouts
            .iter()
            .map(|layout| layout.id.clone())
            .collect();
        let Some(index) = find(&ids, wanted) else {
            let detail = format!("the file's layouts are: {}", ids.join(", "));
            return Err(Refusal::invalid("/layout", "layout_not_found", detail));
        };
        self.layouts.retain(|layout| layout.index == index);
        ids.remove(index);
        self.left_out = ids;
        Ok(())
    }

    fn keep_floor(&mut self, wanted: &str) -> Result<(), Refusal> {
        let layouts = self.layouts.iter();
        let distinct: BTreeSet<&String> = layouts.flat_map(|layout| &layout.map_ids).collect();
        let ids: Vec<String> = distinct.into_iter().cloned().collect();
        let Some(index) = find(&ids, wanted) else {
            let detail = format!("the layout's mapIds are: {}", ids.join(", "));
            return Err(Refusal::invalid("/mapId", "map_id_not_found", detail));
        };

        let floor = &ids[index];
        let elsewhere = self
            .layouts
            .extract_if(.., |layout| !layout.map_ids.contains(floor));
        self.left_out.extend(elsewhere.map(|layout| layout.id));
        for layout in &mut self.layouts {
            layout.map_ids.retain(|id| id == floor);
        }
        self.floor = (ids.len() > 1).then(|| floor.clone());
        Ok(())
    }
}

/// An exact match beats one in another letter case.
fn find(ids: &[String], wanted: &str) -> Option<usize> {
    let exact = ids.iter().position(|id| id == wanted);
    exact.or_else(|| ids.iter().position(|id| id.eq_ignore_ascii_case(wanted)))
}
