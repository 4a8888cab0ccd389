//! Layouts from other tools: VDMA LIF and openTCS plant models in, and LIF out.

mod lif;
mod lif_export;
mod opentcs;

use std::{
    borrow::Cow,
    collections::{BTreeMap, HashMap},
};

use encoding_rs::{Encoding, UTF_8, UTF_16BE, UTF_16LE};
use retrace_domain::{
    ElementId, Fault, Faults, Refusal, RefusalKind,
    map::{Element, MAX_NODES, Node},
};

pub use lif_export::export_lif;

pub const MAX_LAYOUT_BYTES: usize = 64 << 20;

#[derive(Debug, Default)]
pub struct Layout {
    pub name: String,
    pub elements: Vec<(ElementId, Element)>,
    /// What could not be carried over.
    pub warnings: Vec<Fault>,
}

fn refuse(code: &'static str, detail: impl Into<String>) -> Refusal {
    Refusal::invalid("", code, detail)
}

/// Tells the format from the content. `layout` chooses among those of a LIF file.
pub fn read_layout(bytes: &[u8], layout: Option<&str>) -> Result<Layout, Refusal> {
    if bytes.len() > MAX_LAYOUT_BYTES {
        return Err(refuse("too_large", "a layout is at most 64 MiB"));
    }
    let text = decode(bytes)?;
    match text.trim_start().chars().next() {
        Some('{') => lif::read(&text, layout),
        Some('<') => opentcs::read(text.trim_start()),
        _ => Err(refuse(
            "unknown_format",
            "the file is neither LIF (JSON) nor an openTCS plant model (XML)",
        )),
    }
}

fn decode(bytes: &[u8]) -> Result<Cow<'_, str>, Refusal> {
    let declared = || {
        let head = String::from_utf8_lossy(&bytes[..bytes.len().min(200)]).into_owned();
        let label = head
            .trim_start()
            .strip_prefix("<?xml")?
            .split_once("encoding")?
            .1
            .split(['"', '\''])
            .nth(1)?;
        Encoding::for_label(label.as_bytes()).filter(|encoding| encoding.is_ascii_compatible())
    };
    let (encoding, mark) = match (Encoding::for_bom(bytes), bytes) {
        (Some(marked), _) => marked,
        (None, [_, 0, ..]) => (UTF_16LE, 0),
        (None, [0, ..]) => (UTF_16BE, 0),
        // Editors save as UTF-8 and leave the declaration. Other encodings are hardly ever valid UTF-8 by chance.
        (None, _) if std::str::from_utf8(bytes).is_ok() => (UTF_8, 0),
        (None, _) => (declared().unwrap_or(UTF_8), 0),
    };
    encoding
        .decode_without_bom_handling_and_without_replacement(&bytes[mark..])
        .ok_or_else(|| {
            refuse(
                "unknown_encoding",
                format!(
                    "the file's encoding is not {}; save it as UTF-8",
                    encoding.name()
                ),
            )
        })
}

/// Gathers elements under their source's names, with every fault and every loss.
#[derive(Default)]
struct Builder {
    elements: Vec<(ElementId, Element)>,
    nodes: HashMap<String, (ElementId, Node)>,
    faults: Faults,
    /// What was lost, and of which elements.
    losses: BTreeMap<String, Vec<String>>,
}

impl Builder {
    fn add(&mut self, pointer: &str, element: Element) -> ElementId {
        let (id, mut own) = (uuid::Uuid::now_v7().into(), Faults::default());
        element.check(&mut own);
        self.faults
            .absorb(pointer, own.refusal(RefusalKind::Invalid));
        self.elements.push((id, element));
        id
    }

    fn add_node(&mut self, pointer: &str, key: &str, node: Node) -> Result<(), Refusal> {
        if self.nodes.len() >= MAX_NODES {
            return Err(refuse(
                "map_too_large",
                format!("a map has at most {MAX_NODES} nodes"),
            ));
        }
        let id = self.add(pointer, Element::Node(node.clone()));
        if self.nodes.insert(key.to_owned(), (id, node)).is_some() {
            self.faults.add(
                pointer,
                "duplicate_id",
                format!("two nodes are named \"{key}\""),
            );
        }
        Ok(())
    }

    /// A number that must be there, also if it is written as text.
    fn number(&mut self, pointer: &str, text: Option<&str>) -> f64 {
        text.and_then(|text| text.trim().parse().ok())
            .filter(|number: &f64| number.is_finite())
            .unwrap_or_else(|| {
                self.faults.add(
                    pointer,
                    "invalid_value",
                    format!(
                        "expected a number with a decimal point, and found {}",
                        text.unwrap_or("nothing")
                    ),
                );
                1.0
            })
    }

    fn lose(&mut self, what: impl Into<String>, of: &str) {
        self.losses
            .entry(what.into())
            .or_default()
            .push(of.to_owned());
    }

    fn finish(self, name: &str) -> Result<Layout, Refusal> {
        if self.nodes.is_empty() && self.faults.is_empty() {
            return Err(refuse("map_empty", "the layout has no nodes"));
        }
        let mut warnings = Faults::default();
        for (what, mut names) in self.losses {
            names.dedup();
            let more = if names.len() > 10 {
                format!(" and {} more", names.len() - 10)
            } else {
                String::new()
            };
            warnings.add(
                "",
                "not_imported",
                format!("{what}: {}{more}", names[..names.len().min(10)].join(", "))
                    .replace('\0', ""),
            );
        }
        let name = Some(name.trim())
            .filter(|name| !name.is_empty())
            .unwrap_or("Imported map")
            .to_owned();
        self.faults.or(Layout {
            name,
            elements: self.elements,
            warnings: warnings.into_list(),
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const MODEL: &str = r#"<?xml version="1.0" encoding="ISO-8859-1"?>
<model version="6.0.0" name="Halle">
  <point name="Süd" positionX="1000" positionY="0"/><point name="Nord" positionX="1000" positionY="2500"/>
  <path name="Gang" sourcePoint="Süd" destinationPoint="Nord" length="3000" maxVelocity="500" maxReverseVelocity="500"/>
</model>"#;
    const LIF: &str = r#"{"layouts": [{"layoutId": "Halle", "nodes": [{"nodeId": "Süd", "nodePosition": {"x": 1, "y": 0}},
        {"nodeId": "Nord", "nodePosition": {"x": 1, "y": 2.5}}], "edges": [{"edgeId": "Gang", "startNodeId": "Süd", "endNodeId": "Nord"}]}]}"#;

    fn read(bytes: &[u8]) -> Result<Vec<String>, &'static str> {
        let show = |(_, element): (_, Element)| match element {
            Element::Node(node) => format!("{} {} {}", node.name, node.x, node.y),
            Element::Path(path) => {
                format!(
                    "{} {} {:?} {:?}",
                    path.name, path.two_way, path.speed_limit, path.length_meters
                )
            }
            other => other.name().into(),
        };
        read_layout(bytes, None)
            .map(|layout| layout.elements.into_iter().map(show).collect())
            .map_err(|refusal| refusal.code)
    }

    #[test]
    fn a_file_reads_the_same_however_it_was_saved() {
        assert_eq!(
            read(MODEL.as_bytes()).unwrap(),
            ["Süd 1 0", "Nord 1 2.5", "Gang true Some(0.5) Some(3.0)"]
        );
        let latin = |text: &str| encoding_rs::WINDOWS_1252.encode(text).0.into_owned();
        for clean in [MODEL, LIF] {
            let marked = format!("\u{feff}{}", clean.replace('\n', "\r\n"));
            let older = clean
                .replace("positionX", "xPosition")
                .replace("positionY", "yPosition")
                .replace("2.5}", "\"2.5\"}")
                .replace("nodeId", "NodeId");
            for saved in [
                marked.clone().into_bytes(),
                marked.encode_utf16().flat_map(u16::to_le_bytes).collect(),
                clean.encode_utf16().flat_map(u16::to_be_bytes).collect(),
                older.into(),
            ] {
                assert_eq!(read(&saved), Ok(read(clean.as_bytes()).unwrap()));
            }
        }
        assert_eq!(read(&latin(MODEL)), read(MODEL.as_bytes()));
        assert_eq!(read(&latin(LIF)), Err("unknown_encoding"));
    }

    #[test]
    fn a_hostile_or_doubtful_file_is_refused_with_the_cause() {
        let laughs =
            r#"<!DOCTYPE model [<!ENTITY a "aaaa"><!ENTITY b "&a;&a;&a;&a;">]><model name="&b;"/>"#;
        assert!(
            read_layout(laughs.as_bytes(), None)
                .unwrap_err()
                .detail
                .contains("DTD")
        );
        for deep in ["<a>", "<a b='/>'>", "<a><!--</a>-->"] {
            assert_eq!(read(deep.repeat(100_000).as_bytes()), Err("malformed"));
        }
        assert_eq!(read(&vec![b' '; MAX_LAYOUT_BYTES + 1]), Err("too_large"));
        assert_eq!(
            read(MODEL.replace("2500", "2,5").as_bytes()),
            Err("invalid_value")
        );
        assert_eq!(
            read(
                MODEL
                    .replace("sourcePoint=\"Süd", "sourcePoint=\"Ost")
                    .as_bytes()
            ),
            Err("dangling_reference")
        );
    }
}
