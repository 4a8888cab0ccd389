//! How a door, a lift or a station talks to Retrace.
//!
//! It gets a [`Request`] on its [`request_subject`], again and again until it answers with a
//! [`Status`] on its [`state_subject`]. It should also send one whenever its state changes.
//!
//! ```
//! use retrace_contracts::device;
//!
//! assert_eq!(device::request_subject("door-1"), "devices.request.door-1");
//! assert_eq!(device::state_subject("Fire door"), "devices.state.Fire%20door");
//! ```

use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, percent_decode_str, utf8_percent_encode};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

/// Matches the requests to all devices.
pub const REQUEST_SUBJECTS: &str = "devices.request.*";
/// Matches the states of all devices.
pub const STATE_SUBJECTS: &str = "devices.state.*";

/// A name is percent-encoded, so that it stays one token whatever it holds.
const ESCAPED: &AsciiSet = &NON_ALPHANUMERIC.remove(b'_').remove(b'-');

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Request {
    /// A repeat has the same.
    pub request_id: String,
    pub action: Action,
    /// Where a lift is called to.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub level: Option<String>,
}

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "UPPERCASE")]
pub enum Action {
    /// A door opens, and stays open.
    Open,
    #[default]
    Close,
    /// A lift goes to a level, opens there, and stays.
    Call,
    /// No robot needs the lift or the station any more.
    Release,
    /// A station gets ready for one robot.
    Prepare,
}

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Status {
    /// That of the last request that it has got.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub request_id: Option<String>,
    pub state: State,
    /// Where a lift is.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub level: Option<String>,
    /// It comes from a simulator, and not from the device itself.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub simulated: bool,
}

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "UPPERCASE")]
pub enum State {
    /// A robot may pass.
    Ready,
    Busy,
    #[default]
    Closed,
    Fault,
}

pub fn request_subject(device_name: &str) -> String {
    subject_for(REQUEST_SUBJECTS, device_name)
}

pub fn state_subject(device_name: &str) -> String {
    subject_for(STATE_SUBJECTS, device_name)
}

/// The name of the device, if this is the subject of a request.
pub fn name_in_request_subject(subject: &str) -> Option<String> {
    name_in(REQUEST_SUBJECTS, subject)
}

/// The name of the device, if this is the subject of a state.
pub fn name_in_state_subject(subject: &str) -> Option<String> {
    name_in(STATE_SUBJECTS, subject)
}

fn subject_for(pattern: &str, device_name: &str) -> String {
    let prefix = pattern.trim_end_matches('*');
    format!("{prefix}{}", utf8_percent_encode(device_name, ESCAPED))
}

fn name_in(pattern: &str, subject: &str) -> Option<String> {
    let token = subject.strip_prefix(pattern.trim_end_matches('*'))?;
    let is_one_token = !token.is_empty() && !token.contains('.');
    is_one_token.then(|| percent_decode_str(token).decode_utf8_lossy().into_owned())
}
