//! Layouts from other tools: VDMA LIF, openTCS plant models, Open-RMF buildings and Moving AI grids
//! in, and LIF out.

mod builder;
mod encoding;
mod grid;
mod lif;
mod nurbs;
mod opentcs;
mod rmf;

use retrace_domain::{ElementId, Fault, Refusal, map::Element};

pub use lif::export_lif;

pub const MAX_LAYOUT_BYTES: usize = 64 * 1024 * 1024;
/// How far apart levels are put whose elevations a file does not give.
const STOREY_METERS: f64 = 4.0;

/// The content of a file, as the elements of a map.
#[derive(Debug, Default)]
pub struct Layout {
    pub name: String,
    pub elements: Vec<(ElementId, Element)>,
    /// What could not be carried over.
    pub warnings: Vec<Fault>,
}

/// Which part of a LIF file to read. With none, all its floors become the levels of one map.
#[derive(Debug, Default)]
pub struct LayoutChoice {
    pub layout_id: Option<String>,
    /// One floor of that layout.
    pub map_id: Option<String>,
}

/// Reads a file, and tells its format from its content.
pub fn read_layout(bytes: &[u8], choice: &LayoutChoice) -> Result<Layout, Refusal> {
    if bytes.len() > MAX_LAYOUT_BYTES {
        return Err(invalid_file("too_large", "a layout is at most 64 MiB"));
    }

    let text = encoding::decode(bytes)?;
    let content = text.trim_start();
    if content.starts_with('{') {
        // With its leading lines, so that an error names the right one.
        lif::read(&text, choice)
    } else if content.starts_with('<') {
        opentcs::read(content)
    } else if grid::is_grid(content) {
        grid::read(content)
    } else if rmf::is_building(content) {
        rmf::read(&text)
    } else {
        Err(invalid_file(
            "unknown_format",
            "the file is not LIF (JSON), an openTCS plant model (XML), an Open-RMF building \
             (YAML) or a Moving AI grid",
        ))
    }
}

/// Actions and operations are named freely, so this goes by a part of the word. To discharge is to
/// unload.
fn means_charging(action_name: &str) -> bool {
    let name = action_name.to_lowercase();
    name.contains("charg") && !name.contains("discharg")
}

/// Refuses the file as a whole.
fn invalid_file(code: &'static str, detail: impl Into<String>) -> Refusal {
    Refusal::invalid("", code, detail)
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

    /// A line for each element of a file, or the code with which it is refused.
    fn read(bytes: &[u8]) -> Result<Vec<String>, &'static str> {
        let layout =
            read_layout(bytes, &LayoutChoice::default()).map_err(|refusal| refusal.code)?;
        let lines = layout.elements.iter().map(|(_, element)| describe(element));
        Ok(lines.collect())
    }

    fn describe(element: &Element) -> String {
        match element {
            Element::Node(node) => format!("{} {} {}", node.name, node.x, node.y),
            Element::Path(path) => format!(
                "{} {} {:?} {:?}",
                path.name, path.two_way, path.speed_limit, path.length_meters
            ),
            _ => element.name().to_owned(),
        }
    }

    fn latin(text: &str) -> Vec<u8> {
        let (bytes, _, _) = encoding_rs::WINDOWS_1252.encode(text);
        bytes.into_owned()
    }

    #[test]
    fn a_file_reads_the_same_however_it_was_saved() {
        assert_eq!(
            read(MODEL.as_bytes()).unwrap(),
            ["Süd 1 0", "Nord 1 2.5", "Gang true Some(0.5) Some(3.0)"]
        );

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
        let nested_entities =
            r#"<!DOCTYPE model [<!ENTITY a "aaaa"><!ENTITY b "&a;&a;&a;&a;">]><model name="&b;"/>"#;
        let refusal =
            read_layout(nested_entities.as_bytes(), &LayoutChoice::default()).unwrap_err();
        assert!(refusal.detail.contains("DTD"));

        for deep in ["<a>", "<a b='/>'>", "<a><!--</a>-->"] {
            assert_eq!(read(deep.repeat(100_000).as_bytes()), Err("malformed"));
        }
        assert_eq!(read(&vec![b' '; MAX_LAYOUT_BYTES + 1]), Err("too_large"));

        let decimal_comma = MODEL.replace("2500", "2,5");
        assert_eq!(read(decimal_comma.as_bytes()), Err("invalid_value"));

        let unknown_point = MODEL.replace("sourcePoint=\"Süd", "sourcePoint=\"Ost");
        assert_eq!(read(unknown_point.as_bytes()), Err("dangling_reference"));
    }
}
