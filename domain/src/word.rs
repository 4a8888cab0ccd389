//! The enums that users and the log spell as words are written in one letter case and read in any.

use strum::VariantNames;

/// A text that is none of an enum's words.
#[derive(Debug, Clone, Copy, PartialEq, thiserror::Error)]
#[error("expected one of {}", expected.join(", "))]
pub struct UnknownWord {
    expected: &'static [&'static str],
}

impl UnknownWord {
    /// `strum` calls this with the text that it could not read.
    pub fn of<E: VariantNames>(_text: &str) -> Self {
        Self {
            expected: E::VARIANTS,
        }
    }
}
