//! The four reports, as JSON or as CSV, and a task's timeline.

use std::marker::PhantomData;

use axum::response::Response;
use chrono_tz::Tz;
use retrace_domain::{
    DateTime,
    report::{
        FaultReport, GroupBy, ReportKind, ThroughputReport, Timeline, UtilisationReport,
        WaitingReport,
    },
    user::Role,
};
use retrace_eventlog::now;
use retrace_replay_tools::{Moment, Report, ReportRequest};
use serde_json::{Value, json};
use strum::VariantNames;
use utoipa::ToSchema;

use crate::http::{
    Answer, Call, Download, Param, Problem, Reply, Result, Routes, Schemas, json_response,
};

const PARAMS: [Param; 6] = [
    Param::text("from", "The default is the beginning of the log"),
    Param::text("to", "It is not included. The default is now"),
    Param::text("map", "A map's name, or the id of one of its versions"),
    Param::words("groupBy", GroupBy::VARIANTS),
    Param::text(
        "timeZone",
        "Such as `Europe/Berlin`, for days and for times with no offset. The default is UTC",
    ),
    Param::words("format", &["json", "csv"]),
];

pub(crate) fn add_routes(routes: &mut Routes) {
    routes
        .get("/reports/throughput", Role::Viewer, get_throughput)
        .operation(
            "getThroughputReport",
            "How many orders ended, and how long they took",
        )
        .takes(&PARAMS);
    routes
        .get("/reports/utilisation", Role::Viewer, get_utilisation)
        .operation(
            "getUtilisationReport",
            "Robots' time by activity, and their distances",
        )
        .takes(&PARAMS);
    routes
        .get("/reports/waiting", Role::Viewer, get_waiting)
        .operation(
            "getWaitingReport",
            "Where robots waited, how long, and for whom",
        )
        .takes(&PARAMS);
    routes
        .get("/reports/faults", Role::Viewer, get_faults)
        .operation("getFaultReport", "Failures and alerts by cause")
        .takes(&PARAMS);
    routes
        .get("/tasks/{id}/timeline", Role::Viewer, get_timeline)
        .operation("getTaskTimeline", "Why it took as long as it did");
}

async fn get_throughput(call: Call) -> Result<ReportAnswer<ThroughputReport>> {
    answer(&call, ReportKind::Throughput).await
}

async fn get_utilisation(call: Call) -> Result<ReportAnswer<UtilisationReport>> {
    answer(&call, ReportKind::Utilisation).await
}

async fn get_waiting(call: Call) -> Result<ReportAnswer<WaitingReport>> {
    answer(&call, ReportKind::Waiting).await
}

async fn get_faults(call: Call) -> Result<ReportAnswer<FaultReport>> {
    answer(&call, ReportKind::Faults).await
}

async fn get_timeline(call: Call) -> Result<Reply<Timeline>> {
    let timeline = call.history().timeline(call.scope(), call.id()?).await?;
    Ok(Reply::new(timeline))
}

async fn answer<Shape>(call: &Call, kind: ReportKind) -> Result<ReportAnswer<Shape>> {
    let time_zone = match call.query_text("timeZone") {
        Some(name) => Tz::from_str_insensitive(name)
            .map_err(|_| Problem::parameter("timeZone", "expected a zone such as Europe/Berlin"))?,
        None => Tz::UTC,
    };
    let request = ReportRequest {
        kind,
        from: local_time(call, "from", time_zone)?,
        to: local_time(call, "to", time_zone)?,
        map: call.query_value("map")?,
        group_by: call.query_value("groupBy")?,
        time_zone,
    };
    let report = call.history().report(call.scope(), &request).await?;
    Ok(ReportAnswer {
        report,
        csv_name: (call.query_text("format") == Some("csv")).then(|| format!("{kind}.csv")),
        shape: PhantomData,
    })
}

fn local_time(call: &Call, name: &str, time_zone: Tz) -> Result<Option<DateTime>> {
    let Some(text) = call.query_text(name).filter(|_| time_zone != Tz::UTC) else {
        return call.query_time(name);
    };
    let moment =
        Moment::parse(text, &time_zone, now()).map_err(|error| Problem::parameter(name, error))?;
    Ok(Some(moment.time))
}

/// `Shape` is which of the reports it is, for the OpenAPI document.
struct ReportAnswer<Shape> {
    report: Report,
    /// Present if it is wanted as a file.
    csv_name: Option<String>,
    shape: PhantomData<fn() -> Shape>,
}

impl<Shape: ToSchema> Answer for ReportAnswer<Shape> {
    fn content(schemas: &mut Schemas) -> Value {
        json!({"application/json": {"schema": schemas.reference_to::<Shape>()}, "text/csv": {}})
    }

    fn into_response(self) -> Result<Response> {
        let Some(file_name) = self.csv_name else {
            return json_response(&self.report);
        };
        let download = Download {
            file_name,
            media_type: "text/csv; charset=utf-8",
            body: self.report.to_csv().map_err(Problem::internal)?.into(),
        };
        download.into_response()
    }
}
