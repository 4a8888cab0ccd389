//! What a handler knows of its request.

use std::{
    collections::HashMap,
    fmt::Display,
    net::IpAddr,
    str::FromStr,
    sync::{Arc, Mutex, MutexGuard, PoisonError},
};

use axum::http::StatusCode;
use chrono::Utc;
use retrace_domain::{DateTime, Refusal};
use retrace_eventlog::now;
use retrace_projections::{Page, Scope};
use retrace_replay_tools::{AsOf, History, Moment};
use retrace_workflows::{Context, Fleet, PendingAudit};

use super::{Param, Problem, Result, headers::EventStreamRequest};
use crate::{App, audit::AuditEntry, auth::Principal};

const DEFAULT_PAGE_SIZE: usize = 100;
const MAX_PAGE_SIZE: usize = 1000;

pub(crate) struct Call {
    pub(crate) app: Arc<App>,
    /// Who asks, and on what terms. Every use case takes it.
    pub(crate) context: Context,
    pub(crate) client_address: IpAddr,
    /// Present if the client asks for server-sent events.
    pub(crate) event_stream: Option<EventStreamRequest>,
    pub(super) principal: Option<Principal>,
    pub(super) path: HashMap<String, String>,
    pub(super) query: HashMap<&'static str, String>,
    pub(super) notes: SharedNotes,
}

/// What a handler has to add to the response's headers and to the audit trail.
#[derive(Default)]
pub(crate) struct Notes {
    /// A time was given with no offset, and was read as UTC.
    pub(super) is_zone_assumed: bool,
    pub(crate) audit: AuditEntry,
    pub(super) pending_audit: Option<Arc<PendingAudit>>,
}

/// The handler consumes its call, and the notes are needed after that, also when it has failed.
#[derive(Clone, Default)]
pub(super) struct SharedNotes(Arc<Mutex<Notes>>);

impl SharedNotes {
    pub(super) fn lock(&self) -> MutexGuard<'_, Notes> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

impl Call {
    pub(crate) fn fleet(&self) -> &Fleet {
        &self.app.fleet
    }

    pub(crate) fn history(&self) -> &History {
        &self.app.history
    }

    /// The robots that the caller may see.
    pub(crate) fn scope(&self) -> &Scope {
        &self.context.scope
    }

    pub(crate) fn principal(&self) -> Result<&Principal> {
        self.principal.as_ref().ok_or_else(|| {
            Problem::new(StatusCode::UNAUTHORIZED, "unauthenticated", "log in first")
        })
    }

    pub(crate) fn notes(&self) -> MutexGuard<'_, Notes> {
        self.notes.lock()
    }

    /// The `{id}` in the path.
    pub(crate) fn id<T: FromStr>(&self) -> Result<T> {
        self.path_segment("id")
    }

    /// A segment that does not parse names nothing, so the answer is "not found".
    pub(crate) fn path_segment<T: FromStr>(&self, name: &str) -> Result<T> {
        let text = self.path.get(name).map_or("", String::as_str);
        text.parse()
            .map_err(|_| Refusal::not_found("resource", text).into())
    }

    pub(crate) fn query_text(&self, name: &str) -> Option<&str> {
        self.query.get(name).map(String::as_str)
    }

    pub(crate) fn query_value<T: FromStr<Err: Display>>(&self, name: &str) -> Result<Option<T>> {
        let Some(text) = self.query_text(name) else {
            return Ok(None);
        };
        match text.parse() {
            Ok(value) => Ok(Some(value)),
            Err(error) => Err(Problem::parameter(name, error.to_string())),
        }
    }

    pub(crate) fn query_time(&self, name: &str) -> Result<Option<DateTime>> {
        let Some(text) = self.query_text(name) else {
            return Ok(None);
        };
        let moment =
            Moment::parse(text, &Utc, now()).map_err(|error| Problem::parameter(name, error))?;
        self.note_zone_of(moment);
        Ok(Some(moment.time))
    }

    /// Reads a time that stands in the body, at this JSON pointer.
    pub(crate) fn body_time(&self, pointer: &str, text: &str) -> Result<DateTime> {
        let moment = Moment::parse(text, &Utc, now())
            .map_err(|error| Refusal::invalid(pointer, "invalid_value", error))?;
        self.note_zone_of(moment);
        Ok(moment.time)
    }

    pub(crate) fn optional_body_time(
        &self,
        pointer: &str,
        text: Option<&str>,
    ) -> Result<Option<DateTime>> {
        text.map(|text| self.body_time(pointer, text)).transpose()
    }

    /// The past moment that the caller asks about, if any.
    pub(crate) fn as_of(&self) -> Result<Option<AsOf>> {
        let name = Param::AS_OF.name;
        let Some(text) = self.query_text(name) else {
            return Ok(None);
        };
        let as_of =
            AsOf::parse(text, &Utc, now()).map_err(|error| Problem::parameter(name, error))?;
        if let AsOf::Time(moment) = as_of {
            self.note_zone_of(moment);
        }
        Ok(Some(as_of))
    }

    fn note_zone_of(&self, moment: Moment) {
        if moment.zone_assumed {
            self.notes().is_zone_assumed = true;
        }
    }

    /// How many items to fetch for a page. It is one more than the caller asked for, which shows
    /// whether there is a next page.
    pub(crate) fn fetch_limit(&self) -> Result<usize> {
        let page_size = self.query_value("limit")?.unwrap_or(DEFAULT_PAGE_SIZE);
        if !(1..=MAX_PAGE_SIZE).contains(&page_size) {
            let detail = format!("must be from 1 to {MAX_PAGE_SIZE}");
            return Err(Problem::parameter("limit", detail));
        }
        Ok(page_size + 1)
    }

    /// The page that the caller asks for. Its `limit` is the [`Self::fetch_limit`].
    pub(crate) fn page(&self) -> Result<Page> {
        Ok(Page {
            cursor: self.query_value("cursor")?,
            limit: self.fetch_limit()?,
            newest_first: self.query_text("order") == Some("desc"),
            from: self.query_time("from")?,
            to: self.query_time("to")?,
        })
    }
}
