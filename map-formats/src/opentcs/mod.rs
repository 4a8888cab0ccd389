//! openTCS plant models, which are in mm.

use std::collections::HashMap;

use retrace_domain::{
    Refusal,
    map::{Element, Node, Path, Point, PointType},
};
use roxmltree::{Document, Node as Tag, ParsingOptions};
use serde_json::{Value, json};

use super::{Builder, Layout, refuse};

const MAX_DEPTH: usize = 32;
const MAX_XML_NODES: u32 = 8_000_000;

/// The tree parser recurses, so depth is checked first, by one that does not.
fn check_depth(text: &str) -> Result<(), Refusal> {
    let (mut reader, mut depth) = (quick_xml::Reader::from_str(text), 0);
    while depth <= MAX_DEPTH {
        match reader
            .read_event()
            .map_err(|error| refuse("malformed", format!("not well-formed XML: {error}")))?
        {
            quick_xml::events::Event::Start(_) => depth += 1,
            quick_xml::events::Event::End(_) => depth = depth.saturating_sub(1),
            quick_xml::events::Event::Eof => return Ok(()),
            _ => {}
        }
    }
    Err(refuse(
        "malformed",
        format!("the XML is nested deeper than {MAX_DEPTH} levels"),
    ))
}

fn children<'a>(tag: Tag<'a, 'a>, name: &'static str) -> impl Iterator<Item = Tag<'a, 'a>> {
    tag.children().filter(move |child| child.has_tag_name(name))
}

fn name<'a>(tag: Tag<'a, 'a>) -> &'a str {
    tag.attribute("name").unwrap_or_default()
}

fn properties(tag: Tag<'_, '_>) -> Option<Value> {
    let properties: Vec<_> = children(tag, "property")
        .map(|property| (name(property), property.attribute("value")))
        .collect();
    (!properties.is_empty()).then(|| json!({"properties": Value::from_iter(properties)}))
}

impl Builder {
    /// Older versions of the format spell the position the other way round.
    fn position(&mut self, pointer: &str, tag: Tag<'_, '_>) -> [f64; 2] {
        [("positionX", "xPosition"), ("positionY", "yPosition")].map(|(new, old)| {
            self.number(
                &format!("{pointer}/{new}"),
                tag.attribute(new).or(tag.attribute(old)),
            ) / 1000.0
        })
    }

    fn add_plant_path(&mut self, tag: Tag<'_, '_>) {
        let pointer = format!("/path/{}", name(tag));
        let ends = ["sourcePoint", "destinationPoint"].map(|end| {
            let point = tag.attribute(end).unwrap_or_default();
            let known = self.nodes.get(point).map(|(id, _)| *id);
            if known.is_none() {
                self.faults.add(
                    &format!("{pointer}/{end}"),
                    "dangling_reference",
                    format!("there is no point \"{point}\""),
                );
            }
            known
        });
        let [Some(from), Some(to)] = ends else { return };
        let [length, forward, reverse] =
            ["length", "maxVelocity", "maxReverseVelocity"].map(|field| {
                tag.attribute(field).map(|text| {
                    self.number(&format!("{pointer}/{field}"), Some(text)).abs() / 1000.0
                })
            });
        let base = Path {
            length_meters: length.filter(|meters| *meters > 0.0),
            is_maintenance: tag.attribute("locked") == Some("true"),
            metadata: properties(tag),
            ..Path::new(name(tag), from, to)
        };
        let (drives, reverse) = (forward != Some(0.0), reverse.filter(|speed| *speed > 0.0));
        if drives || reverse.is_none() {
            self.add(
                &pointer,
                Element::Path(Path {
                    speed_limit: forward.filter(|_| drives),
                    two_way: drives && reverse.is_some() && reverse == forward,
                    is_active: drives,
                    ..base.clone()
                }),
            );
        }
        // With a limit of its own, the way back is a path of its own.
        if reverse.is_some() && reverse != forward {
            self.add(
                &pointer,
                Element::Path(Path {
                    from_node_id: to,
                    to_node_id: from,
                    speed_limit: reverse,
                    ..base
                }),
            );
        }
        if tag
            .descendants()
            .any(|child| child.has_tag_name("controlPoint"))
        {
            self.lose(
                "curves, which became straight paths of the same length",
                name(tag),
            );
        }
        for (child, what) in [
            ("peripheralOperation", "peripheral operations"),
            ("vehicleEnvelope", "vehicle envelopes"),
        ] {
            if children(tag, child).next().is_some() {
                self.lose(what, name(tag));
            }
        }
    }
}

pub(super) fn read(text: &str) -> Result<Layout, Refusal> {
    check_depth(text)?;
    let options = ParsingOptions {
        allow_dtd: false,
        nodes_limit: MAX_XML_NODES,
        ..ParsingOptions::default()
    };
    let document = Document::parse_with_options(text, options)
        .map_err(|error| refuse("malformed", format!("the XML can't be read: {error}")))?;
    let (model, mut builder) = (document.root_element(), Builder::default());
    if !model.has_tag_name("model") {
        return Err(refuse(
            "unknown_format",
            "the XML is not an openTCS plant model: its root is not <model>",
        ));
    }
    for tag in children(model, "point") {
        let pointer = format!("/point/{}", name(tag));
        let [x, y] = builder.position(&pointer, tag);
        builder.add_node(
            &pointer,
            name(tag),
            Node {
                metadata: properties(tag),
                ..Node::new(name(tag), x, y)
            },
        )?;
        if tag.attribute("type") == Some("PARK_POSITION") {
            builder.lose("being a parking position", name(tag));
        }
    }
    children(model, "path").for_each(|tag| builder.add_plant_path(tag));

    let types: HashMap<&str, PointType> = children(model, "locationType")
        .map(|tag| {
            let allows = |words: &[&str]| {
                children(tag, "allowedOperation").any(|operation| {
                    words
                        .iter()
                        .any(|word| name(operation).to_lowercase().contains(word))
                })
            };
            (
                name(tag),
                if allows(&["charg"]) {
                    PointType::Charge
                } else if allows(&["load", "pick", "drop"]) {
                    PointType::PickDrop
                } else {
                    PointType::Other
                },
            )
        })
        .collect();
    for tag in children(model, "location") {
        let pointer = format!("/location/{}", name(tag));
        let ([x, y], links) = (
            builder.position(&pointer, tag),
            children(tag, "link")
                .filter_map(|link| link.attribute("point"))
                .collect::<Vec<_>>(),
        );
        let attached_node_id = links
            .first()
            .and_then(|point| builder.nodes.get(*point))
            .map(|(id, _)| *id);
        if links.len() > usize::from(attached_node_id.is_some()) {
            builder.lose("links beyond the first, or to unknown points", name(tag));
        }
        if tag.attribute("locked") == Some("true") {
            builder.lose("being locked", name(tag));
        }
        let r#type = tag
            .attribute("type")
            .and_then(|r#type| types.get(r#type))
            .copied()
            .unwrap_or(PointType::Other);
        builder.add(
            &pointer,
            Element::Point(Point {
                name: name(tag).into(),
                r#type,
                x,
                y,
                attached_node_id,
                metadata: properties(tag),
            }),
        );
    }
    for tag in model.children().filter(|tag| {
        tag.is_element()
            && !["point", "path", "location", "locationType", "property"]
                .contains(&tag.tag_name().name())
    }) {
        builder.lose(format!("{} elements", tag.tag_name().name()), name(tag));
    }
    builder.finish(name(model))
}
