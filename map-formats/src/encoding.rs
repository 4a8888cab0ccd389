//! Turns the bytes of a file into text.

use std::borrow::Cow;

use encoding_rs::{Encoding, UTF_8, UTF_16BE};
use retrace_domain::Refusal;

use crate::invalid_file;

/// An XML declaration lies within this many bytes of the start.
const DECLARATION_BYTES: usize = 200;

/// A byte-order mark decides the encoding, if the file has one.
pub(crate) fn decode(bytes: &[u8]) -> Result<Cow<'_, str>, Refusal> {
    let (text, encoding, is_malformed) = unmarked_encoding(bytes).decode(bytes);
    if is_malformed {
        let name = encoding.name();
        let detail = format!("the file's encoding is not {name}; save it as UTF-8");
        return Err(invalid_file("unknown_encoding", detail));
    }
    Ok(text)
}

/// The encoding of a file that has no byte-order mark.
fn unmarked_encoding(bytes: &[u8]) -> &'static Encoding {
    // UTF-16 with no mark is big-endian, and both formats begin with an ASCII character.
    if bytes.starts_with(&[0]) {
        return UTF_16BE;
    }
    // Editors save as UTF-8 and leave the declaration. Other encodings are hardly ever valid UTF-8
    // by chance.
    if std::str::from_utf8(bytes).is_ok() {
        return UTF_8;
    }
    declared_encoding(bytes).unwrap_or(UTF_8)
}

/// The encoding that `<?xml version="1.0" encoding="ISO-8859-1"?>` names.
fn declared_encoding(bytes: &[u8]) -> Option<&'static Encoding> {
    let head = String::from_utf8_lossy(&bytes[..bytes.len().min(DECLARATION_BYTES)]);
    let declaration = head.trim_start().strip_prefix("<?xml")?;
    let (_, after_keyword) = declaration.split_once("encoding")?;
    let label = after_keyword.split(['"', '\'']).nth(1)?;

    // The declaration has just been read as ASCII, so it is wrong if it names UTF-16.
    Encoding::for_label(label.as_bytes()).filter(|encoding| encoding.is_ascii_compatible())
}
