//! Users, their roles and their access.

use std::collections::BTreeSet;

use retrace_domain::{
    DateTime, RobotId, UserId,
    user::{Access, Command, Role, User},
};
use retrace_workflows::user::Users;
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use crate::{
    http::{Call, Reply, Result, Routes},
    resource::{Resource, changed, created},
};

pub(crate) fn routes(routes: &mut Routes) {
    use Role::Admin;
    routes.resource::<User>(Admin);
    routes
        .json(Admin, "POST /users createUser Add a user", create)
        .creates();
    routes.json(
        Admin,
        "PATCH /users/{id} updateUser Rename, disable or enable a user",
        |call,
         UserChanges {
             display_name,
             is_disabled,
         }| {
            change(
                call,
                Command::Update {
                    display_name,
                    is_disabled,
                },
            )
        },
    );
    routes.json(
        Admin,
        "PUT /users/{id}/roles setUserRoles Set a user's roles",
        |call, UserRoles { roles }| change(call, Command::SetRoles(roles)),
    );
    routes.json(
        Admin,
        "PUT /users/{id}/access setUserAccess Limit a user to robots or sites",
        |call, access: Access| change(call, Command::SetAccess(access)),
    );
    routes.json(
        Admin,
        "PUT /users/{id}/password setUserPassword Set a password, which voids the user's tokens",
        set_password,
    );
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
#[schema(as = User)]
pub(crate) struct UserView {
    pub(crate) user_id: UserId,
    pub(crate) username: String,
    pub(crate) display_name: String,
    pub(crate) roles: BTreeSet<Role>,
    pub(crate) is_disabled: bool,
    pub(crate) allowed_robot_ids: Option<BTreeSet<RobotId>>,
    pub(crate) allowed_site_ids: Option<BTreeSet<String>>,
    pub(crate) created_at: DateTime,
    pub(crate) updated_at: DateTime,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
struct NewUser {
    username: String,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    display_name: Option<String>,
    password: String,
    roles: BTreeSet<Role>,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
struct UserChanges {
    #[serde(default, skip_serializing_if = "Option::is_none")]
    display_name: Option<String>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    is_disabled: Option<bool>,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
struct UserRoles {
    roles: BTreeSet<Role>,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
struct NewPassword {
    password: String,
}

impl From<User> for UserView {
    fn from(
        User {
            user_id,
            username,
            display_name,
            roles,
            is_disabled,
            access,
            created_at,
            updated_at,
            ..
        }: User,
    ) -> Self {
        let Access {
            allowed_robot_ids,
            allowed_site_ids,
        } = access;
        Self {
            user_id,
            username,
            display_name,
            roles,
            is_disabled,
            allowed_robot_ids,
            allowed_site_ids,
            created_at,
            updated_at,
        }
    }
}

impl Resource for User {
    const PATH: &'static str = "/users";
    type View = UserView;
}

/// An Admin who is limited to some robots must not be able to lift that limit, for themselves or a new user.
fn require_unlimited(call: &Call) -> Result<()> {
    if call.scope().robots().is_none() {
        return Ok(());
    }
    Err(crate::http::Problem::new(
        axum::http::StatusCode::FORBIDDEN,
        "forbidden",
        "only an Admin with access to all robots manages users",
    ))
}

async fn create(call: Call, new: NewUser) -> Result<Reply<UserView>> {
    require_unlimited(&call)?;
    let display_name = new.display_name.as_ref().unwrap_or(&new.username);
    created(
        &call,
        Users(&call.fleet().log)
            .create(
                &call.context,
                &new.username,
                display_name,
                &new.roles,
                &new.password,
            )
            .await,
    )
    .await
}

async fn change(call: Call, command: Command) -> Result<Reply<UserView>> {
    require_unlimited(&call)?;
    changed(
        &call,
        Users(&call.fleet().log)
            .change(&call.context, call.id()?, &command)
            .await,
    )
    .await
}

async fn set_password(
    call: Call,
    NewPassword { password }: NewPassword,
) -> Result<Reply<UserView>> {
    changed(
        &call,
        Users(&call.fleet().log)
            .set_password(&call.context, call.id()?, &password)
            .await,
    )
    .await
}
