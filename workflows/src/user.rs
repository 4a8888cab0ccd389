//! Users and their passwords.

use std::{collections::BTreeSet, time::Duration};

use argon2::{
    Argon2,
    password_hash::{PasswordHasher, PasswordVerifier, phc::PasswordHash},
};
use rand::distr::{Alphanumeric, SampleString};
use retrace_domain::{
    Claim, Faults, Refusal, UserId,
    user::{Command, Role, User, check_password},
};
use retrace_eventlog::Log;
use tokio::sync::{OnceCell, Semaphore};

use crate::{Context, Error, Result, Versioned, new_id, unit_of_work::UnitOfWork};

const FIRST_USER: &str = "admin";
/// Each hash takes a core and 19 MiB for a moment.
static HASHING: Semaphore = Semaphore::const_new(2);
const HASHING_QUEUE: Duration = Duration::from_secs(3);

pub fn generate_secret(length: usize) -> String {
    Alphanumeric.sample_string(&mut rand::rng(), length)
}

fn secret_name(user: UserId) -> String {
    format!("password:{user}")
}

async fn off_thread<T: Send + 'static>(work: impl FnOnce() -> T + Send + 'static) -> Result<T> {
    let permit = tokio::time::timeout(HASHING_QUEUE, HASHING.acquire())
        .await
        .map_err(|_| {
            Error::Unavailable("overloaded", "too many passwords are being checked".into())
        })?;
    tokio::task::spawn_blocking(move || (work(), permit).0)
        .await
        .map_err(|error| Error::Broken(error.to_string()))
}

async fn hash(password: &str) -> Result<String> {
    let password = password.to_owned();
    let hashed = off_thread(move || {
        Argon2::default()
            .hash_password(password.as_bytes())
            .map(|hash| hash.to_string())
    })
    .await?;
    hashed.map_err(|error| Error::Broken(error.to_string()))
}

/// Needs only the log, so that access can be recovered while nothing else runs.
pub struct Users<'a>(pub &'a Log);

impl Users<'_> {
    pub async fn named(&self, username: &str) -> Result<Option<User>> {
        let owner = self
            .0
            .claim_owner(&Claim::Username(username.trim().into()).key())
            .await?;
        let Some(id) = owner.and_then(|id| id.parse().ok()) else {
            return Ok(None);
        };
        UnitOfWork::new(self.0, &Context::system()).peek(&id).await
    }

    /// Does the same work for an unknown user as for a wrong password.
    pub async fn authenticate(&self, username: &str, password: &str) -> Result<Option<User>> {
        static DECOY: OnceCell<String> = OnceCell::const_new();
        let decoy = DECOY
            .get_or_try_init(|| async { hash(&generate_secret(32)).await })
            .await?;
        let user = self.named(username).await?;
        let stored = self
            .0
            .secret(&secret_name(
                user.as_ref().map_or_else(new_id, |user| user.user_id),
            ))
            .await?;
        let (stored, password) = (stored.unwrap_or_else(|| decoy.clone()), password.to_owned());
        let matches = off_thread(move || {
            PasswordHash::new(&stored).is_ok_and(|hash| {
                Argon2::default()
                    .verify_password(password.as_bytes(), &hash)
                    .is_ok()
            })
        })
        .await?;
        Ok(user.filter(|user| matches && !user.is_disabled))
    }

    pub async fn create(
        &self,
        context: &Context,
        username: &str,
        display_name: &str,
        roles: &BTreeSet<Role>,
        password: &str,
    ) -> Result<Versioned<User>> {
        let id = new_id();
        let (event, hashed) = (
            &User::create(id, username, display_name, roles.clone(), password)?,
            &hash(password).await?,
        );
        context
            .run(self.0, |unit| async move {
                unit.keep_secret(secret_name(id), hashed.clone());
                unit.create(&id, event.clone()).await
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
        let hashed = &hash(faults.or(password)?).await?;
        context
            .run(self.0, |unit| async move {
                unit.keep_secret(secret_name(id), hashed.clone());
                unit.execute(&id, Command::ChangePassword).await
            })
            .await
    }

    pub async fn change(
        &self,
        context: &Context,
        id: UserId,
        command: &Command,
    ) -> Result<Versioned<User>> {
        context
            .run(self.0, |unit| async move {
                let before = unit.get::<User>(&id).await?;
                let after = unit.execute::<User>(&id, command.clone()).await?;
                if before.has(Role::Admin) && !after.value.has(Role::Admin) {
                    require_another_admin(&unit).await?;
                }
                Ok(after)
            })
            .await
    }

    /// Makes sure that somebody can log in as an Admin. Returns whether it gave `admin` this password.
    pub async fn ensure_admin(&self, password: &str) -> Result<bool> {
        for admin in self
            .0
            .claim_owners(Claim::ADMINS)
            .await?
            .iter()
            .filter_map(|id| id.parse().ok())
        {
            if self.0.secret(&secret_name(admin)).await?.is_some() {
                return Ok(false);
            }
        }
        // An imported history has users and no passwords.
        if let Some(user) = self.named(FIRST_USER).await? {
            let hashed = hash(password).await?;
            return Ok(self
                .0
                .agree_on_secret(&secret_name(user.user_id), &hashed)
                .await?
                == hashed);
        }
        match self
            .create(
                &Context::system(),
                FIRST_USER,
                "Administrator",
                &[Role::Admin].into(),
                password,
            )
            .await
        {
            Err(Error::Refused(refusal)) if refusal.code == "name_taken" => Ok(false),
            outcome => outcome.map(|_| true),
        }
    }
}

/// Of two Admins who remove each other at once, one is refused: each relies on the other staying as read.
async fn require_another_admin(unit: &UnitOfWork) -> Result<()> {
    for id in unit
        .log
        .claim_owners(Claim::ADMINS)
        .await?
        .iter()
        .filter_map(|id| id.parse().ok())
    {
        if unit
            .peek::<User>(&id)
            .await?
            .is_some_and(|user| user.has(Role::Admin))
        {
            return unit.rely_on::<User>(&id).await;
        }
    }
    Err(Refusal::conflict("last_admin", "the last Admin can't be removed").into())
}
