//! Where a simulation's robots start and where its tasks go.
//!
//! Both are drawn from the seed's sequence of random numbers. Any number of that sequence can be
//! computed from its index, so the session stores no state of a generator.

use super::{SimSession, SimStatus};
use crate::{
    ElementId,
    map::{ElementKind, Graph, MapVersion, PointType, Spot},
};

/// Tasks draw from index 0 on. Starting places draw from here on, so that the two never meet.
const FIRST_DRAW_FOR_STARTS: usize = usize::MAX / 2;

impl SimSession {
    /// A place for each robot to start at, as far as the map has room.
    pub fn starts(&self, graph: &Graph) -> Vec<Spot> {
        let mut draw = FIRST_DRAW_FOR_STARTS;
        graph.starting_spots(self.robot_ids.len(), &[], |choices| {
            let choice = self.choose(draw, choices);
            draw += 1;
            choice
        })
    }

    /// Where the next task picks and where it drops, if another task is due.
    pub fn next_task(&self, map: &MapVersion) -> Option<[ElementId; 2]> {
        let task_index = self.report.tasks_created;
        if self.status != SimStatus::Running || task_index >= self.config.tasks {
            return None;
        }

        let places = task_places(map);
        let pick_index = self.choose(2 * task_index, places.len());
        let drop_index = self.choose(2 * task_index + 1, places.len());
        Some([places[pick_index], places[drop_index]])
    }

    /// An index below `choices`, from the random number at `draw`.
    fn choose(&self, draw: usize, choices: usize) -> usize {
        split_mix_64(self.config.seed, draw as u64) as usize % choices
    }
}

/// The map's pick and drop points, or its nodes if it has fewer than two of those.
fn task_places(map: &MapVersion) -> Vec<ElementId> {
    let mut work_points = Vec::new();
    for &id in map.of_kind(ElementKind::Point).keys() {
        if let Some(point) = map.point(id)
            && point.r#type == PointType::PickDrop
        {
            work_points.push(id);
        }
    }

    if work_points.len() >= 2 {
        return work_points;
    }
    map.of_kind(ElementKind::Node).keys().copied().collect()
}

/// The number at `index` of the SplitMix64 sequence for `seed`. The constants are the algorithm's.
fn split_mix_64(seed: u64, index: u64) -> u64 {
    const GOLDEN_GAMMA: u64 = 0x9e37_79b9_7f4a_7c15;

    let mut mixed = seed.wrapping_add(GOLDEN_GAMMA.wrapping_mul(index + 1));
    mixed = (mixed ^ (mixed >> 30)).wrapping_mul(0xbf58_476d_1ce4_e5b9);
    mixed = (mixed ^ (mixed >> 27)).wrapping_mul(0x94d0_49bb_1331_11eb);
    mixed ^ (mixed >> 31)
}
