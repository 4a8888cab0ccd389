//! Users, their roles and their access.

use std::collections::BTreeSet;

use retrace_domain::{
    DateTime, RobotId, UserId, records,
    user::{Access, Command, Role, User},
};
use retrace_workflows::user::Users;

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

records! {
    #[schema(as = User)]
    pub(crate) struct UserView {
        user_id: UserId,
        username: String,
        display_name: String,
        roles: BTreeSet<Role>,
        is_disabled: bool,
        allowed_robot_ids: Option<BTreeSet<RobotId>>,
        allowed_site_ids: Option<BTreeSet<String>>,
        created_at: DateTime,
        updated_at: DateTime,
    }
    struct NewUser { username: String, display_name?: String, password: String, roles: BTreeSet<Role> }
    struct UserChanges { display_name?: String, is_disabled?: bool }
    struct UserRoles { roles: BTreeSet<Role> }
    struct NewPassword { password: String }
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
