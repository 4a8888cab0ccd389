//! Pairs robots with tasks of one priority, so that they arrive soonest in total.
//!
//! A task whose turn it is gets a robot before any task behind it, however far that has to drive.
//! The others compete by distance alone.

use pathfinding::{kuhn_munkres::kuhn_munkres, matrix::Matrix};

/// Longer times count as this, as unknown ones do.
const MAX_SECONDS: f64 = 100_000.0;
/// A second outweighs any difference of place in the queue, so that only breaks ties.
const WEIGHT_PER_SECOND: f64 = 10_000.0;
/// It outweighs the arrival times of all robots together.
const WEIGHT_PER_TURN: i64 = 1 << 44;

/// A task, with the seconds in which each robot would be at its start, if it can take it.
pub(super) struct Bids {
    pub(super) is_its_turn: bool,
    pub(super) seconds_by_robot: Vec<Option<f64>>,
}

/// For each task, the index of its robot. The tasks are in the order of the queue.
pub(super) fn pair(tasks: &[Bids], robot_count: usize) -> Vec<Option<usize>> {
    // The algorithm gives every row a column, so there are columns that stand for no robot.
    let mut weights = Matrix::new(tasks.len(), robot_count.max(tasks.len()), 0);
    for (rank, task) in tasks.iter().enumerate() {
        let tasks_behind = (tasks.len() - rank) as i64;
        let turns = if task.is_its_turn {
            1 + tasks_behind
        } else {
            1
        };
        for (robot, seconds) in task.seconds_by_robot.iter().enumerate() {
            if let Some(seconds) = seconds {
                let cost = (seconds.min(MAX_SECONDS) * WEIGHT_PER_SECOND) as i64;
                weights[(rank, robot)] = turns * WEIGHT_PER_TURN - cost + tasks_behind;
            }
        }
    }

    let (_, columns) = kuhn_munkres(&weights);
    let pairs = columns.into_iter().enumerate();
    pairs
        .map(|(rank, robot)| (weights[(rank, robot)] > 0).then_some(robot))
        .collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    fn bids(is_its_turn: bool, seconds: &[f64]) -> Bids {
        Bids {
            is_its_turn,
            seconds_by_robot: seconds
                .iter()
                .map(|&seconds| seconds.is_finite().then_some(seconds))
                .collect(),
        }
    }

    #[test]
    fn the_first_task_gives_up_its_nearest_robot_if_that_saves_more() {
        let tasks = [bids(true, &[1.0, 2.0]), bids(true, &[1.0, 30.0])];

        assert_eq!(pair(&tasks, 2), [Some(1), Some(0)]);
    }

    #[test]
    fn one_robot_takes_the_nearest_task_unless_it_is_the_turn_of_another() {
        let by_distance = [
            bids(false, &[50.0]),
            bids(false, &[1.0]),
            bids(false, &[1.0]),
        ];
        let by_turn = [bids(true, &[50.0]), bids(true, &[2.0]), bids(false, &[1.0])];

        assert_eq!(pair(&by_distance, 1), [None, Some(0), None]);
        assert_eq!(pair(&by_turn, 1), [Some(0), None, None]);
    }

    #[test]
    fn no_robot_gets_a_task_that_it_cannot_take() {
        let tasks = [
            bids(true, &[f64::INFINITY, 5.0]),
            bids(true, &[f64::INFINITY, 1.0]),
        ];

        assert_eq!(pair(&tasks, 2), [Some(1), None]);
    }
}
