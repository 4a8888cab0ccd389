//! Users, their roles, and which robots they may use. Password hashes and [`Names`] are kept
//! outside the log.

mod key;
mod names;

use std::{
    collections::{BTreeMap, BTreeSet},
    ops::RangeInclusive,
};

use serde::{Deserialize, Serialize};
use serde_with::DeserializeFromStr;
use strum::{AsRefStr, Display, EnumString, VariantNames};
use utoipa::ToSchema;
use uuid::Uuid;

use crate::{
    Audience, Claim, DateTime, Entity, Faults, KeyId, Refusal, RobotId, Stamp, UnknownWord, UserId,
};
pub use key::{Key, NewKey};
pub use names::Names;

const PASSWORD_CHARS: RangeInclusive<usize> = 8..=1024;

#[derive(Debug, Clone, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct User {
    pub user_id: UserId,
    pub username: String,
    pub display_name: String,
    pub roles: BTreeSet<Role>,
    pub is_disabled: bool,
    pub access: Access,
    pub created_at: DateTime,
    pub updated_at: DateTime,
    /// Every token carries this number, so raising it makes all earlier tokens void.
    pub generation: u32,
    /// The ids of tokens that were logged out, each with the time at which it would have expired.
    revoked: BTreeMap<Uuid, DateTime>,
    #[serde(default, skip_serializing_if = "UserKind::is_person")]
    pub kind: UserKind,
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    pub keys: BTreeMap<KeyId, Key>,
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub is_erased: bool,
}

/// A `PERSON` logs in with a password. A `SERVICE` has keys instead.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, ToSchema)]
#[serde(rename_all = "UPPERCASE")]
#[derive(Display, EnumString, VariantNames, DeserializeFromStr)]
#[strum(serialize_all = "UPPERCASE", ascii_case_insensitive)]
#[strum(parse_err_ty = UnknownWord, parse_err_fn = UnknownWord::of::<Self>)]
pub enum UserKind {
    #[default]
    Person,
    Service,
}

impl UserKind {
    fn is_person(&self) -> bool {
        *self == Self::Person
    }
}

/// Each role has what the one before it has.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, ToSchema)]
#[serde(rename_all = "PascalCase")]
#[derive(Display, EnumString, VariantNames, DeserializeFromStr)]
#[strum(serialize_all = "PascalCase", ascii_case_insensitive)]
#[strum(parse_err_ty = UnknownWord, parse_err_fn = UnknownWord::of::<Self>)]
pub enum Role {
    Viewer,
    Operator,
    Planner,
    Admin,
}

/// With neither list the user may use every robot. Otherwise those that are named, or are at a
/// named site.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "camelCase")]
pub struct Access {
    pub allowed_robot_ids: Option<BTreeSet<RobotId>>,
    pub allowed_site_ids: Option<BTreeSet<String>>,
}

impl Access {
    pub fn is_unlimited(&self) -> bool {
        self.allowed_robot_ids.is_none() && self.allowed_site_ids.is_none()
    }

    /// Whether the user may use `robot`, which is at `site`.
    pub fn allows(&self, robot: &RobotId, site: Option<&String>) -> bool {
        self.is_unlimited()
            || self.names_robot(robot)
            || site.is_some_and(|site| self.names_site(site))
    }

    fn names_robot(&self, robot: &RobotId) -> bool {
        let robots = self.allowed_robot_ids.as_ref();
        robots.is_some_and(|robots| robots.contains(robot))
    }

    fn names_site(&self, site: &str) -> bool {
        let sites = self.allowed_site_ids.as_ref();
        sites.is_some_and(|sites| sites.contains(site))
    }
}

#[derive(Clone)]
pub enum Command {
    /// Changes the fields that are given.
    Update {
        display_name: Option<String>,
        is_disabled: Option<bool>,
    },
    SetRoles(BTreeSet<Role>),
    SetAccess(Access),
    /// Records that the password has changed, which makes the user's tokens void.
    ChangePassword,
    IssueKey(NewKey),
    EndKey(KeyId),
    /// Disables the user for good, and removes their names.
    Erase,
    LogOut {
        token_id: Uuid,
        expires_at: DateTime,
    },
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, AsRefStr, VariantNames, ToSchema)]
#[serde(rename_all_fields = "camelCase")]
pub enum Event {
    UserCreated {
        user_id: UserId,
        username: String,
        display_name: String,
        roles: BTreeSet<Role>,
        #[serde(default, skip_serializing_if = "UserKind::is_person")]
        kind: UserKind,
    },
    UserRenamed {
        display_name: String,
    },
    UserDisabled {},
    UserEnabled {},
    UserErased {},
    RolesChanged {
        roles: BTreeSet<Role>,
    },
    AccessChanged(Access),
    PasswordChanged {},
    KeyIssued(NewKey),
    KeyEnded {
        key_id: KeyId,
    },
    LoggedOut {
        token_id: Uuid,
        expires_at: DateTime,
    },
}

impl User {
    /// Checks a new user, and returns the first event. The password is only checked, and a user
    /// with none is a service account.
    pub fn create(
        user_id: UserId,
        username: &str,
        display_name: &str,
        roles: BTreeSet<Role>,
        password: Option<&str>,
    ) -> Result<Event, Refusal> {
        let mut faults = Faults::default();
        let username = faults.check_name("/username", username);
        let display_name = faults.check_name("/displayName", display_name);
        check_roles(&roles, &mut faults);
        let kind = match password {
            Some(password) => {
                check_password(password, &mut faults);
                UserKind::Person
            }
            None => UserKind::Service,
        };

        faults.into_result(Event::UserCreated {
            user_id,
            username,
            display_name,
            roles,
            kind,
        })
    }

    /// Whether the user is enabled, and has this role or a higher one.
    pub fn has(&self, role: Role) -> bool {
        !self.is_disabled && self.roles.last().is_some_and(|&highest| highest >= role)
    }

    /// Whether a token that was issued in `generation` is still good.
    pub fn accepts(&self, token_id: Uuid, generation: u32) -> bool {
        !self.is_disabled && generation == self.generation && !self.revoked.contains_key(&token_id)
    }

    fn update(
        &self,
        display_name: Option<String>,
        is_disabled: Option<bool>,
    ) -> Result<Vec<Event>, Refusal> {
        let mut faults = Faults::default();
        let mut events = Vec::new();

        if let Some(display_name) = display_name {
            let display_name = faults.check_name("/displayName", &display_name);
            if display_name != self.display_name {
                events.push(Event::UserRenamed { display_name });
            }
        }
        match is_disabled {
            Some(true) if !self.is_disabled => events.push(Event::UserDisabled {}),
            Some(false) if self.is_disabled => events.push(Event::UserEnabled {}),
            Some(_) | None => {}
        }

        faults.into_result(events)
    }

    fn set_roles(&self, roles: BTreeSet<Role>) -> Result<Vec<Event>, Refusal> {
        let mut faults = Faults::default();
        check_roles(&roles, &mut faults);
        faults.require_none()?;

        if roles == self.roles {
            return Ok(Vec::new());
        }
        Ok(vec![Event::RolesChanged { roles }])
    }

    fn set_access(&self, access: Access) -> Vec<Event> {
        if access == self.access {
            return Vec::new();
        }
        vec![Event::AccessChanged(access)]
    }
}

pub fn check_password(password: &str, faults: &mut Faults) {
    if !PASSWORD_CHARS.contains(&password.chars().count()) {
        let detail = "a password has 8 to 1,024 characters";
        faults.add("/password", "weak_password", detail);
    }
}

fn check_roles(roles: &BTreeSet<Role>, faults: &mut Faults) {
    if roles.is_empty() {
        faults.add("/roles", "invalid_value", "a user needs at least one role");
    }
}

impl Entity for User {
    const TYPE: &'static str = "User";
    const CONFINED: bool = true;
    type Id = UserId;
    type Command = Command;
    type Event = Event;

    fn begin(event: Event, stamp: Stamp) -> Option<Self> {
        let Event::UserCreated {
            user_id,
            username,
            display_name,
            roles,
            kind,
        } = event
        else {
            return None;
        };
        Some(Self {
            user_id,
            username,
            display_name,
            roles,
            is_disabled: false,
            access: Access::default(),
            created_at: stamp.at,
            updated_at: stamp.at,
            generation: 0,
            revoked: BTreeMap::new(),
            kind,
            keys: BTreeMap::new(),
            is_erased: false,
        })
    }

    fn decide(&self, command: Command, now: DateTime) -> Result<Vec<Event>, Refusal> {
        match command {
            Command::Erase if self.is_erased => Ok(Vec::new()),
            _ if self.is_erased => {
                Err(Refusal::conflict("user_erased", "the user has been erased"))
            }
            Command::Erase => {
                let mut events = self.update(None, Some(true))?;
                events.push(Event::UserErased {});
                Ok(events)
            }
            Command::Update {
                display_name,
                is_disabled,
            } => self.update(display_name, is_disabled),
            Command::SetRoles(roles) => self.set_roles(roles),
            Command::SetAccess(access) => Ok(self.set_access(access)),
            Command::ChangePassword if self.kind == UserKind::Service => Err(Refusal::conflict(
                "wrong_kind",
                "a service account has no password",
            )),
            Command::ChangePassword => Ok(vec![Event::PasswordChanged {}]),
            Command::IssueKey(key) => self.issue_key(key, now),
            Command::EndKey(key_id) => self.end_key(key_id),
            Command::LogOut {
                token_id,
                expires_at,
            } => Ok(vec![Event::LoggedOut {
                token_id,
                expires_at,
            }]),
        }
    }

    fn evolve(&mut self, event: Event, stamp: Stamp) {
        // Logging out is no change to the account.
        if !matches!(event, Event::LoggedOut { .. }) {
            self.updated_at = stamp.at;
        }

        match event {
            Event::UserCreated { .. } => {}
            Event::UserRenamed { display_name } => self.display_name = display_name,
            Event::UserDisabled {} => {
                self.is_disabled = true;
                self.generation += 1;
            }
            Event::UserEnabled {} => self.is_disabled = false,
            Event::UserErased {} => self.erase(),
            Event::RolesChanged { roles } => self.roles = roles,
            Event::AccessChanged(access) => self.access = access,
            Event::PasswordChanged {} => self.generation += 1,
            Event::KeyIssued(new) => {
                let key = Key {
                    name: new.name,
                    created_at: stamp.at,
                    expires_at: new.expires_at,
                };
                self.keys.insert(new.key_id, key);
            }
            Event::KeyEnded { key_id } => {
                self.keys.remove(&key_id);
            }
            Event::LoggedOut {
                token_id,
                expires_at,
            } => {
                self.revoked.retain(|_, expiry| *expiry > stamp.at);
                self.revoked.insert(token_id, expires_at);
            }
        }
    }

    fn id(&self) -> UserId {
        self.user_id
    }

    fn claims(&self) -> Vec<Claim> {
        if self.is_erased {
            return Vec::new();
        }
        let mut claims = vec![Claim::Username(self.username.clone())];
        // A service account can't log in, so it does not count as the last Admin.
        if self.has(Role::Admin) && self.kind == UserKind::Person {
            claims.push(Claim::Admin(self.user_id));
        }
        claims
    }

    /// Other users' access lists name robots, so a limited user sees only their own record.
    fn audience(&self) -> Audience<'_> {
        Audience {
            robot_id: None,
            owner: Some(self.user_id),
        }
    }
}
