//! Reads the extension, in which our own exports keep what LIF has no field for.

use serde::{Serialize, de::DeserializeOwned};
use serde_json::{Value, json};

use super::{
    json::Json,
    unparsed::{Fields, Unparsed},
};

pub(super) const EXTENSION_KEY: &str = "retrace";
/// Marks the second edge of a two-way path. All other keys of an element's extension are fields of
/// that element.
const REVERSE_OF_KEY: &str = "reverseOf";

/// The id of the edge that this one is the way back of.
pub(super) fn reverse_of(edge: &Fields<'_>) -> Option<String> {
    edge.object(EXTENSION_KEY).text(REVERSE_OF_KEY)
}

/// The level that a layout was written for.
pub(super) fn level<'a>(layout: &Fields<'a>) -> Option<Unparsed<'a>> {
    layout.object(EXTENSION_KEY).get("level")
}

pub(super) fn qr_anchors<'a>(layout: &Fields<'a>) -> Vec<Unparsed<'a>> {
    layout.object(EXTENSION_KEY).list("qrAnchors")
}

/// One of a layout's lists, followed by what an export kept out of it for being inactive.
pub(super) fn with_inactive<'a>(layout: &Fields<'a>, list_name: &str) -> Vec<Unparsed<'a>> {
    let inactive = layout.object(EXTENSION_KEY).object("inactive");
    let mut items = layout.list(list_name);
    items.extend(inactive.list(list_name));
    items
}

/// Lays the extension of `source` over the element that was read from it. One that does not fit is
/// ignored whole.
pub(super) fn with_extension<T: Serialize + DeserializeOwned>(element: T, source: Json<'_>) -> T {
    let Value::Object(extension) = source.field(EXTENSION_KEY).value() else {
        return element;
    };

    let mut fields = json!(element);
    for (key, value) in extension {
        if key != REVERSE_OF_KEY {
            fields[key] = value.clone();
        }
    }
    serde_json::from_value(fields).unwrap_or(element)
}
