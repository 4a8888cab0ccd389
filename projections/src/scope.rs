//! Which robots a user may see, and with them their sessions, tasks and messages.

use std::sync::Arc;

use retrace_domain::{Audience, Entity, RobotId, UserId, robot::Robot, user::User};

use crate::{Query, Result, Views};

/// What a user may see.
#[derive(Debug, Clone, Default, PartialEq)]
pub enum Scope {
    #[default]
    All,
    /// What concerns these robots, and what is the user's own and has no robot yet.
    Limited { user: UserId, robots: Arc<[String]> },
}

impl Scope {
    /// `None` means all of them.
    pub fn robots(&self) -> Option<&[String]> {
        match self {
            Self::All => None,
            Self::Limited { robots, .. } => Some(robots),
        }
    }

    pub fn admits_robot(&self, robot: &str) -> bool {
        self.robots()
            .is_none_or(|robots| robots.iter().any(|allowed| allowed == robot))
    }

    /// Whether it admits an entity with this [`Entity::audience`].
    pub fn admits_audience(&self, audience: Audience<'_>) -> bool {
        let Self::Limited { user, .. } = self else {
            return true;
        };
        match audience.robot_id {
            Some(robot) => self.admits_robot(robot.as_str()),
            None => audience.owner == Some(*user),
        }
    }

    pub fn admits<E: Entity>(&self, entity: &E) -> bool {
        !E::CONFINED || self.admits_audience(entity.audience())
    }
}

impl Views {
    /// A limited user has the robots that are named for them, and those now at their sites.
    pub async fn scope_of(&self, user: &User) -> Result<Scope> {
        if user.access.is_unlimited() {
            return Ok(Scope::All);
        }

        let mut robots = Vec::new();
        if let Some(named) = &user.access.allowed_robot_ids {
            robots.extend(named.iter().map(RobotId::to_string));
        }
        if let Some(sites) = &user.access.allowed_site_ids {
            let at_sites = Query::default().with("siteId", sites);
            let rows = self.all::<Robot>(at_sites).await?;
            robots.extend(rows.iter().map(|row| row.entity.robot_id.to_string()));
        }
        Ok(Scope::Limited {
            user: user.user_id,
            robots: robots.into(),
        })
    }
}
