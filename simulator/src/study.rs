//! Runs a study: the same orders on each of its fleets, with the reports of each run.

use std::{collections::HashMap, ops::ControlFlow};

use chrono::TimeDelta;
use rand::{RngExt, SeedableRng, rngs::SmallRng, seq::IndexedRandom};
use retrace_domain::{
    ElementId, Entity, Reason, Refusal, Stamp, Stamped,
    activity::RobotActivity,
    alert::Alert,
    map::{Element, MapName},
    policy::MapPolicy,
    report::{Entry, Frame, GroupBy, Period, Reported, Sheet, WaitingReport},
    study::{Demand, FleetResult, ReplayedOrder, Setup},
    task::{Command, Event, NewTask, Task, TaskParameters, TaskType},
};

use crate::{
    Scenario, Site, Workload, duration_of, log::StoredEvent, site::MAP_NAME, world::World,
};

/// The robots are switched on this long before the first order, so that all are known by then.
const WARM_UP: TimeDelta = TimeDelta::seconds(10);
/// Progress is reported, and memory freed, once in this much simulated time.
const STRIDE: TimeDelta = TimeDelta::seconds(10);
/// A result names this many of the places where robots waited longest.
const MAX_WAITING_PLACES: usize = 100;
const SECONDS_PER_HOUR: f64 = 3600.0;

/// The same setup always gives the same results. `report_progress` gets a share from 0 to 1, and
/// can break the study off, which then has no results.
pub fn run_study(
    setup: &Setup,
    report_progress: &dyn Fn(f64) -> ControlFlow<()>,
) -> Result<Option<Vec<FleetResult>>, Refusal> {
    let site = site_of(setup);
    let orders = match &setup.demand {
        Demand::PerHour(per_hour) => made_up_orders(&site, setup, *per_hour)?,
        Demand::Replay(replay) => replay.orders.clone(),
    };

    // A run takes about as long as it has robots.
    let all_robots = f64::from(setup.fleet_sizes.iter().sum::<u32>());
    let mut robots_done = 0.0;
    let mut results = Vec::new();
    for &robots in &setup.fleet_sizes {
        let mut run = Run::begin(&site, setup, robots)?;
        let of_run =
            |share: f64| report_progress((robots_done + share * f64::from(robots)) / all_robots);
        if run.work_on(&orders, &of_run).is_break() {
            return Ok(None);
        }
        results.push(run.finish(orders.len()));
        robots_done += f64::from(robots);
    }
    Ok(Some(results))
}

/// The simulator has no library of missions, so each station is a plain pick and drop.
fn site_of(setup: &Setup) -> Site {
    let mut elements = Vec::new();
    for (&id, element) in setup.map.elements() {
        let mut element = element.clone();
        if let Element::Point(point) = &mut element {
            point.pick_mission = None;
            point.drop_mission = None;
        }
        elements.push((id, element));
    }
    Site::unchanging(elements)
}

/// They come independently of each other, between any two points of work, or else any two nodes.
fn made_up_orders(
    site: &Site,
    setup: &Setup,
    per_hour: f64,
) -> Result<Vec<ReplayedOrder>, Refusal> {
    let places = if site.work_points.len() >= 2 {
        &site.work_points
    } else {
        &site.stations
    };
    if places.len() < 2 {
        let detail = "the map has no two places to carry a load between";
        return Err(Refusal::invalid("/mapVersionId", "invalid_value", detail));
    }

    let mut random = SmallRng::seed_from_u64(!setup.seed);
    let seconds = setup.period.length().as_seconds_f64();
    let count = (per_hour * seconds / SECONDS_PER_HOUR).round() as usize;
    let mut orders = Vec::new();
    for _ in 0..count {
        let at = setup.period.from + duration_of(random.random_range(0.0..seconds));
        let mut ends = places.sample(&mut random, 2).copied();
        orders.push(ReplayedOrder {
            at,
            task_type: TaskType::PickDrop,
            parameters: TaskParameters {
                from_point_id: ends.next(),
                to_point_id: ends.next(),
                ..TaskParameters::default()
            },
            priority: 0,
            deadline_at: None,
            robot_number: None,
        });
    }
    orders.sort_by_key(|order| order.at);
    Ok(orders)
}

/// One fleet at work.
struct Run<'a> {
    setup: &'a Setup,
    world: World<'a>,
    tasks: Bookkeeper<Task>,
    activities: Bookkeeper<RobotActivity>,
    alerts: Bookkeeper<Alert>,
    sheets: Sheets,
}

struct Sheets {
    throughput: Sheet,
    utilisation: Sheet,
    waiting: Sheet,
    faults: Sheet,
}

impl<'a> Run<'a> {
    fn begin(site: &'a Site, setup: &'a Setup, robots: u32) -> Result<Self, Refusal> {
        let scenario = Scenario {
            workload: Workload::Given {
                drains_batteries: setup.policy.charging.is_some(),
            },
            ..Scenario::undisturbed(setup.seed, robots as usize, 0.0)
        };
        let mut world = World::new(site, scenario, setup.period.from - WARM_UP);
        if world.robots.len() < scenario.robots {
            let detail = format!("the map has room for only {} robots", world.robots.len());
            return Err(Refusal::invalid("/robots", "limit_exceeded", detail));
        }

        world.activate(site.first_version());
        let policy = MapPolicy::set(MapName::new(MAP_NAME), setup.policy)?;
        world.request(|transaction| transaction.create::<MapPolicy>(policy));
        if let Demand::Replay(replay) = &setup.demand {
            for (&pin, plan) in &replay.plans {
                let mut plan = plan.clone();
                plan.taught_on.clear();
                world.log.fleet.add_plan(pin, plan);
            }
        }

        Ok(Self {
            setup,
            world,
            tasks: Bookkeeper::default(),
            activities: Bookkeeper::default(),
            alerts: Bookkeeper::default(),
            sheets: Sheets::covering(setup.period)?,
        })
    }

    fn work_on(
        &mut self,
        orders: &[ReplayedOrder],
        report_progress: &dyn Fn(f64) -> ControlFlow<()>,
    ) -> ControlFlow<()> {
        let period = self.setup.period;
        let mut coming = orders.iter().peekable();
        let mut stride_ends_at = self.world.now;
        while self.world.now < period.to {
            while let Some(order) = coming.next_if(|order| order.at <= self.world.now) {
                self.place(order);
            }
            self.world.advance();
            self.keep_books();

            let now = self.world.now;
            if now >= stride_ends_at {
                stride_ends_at = now + STRIDE;
                self.world.log.forget_the_past(now);
                let share = (now - period.from).as_seconds_f64() / period.length().as_seconds_f64();
                report_progress(share.clamp(0.0, 1.0))?;
            }
        }
        ControlFlow::Continue(())
    }

    fn place(&mut self, order: &ReplayedOrder) {
        let robots = &self.world.robots;
        let robot_id = order
            .robot_number
            .map(|number| robots[number % robots.len()].id.clone());
        let map_version_id = order
            .task_type
            .needs_a_map()
            .then(|| self.world.site.first_version());
        self.world.request(|transaction| {
            let task_id = transaction.new_id();
            transaction.create::<Task>(Event::TaskCreated(NewTask {
                robot_id,
                map_version_id,
                priority: order.priority,
                deadline_at: order.deadline_at,
                ..NewTask::new(
                    task_id,
                    order.task_type,
                    order.parameters.clone(),
                    task_id.to_string(),
                )
            }))?;
            transaction.change_task(task_id, Command::Wait(Reason::dispatching()))
        });
    }

    fn keep_books(&mut self) {
        self.world.log.new_states.clear();
        for event in std::mem::take(&mut self.world.log.new_events) {
            let entries = match event.aggregate_type {
                Task::TYPE => self.tasks.read(event),
                RobotActivity::TYPE => self.activities.read(event),
                Alert::TYPE => self.alerts.read(event),
                _ => Vec::new(),
            };
            entries.iter().for_each(|entry| self.sheets.add(entry));
        }
    }

    fn finish(mut self, order_count: usize) -> FleetResult {
        self.world.close_activities();
        self.keep_books();
        self.sheets
            .waiting
            .name_places(self.names_of(self.sheets.waiting.place_ids()));

        let open_tasks = self.tasks.open.values();
        FleetResult {
            robots: self.world.robots.len() as u32,
            orders: order_count,
            unfinished_orders: open_tasks.filter(|task| task.origin().is_none()).count(),
            skipped_orders: match &self.setup.demand {
                Demand::PerHour(_) => 0,
                Demand::Replay(replay) => replay.skipped,
            },
            throughput: self.sheets.throughput.into(),
            utilisation: self.sheets.utilisation.into(),
            waiting: WaitingReport::from(self.sheets.waiting).with_first_rows(MAX_WAITING_PLACES),
            faults: self.sheets.faults.into(),
        }
    }

    fn names_of(&self, node_ids: Vec<ElementId>) -> HashMap<ElementId, String> {
        let named = |id| Some((id, self.setup.map.node(id)?.name.clone()));
        node_ids.into_iter().filter_map(named).collect()
    }
}

impl World<'_> {
    /// Notes what each robot has done and driven since its last note.
    fn close_activities(&mut self) {
        let Some(leader) = &self.leader else {
            return;
        };
        for note in leader.closing_notes(self.now) {
            self.request(|transaction| {
                transaction.execute::<RobotActivity>(&note.robot_id.clone(), note)
            });
        }
    }
}

impl Sheets {
    fn covering(period: Period) -> Result<Self, Refusal> {
        let by = |group_by: GroupBy| Sheet::new(Frame::in_utc(period, group_by), period);
        Ok(Self {
            throughput: by(GroupBy::Hour)?,
            utilisation: by(GroupBy::Robot)?,
            waiting: by(GroupBy::Point)?,
            faults: by(GroupBy::Hour)?,
        })
    }

    fn add(&mut self, entry: &Entry) {
        self.throughput.add_entry(entry);
        self.utilisation.add_entry(entry);
        self.waiting.add_entry(entry);
        self.faults.add_entry(entry);
    }
}

/// Turns the events of one type of aggregate into entries, as its projection would.
struct Bookkeeper<E> {
    open: HashMap<String, E>,
}

impl<E> Default for Bookkeeper<E> {
    fn default() -> Self {
        Self {
            open: HashMap::new(),
        }
    }
}

impl<E: Reported> Bookkeeper<E> {
    fn read(&mut self, event: StoredEvent) -> Vec<Entry> {
        let Stamped { at, by, change } =
            serde_json::from_str(&event.payload).expect("it was just written");
        let stamp = Stamp { at, by };
        let before = self.open.remove(&event.aggregate_id);
        let after = match before.clone() {
            Some(mut entity) => {
                entity.evolve(change, stamp);
                Some(entity)
            }
            None => E::begin(change, stamp),
        };
        let Some(after) = after else {
            return Vec::new();
        };

        let entries = E::entries(before.as_ref(), &after);
        if !after.is_settled() {
            self.open.insert(event.aggregate_id, after);
        }
        entries
    }
}
