//! A map's points as the stations of missions: teaching one again, finding the missions that use
//! it, and checking those that it runs for a transport.

use chrono::TimeDelta;
use retrace_domain::{
    ElementId, Faults, MapVersionId, MissionId, Refusal, RobotId,
    map::{Command, Element, ElementKind, MapName, MapVersion, Point, Spot},
    mission::{Call, Mission, Pin, Version, VersionStatus},
    program::{Transport, Work},
    robot::{Condition, Pose, Robot},
};
use retrace_projections::Query;
use serde::Serialize;
use serde_json::Value;
use utoipa::ToSchema;

use super::{
    EditedElement, IfNameTaken, Maps, NewDraft, RenderElement, draft::open_draft, map_name,
    version_in_use,
};
use crate::{Context, Error, Result, Versioned, command::UnitOfWork};

/// An older pose says too little of where a robot stands now.
const MAX_POSE_AGE: TimeDelta = TimeDelta::seconds(2);

/// A version of a mission that goes to a point, or that the point runs.
#[derive(Serialize, ToSchema)]
#[serde(rename_all = "camelCase")]
pub struct PointUsage {
    mission_id: MissionId,
    name: String,
    version: u32,
    status: VersionStatus,
    names_it: bool,
    is_pick_mission: bool,
    is_drop_mission: bool,
}

#[derive(Clone, Copy)]
struct Reteaching<'a> {
    map_version_id: MapVersionId,
    point_id: ElementId,
    robot_id: &'a RobotId,
    render: RenderElement,
}

impl Maps {
    /// Puts a point where a robot stands, in a copy of the version in use. That copy is published
    /// and activated in the same commit.
    pub async fn reteach_point(
        &self,
        context: &Context,
        map_version_id: MapVersionId,
        point_id: ElementId,
        robot_id: &RobotId,
        render: RenderElement,
    ) -> Result<EditedElement> {
        let request = Reteaching {
            map_version_id,
            point_id,
            robot_id,
            render,
        };
        let view = context
            .run(&self.log, |unit| self.reteach(unit, request))
            .await?;
        Ok(EditedElement {
            element_id: point_id,
            view: view.value,
            sequence: view.sequence,
        })
    }

    async fn reteach(&self, unit: UnitOfWork, request: Reteaching<'_>) -> Result<Versioned<Value>> {
        let point_id = request.point_id;
        let source = version_in_use(&unit, request.map_version_id).await?;
        source.header.require_published()?;
        let source_id = source.header.map_version_id;
        let robot = unit.get::<Robot>(request.robot_id).await?;
        let pose = self.standing_pose(&unit, &robot, &source).await?;
        let spot = Spot::from(pose).at_elevation(robot.elevation_meters());

        let graph = self.graphs.get(&unit, source_id).await?.value;
        let max_meters = self.rules.configured_settings().max_join_meters;
        if graph.distance_to_paths(spot) > max_meters {
            let detail = format!("the robot is more than {max_meters} m from every path");
            return Err(Refusal::conflict("far_from_paths", detail).into());
        }
        let old = point_of(&source, point_id)?;
        let moved = Point {
            x: pose.x,
            y: pose.y,
            heading_rad: Some(pose.heading_rad),
            attached_node_id: old.attached_node_id.and_then(|_| graph.nearest(spot)),
            level: robot
                .level
                .filter(|_| old.attached_node_id.is_none())
                .map(|level| level.name),
            ..old.clone()
        };

        let change_summary = Some(format!("\"{}\" was taught again", old.name));
        let copy = NewDraft {
            name: source.header.name.clone(),
            if_name_taken: IfNameTaken::NewVersion,
            change_summary: change_summary.clone(),
            elements: source
                .elements()
                .map(|(&id, element)| (id, element.clone()))
                .collect(),
            warnings: Vec::new(),
        };
        let id = open_draft(unit.clone(), copy, Some(source_id))
            .await?
            .value
            .map_version_id;
        unit.execute::<MapVersion>(&id, Command::Replace(point_id, Element::Point(moved)))
            .await?;
        let published = unit
            .execute::<MapVersion>(&id, Command::Publish { change_summary })
            .await?;
        let (header, _activation) = self.replace_versions_in_use(unit, id).await?;

        Ok(Versioned {
            value: (request.render)(&published.value, point_id)?,
            sequence: header.sequence,
        })
    }

    /// Refuses a robot whose pose is not known to be on this map, fresh and at rest.
    async fn standing_pose(
        &self,
        unit: &UnitOfWork,
        robot: &Robot,
        map: &MapVersion,
    ) -> Result<Pose> {
        robot.require_in_fleet()?;
        robot.require_online()?;
        let robots_map = map_name(unit, robot.map()).await?;
        let is_on_this_map =
            robots_map.is_some_and(|name| MapName::new(&name) == MapName::new(&map.header.name));
        if !is_on_this_map || robot.simulation.is_some() {
            return Err(
                Refusal::invalid("/robotId", "wrong_map", "the robot is not on this map").into(),
            );
        }

        let state = self.views.state(robot, None).await?;
        let condition = Condition {
            robot,
            state: &state,
        };
        if !condition.is_localized() {
            return Err(
                Refusal::conflict("robot_not_localized", "the robot is not localized").into(),
            );
        }
        if condition.is_moving() {
            return Err(Refusal::conflict("robot_moving", "the robot is still moving").into());
        }
        match state.pose {
            Some((reported_at, pose)) if unit.now - reported_at <= MAX_POSE_AGE => Ok(pose),
            Some(_) | None => {
                let detail = "the robot has reported no pose in the last 2 s";
                Err(Refusal::conflict("pose_stale", detail).into())
            }
        }
    }

    pub async fn point_used_by(
        &self,
        map: &MapVersion,
        point_id: ElementId,
    ) -> Result<Vec<PointUsage>> {
        let point = point_of(map, point_id)?;
        let mut usages = Vec::new();
        for row in self.views.all::<Mission>(Query::default()).await? {
            for version in row.entity.versions.values() {
                usages.extend(usage_by(&row.entity, version, point_id, point));
            }
        }
        Ok(usages)
    }

    /// Refuses a map on which a transport could not run the mission of some point.
    pub(super) async fn check_station_missions(
        &self,
        unit: &UnitOfWork,
        map: &MapVersion,
    ) -> Result<()> {
        let transports: Vec<(ElementId, Transport)> = map
            .points()
            .filter_map(|(id, _)| Some((id, Transport::with_station_missions(map, Some(id), id)?)))
            .collect();

        let mut faults = Faults::default();
        for (point_id, transport) in transports {
            match self
                .plans
                .program_for(unit, Work::Transport(transport), Some(map))
                .await
            {
                Ok(_) => {}
                Err(Error::Refused(refusal)) => {
                    let name = &point_of(map, point_id)?.name;
                    let cause = refusal
                        .faults
                        .first()
                        .map_or(&refusal.detail, |fault| &fault.detail);
                    let detail = format!("a mission of the point \"{name}\" can't run: {cause}");
                    faults.add(&format!("/points/{point_id}"), refusal.code, detail);
                }
                Err(error) => return Err(error),
            }
        }
        Ok(faults.require_none()?)
    }
}

fn point_of(map: &MapVersion, id: ElementId) -> Result<&Point, Refusal> {
    map.point(id)
        .ok_or_else(|| Refusal::not_found(&ElementKind::Point.to_string(), id))
}

fn usage_by(
    mission: &Mission,
    version: &Version,
    point_id: ElementId,
    point: &Point,
) -> Option<PointUsage> {
    let pin = Pin {
        mission_id: mission.mission_id,
        version: version.version,
    };
    let is_called = |call: Option<&Call>| call.is_some_and(|call| call.pin() == pin);
    let usage = PointUsage {
        mission_id: mission.mission_id,
        name: mission.details.name.clone(),
        version: version.version,
        status: version.status,
        names_it: version.names_point(point_id, point),
        is_pick_mission: is_called(point.pick_mission.as_deref()),
        is_drop_mission: is_called(point.drop_mission.as_deref()),
    };
    (usage.names_it || usage.is_pick_mission || usage.is_drop_mission).then_some(usage)
}
