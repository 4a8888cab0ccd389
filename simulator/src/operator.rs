//! What people do to a running fleet, through the same transactions as the API.

use rand::{RngExt, seq::IteratorRandom};
use retrace_domain::{
    DateTime, ElementId, Entity, HoldId, IdSource, MapVersionId, RobotId, TaskId,
    control::LoadedMap,
    map::{self, ElementKind, MapSummary},
    robot::{self, Registration, Robot, Service},
    task::{Task, TaskAction},
    traffic::hold::{self, TrafficHold},
};
use retrace_robot::Protocol;

use crate::{Rule, faults::Recovery, world::World};

impl World<'_> {
    pub(crate) fn activate(&mut self, version: MapVersionId) {
        let Some(mut incoming) = self.log.map(version) else {
            return;
        };
        let mut outgoing = self.active_map();
        let is_accepted = self.request(|transaction| {
            transaction.activate_map(&mut incoming, outgoing.as_mut_slice())
        });
        if is_accepted {
            self.guards.activated_at = self.now;
        }
    }

    pub(crate) fn activate_the_other_version(&mut self) {
        let inactive = self
            .log
            .fleet
            .all::<MapSummary>()
            .find(|map| !map.is_active);
        if let Some(map) = inactive {
            self.activate(map.map_version_id);
        }
    }

    /// Registers the robots that have a footprint, and those of the classic dialect, which has no
    /// word for the map that a robot is on.
    pub(crate) fn register_robots(&mut self) {
        let hides_footprints = self.scenario.unguarded == Some(Rule::SpaceIsKept);
        let mut registrations: Vec<(RobotId, Registration)> = Vec::new();
        for robot in &self.robots {
            if robot.dialect == Protocol::Classic || robot.footprint.is_some() {
                let registration = Registration {
                    map_version_id: Some(self.site.first_version()),
                    footprint: robot.footprint.filter(|_| !hides_footprints),
                    ..Registration::default()
                };
                registrations.push((robot.id.clone(), registration));
            }
        }

        for (id, registration) in registrations {
            self.request(|transaction| {
                let registered = Robot::register(id, registration)?;
                transaction.create::<Robot>(registered)
            });
        }
    }

    /// Says whether the request was accepted.
    pub(crate) fn set_service(&mut self, robot: usize, service: Service) -> bool {
        let id = self.robots[robot].id.clone();
        let command = robot::Command::SetService(service);
        self.request(|transaction| transaction.execute::<Robot>(&id, command))
    }

    /// Holds a station on some robot's route, and has the hold released at `ends_at`.
    pub(crate) fn place_hold(&mut self, ends_at: DateTime) {
        let Some(node_id) = self.random_station_on_a_route() else {
            return;
        };
        let Some(active) = self.active_map() else {
            return;
        };

        let hold_id = IdSource::new(self.random.random()).next(self.now);
        let placed = hold::Event::HoldPlaced(TrafficHold {
            hold_id,
            map_version_id: active.map.header.map_version_id,
            node_id: Some(node_id),
            path_id: None,
            zone_id: None,
            reason: "a spill".into(),
            start_time: self.now,
            end_time: None,
            created_by: None,
            released_at: None,
        });
        if self.request(|transaction| transaction.create::<TrafficHold>(placed)) {
            self.schedule(Recovery::ReleaseHold(hold_id), ends_at);
        }
    }

    pub(crate) fn release_hold(&mut self, id: HoldId) {
        self.request(|transaction| transaction.execute::<TrafficHold>(&id, hold::Command::Release));
    }

    /// Closes a station on some robot's route for maintenance, and has it reopened at `ends_at`.
    pub(crate) fn close_node(&mut self, ends_at: DateTime) {
        let Some(node_id) = self.random_station_on_a_route() else {
            return;
        };
        let mut active = self.active_map();
        let close = map::Command::SetMaintenance(ElementKind::Node, node_id, true);
        if self.change_maps(active.as_mut_slice(), &close) {
            self.schedule(Recovery::ReopenNode(node_id), ends_at);
        }
    }

    /// Reopens it on both versions, as a closure that was carried over would otherwise return with
    /// the next activation.
    pub(crate) fn reopen_node(&mut self, node_id: ElementId) {
        let mut versions: Vec<LoadedMap> = self
            .log
            .fleet
            .all::<MapSummary>()
            .filter_map(|map| self.log.map(map.map_version_id))
            .collect();
        let reopen = map::Command::SetMaintenance(ElementKind::Node, node_id, false);
        self.change_maps(&mut versions, &reopen);
    }

    /// Says whether the request was accepted.
    pub(crate) fn control_task(&mut self, id: TaskId, action: TaskAction) -> bool {
        self.request(|transaction| transaction.control_task(id, action))
    }

    pub(crate) fn random_task(&mut self) -> Option<TaskId> {
        let ids = self.log.fleet.all::<Task>().map(Entity::id);
        ids.choose(&mut self.random)
    }

    /// Changes all the maps in one request, and says whether that was accepted.
    fn change_maps(&mut self, maps: &mut [LoadedMap], command: &map::Command) -> bool {
        self.request(|transaction| {
            for map in maps {
                transaction.change_map(map, command.clone())?;
            }
            Ok(())
        })
    }

    fn active_map(&self) -> Option<LoadedMap> {
        let active = self
            .log
            .fleet
            .all::<MapSummary>()
            .find(|map| map.is_active)?;
        self.log.map(active.map_version_id)
    }

    /// Draws a node of some robot's route. Returns `None` if that is not a station.
    fn random_station_on_a_route(&mut self) -> Option<ElementId> {
        let fleet = &self.log.fleet;
        let routes = fleet.active_tasks().filter_map(|task| fleet.route_of(task));
        let route = routes.choose(&mut self.random)?;

        let node_ids = route.segments.iter().map(|segment| segment.to_node_id);
        let node_id = node_ids.choose(&mut self.random)?;
        self.site.stations.contains(&node_id).then_some(node_id)
    }
}
