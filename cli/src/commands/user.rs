//! `retrace user` adds a user or resets a password, for whoever can't log in to do so.

use anyhow::{Context as _, Result};
use clap::{Args, Subcommand};
use retrace_domain::user::{Command, Role, User};
use retrace_eventlog::Log;
use retrace_workflows::{
    Context,
    user::{NewAccount, Users, generate_secret},
};
use serde_json::json;

use crate::{
    output::{ReportFormat, print_json, print_line},
    store::{IfMissing, StoreArgs},
};

const GENERATED_PASSWORD_LENGTH: usize = 20;

#[derive(Args)]
pub(crate) struct UserArgs {
    #[command(flatten)]
    store: StoreArgs,
    #[command(subcommand)]
    action: Action,
}

#[derive(Subcommand)]
enum Action {
    /// Add a user
    Add {
        #[command(flatten)]
        login: LoginArgs,
        /// Viewer, Operator, Planner or Admin
        #[arg(long, env = "RETRACE_ROLE", default_value = "Admin")]
        role: Role,
    },
    /// Set a user's password, and enable them
    ResetPassword(LoginArgs),
}

#[derive(Args)]
struct LoginArgs {
    name: String,
    /// [default: generated, and printed]
    #[arg(long, env = "RETRACE_PASSWORD", hide_env_values = true)]
    password: Option<String>,
}

impl LoginArgs {
    fn password(&self) -> Password {
        match &self.password {
            Some(password) => Password::Given(password.clone()),
            None => Password::Generated(generate_secret(GENERATED_PASSWORD_LENGTH)),
        }
    }
}

/// Only a generated password is printed.
enum Password {
    Given(String),
    Generated(String),
}

impl Password {
    fn as_str(&self) -> &str {
        match self {
            Self::Given(text) | Self::Generated(text) => text,
        }
    }
}

pub(super) async fn run(args: UserArgs) -> Result<()> {
    let UserArgs { store, action } = args;
    let format = store.report_format();
    store
        .with_history(IfMissing::Fail, async |history| match &action {
            Action::Add { login, role } => add(&history.log, login, *role, format).await,
            Action::ResetPassword(login) => reset_password(&history.log, login, format).await,
        })
        .await
}

async fn add(log: &Log, login: &LoginArgs, role: Role, format: ReportFormat) -> Result<()> {
    let users = Users::new(log.clone());
    let context = Context::system();
    let password = login.password();

    let account = NewAccount {
        username: login.name.clone(),
        display_name: login.name.clone(),
        roles: [role].into(),
        password: Some(password.as_str().to_owned()),
    };
    let user = users.create(&context, &account).await?.value;

    retrace_api::audit_shell(log, "cli.userAdd", user.user_id, context.correlation_id).await;
    print_login(&user, &password, format)
}

async fn reset_password(log: &Log, login: &LoginArgs, format: ReportFormat) -> Result<()> {
    let users = Users::new(log.clone());
    let context = Context::system();
    let password = login.password();

    let user_id = users
        .named(&login.name)
        .await?
        .with_context(|| format!("there is no user {}", login.name))?
        .user_id;
    users
        .set_password(&context, user_id, password.as_str())
        .await?;

    let enable = Command::Update {
        display_name: None,
        is_disabled: Some(false),
    };
    let user = users.change(&context, user_id, &enable).await?.value;

    retrace_api::audit_shell(
        log,
        "cli.userResetPassword",
        user_id,
        context.correlation_id,
    )
    .await;
    print_login(&user, &password, format)
}

fn print_login(user: &User, password: &Password, format: ReportFormat) -> Result<()> {
    let shown_password = match password {
        Password::Given(_) => None,
        Password::Generated(text) => Some(text.as_str()),
    };
    match format {
        ReportFormat::Json => print_json(&json!({
            "userId": user.user_id,
            "username": user.username,
            "password": shown_password,
        })),
        ReportFormat::Text => print_line(format_args!(
            "{} can log in with the password {}",
            user.username,
            shown_password.unwrap_or("that you gave")
        )),
    }
}
