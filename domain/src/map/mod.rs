//! A version of a map. Once it is published its geometry never changes, though its maintenance flags may.

mod element;
mod geometry;
mod graph;
mod network;
mod reachability;
mod route;
mod routing;
mod summary;

use imbl::OrdMap;
use serde::{Deserialize, Serialize};
use serde_with::DeserializeFromStr;
use strum::{AsRefStr, Display, EnumString, IntoEnumIterator, VariantNames};
use utoipa::ToSchema;

pub use element::*;
pub(crate) use geometry::{line_gap, line_length};
pub use graph::{AT_NODE_METERS, Constraints, Graph, Place};
pub(crate) use graph::{DEFAULT_SPEED_MPS, Location};
pub(crate) use network::{Network, ends_of};
pub use route::*;
pub use routing::TravelTimes;
pub(crate) use routing::{Heading, Search, Seconds};
pub use summary::{MapName, MapSummary};

use crate::{
    Claim, DateTime, ElementId, Entity, Faults, MapVersionId, Refusal, Stamp, UnknownWord, UserId,
};

pub const MAX_NODES: usize = 200_000;
const MAX_OF_A_KIND: usize = 1_000_000;
/// An import or a clone is cut into events of this many elements.
const ELEMENTS_PER_EVENT: usize = 1000;

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, ToSchema)]
#[serde(rename_all = "UPPERCASE")]
#[derive(Display, EnumString, VariantNames, DeserializeFromStr)]
#[strum(serialize_all = "UPPERCASE", ascii_case_insensitive)]
#[strum(parse_err_ty = UnknownWord, parse_err_fn = UnknownWord::of::<Self>)]
pub enum MapStatus {
    Draft,
    Published,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
pub struct NewMap {
    pub map_version_id: MapVersionId,
    pub name: String,
    pub version: u32,
    pub change_summary: Option<String>,
    pub derived_from: Option<MapVersionId>,
}

/// All but the elements. It follows the same events, so a list of maps costs nothing for their size.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
#[schema(as = MapVersion)]
pub struct MapHeader {
    pub map_version_id: MapVersionId,
    pub name: String,
    pub version: u32,
    pub status: MapStatus,
    pub is_active: bool,
    pub change_summary: Option<String>,
    pub derived_from_map_version_id: Option<MapVersionId>,
    pub node_count: usize,
    pub path_count: usize,
    pub point_count: usize,
    pub qr_anchor_count: usize,
    pub created_by: Option<UserId>,
    pub created_at: DateTime,
    pub published_at: Option<DateTime>,
}

/// Its collections share structure, so a copy and an edit cost what the edit costs.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct MapVersion {
    pub header: MapHeader,
    elements: [OrdMap<ElementId, Element>; 4],
}

#[derive(Clone)]
#[allow(clippy::large_enum_variant)]
pub enum Command {
    Add(Vec<(ElementId, Element)>),
    Replace(ElementId, Element),
    Remove(ElementKind, ElementId),
    SetMaintenance(ElementKind, ElementId, bool),
    Publish { change_summary: Option<String> },
    SetActive(bool),
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, AsRefStr, VariantNames)]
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

impl MapHeader {
    fn count(&mut self, kind: ElementKind) -> &mut usize {
        match kind {
            ElementKind::Node => &mut self.node_count,
            ElementKind::Path => &mut self.path_count,
            ElementKind::Point => &mut self.point_count,
            ElementKind::Anchor => &mut self.qr_anchor_count,
        }
    }

    fn follow(&mut self, event: &Event, at: DateTime) {
        match event {
            Event::MapCreated(_) | Event::ElementChanged { .. } => {}
            Event::ElementsAdded { elements } => elements
                .iter()
                .for_each(|(_, element)| *self.count(element.kind()) += 1),
            Event::ElementRemoved { kind, .. } => *self.count(*kind) -= 1,
            Event::MapPublished { change_summary } => {
                (self.status, self.published_at, self.change_summary) = (
                    MapStatus::Published,
                    Some(at),
                    change_summary.clone().or(self.change_summary.take()),
                );
            }
            Event::MapActivated {} => self.is_active = true,
            Event::MapDeactivated {} => self.is_active = false,
        }
    }

    pub fn require_published(&self) -> Result<(), Refusal> {
        if self.status == MapStatus::Published {
            Ok(())
        } else {
            Err(Refusal::conflict(
                "map_not_published",
                "the map is still a draft",
            ))
        }
    }
}

impl Entity for MapHeader {
    const TYPE: &'static str = MapVersion::TYPE;
    type Id = MapVersionId;
    type Command = std::convert::Infallible;
    type Event = Event;

    fn begin(event: Event, Stamp { at, by }: Stamp) -> Option<Self> {
        let Event::MapCreated(NewMap {
            map_version_id,
            name,
            version,
            change_summary,
            derived_from,
        }) = event
        else {
            return None;
        };
        Some(Self {
            map_version_id,
            name,
            version,
            status: MapStatus::Draft,
            is_active: false,
            change_summary,
            derived_from_map_version_id: derived_from,
            node_count: 0,
            path_count: 0,
            point_count: 0,
            qr_anchor_count: 0,
            created_by: by,
            created_at: at,
            published_at: None,
        })
    }

    fn decide(&self, command: Self::Command, _: DateTime) -> Result<Vec<Event>, Refusal> {
        match command {}
    }

    fn evolve(&mut self, event: Event, stamp: Stamp) {
        self.follow(&event, stamp.at);
    }

    fn id(&self) -> MapVersionId {
        self.map_version_id
    }
}

impl MapVersion {
    pub fn of_kind(&self, kind: ElementKind) -> &OrdMap<ElementId, Element> {
        &self.elements[kind as usize]
    }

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
        if let Element::Node(node) = self.of_kind(ElementKind::Node).get(&id)? {
            Some(node)
        } else {
            None
        }
    }

    pub fn path(&self, id: ElementId) -> Option<&Path> {
        if let Element::Path(path) = self.of_kind(ElementKind::Path).get(&id)? {
            Some(path)
        } else {
            None
        }
    }

    pub fn point(&self, id: ElementId) -> Option<&Point> {
        if let Element::Point(point) = self.of_kind(ElementKind::Point).get(&id)? {
            Some(point)
        } else {
            None
        }
    }

    pub fn polyline(&self, path: &Path) -> Vec<Spot> {
        path.polyline(
            self.node(path.from_node_id).map(Node::spot),
            self.node(path.to_node_id).map(Node::spot),
        )
    }

    fn require_draft(&self) -> Result<(), Refusal> {
        if self.header.status == MapStatus::Draft {
            Ok(())
        } else {
            Err(Refusal::conflict(
                "map_published",
                "a published map does not change; clone it",
            ))
        }
    }

    fn check_references(&self, faults: &mut Faults) {
        for (id, element) in self.elements() {
            for (field, kind, target) in element
                .references()
                .into_iter()
                .filter(|(_, kind, target)| !self.of_kind(*kind).contains_key(target))
            {
                let own = element.kind();
                faults.add(
                    &format!("/{own}s/{id}/{field}"),
                    "dangling_reference",
                    format!(
                        "{own} \"{}\" refers to {kind} {target}, which is not on the map",
                        element.name()
                    ),
                );
            }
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
        if !matches!(command, Command::SetMaintenance(..) | Command::SetActive(_)) {
            self.require_draft()?;
        }
        let mut faults = Faults::default();
        let events = match command {
            Command::Add(elements) => {
                for kind in ElementKind::iter() {
                    let count = self.of_kind(kind).len()
                        + elements
                            .iter()
                            .filter(|(_, element)| element.kind() == kind)
                            .count();
                    let limit = if kind == ElementKind::Node {
                        MAX_NODES
                    } else {
                        MAX_OF_A_KIND
                    };
                    if count > limit {
                        faults.beyond(
                            "",
                            "map_too_large",
                            &format!("the number of {kind}s"),
                            count as f64,
                            limit as f64,
                        );
                    }
                }
                for (id, element) in &elements {
                    if self.elements.iter().any(|known| known.contains_key(id)) {
                        return Err(Refusal::conflict(
                            "already_exists",
                            format!("the map has an element {id}"),
                        ));
                    }
                    element.check(&mut faults);
                }
                elements
                    .chunks(ELEMENTS_PER_EVENT)
                    .map(|elements| Event::ElementsAdded {
                        elements: elements.to_vec(),
                    })
                    .collect()
            }
            Command::Replace(id, element) => {
                element.check(&mut faults);
                Vec::from_iter(
                    (*self.element(element.kind(), id)? != element)
                        .then_some(Event::ElementChanged { id, element }),
                )
            }
            Command::Remove(kind, id) => {
                self.element(kind, id)?;
                vec![Event::ElementRemoved { kind, id }]
            }
            Command::SetMaintenance(kind, id, wanted) => {
                let mut element = self.element(kind, id)?.clone();
                let (Element::Node(Node { is_maintenance, .. })
                | Element::Path(Path { is_maintenance, .. })) = &mut element
                else {
                    return Ok(Vec::new());
                };
                Vec::from_iter(
                    (std::mem::replace(is_maintenance, wanted) != wanted)
                        .then_some(Event::ElementChanged { id, element }),
                )
            }
            Command::Publish { change_summary } => {
                if self.header.node_count == 0 {
                    faults.add("/nodes", "map_empty", "a map needs a node");
                }
                self.check_references(&mut faults);
                vec![Event::MapPublished { change_summary }]
            }
            Command::SetActive(active) => {
                self.header.require_published()?;
                Vec::from_iter((active != self.header.is_active).then_some(if active {
                    Event::MapActivated {}
                } else {
                    Event::MapDeactivated {}
                }))
            }
        };
        faults.or(events)
    }

    fn evolve(&mut self, event: Event, stamp: Stamp) {
        self.header.follow(&event, stamp.at);
        match event {
            Event::ElementsAdded { elements } => elements.into_iter().for_each(|(id, element)| {
                drop(self.elements[element.kind() as usize].insert(id, element))
            }),
            Event::ElementChanged { id, element } => {
                drop(self.elements[element.kind() as usize].insert(id, element))
            }
            Event::ElementRemoved { kind, id } => drop(self.elements[kind as usize].remove(&id)),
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
        let MapHeader {
            name,
            version,
            is_active,
            ..
        } = &self.header;
        [Claim::MapVersion(name.clone(), Some(*version))]
            .into_iter()
            .chain(is_active.then(|| Claim::ActiveMap(name.clone())))
            .collect()
    }
}
