//! What every aggregate gets with no code of its own: a list, a GET with `asOf`, and its events.

use retrace_domain::{DateTime, Refusal, Root, user::Role};
use retrace_eventlog::EventFilter;
use retrace_projections::{Listed, Match, Query};
use retrace_replay_tools::EventRecord;
use retrace_workflows::{Fleet, Versioned};
use serde::Serialize;
use utoipa::ToSchema;

use crate::http::{Call, List, Param, Reply, Result, Routes};

pub(crate) trait Resource: Listed {
    const PATH: &'static str;
    type View: Serialize + ToSchema + Send + From<Self>;

    /// How some of them look, now or at a past time.
    fn present(
        _: &Fleet,
        entities: Vec<Self>,
        _: Option<DateTime>,
    ) -> impl Future<Output = Result<Vec<Self::View>>> + Send {
        async { Ok(entities.into_iter().map(Into::into).collect()) }
    }
}

impl Routes {
    pub(crate) fn resource<E: Resource>(&mut self, role: Role) {
        let (path, name) = (E::PATH, E::TYPE);
        let filters = E::COLUMNS.iter().map(|column| match column.matching {
            Match::Word(words) => Param::word(column.name, words),
            Match::Part => Param::text(column.name, "Any part of it, in any letter case"),
            Match::Exact | Match::Any => Param::text(column.name, "An exact match"),
        });
        self.plain(
            role,
            &format!("GET {path} list{name}s List them, oldest first"),
            list::<E>,
        )
        .paged()
        .takes([Param::ORDER])
        .takes(filters);
        self.plain(
            role,
            &format!("GET {path}/{{id}} get{name} Get one, now or as it was"),
            get::<E>,
        )
        .takes([Param::AS_OF]);
        self.plain(
            role,
            &format!("GET {path}/{{id}}/events list{name}Events Its events"),
            events::<E>,
        )
        .paged()
        .takes([Param::text("eventType", "An exact match")]);
    }
}

/// The aggregate that the path names, and the past time at which it stood so, if `asOf` asks for one.
pub(crate) async fn find_at<E: Listed>(call: &Call) -> Result<(Versioned<E>, Option<DateTime>)> {
    let id: E::Id = call.id()?;
    let missing = || Refusal::not_found(E::TYPE, &id);
    // Who may see it is judged by how it stands now.
    let row = call
        .fleet()
        .views
        .get::<E>(call.scope(), &id)
        .await?
        .ok_or_else(missing)?;
    let Some(as_of) = call.as_of()? else {
        return Ok((
            Versioned {
                value: row.entity,
                sequence: row.sequence,
            },
            None,
        ));
    };
    let (position, time) = call.app.history.resolve(as_of).await?;
    let past = call
        .fleet()
        .log
        .load_at::<Root<E>>(&id.to_string(), position)
        .await?;
    Ok((
        Versioned {
            value: past.aggregate.0.ok_or_else(missing)?,
            sequence: past.sequence,
        },
        Some(time),
    ))
}

pub(crate) async fn find<E: Listed>(call: &Call) -> Result<E> {
    Ok(find_at(call).await?.0.value)
}

async fn present<E: Resource>(
    call: &Call,
    Versioned { value, sequence }: Versioned<E>,
    at: Option<DateTime>,
) -> Result<Reply<E::View>> {
    call.note(|notes| notes.audit.robot_id = value.audience().0.cloned());
    Ok(Reply::new(
        E::present(call.fleet(), vec![value], at)
            .await?
            .swap_remove(0),
    )
    .tagged(sequence))
}

/// A command's answer: the resource as it now stands.
pub(crate) async fn changed<E: Resource>(
    call: &Call,
    outcome: retrace_workflows::Result<Versioned<E>>,
) -> Result<Reply<E::View>> {
    present(call, outcome?, None).await
}

pub(crate) async fn created<E: Resource>(
    call: &Call,
    outcome: retrace_workflows::Result<Versioned<E>>,
) -> Result<Reply<E::View>> {
    let new = outcome?;
    let path = format!("{}/{}", E::PATH, new.value.id());
    Ok(present(call, new, None).await?.created(path))
}

async fn get<E: Resource>(call: Call) -> Result<Reply<E::View>> {
    let (found, at) = find_at::<E>(&call).await?;
    present(&call, found, at).await
}

async fn list<E: Resource>(call: Call) -> Result<List<E::View>> {
    let (page, mut query) = (call.page()?, Query::within(call.scope()));
    for &(column, value) in E::DEFAULT_FILTERS {
        query = query.with(column, [value]);
    }
    for (column, text) in E::COLUMNS
        .iter()
        .filter_map(|column| Some((column, call.text(column.name)?)))
    {
        query = if matches!(column.matching, Match::Word(_)) {
            query.with(column.name, text.split(','))
        } else {
            query.with(column.name, [text])
        };
    }
    let List { items, next_cursor } = List::page(
        call.fleet().views.list::<E>(&query, page).await?,
        page.limit,
        |row| row.ordinal,
    )
    .map(|row| row.entity);
    Ok(List {
        items: E::present(call.fleet(), items, None).await?,
        next_cursor,
    })
}

pub(crate) fn event_filter(call: &Call) -> Result<EventFilter> {
    let page = call.page()?;
    Ok(EventFilter {
        after: page.cursor.unwrap_or(0),
        from: page.from,
        to: page.to,
        event_type: call.param("eventType")?,
        ..EventFilter::default()
    })
}

async fn events<E: Resource>(call: Call) -> Result<List<EventRecord>> {
    let id: E::Id = call.id()?;
    // From the log alone, so that it also works while a projection has stopped.
    let log = &call.fleet().log;
    let visible = match E::CONFINED {
        true => log
            .load::<Root<E>>(&id.to_string())
            .await?
            .aggregate
            .0
            .is_some_and(|entity| call.scope().admits(&entity)),
        false => !log
            .events(
                &EventFilter {
                    aggregate_ids: vec![id.to_string()],
                    ..EventFilter::of_type(E::TYPE, 0)
                },
                1,
            )
            .await?
            .is_empty(),
    };
    if !visible {
        return Err(Refusal::not_found(E::TYPE, &id).into());
    }
    let filter = EventFilter {
        aggregate_types: vec![E::TYPE.into()],
        aggregate_ids: vec![id.to_string()],
        ..event_filter(&call)?
    };
    Ok(List::page(
        call.fleet().log.events(&filter, call.limit()?).await?,
        call.limit()?,
        |event| event.position,
    )
    .map(|event| EventRecord::new(event, call.scope())))
}
