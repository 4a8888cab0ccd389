use chrono::TimeDelta;
use proptest::prelude::*;

use super::{durations::Durations, *};
use crate::DateTime;

fn time(text: &str) -> DateTime {
    text.parse().unwrap()
}

fn lengths_of_days(zone: &str, from: &str, to: &str) -> Vec<i64> {
    let period = Period {
        from: time(from),
        to: time(to),
    };
    let frame = Frame {
        period,
        group_by: GroupBy::Day,
        time_zone: zone.parse().unwrap(),
    };
    let sheet = Sheet::new(frame, period).unwrap();
    sheet
        .periods()
        .iter()
        .map(|day| day.length().num_hours())
        .collect()
}

#[test]
fn a_day_on_which_the_clocks_change_has_23_or_25_hours() {
    let autumn = lengths_of_days(
        "Europe/Berlin",
        "2026-10-23T22:00:00Z",
        "2026-10-26T23:00:00Z",
    );
    // There, the hour after midnight is left out.
    let spring = lengths_of_days(
        "America/Santiago",
        "2026-09-05T04:00:00Z",
        "2026-09-08T03:00:00Z",
    );

    assert_eq!(autumn, [24, 25, 24]);
    assert_eq!(spring, [24, 23, 24]);
}

proptest! {
    #![proptest_config(ProptestConfig {
        rng_seed: prop::test_runner::RngSeed::Fixed(1),
        failure_persistence: None,
        ..ProptestConfig::default()
    })]

    #[test]
    fn the_pieces_of_a_period_cover_it_once(start in 0..50_000_000i64, seconds in 1..50_000_000i64) {
        let from = time("2026-01-01T00:00:00Z") + TimeDelta::seconds(start);
        let to = from + TimeDelta::seconds(seconds);

        let pieces = Period { from, to }.pieces(&[Grain::Month, Grain::Day, Grain::Hour]);

        let mut reached = from;
        for (grain, piece) in &pieces {
            prop_assert_eq!(piece.from, reached);
            match grain {
                Some(grain) => prop_assert_eq!([grain.floor(piece.from), grain.floor(piece.to)], [piece.from, piece.to]),
                None => prop_assert!(piece.length() < TimeDelta::hours(2)),
            }
            reached = piece.to;
        }
        prop_assert_eq!(reached, to);
        prop_assert!(pieces.len() <= 7);
    }

    #[test]
    fn a_stored_percentile_is_true_to_within_a_hundredth(all_ms in prop::collection::vec(1000..86_400_000i64, 1..200)) {
        let mut exact = Durations::default();
        all_ms.into_iter().for_each(|ms| exact.add(ms));

        let mut stored: Durations = serde_json::from_value(serde_json::json!(exact)).unwrap();

        for share in [0.5, 0.95] {
            let ratio = stored.percentile_ms(share).unwrap() / exact.percentile_ms(share).unwrap();
            prop_assert!((ratio - 1.0).abs() < 0.0105);
        }
    }
}
