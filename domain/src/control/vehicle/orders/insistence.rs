//! When to say again what a vehicle shows no sign of having heard.

use chrono::TimeDelta;

use crate::{DateTime, OrderId, TaskId};

/// The first repeats come quickly, because a lost stop matters. Later ones come slowly, because a
/// vehicle that is deaf to them must not fill the log.
const QUICK_INTERVAL: TimeDelta = TimeDelta::milliseconds(500);
const QUICK_REPEATS: i32 = 8;
const SLOWEST_INTERVAL: TimeDelta = TimeDelta::seconds(30);

/// What is asked of a vehicle.
#[derive(Debug, Clone, Copy, PartialEq)]
pub(super) enum Wish {
    Confirm {
        order_id: OrderId,
        update_id: u32,
    },
    Pause(OrderId),
    Resume(OrderId),
    Cancel(OrderId),
    /// To give up an order that is not ours.
    CancelForeign(TaskId),
    StopCharging(TaskId),
    /// A newer state than that of this time.
    State(Option<DateTime>),
    /// Its factsheet, after it has announced itself at this time.
    Factsheet(Option<DateTime>),
    ForgetEnded,
}

#[derive(Debug, Clone, Default)]
pub(super) struct Insistence {
    current: Option<Attempts>,
}

#[derive(Debug, Clone, Copy)]
pub(super) struct Attempts {
    wish: Wish,
    count: i32,
    pub(super) first_at: DateTime,
    last_at: DateTime,
}

impl Insistence {
    /// Counts an attempt if one is due. A new wish is due at once.
    pub(super) fn is_due(&mut self, wish: Wish, now: DateTime) -> bool {
        let Some(attempts) = self.current.as_mut().filter(|known| known.wish == wish) else {
            self.begin(wish, now);
            return true;
        };
        let slowness = (attempts.count - QUICK_REPEATS).max(1);
        let interval = (QUICK_INTERVAL * slowness).min(SLOWEST_INTERVAL);
        // A clock that was set back must not keep a stop from being repeated.
        if (now - attempts.last_at).abs() < interval {
            return false;
        }
        attempts.count = attempts.count.saturating_add(1);
        attempts.last_at = now;
        true
    }

    /// The same, until so many attempts have been made.
    pub(super) fn is_due_up_to(&mut self, limit: i32, wish: Wish, now: DateTime) -> bool {
        let made = self.attempts_at(wish).map_or(0, |attempts| attempts.count);
        made < limit && self.is_due(wish, now)
    }

    /// The same, for a wish whose first message has just been sent in another way.
    pub(super) fn is_repeat_due(&mut self, wish: Wish, now: DateTime) -> bool {
        let is_known = self.attempts_at(wish).is_some();
        self.is_due(wish, now) && is_known
    }

    pub(super) fn attempts_at(&self, wish: Wish) -> Option<Attempts> {
        self.current.filter(|attempts| attempts.wish == wish)
    }

    pub(super) fn forget(&mut self) {
        self.current = None;
    }

    fn begin(&mut self, wish: Wish, now: DateTime) {
        self.current = Some(Attempts {
            wish,
            count: 1,
            first_at: now,
            last_at: now,
        });
    }
}
