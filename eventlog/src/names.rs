//! Users' names, which are kept beside the log so that they can be erased.

use serde::Serialize;

/// Those of one event. Every read of the event shows them in it.
#[derive(Debug, Clone, Serialize)]
pub struct PersonalNames {
    pub user_id: String,
    pub sequence: i64,
    pub username: Option<String>,
    pub display_name: String,
    /// They take the place of all earlier names, and the user's addresses and password go too.
    pub is_erased: bool,
}
