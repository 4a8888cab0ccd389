//! Reads an openTCS plant model. Its *points* become nodes and its *locations* become points, and
//! its mm become m.

mod drawing;
mod resources;
mod xml;

use std::collections::{BTreeMap, HashMap, HashSet};

use retrace_domain::{
    ElementId, Refusal,
    map::{Element, Node, Path, Point, PointType, Spot},
};

use self::{
    drawing::{Drawing, is_drawn_elsewhere},
    xml::{Tag, children, is_locked, metadata_of, name_of},
};
use crate::{
    Layout,
    builder::{AddedNode, LayoutBuilder},
    invalid_file, means_charging,
};

const MM_PER_METER: f64 = 1000.0;
/// Any other child of `<model>` gives a warning.
const KNOWN_TAGS: [&str; 7] = [
    "block",
    "point",
    "path",
    "location",
    "locationType",
    "property",
    "visualLayout",
];

pub(crate) fn read(text: &str) -> Result<Layout, Refusal> {
    let document = xml::parse(text)?;
    let model = document.root_element();
    if !model.has_tag_name("model") {
        return Err(invalid_file(
            "unknown_format",
            "the XML is not an openTCS plant model: its root is not <model>",
        ));
    }

    let mut reader = ModelReader {
        builder: LayoutBuilder::default(),
        location_types: location_types(model),
        drawing: Drawing::of(model),
        drawn_elsewhere: HashSet::new(),
        members: HashMap::new(),
        paths_by_peripheral: BTreeMap::new(),
    };
    for point in children(model, "point") {
        reader.add_point(point)?;
    }
    for path in children(model, "path") {
        reader.add_path(path);
    }
    for location in children(model, "location") {
        reader.add_location(location);
    }
    for block in children(model, "block") {
        reader.add_block(block);
    }
    reader.add_peripherals();
    reader.leave_out_unknown_tags(model);

    reader.builder.finish(name_of(model))
}

struct ModelReader<'a> {
    builder: LayoutBuilder,
    /// By the name of a `<locationType>`.
    location_types: HashMap<&'a str, PointType>,
    drawing: Drawing,
    /// The nodes whose place in the drawing is not their place on the floor.
    drawn_elsewhere: HashSet<ElementId>,
    /// What each point, path and location has become, by its name.
    members: HashMap<String, Vec<ElementId>>,
    /// The paths that wait for each peripheral, by the name of its location.
    paths_by_peripheral: BTreeMap<String, Vec<ElementId>>,
}

/// The speed limits of a `<path>`, in m/s. A limit of 0 forbids that direction.
struct SpeedLimits {
    forward: Option<f64>,
    reverse: Option<f64>,
}

impl ModelReader<'_> {
    fn add_point(&mut self, tag: Tag<'_>) -> Result<(), Refusal> {
        let name = name_of(tag);
        let pointer = format!("/point/{name}");

        let Spot { x, y, .. } = self.position(&pointer, tag);
        let node = Node {
            is_parking: tag.attribute("type") == Some("PARK_POSITION"),
            metadata: metadata_of(tag),
            ..Node::new(name, x, y)
        };
        let id = self.builder.add_node(&pointer, name, node)?;
        self.note_member(name, id);
        if is_drawn_elsewhere(tag, Spot::new(x, y)) {
            self.drawn_elsewhere.insert(id);
        }
        Ok(())
    }

    fn add_path(&mut self, tag: Tag<'_>) {
        let name = name_of(tag);
        let pointer = format!("/path/{name}");

        let source = self.path_end(&pointer, tag, "sourcePoint");
        let destination = self.path_end(&pointer, tag, "destinationPoint");
        let (Some(from), Some(to)) = (source, destination) else {
            return;
        };

        let length_meters = self.magnitude(&pointer, tag, "length");
        let limits = SpeedLimits {
            forward: self.magnitude(&pointer, tag, "maxVelocity"),
            reverse: self.magnitude(&pointer, tag, "maxReverseVelocity"),
        };
        let path = Path {
            length_meters: length_meters.filter(|&meters| meters > 0.0),
            is_maintenance: is_locked(tag),
            metadata: metadata_of(tag),
            points: self.corners(tag, from, to),
            ..Path::new(name, from.id, to.id)
        };
        for directed in limits.apply_to(path) {
            let id = self.builder.add(&pointer, Element::Path(directed));
            self.note_member(name, id);
            self.note_peripherals(tag, id);
        }
    }

    /// The node that an attribute of a path names.
    fn path_end(&mut self, pointer: &str, tag: Tag<'_>, attribute: &str) -> Option<AddedNode> {
        let point_name = tag.attribute(attribute).unwrap_or_default();
        let Some(node) = self.builder.node(point_name) else {
            let pointer = format!("{pointer}/{attribute}");
            let detail = format!("there is no point \"{point_name}\"");
            self.builder
                .faults
                .add(&pointer, "dangling_reference", detail);
            return None;
        };
        Some(node)
    }

    fn corners(&mut self, tag: Tag<'_>, from: AddedNode, to: AddedNode) -> Vec<Spot> {
        let is_to_scale = [from.id, to.id]
            .iter()
            .all(|end| !self.drawn_elsewhere.contains(end));
        match self.drawing.corners_of(tag, from.spot, to.spot) {
            Some(corners) if is_to_scale || corners.is_empty() => corners,
            Some(_) | None => {
                let warning = "A path became straight, because its drawing does not give its shape";
                self.builder.warn(warning, name_of(tag));
                Vec::new()
            }
        }
    }

    fn add_location(&mut self, tag: Tag<'_>) {
        let name = name_of(tag);
        let pointer = format!("/location/{name}");

        let spot = self.position(&pointer, tag);
        let point = Point {
            attached_node_id: self.linked_node(tag),
            metadata: metadata_of(tag),
            ..Point::new(name, self.type_of_location(tag), spot)
        };
        let id = self.builder.add(&pointer, Element::Point(point));
        self.note_member(name, id);

        if is_locked(tag) {
            self.builder.warn(
                "A locked location became a point of the type OTHER, which no task can use",
                name,
            );
        }
    }

    fn type_of_location(&self, location: Tag<'_>) -> PointType {
        if is_locked(location) {
            return PointType::Other;
        }
        let type_name = location.attribute("type");
        let known = type_name.and_then(|name| self.location_types.get(name));
        known.copied().unwrap_or(PointType::Other)
    }

    /// A point is attached to one node, so only the first link of a location counts.
    fn linked_node(&mut self, location: Tag<'_>) -> Option<ElementId> {
        let mut links = children(location, "link").filter_map(|link| link.attribute("point"));
        let first_link = links.next()?;
        let node = self.builder.node(first_link);

        if node.is_none() || links.next().is_some() {
            let warning = "A location keeps only its first link, and none to an unknown point";
            self.builder.warn(warning, name_of(location));
        }
        node.map(|node| node.id)
    }

    fn leave_out_unknown_tags(&mut self, model: Tag<'_>) {
        for tag in model.children().filter(Tag::is_element) {
            let tag_name = tag.tag_name().name();
            if !KNOWN_TAGS.contains(&tag_name) {
                let warning = format!("Each <{tag_name}> was left out");
                self.builder.warn(&warning, name_of(tag));
            }
        }
    }

    /// Older versions of the format spell the position the other way round.
    fn position(&mut self, pointer: &str, tag: Tag<'_>) -> Spot {
        let x = tag.attribute("positionX").or(tag.attribute("xPosition"));
        let y = tag.attribute("positionY").or(tag.attribute("yPosition"));

        let x_mm = self
            .builder
            .parse_number(&format!("{pointer}/positionX"), x);
        let y_mm = self
            .builder
            .parse_number(&format!("{pointer}/positionY"), y);
        Spot::new(x_mm / MM_PER_METER, y_mm / MM_PER_METER)
    }

    /// An optional length or speed, in m or m/s and without its sign.
    fn magnitude(&mut self, pointer: &str, tag: Tag<'_>, attribute: &str) -> Option<f64> {
        let text = tag.attribute(attribute)?;
        let pointer = format!("{pointer}/{attribute}");
        let in_mm = self.builder.parse_number(&pointer, Some(text));
        Some(in_mm.abs() / MM_PER_METER)
    }
}

impl SpeedLimits {
    /// Our paths have one limit for both directions, so a way back with a limit of its own is a
    /// path of its own.
    fn apply_to(&self, path: Path) -> Vec<Path> {
        let allows_forward = self.forward != Some(0.0);
        let allows_reverse = self.reverse.is_some_and(|limit| limit > 0.0);

        let forward = Path {
            speed_limit: self.forward,
            ..path.clone()
        };
        let reverse = Path {
            from_node_id: path.to_node_id,
            to_node_id: path.from_node_id,
            speed_limit: self.reverse,
            points: path.points.iter().rev().copied().collect(),
            ..path.clone()
        };

        match (allows_forward, allows_reverse) {
            (true, true) if self.forward == self.reverse => vec![Path {
                two_way: true,
                ..forward
            }],
            (true, true) => vec![forward, reverse],
            (true, false) => vec![forward],
            (false, true) => vec![reverse],
            (false, false) => vec![Path {
                is_active: false,
                ..path
            }],
        }
    }
}

fn location_types(model: Tag<'_>) -> HashMap<&str, PointType> {
    children(model, "locationType")
        .map(|tag| (name_of(tag), point_type(tag)))
        .collect()
}

/// Where vehicles have any operation, tasks may send them. A door, say, has only its own.
fn point_type(location_type: Tag<'_>) -> PointType {
    let operations: Vec<&str> = children(location_type, "allowedOperation")
        .map(name_of)
        .collect();
    if operations.iter().any(|name| means_charging(name)) {
        PointType::Charge
    } else if operations.is_empty() {
        PointType::Other
    } else {
        PointType::PickDrop
    }
}
