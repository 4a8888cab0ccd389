//! The error of enums that are spelled as words, such as statuses and roles.
//!
//! Such an enum is written in one letter case and read in any. It derives `Serialize` for writing,
//! and reads through `strum` (`EnumString` with `DeserializeFromStr`), because `serde` can't ignore
//! case. Its `parse_err_fn` is [`UnknownWord::of`], so that an error lists the words that are
//! allowed.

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
