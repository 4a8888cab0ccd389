//! Reads JSON that somebody wrote into a type, and turns what is wrong with it into faults.
//!
//! A stored type passes over unknown fields, because a newer node may have added them. In a request
//! they are mistakes, so they are all found here. A type that is only for requests denies them
//! itself, which also names the fields that it does have. `serde` stops at the first of those, so
//! we take that one out of the JSON and try again. It tells the kinds of error apart only by their
//! messages.

use serde::de::DeserializeOwned;
use serde_ignored::Path as IgnoredPath;
use serde_json::Value;
use serde_path_to_error::{Path, Segment};

use super::Faults;

/// Each attempt finds one denied field at most.
const MAX_ATTEMPTS: usize = 20;
/// Up to here, a floating-point number can be every whole number.
const MAX_EXACT_INTEGER: f64 = (1_u64 << f64::MANTISSA_DIGITS) as f64;

type ReadError = serde_path_to_error::Error<serde_json::Error>;
/// Is told of each field that a type passes over.
type OnIgnored<'a> = &'a mut dyn FnMut(IgnoredPath<'_>);

impl Faults {
    /// Reads `value` as a `T`. Adds a fault for every unknown field, and for the first other error.
    pub fn read<T: DeserializeOwned>(&mut self, pointer: &str, value: Value) -> Option<T> {
        // This is compiled once for every request type, so all that needs no `T` is kept out of it.
        let mut parsed = None;
        self.read_with(pointer, value, &mut |value, mut on_ignored| {
            let deserializer = serde_ignored::Deserializer::new(value, &mut on_ignored);
            parsed = Some(serde_path_to_error::deserialize(deserializer)?);
            Ok(())
        });
        parsed
    }

    fn read_with(
        &mut self,
        pointer: &str,
        mut value: Value,
        deserialize: &mut dyn FnMut(&Value, OnIgnored<'_>) -> Result<(), ReadError>,
    ) {
        for _ in 0..MAX_ATTEMPTS {
            let mut ignored = Vec::new();
            let outcome = deserialize(&value, &mut |path| ignored.push(ignored_pointer(&path)));

            if let Err(error) = &outcome
                && self.mend(pointer, &mut value, error)
            {
                continue;
            }
            for field_pointer in ignored {
                let name = field_pointer.rsplit('/').next().unwrap_or_default();
                let detail = format!("unknown field `{name}`");
                self.add(
                    &format!("{pointer}{field_pointer}"),
                    "unknown_field",
                    detail,
                );
            }
            if let Err(error) = &outcome {
                self.add_error(pointer, error);
            }
            return;
        }
    }

    /// Changes the JSON so that another attempt gets past this error, and says whether it could.
    fn mend(&mut self, pointer: &str, value: &mut Value, error: &ReadError) -> bool {
        let message = error.inner().to_string();
        if message.starts_with("invalid type: floating point") {
            return write_whole_numbers_as_integers(value);
        }
        if message.starts_with("unknown field") && remove_field(value, error.path()).is_some() {
            self.add_error(pointer, error);
            return true;
        }
        false
    }

    fn add_error(&mut self, pointer: &str, error: &ReadError) {
        let error_pointer = format!("{pointer}{}", json_pointer(error.path()));
        let message = error.inner().to_string();
        if let Some(field) = missing_field(&message) {
            let field_pointer = format!("{error_pointer}/{field}");
            self.add(&field_pointer, "missing_field", message);
        } else if message.starts_with("unknown field") {
            self.add(&error_pointer, "unknown_field", message);
        } else {
            self.add(&error_pointer, "invalid_value", message);
        }
    }
}

/// JSON has one kind of number, and many tools write 1 as `1.0`. Says whether there was one.
fn write_whole_numbers_as_integers(value: &mut Value) -> bool {
    let children: Vec<&mut Value> = match value {
        Value::Array(items) => items.iter_mut().collect(),
        Value::Object(fields) => fields.values_mut().collect(),
        Value::Number(number) if number.is_f64() => {
            let number = number.as_f64().unwrap_or(f64::NAN);
            let is_whole = number.fract() == 0.0 && number.abs() <= MAX_EXACT_INTEGER;
            if is_whole {
                *value = Value::from(number as i64);
            }
            return is_whole;
        }
        _ => return false,
    };

    let mut has_changed = false;
    for child in children {
        has_changed |= write_whole_numbers_as_integers(child);
    }
    has_changed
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
            Segment::Map { key } | Segment::Enum { variant: key } => escape_pointer_token(key),
            Segment::Unknown => continue,
        };
        pointer.push('/');
        pointer.push_str(&token);
    }
    pointer
}

fn ignored_pointer(path: &IgnoredPath<'_>) -> String {
    match path {
        IgnoredPath::Root => String::new(),
        IgnoredPath::Seq { parent, index } => format!("{}/{index}", ignored_pointer(parent)),
        IgnoredPath::Map { parent, key } => {
            format!("{}/{}", ignored_pointer(parent), escape_pointer_token(key))
        }
        IgnoredPath::Some { parent }
        | IgnoredPath::NewtypeStruct { parent }
        | IgnoredPath::NewtypeVariant { parent } => ignored_pointer(parent),
    }
}

/// A key as it is spelled in a JSON pointer.
pub(crate) fn escape_pointer_token(key: &str) -> String {
    key.replace('~', "~0").replace('/', "~1")
}
