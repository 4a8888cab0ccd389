//! Reads JSON into a type, and turns what `serde` objects to into faults.
//!
//! `serde` stops at its first error. To name every unknown field, we take the one that it found out
//! of the JSON and try again. It tells the kinds of error apart only by their messages.

use serde::de::DeserializeOwned;
use serde_json::Value;
use serde_path_to_error::{Path, Segment};

use super::Faults;

/// Each attempt finds one unknown field at most.
const MAX_ATTEMPTS: usize = 20;

type ReadError = serde_path_to_error::Error<serde_json::Error>;

impl Faults {
    /// Reads `value` as a `T`. Adds a fault for every unknown field, and for the first other error.
    pub fn read<T: DeserializeOwned>(&mut self, pointer: &str, value: Value) -> Option<T> {
        // This is compiled once for every request type, so all that needs no `T` is kept out of it.
        let mut parsed = None;
        self.read_with(pointer, value, &mut |value| {
            parsed = Some(serde_path_to_error::deserialize(value)?);
            Ok(())
        });
        parsed
    }

    fn read_with(
        &mut self,
        pointer: &str,
        mut value: Value,
        deserialize: &mut dyn FnMut(&Value) -> Result<(), ReadError>,
    ) {
        for _ in 0..MAX_ATTEMPTS {
            let Err(error) = deserialize(&value) else {
                return;
            };
            let error_pointer = format!("{pointer}{}", json_pointer(error.path()));
            let message = error.inner().to_string();

            if let Some(field) = missing_field(&message) {
                let field_pointer = format!("{error_pointer}/{field}");
                self.add(&field_pointer, "missing_field", message);
                return;
            }
            if !message.starts_with("unknown field") {
                self.add(&error_pointer, "invalid_value", message);
                return;
            }

            self.add(&error_pointer, "unknown_field", message);
            if remove_field(&mut value, error.path()).is_none() {
                return;
            }
        }
    }
}

/// The name of the field, if the message says that one is missing.
fn missing_field(message: &str) -> Option<&str> {
    message.strip_prefix("missing field `")?.strip_suffix('`')
}

/// Takes the field at `path` out of its object. Returns `None` if the path leads to no field.
fn remove_field(value: &mut Value, path: &Path) -> Option<Value> {
    let Segment::Map { key } = path.iter().next_back()? else {
        return None;
    };
    let pointer = json_pointer(path);
    let (parent_pointer, _) = pointer.rsplit_once('/')?;

    let parent = value.pointer_mut(parent_pointer)?.as_object_mut()?;
    parent.remove(key)
}

/// Spells a path as a JSON pointer (RFC 6901).
fn json_pointer(path: &Path) -> String {
    let mut pointer = String::new();
    for segment in path {
        let token = match segment {
            Segment::Seq { index } => index.to_string(),
            Segment::Map { key } | Segment::Enum { variant: key } => {
                key.replace('~', "~0").replace('/', "~1")
            }
            Segment::Unknown => continue,
        };
        pointer.push('/');
        pointer.push_str(&token);
    }
    pointer
}
