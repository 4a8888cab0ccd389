//! What every aggregate gets with no code of its own: a list, a GET with `asOf`, and its events.

use retrace_domain::{DateTime, Entity, Refusal, Root, user::Role};
use retrace_eventlog::{Event, EventFilter, Log};
use retrace_projections::{Listed, Match, Query};
use retrace_replay_tools::{EventRecord, LogPoint};
use retrace_workflows::{Fleet, Versioned};
use serde::Serialize;
use utoipa::ToSchema;

use crate::http::{Call, Handler, List, Param, Reply, Result, Route, Routes};

pub(crate) trait Resource: Listed {
    /// The path of its list, such as `/tasks`.
    const PATH: &'static str;

    /// How it looks in a response.
    type View: Serialize + ToSchema + Send + From<Self>;

    /// The views of some of them, now or at a past time. A resource overrides this if its view
    /// shows more than its own state.
    fn views(
        _fleet: &Fleet,
        entities: Vec<Self>,
        _at: Option<DateTime>,
    ) -> impl Future<Output = Result<Vec<Self::View>>> + Send {
        let views = entities.into_iter().map(Self::View::from).collect();
        std::future::ready(Ok(views))
    }
}

/// Adds the three routes by which an aggregate is read.
pub(crate) fn add_read_routes<E: Resource>(routes: &mut Routes, role: Role) {
    add_list_route::<E, _>(routes, role, list::<E>);
    add_item_routes::<E>(routes, role);
}

pub(crate) fn add_list_route<E: Resource, Input>(
    routes: &mut Routes,
    role: Role,
    handler: impl Handler<Input>,
) -> &mut Route {
    let filters: Vec<Param> = E::COLUMNS
        .iter()
        .map(|column| filter_param(column.name, column.matching))
        .collect();
    let plural = match E::TYPE.strip_suffix('y') {
        Some(stem) => format!("{stem}ies"),
        None => format!("{}s", E::TYPE),
    };
    routes
        .get(E::PATH, role, handler)
        .operation(&format!("list{plural}"), "List them, oldest first")
        .paged()
        .takes(&[Param::ORDER])
        .takes(&filters)
}

pub(crate) fn add_item_routes<E: Resource>(routes: &mut Routes, role: Role) {
    let path = E::PATH;
    let name = E::TYPE;
    routes
        .get(&format!("{path}/{{id}}"), role, get::<E>)
        .operation(&format!("get{name}"), "Get one, now or as it was")
        .takes(&[Param::AS_OF]);
    routes
        .get(&format!("{path}/{{id}}/events"), role, list_events::<E>)
        .operation(&format!("list{name}Events"), "Its events")
        .paged()
        .takes(&[Param::exact("eventType")]);
}

fn filter_param(name: &'static str, matching: Match) -> Param {
    match matching {
        Match::Word(words) => Param::words(name, words),
        Match::Substring => Param::text(name, "Any part of it, in any letter case"),
        Match::Exact | Match::Any => Param::exact(name),
    }
}

/// An aggregate as it stands now, or as it stood at the time that `asOf` asks for.
pub(crate) struct Found<E> {
    pub(crate) entity: E,
    pub(crate) sequence: i64,
    pub(crate) past_time: Option<DateTime>,
}

/// The aggregate that the path names. One that the caller may not see does not exist.
pub(crate) async fn find<E: Listed>(call: &Call) -> Result<Found<E>> {
    let id: E::Id = call.id()?;
    let not_found = || Refusal::not_found(E::TYPE, &id);

    // Who may see it is judged by how it stands now, also for the past.
    let current = call.fleet().views.get::<E>(call.scope(), &id).await?;
    let current = current.ok_or_else(not_found)?;
    let Some(as_of) = call.as_of()? else {
        return Ok(Found {
            entity: current.entity,
            sequence: current.sequence,
            past_time: None,
        });
    };

    let LogPoint { position, time } = call.history().resolve(as_of).await?;
    let log = &call.fleet().log;
    let past = log.load_at::<Root<E>>(&id.to_string(), position).await?;
    Ok(Found {
        entity: past.aggregate.into_entity().ok_or_else(not_found)?,
        sequence: past.sequence,
        past_time: Some(time),
    })
}

/// The answer to a command: the resource as it now stands.
pub(crate) async fn changed<E: Resource>(
    call: &Call,
    changed: Versioned<E>,
) -> Result<Reply<E::View>> {
    let found = Found {
        entity: changed.value,
        sequence: changed.sequence,
        past_time: None,
    };
    reply_with(call, found).await
}

/// The answer to a command that has made a resource.
pub(crate) async fn created<E: Resource>(call: &Call, new: Versioned<E>) -> Result<Reply<E::View>> {
    let path = format!("{}/{}", E::PATH, new.value.id());
    let reply = changed(call, new).await?;
    Ok(reply.created_at(&path))
}

async fn reply_with<E: Resource>(call: &Call, found: Found<E>) -> Result<Reply<E::View>> {
    let robot_id = found.entity.audience().robot_id;
    call.notes().audit.robot_id = robot_id.cloned();

    let mut views = E::views(call.fleet(), vec![found.entity], found.past_time).await?;
    Ok(Reply::new(views.swap_remove(0)).with_etag(found.sequence))
}

pub(crate) async fn get<E: Resource>(call: Call) -> Result<Reply<E::View>> {
    let found = find::<E>(&call).await?;
    reply_with(&call, found).await
}

/// What the caller's filters ask for, but for those of some columns.
pub(crate) fn query_of<E: Listed>(call: &Call, except: &[&str]) -> Query {
    let mut query = Query::within(call.scope());
    for &(column, value) in E::DEFAULT_FILTERS {
        query = query.with(column, [value]);
    }
    for column in E::COLUMNS
        .iter()
        .filter(|column| !except.contains(&column.name))
    {
        query = with_callers_filter(query, call, column.name, column.matching);
    }
    query
}

pub(crate) async fn list<E: Resource>(call: Call) -> Result<List<E::View>> {
    let page = call.page()?;
    let query = query_of::<E>(&call, &[]);
    let rows = call.fleet().views.list::<E>(&query, page).await?;
    let entities = List::from_fetched(rows, page.limit, |row| row.ordinal).map(|row| row.entity);
    let views = E::views(call.fleet(), entities.items, None).await?;
    Ok(List {
        items: views,
        next_cursor: entities.next_cursor,
    })
}

fn with_callers_filter(query: Query, call: &Call, column: &'static str, matching: Match) -> Query {
    let Some(given) = call.query_text(column) else {
        return query;
    };
    match matching {
        Match::Word(_) => query.with(column, given.split(',')),
        Match::Exact | Match::Substring | Match::Any => query.with(column, [given]),
    }
}

/// It reads the log alone, so that it also works while a projection has stopped.
async fn list_events<E: Resource>(call: Call) -> Result<List<EventRecord>> {
    let id = call.id::<E::Id>()?.to_string();
    let is_visible = if E::CONFINED {
        let loaded = call.fleet().log.load::<Root<E>>(&id).await?;
        let entity = loaded.aggregate.into_entity();
        entity.is_some_and(|entity| call.scope().admits(&entity))
    } else {
        has_events(&call, E::TYPE, &id).await?
    };
    if !is_visible {
        return Err(Refusal::not_found(E::TYPE, &id).into());
    }
    page_of_events(&call, E::TYPE, id).await
}

async fn has_events(call: &Call, aggregate_type: &str, id: &str) -> Result<bool> {
    let filter = EventFilter {
        aggregate_types: vec![aggregate_type.to_owned()],
        aggregate_ids: vec![id.to_owned()],
        ..EventFilter::default()
    };
    let first = call.fleet().log.events(&filter, 1).await?;
    Ok(!first.is_empty())
}

async fn page_of_events(
    call: &Call,
    aggregate_type: &str,
    id: String,
) -> Result<List<EventRecord>> {
    let filter = EventFilter {
        aggregate_types: vec![aggregate_type.to_owned()],
        aggregate_ids: vec![id],
        ..event_filter(call)?
    };
    let limit = call.fetch_limit()?;
    let events = call.fleet().log.events(&filter, limit).await?;
    let page = List::from_fetched(events, limit, |event| event.position);
    Ok(page.map(|event| EventRecord::new(event, call.scope())))
}

/// The query parameters that every list of events takes.
pub(crate) fn event_filter(call: &Call) -> Result<EventFilter> {
    let page = call.page()?;
    Ok(EventFilter {
        after: page.cursor.unwrap_or(0),
        from: page.from,
        to: page.to,
        event_type: call.query_value("eventType")?,
        ..EventFilter::default()
    })
}

/// The aggregate just after the event. One that can't be read is left out, so that the others
/// still flow.
pub(crate) async fn state_after<E: Entity>(log: &Log, event: &Event) -> Result<Option<E>> {
    let id = &event.aggregate_id;
    // The latest state is cached, and is nearly always the one that is wanted.
    let mut loaded = log.load::<Root<E>>(id).await;
    if let Ok(latest) = &loaded
        && latest.sequence != event.sequence
    {
        loaded = log.load_at(id, event.position).await;
    }
    match loaded {
        Ok(loaded) => Ok(loaded.aggregate.into_entity()),
        Err(error) if error.is_transient() => Err(error.into()),
        Err(_) => Ok(None),
    }
}
