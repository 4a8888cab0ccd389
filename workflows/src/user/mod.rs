//! Users, logging in, and making sure that there is always an Admin.

mod key;
mod password;

use std::collections::BTreeSet;

use retrace_domain::{
    Claim, Faults, Refusal, UserId,
    user::{Command, Role, User, check_password},
};
use retrace_eventlog::Log;

use crate::{
    Context, Error, Result, Versioned,
    command::{UnitOfWork, recall},
    new_id,
};

pub use password::generate_secret;

const FIRST_USERNAME: &str = "admin";

pub struct NewAccount {
    pub username: String,
    pub display_name: String,
    pub roles: BTreeSet<Role>,
    /// A service account has none.
    pub password: Option<String>,
}

#[derive(Clone)]
pub struct Users {
    log: Log,
}

impl Users {
    /// Needs only the log, so that access can be recovered while nothing else runs.
    pub fn new(log: Log) -> Self {
        Self { log }
    }

    pub async fn named(&self, username: &str) -> Result<Option<User>> {
        let unit = UnitOfWork::unscoped(&self.log);
        let claim = Claim::Username(username.trim().into());
        let owner = unit.claim_owner(claim).await?;
        let Some(id) = owner.and_then(|owner| owner.parse().ok()) else {
            return Ok(None);
        };
        unit.peek(&id).await
    }

    /// A user as they stand, or as this node last saw them if Postgres does not answer at once. So
    /// a stop can be authorised while the database is away.
    pub async fn recall(&self, id: UserId) -> Result<Option<User>> {
        recall(&self.log, &id).await
    }

    /// The user, if the password is theirs and they are not disabled. It does the same work for an
    /// unknown user as for a wrong password, so its timing tells nothing.
    pub async fn authenticate(&self, username: &str, password: &str) -> Result<Option<User>> {
        let decoy_hash = password::decoy_hash().await?;
        let user = self.named(username).await?;

        let user_id = match &user {
            Some(user) => user.user_id,
            None => new_id(),
        };
        let stored_hash = self.log.secret(&secret_name(user_id)).await?;
        let hash = stored_hash.unwrap_or_else(|| decoy_hash.clone());
        if !password::verify(password, hash).await? {
            return Ok(None);
        }
        Ok(user.filter(|user| !user.is_disabled))
    }

    pub async fn create(&self, context: &Context, account: &NewAccount) -> Result<Versioned<User>> {
        let id = new_id();
        let created = &User::create(
            id,
            &account.username,
            &account.display_name,
            account.roles.clone(),
            account.password.as_deref(),
        )?;
        let hash = &match &account.password {
            Some(password) => Some(password::hash(password).await?),
            None => None,
        };

        context
            .run(&self.log, |unit| async move {
                if let Some(hash) = hash {
                    unit.store_secret(secret_name(id), hash.clone());
                }
                unit.create(&id, created.clone()).await
            })
            .await
    }

    pub async fn set_password(
        &self,
        context: &Context,
        id: UserId,
        password: &str,
    ) -> Result<Versioned<User>> {
        let mut faults = Faults::default();
        check_password(password, &mut faults);
        faults.require_none()?;
        let hash = &password::hash(password).await?;

        context
            .run(&self.log, |unit| async move {
                unit.store_secret(secret_name(id), hash.clone());
                unit.execute(&id, Command::ChangePassword).await
            })
            .await
    }

    /// Refuses a change that would leave no Admin.
    pub async fn change(
        &self,
        context: &Context,
        id: UserId,
        command: &Command,
    ) -> Result<Versioned<User>> {
        context
            .run(&self.log, |unit| change_user(unit, id, command))
            .await
    }

    /// Makes sure that somebody can log in as an Admin. Returns whether it gave `admin` this
    /// password.
    pub async fn ensure_admin(&self, password: &str) -> Result<bool> {
        if self.has_admin_with_password().await? {
            return Ok(false);
        }
        match self.named(FIRST_USERNAME).await? {
            // An imported history has users and no passwords.
            Some(user) => self.offer_password(user.user_id, password).await,
            None => self.create_first_user(password).await,
        }
    }

    async fn has_admin_with_password(&self) -> Result<bool> {
        for id in admin_ids(&self.log).await? {
            let hash = self.log.secret(&secret_name(id)).await?;
            if hash.is_some() {
                return Ok(true);
            }
        }
        Ok(false)
    }

    /// Sets a password unless the user has one, perhaps from another node. Returns whether it did.
    async fn offer_password(&self, id: UserId, password: &str) -> Result<bool> {
        let offered = password::hash(password).await?;
        let agreed = self.log.agree_on_secret(&secret_name(id), &offered).await?;
        Ok(agreed == offered)
    }

    /// Returns false if another node has just done so.
    async fn create_first_user(&self, password: &str) -> Result<bool> {
        let account = NewAccount {
            username: FIRST_USERNAME.into(),
            display_name: "Administrator".into(),
            roles: [Role::Admin].into(),
            password: Some(password.into()),
        };
        match self.create(&Context::system(), &account).await {
            Ok(_) => Ok(true),
            Err(Error::Refused(refusal)) if refusal.code == "name_taken" => Ok(false),
            Err(error) => Err(error),
        }
    }
}

async fn change_user(unit: UnitOfWork, id: UserId, command: &Command) -> Result<Versioned<User>> {
    let before = unit.get::<User>(&id).await?;
    let after = unit.execute::<User>(&id, command.clone()).await?;
    if before.has(Role::Admin) && !after.value.has(Role::Admin) {
        require_another_admin(&unit).await?;
    }
    Ok(after)
}

/// Of two Admins who remove each other at once, one is refused: each relies on the other staying as
/// read.
async fn require_another_admin(unit: &UnitOfWork) -> Result<()> {
    for id in admin_ids(&unit.log).await? {
        let user = unit.peek::<User>(&id).await?;
        if user.is_some_and(|user| user.has(Role::Admin)) {
            return unit.rely_on::<User>(&id).await;
        }
    }
    Err(Refusal::conflict("last_admin", "the last Admin can't be removed").into())
}

async fn admin_ids(log: &Log) -> Result<Vec<UserId>> {
    let owners = log.claim_owners(Claim::ADMINS).await?;
    Ok(owners.iter().filter_map(|id| id.parse().ok()).collect())
}

/// The name of the secret that holds a user's password hash.
fn secret_name(user_id: UserId) -> String {
    format!("password:{user_id}")
}
