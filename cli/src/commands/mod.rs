//! The subcommands. Each has a module with its arguments and a `run`, and none imports another.

mod backup;
mod db;
mod demo;
mod doctor;
mod history;
mod log;
mod map;
mod projections;
mod replay;
mod report;
mod robot;
mod schemas;
mod serve;
mod sim;
mod study;
mod trace;
mod user;

use anyhow::Result;
use clap::Subcommand;

#[derive(Subcommand)]
pub(crate) enum Command {
    /// Migrate and serve. For each URL that is left out, start a private server
    Serve(serve::ServeArgs),
    /// Serve with simulated robots, and on first start teach and run a mission
    Demo(demo::DemoArgs),
    /// Check Postgres, NATS and the disk against all that Retrace needs, and say what to change
    Doctor(doctor::DoctorArgs),
    /// Verify the log, and write all that is stored to a file
    Backup(backup::BackupArgs),
    /// Read a backup into the database, all of it or nothing
    Restore(backup::RestoreArgs),
    /// Run one robot
    Robot(robot::RobotArgs),
    /// Run simulated robots
    Sim(sim::SimArgs),
    /// Show, rebuild, check, add or remove read models
    Projections(projections::ProjectionsArgs),
    /// Verify, sign, follow, export or import the logs
    Log(log::LogArgs),
    /// Show throughput, utilisation, waiting or faults
    Report(report::ReportArgs),
    /// Run orders on fleets of several sizes in the simulator, and compare them
    Study(study::StudyArgs),
    /// Give SQL tools access to the database
    Db(db::DbArgs),
    /// Show one aggregate's events and state
    History(history::HistoryArgs),
    /// Show everything that followed from a correlation, execution, task or session id
    Trace(trace::TraceArgs),
    /// Write a robot's messages as JSON Lines, CSV or MCAP
    Replay(replay::ReplayArgs),
    /// Import or export a map
    Map(map::MapArgs),
    /// Recover access from the server's shell
    User(user::UserArgs),
    /// Write the OpenAPI document, the catalogue of events, and the JSON Schemas of both robot dialects
    Schemas(schemas::SchemasArgs),
}

impl Command {
    pub(crate) async fn run(self) -> Result<()> {
        match self {
            Self::Serve(args) => serve::run(args).await,
            Self::Demo(args) => demo::run(args).await,
            Self::Doctor(args) => doctor::run(args).await,
            Self::Backup(args) => backup::run_backup(args).await,
            Self::Restore(args) => backup::run_restore(args).await,
            Self::Robot(args) => robot::run(args).await,
            Self::Sim(args) => sim::run(args).await,
            Self::Projections(args) => projections::run(args).await,
            Self::Log(args) => log::run(args).await,
            Self::Report(args) => report::run(args).await,
            Self::Study(args) => study::run(args).await,
            Self::Db(args) => db::run(args).await,
            Self::History(args) => history::run(args).await,
            Self::Trace(args) => trace::run(args).await,
            Self::Replay(args) => replay::run(args).await,
            Self::Map(args) => map::run(args).await,
            Self::User(args) => user::run(args).await,
            Self::Schemas(args) => schemas::run(&args),
        }
    }

    /// A command that prints its own results logs only what went wrong.
    pub(crate) fn default_log_level(&self) -> &'static str {
        match self {
            Self::Serve(_) | Self::Robot(_) | Self::Sim(_) => "info",
            Self::Demo(_)
            | Self::Doctor(_)
            | Self::Backup(_)
            | Self::Restore(_)
            | Self::Projections(_)
            | Self::Log(_)
            | Self::Report(_)
            | Self::Study(_)
            | Self::Db(_)
            | Self::History(_)
            | Self::Trace(_)
            | Self::Replay(_)
            | Self::Map(_)
            | Self::User(_)
            | Self::Schemas(_) => "warn",
        }
    }
}
