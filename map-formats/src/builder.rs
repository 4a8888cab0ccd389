//! Gathers the elements of a file as it is read.
//!
//! Reading goes on after a fault, so that one refusal lists them all. A fault's `pointer` says
//! where in the file it is.

use std::collections::{BTreeMap, HashMap};

use retrace_domain::{
    ElementId, Fault, Faults, Refusal, RefusalKind,
    map::{Element, MAX_LEVELS, MAX_NODES, Node, Spot},
};
use uuid::Uuid;

use crate::{Layout, invalid_file};

const DEFAULT_NAME: &str = "Imported map";
/// A warning names this many elements, and counts the rest.
const NAMES_PER_WARNING: usize = 10;
/// Stands in for a number that can't be read. It is valid in every field, so it causes no second
/// fault.
const PLACEHOLDER_NUMBER: f64 = 1.0;

#[derive(Default)]
pub(crate) struct LayoutBuilder {
    /// Any of these refuses the file.
    pub(crate) faults: Faults,
    elements: Vec<(ElementId, Element)>,
    /// By the key with which the file refers to them.
    nodes: HashMap<String, AddedNode>,
    /// For each warning, the names of the elements that it concerns.
    not_imported: BTreeMap<String, Vec<String>>,
}

#[derive(Clone, Copy)]
pub(crate) struct AddedNode {
    pub(crate) id: ElementId,
    pub(crate) spot: Spot,
}

impl LayoutBuilder {
    /// Checks an element, and adds it under a new id.
    pub(crate) fn add(&mut self, pointer: &str, element: Element) -> ElementId {
        let mut faults = Faults::default();
        element.check(&mut faults);
        self.faults
            .absorb(pointer, faults.refusal(RefusalKind::Invalid));

        let id = ElementId::from(Uuid::now_v7());
        self.elements.push((id, element));
        id
    }

    /// Adds a node that the rest of the file refers to by `key`.
    pub(crate) fn add_node(
        &mut self,
        pointer: &str,
        key: &str,
        node: Node,
    ) -> Result<ElementId, Refusal> {
        require_room_for(self.nodes.len() + 1)?;

        let spot = node.spot();
        let id = self.add(pointer, Element::Node(node));
        let earlier = self.nodes.insert(key.to_owned(), AddedNode { id, spot });
        if earlier.is_some() {
            let detail = format!("two nodes are named \"{key}\"");
            self.faults.add(pointer, "duplicate_id", detail);
        }
        Ok(id)
    }

    pub(crate) fn node(&self, key: &str) -> Option<AddedNode> {
        self.nodes.get(key).copied()
    }

    /// Parses a number that must be there, and notes a fault if it is not.
    pub(crate) fn parse_number(&mut self, pointer: &str, text: Option<&str>) -> f64 {
        if let Some(text) = text
            && let Ok(number) = text.trim().parse::<f64>()
            && number.is_finite()
        {
            return number;
        }

        let found = text.unwrap_or("nothing");
        let detail = format!("expected a number with a decimal point, and found {found}");
        self.faults.add(pointer, "invalid_value", detail);
        PLACEHOLDER_NUMBER
    }

    /// Notes that something of the named element is lost. `warning` is a sentence that says what.
    pub(crate) fn warn(&mut self, warning: &str, element_name: &str) {
        let names = self.not_imported.entry(warning.to_owned()).or_default();
        names.push(element_name.to_owned());
    }

    pub(crate) fn finish(self, name: &str) -> Result<Layout, Refusal> {
        if self.nodes.is_empty() && self.faults.is_empty() {
            return Err(invalid_file("map_empty", "the layout has no nodes"));
        }

        let name = match name.trim() {
            "" => DEFAULT_NAME,
            name => name,
        };
        self.faults.into_result(Layout {
            name: name.to_owned(),
            elements: self.elements,
            warnings: warnings(self.not_imported),
        })
    }
}

pub(crate) fn require_room_for(node_count: usize) -> Result<(), Refusal> {
    if node_count > MAX_NODES {
        let detail = format!("a map has at most {MAX_NODES} nodes");
        return Err(invalid_file("map_too_large", detail));
    }
    Ok(())
}

pub(crate) fn require_room_for_levels(level_count: usize) -> Result<(), Refusal> {
    if level_count > MAX_LEVELS {
        let detail = format!("a map has at most {MAX_LEVELS} levels");
        return Err(invalid_file("map_too_large", detail));
    }
    Ok(())
}

fn warnings(not_imported: BTreeMap<String, Vec<String>>) -> Vec<Fault> {
    let mut warnings = Faults::default();
    for (warning, mut names) in not_imported {
        names.dedup();
        let detail = format!("{warning}. This concerns {}.", abridged(&names));
        // Postgres can't store NUL in text.
        warnings.add("", "not_imported", detail.replace('\0', ""));
    }
    warnings.into_list()
}

fn abridged(names: &[String]) -> String {
    if names.len() <= NAMES_PER_WARNING {
        return names.join(", ");
    }
    let (shown, rest) = names.split_at(NAMES_PER_WARNING);
    format!("{} and {} more", shown.join(", "), rest.len())
}
