//! Prepares the texts that robots send for events and indexes.

/// The most of a robot's text that is carried into events and indexes. The stored message has it
/// all.
const MAX_TEXT_BYTES: usize = 500;

/// Makes a robot's text safe to index and to store in Postgres.
pub(crate) fn clean(text: &str) -> String {
    let text = &text[..text.floor_char_boundary(MAX_TEXT_BYTES)];
    if text.contains('\0') {
        text.replace('\0', "\u{fffd}")
    } else {
        text.to_owned()
    }
}

pub(super) fn clean_optional(text: Option<String>) -> Option<String> {
    text.as_deref().map(clean)
}

/// For a field that is cleared by leaving it out. In a reading, only an empty text clears a value.
pub(super) fn clean_or_empty(text: Option<String>) -> String {
    clean_optional(text).unwrap_or_default()
}

/// Brings a mode, a status or a like keyword into the one spelling in which it is compared and
/// stored.
pub(super) fn keyword(text: &str) -> String {
    clean(text.trim()).to_uppercase()
}

/// The reason that a robot gave for refusing a command.
pub(super) fn refusal_reason(reason: Option<String>) -> String {
    clean_optional(reason).unwrap_or_else(|| "no reason given".into())
}
