//! A version of a map. Once it is published its geometry never changes, though its maintenance
//! flags may.

use imbl::OrdMap;
use serde::{Deserialize, Serialize};
use strum::{AsRefStr, IntoEnumIterator, VariantNames};
use utoipa::ToSchema;

use super::{
    Anchor, Element, ElementKind, MapHeader, Node, Path, Point, Spot, Zone, is_same_name,
    moving::NodeMove,
};
use crate::{Claim, DateTime, ElementId, Entity, Fault, Faults, MapVersionId, Refusal, Stamp};

pub const MAX_NODES: usize = 200_000;
/// The limit on paths, on points and on anchors.
const MAX_OF_OTHER_KINDS: usize = 1_000_000;
pub const MAX_LEVELS: usize = 200;
/// The limit on zones, and on devices.
const MAX_ZONES: usize = 1000;
/// An import or a clone is cut into events of this many elements.
const ELEMENTS_PER_EVENT: usize = 1000;

/// Its collections share structure, so a copy and an edit cost what the edit costs.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct MapVersion {
    pub header: MapHeader,
    /// One collection for each [`ElementKind`], in the order of its variants.
    elements: [OrdMap<ElementId, Element>; 7],
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "camelCase")]
pub struct NewMap {
    pub map_version_id: MapVersionId,
    pub name: String,
    pub version: u32,
    pub change_summary: Option<String>,
    /// The version that this one is a clone of.
    pub derived_from: Option<MapVersionId>,
    /// What its author should know, such as what an import has left out.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub warnings: Vec<Fault>,
}

#[derive(Clone)]
#[allow(clippy::large_enum_variant)]
pub enum Command {
    Add(Vec<(ElementId, Element)>),
    Replace(ElementId, Element),
    Remove(ElementKind, ElementId),
    /// Closes a node or a path for maintenance, or opens it again.
    SetMaintenance(ElementKind, ElementId, bool),
    Publish {
        change_summary: Option<String>,
    },
    SetActive(bool),
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, AsRefStr, VariantNames, ToSchema)]
#[serde(rename_all_fields = "camelCase")]
pub enum Event {
    MapCreated(NewMap),
    ElementsAdded { elements: Vec<(ElementId, Element)> },
    ElementChanged { id: ElementId, element: Element },
    ElementRemoved { kind: ElementKind, id: ElementId },
    MapPublished { change_summary: Option<String> },
    MapActivated {},
    MapDeactivated {},
}

impl MapVersion {
    pub fn of_kind(&self, kind: ElementKind) -> &OrdMap<ElementId, Element> {
        &self.elements[kind as usize]
    }

    fn of_kind_mut(&mut self, kind: ElementKind) -> &mut OrdMap<ElementId, Element> {
        &mut self.elements[kind as usize]
    }

    /// All elements, by kind and then by id.
    pub fn elements(&self) -> impl Iterator<Item = (&ElementId, &Element)> {
        self.elements.iter().flatten()
    }

    /// The nodes and paths that are in maintenance.
    pub fn closures(&self) -> impl Iterator<Item = (ElementId, &Element)> {
        self.elements()
            .filter(|(_, element)| element.is_in_maintenance())
            .map(|(&id, element)| (id, element))
    }

    pub fn element(&self, kind: ElementKind, id: ElementId) -> Result<&Element, Refusal> {
        self.of_kind(kind)
            .get(&id)
            .ok_or_else(|| Refusal::not_found(&kind.to_string(), id))
    }

    pub fn node(&self, id: ElementId) -> Option<&Node> {
        let Element::Node(node) = self.of_kind(ElementKind::Node).get(&id)? else {
            return None;
        };
        Some(node)
    }

    pub fn path(&self, id: ElementId) -> Option<&Path> {
        let Element::Path(path) = self.of_kind(ElementKind::Path).get(&id)? else {
            return None;
        };
        Some(path)
    }

    pub fn point(&self, id: ElementId) -> Option<&Point> {
        let Element::Point(point) = self.of_kind(ElementKind::Point).get(&id)? else {
            return None;
        };
        Some(point)
    }

    pub fn zone(&self, id: ElementId) -> Option<&Zone> {
        let Element::Zone(zone) = self.of_kind(ElementKind::Zone).get(&id)? else {
            return None;
        };
        Some(zone)
    }

    pub fn points(&self) -> impl Iterator<Item = (ElementId, &Point)> {
        let elements = self.of_kind(ElementKind::Point).iter();
        elements.filter_map(|(&id, element)| match element {
            Element::Point(point) => Some((id, point)),
            _ => None,
        })
    }

    /// The point with this id, or else the only one with this name.
    pub fn point_called(&self, name_or_id: &str) -> Result<(ElementId, &Point), Refusal> {
        if let Ok(id) = name_or_id.parse()
            && let Some(point) = self.point(id)
        {
            return Ok((id, point));
        }

        let map_name = &self.header.name;
        let mut named = self
            .points()
            .filter(|(_, point)| point.is_named(name_or_id));
        match (named.next(), named.next()) {
            (Some(only), None) => Ok(only),
            (Some(_), Some(_)) => {
                let detail = format!(
                    "the map \"{map_name}\" has several points named \"{name_or_id}\"; give an id"
                );
                Err(Refusal::invalid("", "ambiguous_name", detail))
            }
            (None, _) => {
                let detail = format!("the map \"{map_name}\" has no point \"{name_or_id}\"");
                Err(Refusal::invalid("", "point_not_found", detail))
            }
        }
    }

    pub fn anchors(&self) -> impl Iterator<Item = (ElementId, &Anchor)> {
        let elements = self.of_kind(ElementKind::Anchor).iter();
        elements.filter_map(|(&id, element)| match element {
            Element::Anchor(anchor) => Some((id, anchor)),
            _ => None,
        })
    }

    /// The line of a path as seen from above, between where its nodes are now.
    pub fn polyline(&self, path: &Path) -> Vec<Spot> {
        let from = self.node(path.from_node_id).map(Node::spot);
        let to = self.node(path.to_node_id).map(Node::spot);
        path.polyline(from, to)
    }

    fn contains(&self, id: &ElementId) -> bool {
        self.elements.iter().any(|of_kind| of_kind.contains_key(id))
    }

    fn add(&self, elements: &[(ElementId, Element)]) -> Result<Vec<Event>, Refusal> {
        self.header.require_draft()?;

        let mut faults = Faults::default();
        self.check_room_for(elements, &mut faults);
        if faults.is_empty() {
            self.check_newcomers(elements, &mut faults);
        }
        for (id, element) in elements {
            if self.contains(id) {
                let detail = format!("the map has an element {id}");
                return Err(Refusal::conflict("already_exists", detail));
            }
            element.check(&mut faults);
        }

        let events = elements
            .chunks(ELEMENTS_PER_EVENT)
            .map(|chunk| Event::ElementsAdded {
                elements: chunk.to_vec(),
            })
            .collect();
        faults.into_result(events)
    }

    fn check_room_for(&self, elements: &[(ElementId, Element)], faults: &mut Faults) {
        for kind in ElementKind::iter() {
            let added = elements
                .iter()
                .filter(|(_, element)| element.kind() == kind)
                .count();
            let count = self.of_kind(kind).len() + added;
            let limit = match kind {
                ElementKind::Node => MAX_NODES,
                ElementKind::Path | ElementKind::Point | ElementKind::Anchor => MAX_OF_OTHER_KINDS,
                ElementKind::Level => MAX_LEVELS,
                ElementKind::Zone | ElementKind::Device => MAX_ZONES,
            };
            if count > limit {
                let what = format!("the number of {kind}s");
                faults.add_over_limit("", "map_too_large", &what, count as f64, limit as f64);
            }
        }
    }

    fn replace(&self, id: ElementId, element: Element) -> Result<Vec<Event>, Refusal> {
        self.header.require_draft()?;
        let current = self.element(element.kind(), id)?;

        let mut faults = Faults::default();
        let mut changes = vec![(id, element.clone())];
        element.check(&mut faults);
        self.check_newcomers(&changes, &mut faults);
        faults.require_none()?;

        if *current == element {
            return Ok(Vec::new());
        }
        if let Element::Level(level) = current
            && !is_same_name(&level.name, element.name())
        {
            self.require_level_unused(level)?;
        }

        if let (Element::Node(before), Element::Node(after)) = (current, &element)
            && before.spot() != after.spot()
        {
            changes.extend(self.followers_of(&NodeMove {
                node_id: id,
                from: before.spot(),
                to: after.spot(),
            }));
        }
        let events = changes
            .into_iter()
            .map(|(id, element)| Event::ElementChanged { id, element });
        Ok(events.collect())
    }

    fn remove(&self, kind: ElementKind, id: ElementId) -> Result<Vec<Event>, Refusal> {
        self.header.require_draft()?;
        if let Element::Level(level) = self.element(kind, id)? {
            self.require_level_unused(level)?;
        }
        Ok(vec![Event::ElementRemoved { kind, id }])
    }

    fn set_maintenance(
        &self,
        kind: ElementKind,
        id: ElementId,
        is_maintenance: bool,
    ) -> Result<Vec<Event>, Refusal> {
        let mut element = self.element(kind, id)?.clone();
        if element.is_in_maintenance() == is_maintenance {
            return Ok(Vec::new());
        }

        match &mut element {
            Element::Node(node) => node.is_maintenance = is_maintenance,
            Element::Path(path) => path.is_maintenance = is_maintenance,
            Element::Point(_)
            | Element::Anchor(_)
            | Element::Level(_)
            | Element::Zone(_)
            | Element::Device(_) => return Ok(Vec::new()),
        }
        Ok(vec![Event::ElementChanged { id, element }])
    }

    fn publish(&self, change_summary: Option<String>) -> Result<Vec<Event>, Refusal> {
        self.header.require_draft()?;

        let mut faults = Faults::default();
        self.check_for_publishing(&mut faults);
        faults.into_result(vec![Event::MapPublished { change_summary }])
    }

    fn set_active(&self, is_active: bool) -> Result<Vec<Event>, Refusal> {
        self.header.require_published()?;

        if is_active == self.header.is_active {
            Ok(Vec::new())
        } else if is_active {
            Ok(vec![Event::MapActivated {}])
        } else {
            Ok(vec![Event::MapDeactivated {}])
        }
    }
}

impl Entity for MapVersion {
    const TYPE: &'static str = "MapVersion";
    type Id = MapVersionId;
    type Command = Command;
    type Event = Event;

    fn begin(event: Event, stamp: Stamp) -> Option<Self> {
        Some(Self {
            header: MapHeader::begin(event, stamp)?,
            elements: Default::default(),
        })
    }

    fn decide(&self, command: Command, _: DateTime) -> Result<Vec<Event>, Refusal> {
        match command {
            Command::Add(elements) => self.add(&elements),
            Command::Replace(id, element) => self.replace(id, element),
            Command::Remove(kind, id) => self.remove(kind, id),
            Command::SetMaintenance(kind, id, is_maintenance) => {
                self.set_maintenance(kind, id, is_maintenance)
            }
            Command::Publish { change_summary } => self.publish(change_summary),
            Command::SetActive(is_active) => self.set_active(is_active),
        }
    }

    fn evolve(&mut self, event: Event, stamp: Stamp) {
        self.header.apply(&event, stamp.at);
        match event {
            Event::ElementsAdded { elements } => {
                for (id, element) in elements {
                    self.of_kind_mut(element.kind()).insert(id, element);
                }
            }
            Event::ElementChanged { id, element } => {
                self.of_kind_mut(element.kind()).insert(id, element);
            }
            Event::ElementRemoved { kind, id } => {
                self.of_kind_mut(kind).remove(&id);
            }
            Event::MapCreated(_)
            | Event::MapPublished { .. }
            | Event::MapActivated {}
            | Event::MapDeactivated {} => {}
        }
    }

    fn id(&self) -> MapVersionId {
        self.header.map_version_id
    }

    fn claims(&self) -> Vec<Claim> {
        let header = &self.header;
        let mut claims = vec![Claim::MapVersion(header.name.clone(), Some(header.version))];
        if header.is_active {
            claims.push(Claim::ActiveMap(header.name.clone()));
        }
        claims
    }
}
