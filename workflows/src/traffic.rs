//! Holds and simulation sessions.

use retrace_domain::{
    DateTime, ElementId, Entity, HoldId, MapVersionId, SimSessionId,
    map::MapVersion,
    robot::{self, Registration, Robot},
    sim::{self, SimConfig, SimSession, SimStatus},
    traffic::hold::{self, TrafficHold},
};

use crate::{Context, Fleet, Result, Versioned, new_id};

impl Fleet {
    pub async fn place_hold(
        &self,
        context: &Context,
        map_version_id: MapVersionId,
        [node_id, path_id]: [Option<ElementId>; 2],
        reason: &str,
        [start, end_time]: [Option<DateTime>; 2],
    ) -> Result<Versioned<TrafficHold>> {
        context
            .run(&self.log, |unit| async move {
                let map: MapVersion = unit.version_in_use(map_version_id).await?;
                let map_version_id = map.header.map_version_id;
                // An activation in the meantime has to see this hold, or this has to see the activation.
                unit.rely_on::<MapVersion>(&map_version_id).await?;
                let hold = TrafficHold {
                    hold_id: new_id(),
                    map_version_id,
                    node_id,
                    path_id,
                    reason: reason.into(),
                    start_time: start.unwrap_or(unit.now),
                    end_time,
                    created_by: context.user,
                    released_at: None,
                };
                unit.create(&hold.id(), hold.clone().place(&map)?).await
            })
            .await
    }

    pub async fn release_hold(
        &self,
        context: &Context,
        id: HoldId,
    ) -> Result<Versioned<TrafficHold>> {
        self.execute(context, &id, || hold::Command::Release).await
    }

    /// Its robots are registered as simulated before they first speak, so no live task can reach one.
    pub async fn create_sim(
        &self,
        context: &Context,
        map: MapVersionId,
        speed: f64,
        config: &SimConfig,
    ) -> Result<Versioned<SimSession>> {
        context
            .run(&self.log, |unit| async move {
                let id = new_id();
                let sim = unit
                    .create::<SimSession>(
                        &id,
                        SimSession::create(id, &unit.get(&map).await?, speed, config.clone())?,
                    )
                    .await?;
                for robot_id in &sim.value.robot_ids {
                    let registration = Registration {
                        map_version_id: Some(map),
                        ..Registration::default()
                    };
                    unit.create::<Robot>(
                        robot_id,
                        robot::Event::RobotSimulated {
                            robot_id: robot_id.clone(),
                            registration,
                            simulation: id,
                        },
                    )
                    .await?;
                }
                Ok(sim)
            })
            .await
    }

    pub async fn switch_sim(
        &self,
        context: &Context,
        id: SimSessionId,
        status: SimStatus,
    ) -> Result<Versioned<SimSession>> {
        self.execute(context, &id, || sim::Command::Switch(status))
            .await
    }
}
