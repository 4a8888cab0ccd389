//! Random choices that several parts of a run make.
//!
//! A seed names a run only while the same draws are made in the same order. Changing a weight, or
//! the order of a table of weights, gives every seed another run.

use std::ops::Range;

use chrono::TimeDelta;
use rand::{RngExt, rngs::SmallRng};

/// Picks one of the choices, each as often as its weight says. It takes a single draw.
pub(crate) fn choose_weighted<T: Copy>(random: &mut SmallRng, choices: &[(T, i32)]) -> T {
    let total_weight: i32 = choices.iter().map(|&(_, weight)| weight).sum();
    let mut remaining = random.random_range(0..total_weight);
    for &(choice, weight) in choices {
        if remaining < weight {
            return choice;
        }
        remaining -= weight;
    }
    unreachable!("the draw is less than the total weight")
}

pub(crate) fn random_duration(random: &mut SmallRng, seconds: Range<f64>) -> TimeDelta {
    crate::duration_of(random.random_range(seconds))
}
