//! Reads the status of an ack that is none of its dialect's own words.

use super::text::keyword;

/// Why the robot refused, or `None` if it accepted. A word that says neither counts as a refusal:
/// whoever asked then learns of it at once, and nothing goes on as if the robot had obeyed.
pub(super) fn refusal_in_ack(status: &str, reason: Option<String>) -> Option<String> {
    let word = keyword(status);
    match word.as_str() {
        "DONE" | "COMPLETED" | "FINISHED" | "SUCCESS" | "SUCCEEDED" | "APPLIED" | "ACKED"
        | "ACKNOWLEDGED" => None,
        _ => Some(match reason {
            Some(reason) => reason,
            None => format!("it answered {word}"),
        }),
    }
}
