//! A set of durations of any size, from which percentiles can be read.
//!
//! It keeps each duration until it is stored or added to a stored one. From then on it only counts
//! them in bands that are 2% wide, so a percentile is true to within 1%.

use serde::{Deserialize, Serialize};

const BAND_RATIO: f64 = 1.02;
/// All that is shorter is in the first band.
const FIRST_BAND_MS: f64 = 10.0;

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(from = "Bands", into = "Bands")]
pub(super) struct Durations {
    exact_ms: Vec<i64>,
    counts_by_band: Vec<u32>,
}

/// The counts, without those of the empty bands before the first duration.
#[derive(Serialize, Deserialize)]
struct Bands {
    first: usize,
    counts: Vec<u32>,
}

impl Durations {
    pub(super) fn add(&mut self, ms: i64) {
        self.exact_ms.push(ms.max(0));
    }

    pub(super) fn merge(&mut self, other: &Self) {
        self.exact_ms.extend(&other.exact_ms);
        self.make_room_for(other.counts_by_band.len());
        for (own, count) in self.counts_by_band.iter_mut().zip(&other.counts_by_band) {
            *own += count;
        }
    }

    /// The shortest duration that this share of all are no longer than.
    pub(super) fn percentile_ms(&mut self, share: f64) -> Option<f64> {
        if self.counts_by_band.is_empty() {
            self.exact_ms.sort_unstable();
            let rank = (share * self.exact_ms.len() as f64).ceil() as usize;
            return Some(*self.exact_ms.get(rank.checked_sub(1)?)? as f64);
        }

        self.count_in_bands();
        let total: u32 = self.counts_by_band.iter().sum();
        let rank = (share * f64::from(total)).ceil() as u32;
        let mut so_far = 0;
        let band = self.counts_by_band.iter().position(|count| {
            so_far += count;
            so_far >= rank
        })?;
        Some((FIRST_BAND_MS * BAND_RATIO.powi(band as i32)).round())
    }

    fn count_in_bands(&mut self) {
        for ms in std::mem::take(&mut self.exact_ms) {
            let band = (ms as f64 / FIRST_BAND_MS).max(1.0).log(BAND_RATIO).round() as usize;
            self.make_room_for(band + 1);
            self.counts_by_band[band] += 1;
        }
    }

    fn make_room_for(&mut self, band_count: usize) {
        if self.counts_by_band.len() < band_count {
            self.counts_by_band.resize(band_count, 0);
        }
    }
}

impl From<Durations> for Bands {
    fn from(mut durations: Durations) -> Self {
        durations.count_in_bands();
        let mut all = durations.counts_by_band;
        let first = all.iter().take_while(|&&count| count == 0).count();
        Self {
            first,
            counts: all.split_off(first),
        }
    }
}

impl From<Bands> for Durations {
    fn from(bands: Bands) -> Self {
        let mut counts_by_band = vec![0; bands.first];
        counts_by_band.extend(bands.counts);
        Self {
            exact_ms: Vec::new(),
            counts_by_band,
        }
    }
}
