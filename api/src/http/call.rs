//! What a handler knows of its request.

use std::{
    collections::HashMap,
    fmt::Display,
    net::IpAddr,
    str::FromStr,
    sync::{Arc, Mutex, PoisonError},
};

use axum::http::StatusCode;
use chrono::Utc;
use retrace_domain::{DateTime, Refusal};
use retrace_eventlog::now;
use retrace_projections::{Page, Scope};
use retrace_replay_tools::{AsOf, Moment};
use retrace_workflows::{Context, Fleet};

use super::{Problem, Result};
use crate::{App, audit::Entry, auth::Principal};

const DEFAULT_LIMIT: usize = 100;
const MAX_LIMIT: usize = 1000;

/// A query parameter that a route takes. Any other is an error.
#[derive(Debug, Clone, Copy)]
pub(crate) struct Param {
    pub(crate) name: &'static str,
    pub(crate) about: &'static str,
    pub(crate) is_number: bool,
    pub(crate) words: &'static [&'static str],
}

impl Param {
    pub(crate) const fn text(name: &'static str, about: &'static str) -> Self {
        Self {
            name,
            about,
            is_number: false,
            words: &[],
        }
    }

    pub(crate) const fn number(name: &'static str, about: &'static str) -> Self {
        Self {
            is_number: true,
            ..Self::text(name, about)
        }
    }

    pub(crate) const fn word(name: &'static str, words: &'static [&'static str]) -> Self {
        Self {
            words,
            ..Self::text(name, "In any letter case")
        }
    }

    pub(crate) const AS_OF: Self = Self::text(
        "asOf",
        "A time or a log position. A time with no offset is UTC, and `15m` is 15 minutes ago",
    );
    pub(crate) const ORDER: Self = Self::word("order", &["asc", "desc"]);
    pub(crate) const SPAN: [Self; 2] = [
        Self::text("from", "The earliest time"),
        Self::text("to", "The latest time"),
    ];
    pub(crate) const PAGE: [Self; 4] = [
        Self::number("limit", "1 to 1,000. The default is 100"),
        Self::text("cursor", "The last page's `nextCursor`"),
        Self::SPAN[0],
        Self::SPAN[1],
    ];
}

/// What a handler has to add to the answer and to the audit trail.
#[derive(Default)]
pub(crate) struct Notes {
    pub(crate) zone_assumed: bool,
    pub(crate) audit: Entry,
}

pub(crate) struct Call {
    pub(crate) app: Arc<App>,
    pub(crate) context: Context,
    pub(crate) client: IpAddr,
    pub(super) principal: Option<Principal>,
    pub(super) path: HashMap<String, String>,
    pub(super) query: HashMap<String, String>,
    pub(super) notes: Arc<Mutex<Notes>>,
}

impl Call {
    pub(crate) fn fleet(&self) -> &Fleet {
        &self.app.fleet
    }

    pub(crate) fn scope(&self) -> &Scope {
        &self.context.scope
    }

    pub(crate) fn principal(&self) -> Result<&Principal> {
        self.principal.as_ref().ok_or_else(|| {
            Problem::new(StatusCode::UNAUTHORIZED, "unauthenticated", "log in first")
        })
    }

    pub(crate) fn note(&self, change: impl FnOnce(&mut Notes)) {
        change(&mut self.notes.lock().unwrap_or_else(PoisonError::into_inner));
    }

    /// A path that does not parse names nothing.
    pub(crate) fn segment<T: FromStr>(&self, name: &str) -> Result<T> {
        let text = self.path.get(name).map_or("", String::as_str);
        text.parse()
            .map_err(|_| Refusal::not_found("resource", text).into())
    }

    pub(crate) fn id<T: FromStr>(&self) -> Result<T> {
        self.segment("id")
    }

    pub(crate) fn text(&self, name: &str) -> Option<&str> {
        self.query.get(name).map(String::as_str)
    }

    pub(crate) fn param<T: FromStr<Err: Display>>(&self, name: &str) -> Result<Option<T>> {
        self.text(name)
            .map(|text| {
                text.parse()
                    .map_err(|error: T::Err| Problem::parameter(name, error.to_string()))
            })
            .transpose()
    }

    fn moment(&self, moment: Moment) -> DateTime {
        self.note(|notes| notes.zone_assumed |= moment.zone_assumed);
        moment.time
    }

    /// A time in a body.
    pub(crate) fn time_at(&self, pointer: &str, text: &str) -> Result<DateTime> {
        Ok(self.moment(
            Moment::parse(text, &Utc, now())
                .map_err(|error| Refusal::invalid(pointer, "invalid_value", error))?,
        ))
    }

    pub(crate) fn time(&self, name: &str) -> Result<Option<DateTime>> {
        self.text(name)
            .map(|text| {
                Ok(self.moment(
                    Moment::parse(text, &Utc, now())
                        .map_err(|error| Problem::parameter(name, error))?,
                ))
            })
            .transpose()
    }

    pub(crate) fn as_of(&self) -> Result<Option<AsOf>> {
        let as_of = self
            .text("asOf")
            .map(|text| AsOf::parse(text, &Utc, now()))
            .transpose()
            .map_err(|error| Problem::parameter("asOf", error))?;
        if let Some(AsOf::Time(moment)) = as_of {
            self.moment(moment);
        }
        Ok(as_of)
    }

    /// One more than the caller asked for, so that [`super::List::page`] can tell whether there is a next page.
    pub(crate) fn limit(&self) -> Result<usize> {
        match self.param("limit")?.unwrap_or(DEFAULT_LIMIT) {
            limit @ 1..=MAX_LIMIT => Ok(limit + 1),
            _ => Err(Problem::parameter(
                "limit",
                format!("must be from 1 to {MAX_LIMIT}"),
            )),
        }
    }

    pub(crate) fn page(&self) -> Result<Page> {
        Ok(Page {
            cursor: self.param("cursor")?,
            limit: self.limit()?,
            newest_first: self.text("order") == Some("desc"),
            from: self.time("from")?,
            to: self.time("to")?,
        })
    }
}
