//! Users, their roles, and which robots they may use. Password hashes are kept outside the log.

use std::collections::{BTreeMap, BTreeSet};

use serde::{Deserialize, Serialize};
use serde_with::DeserializeFromStr;
use strum::{AsRefStr, Display, EnumString, VariantNames};
use utoipa::ToSchema;
use uuid::Uuid;

use crate::{Claim, DateTime, Entity, Faults, Refusal, RobotId, Stamp, UnknownWord, UserId};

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

/// With neither list the user may use every robot. Otherwise those that are named, or are at a named site.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
pub struct Access {
    pub allowed_robot_ids: Option<BTreeSet<RobotId>>,
    pub allowed_site_ids: Option<BTreeSet<String>>,
}

impl Access {
    pub fn is_unlimited(&self) -> bool {
        self.allowed_robot_ids.is_none() && self.allowed_site_ids.is_none()
    }

    pub fn allows(&self, robot: &RobotId, site: Option<&String>) -> bool {
        self.is_unlimited()
            || self
                .allowed_robot_ids
                .iter()
                .any(|robots| robots.contains(robot))
            || self
                .allowed_site_ids
                .iter()
                .zip(site)
                .any(|(sites, site)| sites.contains(site))
    }
}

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
    /// Rises when all earlier tokens become void.
    pub generation: u32,
    /// Tokens that were logged out, until they would have expired.
    revoked: BTreeMap<Uuid, DateTime>,
}

#[derive(Clone)]
pub enum Command {
    Update {
        display_name: Option<String>,
        is_disabled: Option<bool>,
    },
    SetRoles(BTreeSet<Role>),
    SetAccess(Access),
    ChangePassword,
    LogOut {
        token_id: Uuid,
        expires_at: DateTime,
    },
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, AsRefStr, VariantNames)]
#[serde(rename_all_fields = "camelCase")]
pub enum Event {
    UserCreated {
        user_id: UserId,
        username: String,
        display_name: String,
        roles: BTreeSet<Role>,
    },
    UserRenamed {
        display_name: String,
    },
    UserDisabled {},
    UserEnabled {},
    RolesChanged {
        roles: BTreeSet<Role>,
    },
    AccessChanged(Access),
    PasswordChanged {},
    LoggedOut {
        token_id: Uuid,
        expires_at: DateTime,
    },
}

pub fn check_password(password: &str, faults: &mut Faults) {
    if !(8..=1024).contains(&password.chars().count()) {
        faults.add(
            "/password",
            "weak_password",
            "a password has 8 to 1,024 characters",
        );
    }
}

fn check_roles(roles: &BTreeSet<Role>, faults: &mut Faults) {
    if roles.is_empty() {
        faults.add("/roles", "invalid_value", "a user needs at least one role");
    }
}

impl User {
    pub fn create(
        user_id: UserId,
        username: &str,
        display_name: &str,
        roles: BTreeSet<Role>,
        password: &str,
    ) -> Result<Event, Refusal> {
        let mut faults = Faults::default();
        let (username, display_name) = (
            faults.name("/username", username),
            faults.name("/displayName", display_name),
        );
        check_roles(&roles, &mut faults);
        check_password(password, &mut faults);
        faults.or(Event::UserCreated {
            user_id,
            username,
            display_name,
            roles,
        })
    }

    pub fn has(&self, role: Role) -> bool {
        !self.is_disabled && self.roles.last().is_some_and(|&highest| highest >= role)
    }

    pub fn accepts(&self, token_id: Uuid, generation: u32) -> bool {
        !self.is_disabled && generation == self.generation && !self.revoked.contains_key(&token_id)
    }
}

impl Entity for User {
    const TYPE: &'static str = "User";
    const CONFINED: bool = true;
    type Id = UserId;
    type Command = Command;
    type Event = Event;

    fn begin(event: Event, Stamp { at, .. }: Stamp) -> Option<Self> {
        let Event::UserCreated {
            user_id,
            username,
            display_name,
            roles,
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
            created_at: at,
            updated_at: at,
            generation: 0,
            revoked: BTreeMap::new(),
        })
    }

    fn decide(&self, command: Command, _: DateTime) -> Result<Vec<Event>, Refusal> {
        let (mut faults, mut events) = (Faults::default(), Vec::new());
        match command {
            Command::Update {
                display_name,
                is_disabled,
            } => {
                let name = display_name
                    .map(|name| faults.name("/displayName", &name))
                    .filter(|name| *name != self.display_name);
                events.extend(name.map(|display_name| Event::UserRenamed { display_name }));
                let switched = is_disabled.filter(|&disabled| disabled != self.is_disabled);
                events.extend(switched.map(|disabled| {
                    if disabled {
                        Event::UserDisabled {}
                    } else {
                        Event::UserEnabled {}
                    }
                }));
            }
            Command::SetRoles(roles) => {
                check_roles(&roles, &mut faults);
                events.extend((roles != self.roles).then_some(Event::RolesChanged { roles }));
            }
            Command::SetAccess(access) => {
                events.extend((access != self.access).then_some(Event::AccessChanged(access)))
            }
            Command::ChangePassword => events.push(Event::PasswordChanged {}),
            Command::LogOut {
                token_id,
                expires_at,
            } => events.push(Event::LoggedOut {
                token_id,
                expires_at,
            }),
        }
        faults.or(events)
    }

    fn evolve(&mut self, event: Event, Stamp { at, .. }: Stamp) {
        match event {
            Event::UserCreated { .. } => {}
            Event::UserRenamed { display_name } => self.display_name = display_name,
            Event::UserDisabled {} => {
                (self.is_disabled, self.generation) = (true, self.generation + 1)
            }
            Event::UserEnabled {} => self.is_disabled = false,
            Event::RolesChanged { roles } => self.roles = roles,
            Event::AccessChanged(access) => self.access = access,
            Event::PasswordChanged {} => self.generation += 1,
            Event::LoggedOut {
                token_id,
                expires_at,
            } => {
                self.revoked.retain(|_, expiry| *expiry > at);
                self.revoked.insert(token_id, expires_at);
                return;
            }
        }
        self.updated_at = at;
    }

    fn id(&self) -> UserId {
        self.user_id
    }

    fn claims(&self) -> Vec<Claim> {
        let admin = self.has(Role::Admin).then_some(Claim::Admin(self.user_id));
        [Claim::Username(self.username.clone())]
            .into_iter()
            .chain(admin)
            .collect()
    }

    /// Other users' access lists name robots, so a limited user sees only their own record.
    fn audience(&self) -> (Option<&RobotId>, Option<UserId>) {
        (None, Some(self.user_id))
    }
}
