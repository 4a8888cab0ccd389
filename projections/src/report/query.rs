//! Fills a report's sheet from a ledger.

use chrono::TimeDelta;
use futures::{TryStreamExt, future::BoxFuture};
use retrace_domain::{
    DateTime, MapVersionId, TaskId,
    activity::RobotActivity,
    report::{Entry, Grain, GroupBy, Period, Reported, Sheet},
};
use sqlx::{Postgres, Transaction};

use super::{Dimension, Ledger, LedgerTables, spec_of, text_of};
use crate::{Result, Views};

/// A report of no more than this is made from single entries, so its percentiles are exact.
const LONGEST_EXACT_PERIOD: TimeDelta = TimeDelta::hours(48);

/// Which entries count. `None` does not restrict.
#[derive(Clone, Default)]
pub struct ReportFilter {
    pub maps: Option<Vec<MapVersionId>>,
    pub robots: Option<Vec<String>>,
}

/// Periods, as the arrays that a query takes.
#[derive(Default)]
struct Pieces {
    grains: Vec<String>,
    periods: Vec<Period>,
}

#[derive(sqlx::FromRow)]
struct TallyRow {
    start: DateTime,
    key: String,
    tally: String,
}

impl ReportFilter {
    pub fn admits(&self, entry: &Entry) -> bool {
        let is_on =
            |maps: &Vec<MapVersionId>| entry.map_version_id.is_some_and(|id| maps.contains(&id));
        let is_of = |robots: &Vec<String>| robots.contains(&text_of(entry.robot_id.as_ref()));
        self.maps.as_ref().is_none_or(is_on) && self.robots.as_ref().is_none_or(is_of)
    }

    fn map_ids(&self) -> Option<Vec<String>> {
        Some(
            self.maps
                .as_ref()?
                .iter()
                .map(ToString::to_string)
                .collect(),
        )
    }

    /// That of the tallies which can answer, if any can.
    fn dimension_for(&self, group_by: GroupBy) -> Option<Dimension> {
        match (group_by, &self.robots) {
            (GroupBy::Point, Some(_)) => None,
            (GroupBy::Point, None) => Some(Dimension::Place),
            (GroupBy::Robot, _) | (GroupBy::Hour | GroupBy::Day, Some(_)) => Some(Dimension::Robot),
            (GroupBy::Hour | GroupBy::Day, None) => Some(Dimension::Fleet),
        }
    }
}

impl Views {
    /// Adds all that the ledger of tasks or of alerts has for a sheet.
    pub async fn add_to_sheet<E: Ledger>(
        &self,
        sheet: &mut Sheet,
        filter: &ReportFilter,
    ) -> Result<()> {
        self.until_fresh(spec_of::<E>()).await?;
        let mut reader = LedgerReader::begin(self, E::TABLES).await?;
        reader.fill(sheet, filter).await
    }

    /// The same for activities, with what each robot is still doing.
    pub fn add_activities_to_sheet<'a>(
        &'a self,
        sheet: &'a mut Sheet,
        filter: &'a ReportFilter,
        now: DateTime,
    ) -> BoxFuture<'a, Result<()>> {
        Box::pin(async move {
            let mut reader = self.read_activities().await?;
            for entry in reader.running_activities(now).await? {
                if filter.admits(&entry) {
                    sheet.add_entry(&entry);
                }
            }
            reader.fill(sheet, filter).await
        })
    }

    /// The spans in which a task's robot has waited, in order.
    pub fn waits_of(&self, task_id: TaskId, now: DateTime) -> BoxFuture<'_, Result<Vec<Entry>>> {
        Box::pin(async move {
            let mut reader = self.read_activities().await?;
            let stored: Vec<String> = sqlx::query_scalar(
                "SELECT entry FROM read.activity_entries WHERE waiter = $1 ORDER BY at",
            )
            .bind(task_id.to_string())
            .fetch_all(&mut *reader.snapshot)
            .await?;

            let mut waits: Vec<Entry> = Vec::new();
            for entry in stored {
                waits.push(serde_json::from_str(&entry)?);
            }
            let running = reader.running_activities(now).await?.into_iter();
            waits.extend(running.filter(|entry| entry.waiting_task() == Some(task_id)));
            Ok(waits)
        })
    }

    async fn read_activities(&self) -> Result<LedgerReader> {
        self.until_fresh(spec_of::<RobotActivity>()).await?;
        LedgerReader::begin(self, RobotActivity::TABLES).await
    }
}

/// It reads from one snapshot, so that no span counts both as running and as ended.
struct LedgerReader {
    snapshot: Transaction<'static, Postgres>,
    tables: LedgerTables,
}

impl LedgerReader {
    async fn begin(views: &Views, tables: LedgerTables) -> Result<Self> {
        // The locks come before the snapshot, so that no rebuild can swap the tables under it.
        let begin = format!(
            "BEGIN ISOLATION LEVEL REPEATABLE READ READ ONLY;
             SET LOCAL idle_in_transaction_session_timeout = '1min';
             LOCK read.{}, read.{}, read.{} IN ACCESS SHARE MODE",
            tables.open, tables.entries, tables.tallies
        );
        let snapshot = views.log.pool().begin_with(begin).await?;
        Ok(Self { snapshot, tables })
    }

    async fn running_activities(&mut self, now: DateTime) -> Result<Vec<Entry>> {
        let states: Vec<String> = sqlx::query_scalar("SELECT state FROM read.activity_ledger")
            .fetch_all(&mut *self.snapshot)
            .await?;
        let mut entries = Vec::new();
        for state in states {
            let activity: RobotActivity = serde_json::from_str(&state)?;
            entries.extend(activity.running_entry(now));
        }
        Ok(entries)
    }

    fn fill<'a>(
        &'a mut self,
        sheet: &'a mut Sheet,
        filter: &'a ReportFilter,
    ) -> BoxFuture<'a, Result<()>> {
        Box::pin(async move {
            let length: TimeDelta = sheet.periods().iter().map(|period| period.length()).sum();
            let dimension = filter.dimension_for(sheet.group_by());
            let dimension = dimension.filter(|_| length > LONGEST_EXACT_PERIOD);
            let grains = dimension.map_or(&[][..], Dimension::grains);

            let mut tallied = Pieces::default();
            let mut edges = Vec::new();
            for (grain, period) in sheet
                .periods()
                .iter()
                .flat_map(|period| period.pieces(grains))
            {
                match grain {
                    Some(grain) => {
                        tallied.grains.push(grain.to_string());
                        tallied.periods.push(period);
                    }
                    None => edges.push(period),
                }
            }

            if let Some(dimension) = dimension {
                self.add_tallies(sheet, filter, dimension, &tallied).await?;
            }
            self.add_entries(sheet, filter, &edges).await
        })
    }

    async fn add_tallies(
        &mut self,
        sheet: &mut Sheet,
        filter: &ReportFilter,
        dimension: Dimension,
        pieces: &Pieces,
    ) -> Result<()> {
        // The offset makes each piece a search of the index, whatever the statistics say.
        let sql = format!(
            "SELECT found.*
               FROM unnest($1::text[], $2::timestamptz[], $3::timestamptz[]) piece (grain, first, after_last)
              CROSS JOIN LATERAL (SELECT start, key, tally FROM read.{}
                                   WHERE dimension = $4 AND grain = piece.grain
                                     AND start >= piece.first AND start < piece.after_last
                                     AND ($5::text[] IS NULL OR map = ANY($5))
                                     AND ($6::text[] IS NULL OR key = ANY($6))
                                  OFFSET 0) found",
            self.tables.tallies
        );
        let mut rows = sqlx::query_as(&sql)
            .bind(&pieces.grains)
            .bind(Vec::from_iter(
                pieces.periods.iter().map(|period| period.from),
            ))
            .bind(Vec::from_iter(
                pieces.periods.iter().map(|period| period.to),
            ))
            .bind(dimension.to_string())
            .bind(filter.map_ids())
            .bind(&filter.robots)
            .persistent(false)
            .fetch(&mut *self.snapshot);

        while let Some(TallyRow { start, key, tally }) = rows.try_next().await? {
            let robot_id = key.parse().ok().filter(|_| dimension == Dimension::Robot);
            let place_id = key.parse().ok().filter(|_| dimension == Dimension::Place);
            sheet.add_tally(
                start,
                robot_id.as_ref(),
                place_id,
                &serde_json::from_str(&tally)?,
            );
        }
        Ok(())
    }

    async fn add_entries(
        &mut self,
        sheet: &mut Sheet,
        filter: &ReportFilter,
        periods: &[Period],
    ) -> Result<()> {
        let sql = format!(
            "SELECT piece.number, found.entry
               FROM unnest($1::timestamptz[], $2::timestamptz[]) WITH ORDINALITY piece (first, after_last, number)
              CROSS JOIN LATERAL (SELECT entry FROM read.{}
                                   WHERE at >= piece.first AND at < piece.after_last
                                     AND ($3::text[] IS NULL OR map = ANY($3))
                                     AND ($4::text[] IS NULL OR robot = ANY($4))
                                  OFFSET 0) found",
            self.tables.entries
        );
        // A span that reaches into a period has begun in the same hour.
        let firsts: Vec<DateTime> = periods
            .iter()
            .map(|period| Grain::Hour.floor(period.from))
            .collect();
        let mut rows = sqlx::query_as::<_, (i64, String)>(&sql)
            .bind(firsts)
            .bind(Vec::from_iter(periods.iter().map(|period| period.to)))
            .bind(filter.map_ids())
            .bind(&filter.robots)
            .persistent(false)
            .fetch(&mut *self.snapshot);

        while let Some((number, entry)) = rows.try_next().await? {
            let entry: Entry = serde_json::from_str(&entry)?;
            if let Some(part) = entry.within(periods[number as usize - 1]) {
                sheet.add_entry(&part);
            }
        }
        Ok(())
    }
}
