//! An installation as a JSON Lines file: an export has its history, and a backup has all of it.
//!
//! The first line names the format, the last counts the records, and each line between holds one
//! record. Every line carries a checksum of itself and of all lines before it, so a line that was
//! edited, moved or lost is noticed.

mod read;
mod write;

use retrace_eventlog::{Extent, Record};
use serde::{Deserialize, Serialize};
use sha2::{Digest, Sha256};

pub use read::{read_archive, verify_archive};
pub use write::write_archive;

/// A checksum is this much of a SHA-256 digest.
const CHECKSUM_BYTES: usize = 8;

/// Is called as the work advances, about once for each line.
type Progress<'a> = Box<dyn Fn() + Send + Sync + 'a>;

#[derive(Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
struct Line {
    entry: Entry,
    /// The checksum of this entry and of all before it.
    check: String,
}

#[derive(Serialize, Deserialize)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
#[allow(clippy::large_enum_variant, reason = "nearly every entry is a record")]
enum Entry {
    Format(String),
    Record(Record),
    /// Counts the records. Without it, the file was cut off.
    End(u64),
}

/// What the first line says.
fn format_of(extent: Extent) -> &'static str {
    match extent {
        Extent::History => "retrace-log/1",
        Extent::Installation => "retrace-backup/1",
    }
}

/// The checksum of an entry that follows the one with the checksum `previous`.
///
/// It covers what a line means, not how it is spaced. It also protects the claims and the side
/// tables, which are in none of the log's own hash chains.
fn checksum_after(previous: &str, entry: &Entry) -> String {
    let canonical_json = serde_json::to_vec(entry).unwrap_or_default();
    let digest = Sha256::new()
        .chain_update(previous)
        .chain_update(canonical_json)
        .finalize();
    hex::encode(&digest[..CHECKSUM_BYTES])
}
