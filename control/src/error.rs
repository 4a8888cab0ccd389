//! Why a job had to start over.

pub(crate) type Result<T, E = Error> = std::result::Result<T, E>;

#[derive(Debug, thiserror::Error)]
pub(crate) enum Error {
    #[error(transparent)]
    Log(#[from] retrace_eventlog::Error),
    #[error(transparent)]
    Link(#[from] retrace_robot_link::Error),
    #[error(transparent)]
    UseCase(#[from] retrace_workflows::Error),
    #[error(transparent)]
    Refused(#[from] retrace_domain::Refusal),
    #[error(transparent)]
    Panicked(#[from] tokio::task::JoinError),
}
