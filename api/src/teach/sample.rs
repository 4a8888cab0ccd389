//! A teach session's samples: its robot's state reports while it recorded. They are read from the
//! log of robots' messages, and not stored a second time.

use retrace_domain::{DateTime, TeachSessionId, robot::Report, teach::TeachSession, user::Role};
use retrace_replay_tools::{Direction, History, Message, MessageQuery};
use serde::Serialize;
use serde_json::Value;
use utoipa::ToSchema;

use crate::{
    http::{Call, List, Result, Routes},
    resource,
};

pub(super) fn add_routes(routes: &mut Routes) {
    routes
        .get("/teach/sessions/{id}/samples", Role::Viewer, list)
        .operation(
            "listTeachSamples",
            "The robot's state reports while it recorded",
        )
        .paged();
}

#[derive(Serialize, ToSchema)]
#[serde(rename_all = "camelCase")]
struct TeachSample {
    teach_sample_id: String,
    teach_session_id: TeachSessionId,
    ts: DateTime,
    subject: String,
    raw: Value,
}

async fn list(call: Call) -> Result<List<TeachSample>> {
    let session = resource::find::<TeachSession>(&call).await?.entity;
    let limit = call.fetch_limit()?;
    let from = call.query_time("from")?;
    let to = call.query_time("to")?;
    let mut query = MessageQuery {
        robot_id: session.robot_id.to_string(),
        after: call.query_value("cursor")?,
        direction: Some(Direction::In),
        ..MessageQuery::default()
    };

    // A session that was stopped and started again has recorded in several spans of time.
    let mut reports = Vec::new();
    for &(started_at, stopped_at) in &session.spans {
        query.from = from.max(Some(started_at));
        query.to = [to, stopped_at].into_iter().flatten().min();
        add_state_reports(call.history(), &mut query, limit, &mut reports).await?;
    }

    let page = List::from_fetched(reports, limit, |message| message.cursor);
    Ok(page.map(|message| TeachSample {
        teach_sample_id: message.cursor.to_string(),
        teach_session_id: session.teach_session_id,
        ts: message.timestamp,
        subject: message.subject,
        raw: message.payload.unwrap_or_default(),
    }))
}

/// Reads on until there are `limit` reports or no more messages, and moves the query's cursor.
async fn add_state_reports(
    history: &History,
    query: &mut MessageQuery,
    limit: usize,
    reports: &mut Vec<Message>,
) -> Result<()> {
    let read_report = history.views.reader();
    while reports.len() < limit {
        let messages = history.messages(query, limit).await?;
        let is_last_batch = messages.len() < limit;
        for message in messages {
            query.after = Some(message.cursor);
            if let Some(Report::State(_)) = read_report(&message.subject, &message.body) {
                reports.push(message);
            }
        }
        if is_last_batch {
            break;
        }
    }
    Ok(())
}
