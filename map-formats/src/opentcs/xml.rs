//! Parses XML within limits, and reads the parts that all tags of a plant model have in common.

use quick_xml::{Reader, events::Event};
use retrace_domain::{Refusal, map::Spot};
use roxmltree::{Document, ParsingOptions};
use serde_json::{Map, Value, json};

use super::MM_PER_METER;
use crate::{builder::require_room_for, invalid_file};

const MAX_DEPTH: usize = 32;
const MAX_XML_NODES: u32 = 8_000_000;

/// An XML element. It has another name here, because maps have elements and nodes of their own.
pub(super) type Tag<'a> = roxmltree::Node<'a, 'a>;

/// Refuses a DTD, whose entities can expand without bound.
pub(super) fn parse(text: &str) -> Result<Document<'_>, Refusal> {
    check_limits(text)?;

    let options = ParsingOptions {
        allow_dtd: false,
        nodes_limit: MAX_XML_NODES,
        ..ParsingOptions::default()
    };
    Document::parse_with_options(text, options)
        .map_err(|error| invalid_file("malformed", format!("the XML can't be read: {error}")))
}

/// The tree parser recurses, and a tree is large. So the depth and the number of points are
/// checked first, by a parser that builds none.
fn check_limits(text: &str) -> Result<(), Refusal> {
    let mut reader = Reader::from_str(text);
    let mut depth = 0;
    let mut point_count = 0;
    while depth <= MAX_DEPTH {
        let event = reader
            .read_event()
            .map_err(|error| invalid_file("malformed", format!("not well-formed XML: {error}")))?;
        if let Event::Start(tag) | Event::Empty(tag) = &event
            && depth == 1
            && tag.name().as_ref() == "point"
        {
            point_count += 1;
            require_room_for(point_count)?;
        }
        match event {
            Event::Start(_) => depth += 1,
            Event::End(_) => depth = depth.saturating_sub(1),
            Event::Eof => return Ok(()),
            _ => {}
        }
    }

    let detail = format!("the XML is nested deeper than {MAX_DEPTH} levels");
    Err(invalid_file("malformed", detail))
}

pub(super) fn children<'a>(tag: Tag<'a>, tag_name: &'static str) -> impl Iterator<Item = Tag<'a>> {
    tag.children()
        .filter(move |child| child.has_tag_name(tag_name))
}

/// The `name` attribute, by which tags refer to each other.
pub(super) fn name_of(tag: Tag<'_>) -> &str {
    tag.attribute("name").unwrap_or_default()
}

/// XML Schema writes true as `true` or as `1`.
pub(super) fn is_locked(tag: Tag<'_>) -> bool {
    let locked = tag.attribute("locked").unwrap_or_default().trim();
    locked == "1" || locked.eq_ignore_ascii_case("true")
}

/// The properties, envelopes and peripheral operations of a tag, as the metadata of its element.
pub(super) fn metadata_of(tag: Tag<'_>) -> Option<Value> {
    let mut properties = Map::new();
    for property in children(tag, "property") {
        let value = Value::from(property.attribute("value"));
        properties.insert(name_of(property).to_owned(), value);
    }

    let mut envelopes = Map::new();
    for envelope in children(tag, "vehicleEnvelope") {
        let key = envelope.attribute("key").unwrap_or_default();
        let corners: Vec<Spot> = children(envelope, "vertex").filter_map(corner_of).collect();
        envelopes.insert(key.to_owned(), json!(corners));
    }

    let mut operations = Map::new();
    for operation in children(tag, "peripheralOperation") {
        let attributes = operation.attributes();
        let fields = attributes.map(|attribute| (attribute.name(), attribute.value()));
        operations.insert(name_of(operation).to_owned(), fields.collect());
    }

    let mut metadata = Map::new();
    for (key, part) in [
        ("properties", properties),
        ("vehicleEnvelopes", envelopes),
        ("peripheralOperations", operations),
    ] {
        if !part.is_empty() {
            metadata.insert(key.to_owned(), part.into());
        }
    }
    (!metadata.is_empty()).then(|| metadata.into())
}

fn corner_of(vertex: Tag<'_>) -> Option<Spot> {
    let x_mm = number(vertex, "x")?;
    let y_mm = number(vertex, "y")?;
    Some(Spot::new(x_mm / MM_PER_METER, y_mm / MM_PER_METER))
}

pub(super) fn number(tag: Tag<'_>, attribute: &str) -> Option<f64> {
    let number: f64 = tag.attribute(attribute)?.trim().parse().ok()?;
    number.is_finite().then_some(number)
}
