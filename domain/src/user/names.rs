//! A user's names can be erased, so the log must never hold them. An event is stored with the
//! user's id in their place, and they are put back whenever it is read.

use super::{Event, User};
use crate::UserId;

const ERASED_DISPLAY_NAME: &str = "Erased user";

/// What one event says of a user's names.
#[derive(Debug, PartialEq)]
pub struct Names {
    pub username: Option<String>,
    pub display_name: String,
    /// They take the place of those of every earlier event.
    pub are_erased: bool,
}

impl Event {
    /// Takes the names out, if it has any or erases them.
    pub fn take_names(&mut self, user_id: UserId) -> Option<Names> {
        let take = |name: &mut String| std::mem::replace(name, user_id.to_string());
        match self {
            Self::UserCreated {
                username,
                display_name,
                ..
            } => Some(Names {
                username: Some(take(username)),
                display_name: take(display_name),
                are_erased: false,
            }),
            Self::UserRenamed { display_name } => Some(Names {
                username: None,
                display_name: take(display_name),
                are_erased: false,
            }),
            Self::UserErased {} => Some(Names {
                username: Some(erased_username(user_id)),
                display_name: ERASED_DISPLAY_NAME.into(),
                are_erased: true,
            }),
            Self::UserDisabled {}
            | Self::UserEnabled {}
            | Self::RolesChanged { .. }
            | Self::AccessChanged(_)
            | Self::PasswordChanged {}
            | Self::KeyIssued(_)
            | Self::KeyEnded { .. }
            | Self::LoggedOut { .. } => None,
        }
    }
}

impl User {
    pub(super) fn erase(&mut self) {
        self.is_erased = true;
        self.username = erased_username(self.user_id);
        self.display_name = ERASED_DISPLAY_NAME.into();
    }
}

fn erased_username(user_id: UserId) -> String {
    format!("erased-{user_id}")
}
