//! `retrace user`.

use anyhow::{Context as _, Result};
use clap::{Args, Subcommand};
use retrace_domain::user::{Command, Role};
use retrace_eventlog::Log;
use retrace_workflows::{
    Context,
    user::{NewAccount, Users, generate_secret},
};
use serde_json::json;

use crate::output::{say, say_json};

#[derive(Subcommand)]
pub(crate) enum UserAction {
    /// Add a user
    Add {
        #[command(flatten)]
        login: Login,
        /// Viewer, Operator, Planner or Admin
        #[arg(long, env = "RETRACE_ROLE", default_value = "Admin")]
        role: Role,
    },
    /// Set a user's password, and enable them
    ResetPassword(Login),
}

#[derive(Args)]
pub(crate) struct Login {
    name: String,
    /// [default: generated, and printed]
    #[arg(long, env = "RETRACE_PASSWORD", hide_env_values = true)]
    password: Option<String>,
}

pub(crate) async fn run(log: &Log, action: UserAction, json: bool) -> Result<()> {
    let (UserAction::Add { login, .. } | UserAction::ResetPassword(login)) = &action;
    let (users, context, password) = (
        Users::new(log.clone()),
        Context::system(),
        login
            .password
            .clone()
            .unwrap_or_else(|| generate_secret(20)),
    );
    let (user, done) = match action {
        UserAction::Add { role, .. } => (
            users
                .create(
                    &context,
                    &NewAccount {
                        username: login.name.clone(),
                        display_name: login.name.clone(),
                        roles: [role].into(),
                        password: password.clone(),
                    },
                )
                .await?
                .value,
            "cli.userAdd",
        ),
        UserAction::ResetPassword(_) => {
            let id = users
                .named(&login.name)
                .await?
                .with_context(|| format!("there is no user {}", login.name))?
                .user_id;
            users.set_password(&context, id, &password).await?;
            (
                users
                    .change(
                        &context,
                        id,
                        &Command::Update {
                            display_name: None,
                            is_disabled: Some(false),
                        },
                    )
                    .await?
                    .value,
                "cli.userResetPassword",
            )
        }
    };
    retrace_api::audit_shell(log, done, user.user_id, context.correlation_id).await;
    let generated = login.password.is_none().then_some(password);
    match (json, generated) {
        (true, password) => say_json(
            &json!({"userId": user.user_id, "username": user.username, "password": password}),
        ),
        (false, Some(password)) => say(format_args!(
            "{} can log in with the password {password}",
            user.username
        )),
        (false, None) => say(format_args!(
            "{} can log in with the password that you gave",
            user.username
        )),
    }
}
