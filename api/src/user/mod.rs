//! Users, their roles and their access.

mod key;

use std::collections::BTreeSet;

use retrace_domain::{
    DateTime, Refusal, RobotId, Root, UserId,
    user::{Access, Command, Role, User, UserKind},
};
use retrace_eventlog::Log;
use retrace_workflows::user::NewAccount;
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use crate::{
    http::{Call, Problem, Reply, Result, Routes},
    resource::{self, Resource},
};

pub(crate) fn add_routes(routes: &mut Routes) {
    resource::add_read_routes::<User>(routes, Role::Admin);
    routes
        .post("/users", Role::Admin, create)
        .operation("createUser", "Add a user")
        .creates();
    routes
        .patch("/users/{id}", Role::Admin, update)
        .operation("updateUser", "Rename, disable or enable a user");
    routes
        .put("/users/{id}/roles", Role::Admin, set_roles)
        .operation("setUserRoles", "Set a user's roles");
    routes
        .put("/users/{id}/access", Role::Admin, set_access)
        .operation("setUserAccess", "Limit a user to robots or sites");
    routes
        .put("/users/{id}/password", Role::Admin, set_password)
        .operation(
            "setUserPassword",
            "Set a password, which voids the user's tokens",
        );
    routes
        .post("/users/{id}/erase", Role::Admin, erase)
        .operation(
            "eraseUser",
            "Disable a user for good, and remove their names and addresses",
        );
    key::add_routes(routes);
}

/// What others see of a user, who may not list the users.
pub(crate) async fn display_name_of(log: &Log, id: UserId) -> Result<Option<String>> {
    let loaded = log.load::<Root<User>>(&id.to_string()).await?;
    Ok(loaded.aggregate.into_entity().map(|user| user.display_name))
}

impl Resource for User {
    const PATH: &'static str = "/users";
    type View = UserView;
}

#[derive(Deserialize, ToSchema)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
struct NewUser {
    username: String,
    display_name: Option<String>,
    /// The default is `PERSON`.
    kind: Option<UserKind>,
    /// A `PERSON` needs one, and a `SERVICE` takes none.
    password: Option<String>,
    roles: BTreeSet<Role>,
}

async fn create(call: Call, body: NewUser) -> Result<Reply<UserView>> {
    require_access_to_all_robots(&call)?;
    match (body.kind.unwrap_or_default(), &body.password) {
        (UserKind::Person, None) => {
            return Err(Refusal::invalid(
                "/password",
                "missing_field",
                "a person needs a password",
            )
            .into());
        }
        (UserKind::Service, Some(_)) => {
            let detail = "a service account has keys, and no password";
            return Err(Refusal::invalid("/password", "unknown_field", detail).into());
        }
        (UserKind::Person, Some(_)) | (UserKind::Service, None) => {}
    }

    let account = NewAccount {
        display_name: body.display_name.unwrap_or_else(|| body.username.clone()),
        username: body.username,
        roles: body.roles,
        password: body.password,
    };
    let user = call.fleet().users.create(&call.context, &account).await?;
    resource::created(&call, user).await
}

#[derive(Deserialize, ToSchema)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
struct UserChanges {
    display_name: Option<String>,
    is_disabled: Option<bool>,
}

async fn update(call: Call, body: UserChanges) -> Result<Reply<UserView>> {
    let command = Command::Update {
        display_name: body.display_name,
        is_disabled: body.is_disabled,
    };
    change(&call, command).await
}

#[derive(Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
struct UserRoles {
    roles: BTreeSet<Role>,
}

async fn set_roles(call: Call, body: UserRoles) -> Result<Reply<UserView>> {
    change(&call, Command::SetRoles(body.roles)).await
}

async fn set_access(call: Call, access: Access) -> Result<Reply<UserView>> {
    change(&call, Command::SetAccess(access)).await
}

async fn erase(call: Call) -> Result<Reply<UserView>> {
    let reply = change(&call, Command::Erase).await?;
    // One of those may have copied the names.
    call.fleet()
        .views
        .request_rebuild_of_own_read_models()
        .await?;
    Ok(reply)
}

async fn change(call: &Call, command: Command) -> Result<Reply<UserView>> {
    require_access_to_all_robots(call)?;
    let users = &call.fleet().users;
    let user = users.change(&call.context, call.id()?, &command).await?;
    resource::changed(call, user).await
}

#[derive(Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
struct NewPassword {
    password: String,
}

async fn set_password(call: Call, body: NewPassword) -> Result<Reply<UserView>> {
    let id = call.id()?;
    let users = &call.fleet().users;
    let user = users
        .set_password(&call.context, id, &body.password)
        .await?;
    resource::changed(&call, user).await
}

/// An Admin who is limited to some robots must not be able to lift that limit, for themselves or
/// for a new user.
fn require_access_to_all_robots(call: &Call) -> Result<()> {
    if call.scope().robots().is_some() {
        let detail = "only an Admin with access to all robots manages users";
        return Err(Problem::forbidden(detail));
    }
    Ok(())
}

#[derive(Serialize, ToSchema)]
#[serde(rename_all = "camelCase")]
#[schema(as = User)]
pub(crate) struct UserView {
    user_id: UserId,
    username: String,
    display_name: String,
    kind: UserKind,
    roles: BTreeSet<Role>,
    is_disabled: bool,
    is_erased: bool,
    allowed_robot_ids: Option<BTreeSet<RobotId>>,
    allowed_site_ids: Option<BTreeSet<String>>,
    created_at: DateTime,
    updated_at: DateTime,
}

impl From<User> for UserView {
    fn from(user: User) -> Self {
        Self {
            user_id: user.user_id,
            username: user.username,
            display_name: user.display_name,
            kind: user.kind,
            roles: user.roles,
            is_disabled: user.is_disabled,
            is_erased: user.is_erased,
            allowed_robot_ids: user.access.allowed_robot_ids,
            allowed_site_ids: user.access.allowed_site_ids,
            created_at: user.created_at,
            updated_at: user.updated_at,
        }
    }
}
