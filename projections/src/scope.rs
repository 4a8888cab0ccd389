//! Which robots a user may see, and with them their sessions, tasks and messages.

use std::sync::Arc;

use retrace_domain::{Entity, RobotId, UserId, robot::Robot, user::User};

use crate::{Query, Result, Views};

#[derive(Debug, Clone, Default, PartialEq)]
pub enum Scope {
    #[default]
    All,
    Limited {
        user: UserId,
        robots: Arc<[String]>,
    },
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

    /// Takes what [`Entity::audience`] gives.
    pub fn reaches(&self, audience: (Option<&RobotId>, Option<UserId>)) -> bool {
        match (self, audience) {
            (Self::All, _) => true,
            (_, (Some(robot), _)) => self.admits_robot(robot.as_str()),
            (Self::Limited { user, .. }, (None, owner)) => owner == Some(*user),
        }
    }

    pub fn admits<E: Entity>(&self, entity: &E) -> bool {
        !E::CONFINED || self.reaches(entity.audience())
    }
}

impl Views {
    pub async fn scope_of(&self, user: &User) -> Result<Scope> {
        if user.access.is_unlimited() {
            return Ok(Scope::All);
        }
        let mut robots: Vec<String> = user
            .access
            .allowed_robot_ids
            .iter()
            .flatten()
            .map(RobotId::to_string)
            .collect();
        if let Some(sites) = &user.access.allowed_site_ids {
            let at_sites = self
                .all::<Robot>(Query::default().with("siteId", sites))
                .await?;
            robots.extend(
                at_sites
                    .into_iter()
                    .map(|row| row.entity.robot_id.to_string()),
            );
        }
        Ok(Scope::Limited {
            user: user.user_id,
            robots: robots.into(),
        })
    }
}
