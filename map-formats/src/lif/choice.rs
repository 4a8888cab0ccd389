//! Chooses what becomes a map: one layout of a file, and of that the nodes with one `mapId`.
//!
//! The floors of a building share their coordinates, so merged they would lie on top of each other.

use std::collections::BTreeSet;

use retrace_domain::Refusal;

use super::unparsed::Unparsed;
use crate::invalid_file;

/// The index of the layout to read.
pub(super) fn choose_layout(ids: &[String], wanted: Option<&str>) -> Result<usize, Refusal> {
    if ids.is_empty() {
        return Err(invalid_file(
            "unknown_format",
            "the JSON is not LIF: it has no layouts",
        ));
    }

    let Some(wanted) = wanted else {
        if ids.len() == 1 {
            return Ok(0);
        }
        let detail = format!("choose one of the file's layouts: {}", ids.join(", "));
        return Err(Refusal::invalid("/layout", "layout_required", detail));
    };
    find(ids, wanted).ok_or_else(|| {
        let detail = format!("the file's layouts are: {}", ids.join(", "));
        Refusal::invalid("/layout", "layout_not_found", detail)
    })
}

/// The `mapId` to keep to, if the layout has several.
pub(super) fn choose_floor(
    nodes: &[Unparsed<'_>],
    wanted: Option<&str>,
) -> Result<Option<String>, Refusal> {
    let distinct: BTreeSet<String> = nodes
        .iter()
        .filter_map(|node| node.fields().text("mapId"))
        .collect();
    let ids: Vec<String> = distinct.into_iter().collect();
    let has_several = ids.len() > 1;

    let Some(wanted) = wanted else {
        if !has_several {
            return Ok(None);
        }
        let detail = format!("choose one mapId of the layout: {}", ids.join(", "));
        return Err(Refusal::invalid("/mapId", "map_id_required", detail));
    };
    let Some(index) = find(&ids, wanted) else {
        let detail = format!("the layout's mapIds are: {}", ids.join(", "));
        return Err(Refusal::invalid("/mapId", "map_id_not_found", detail));
    };
    Ok(has_several.then(|| ids[index].clone()))
}

/// An exact match beats one in another letter case.
fn find(ids: &[String], wanted: &str) -> Option<usize> {
    let exact = ids.iter().position(|id| id == wanted);
    exact.or_else(|| ids.iter().position(|id| id.eq_ignore_ascii_case(wanted)))
}
