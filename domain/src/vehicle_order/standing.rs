//! Compares an order with what its vehicle says.

use super::{ActionReport, ActionStatus, Order, OrderStatus};
use crate::{DateTime, Reason};

#[derive(Debug, PartialEq)]
pub(crate) enum Standing {
    /// The vehicle has not shown that it has the last update.
    Unconfirmed,
    UnderWay,
    /// It is at the goal, and has done the action there.
    Done,
    /// It will not carry the order out.
    Failed(Reason),
}

impl Order {
    /// `reported_at` is when the status was received.
    pub(crate) fn standing(&self, status: &OrderStatus, reported_at: DateTime) -> Standing {
        if !self.is_confirmed_by(status) {
            return self.standing_without_echo(status, reported_at);
        }

        let action = self.action_in(status);
        let is_short_of_base = status.last_sequence_id < self.end_of_base().sequence_id.into();
        if status.is_at_rest() && is_short_of_base {
            let message = "the vehicle has dropped its order on the way";
            return Standing::Failed(Reason::new("order_dropped", message));
        }
        if let Some(action) = action.filter(|action| action.status == ActionStatus::Failed) {
            return Standing::Failed(self.failure_of(action));
        }

        let is_action_done = self.action.is_none()
            || action.is_some_and(|action| action.status == ActionStatus::Finished);
        if self.reaches_goal && status.is_at_rest() && is_action_done {
            Standing::Done
        } else {
            Standing::UnderWay
        }
    }

    fn standing_without_echo(&self, status: &OrderStatus, reported_at: DateTime) -> Standing {
        let had_it_before = self.accepted_at.is_some_and(|at| at < reported_at);
        if had_it_before && !self.is_named_by(status) {
            let message = "the vehicle has restarted, and no longer has its order";
            return Standing::Failed(Reason::new("robot_restarted", message));
        }

        let order_id = self.order_id.to_string();
        let rejection = status.rejections.iter().rfind(|rejection| {
            let is_of_this_update = rejection
                .update_id
                .is_none_or(|id| id == i64::from(self.update_id));
            rejection.order_id.as_ref() == Some(&order_id) && is_of_this_update
        });
        match rejection {
            Some(rejection) => Standing::Failed(Reason::new("order_rejected", &rejection.words)),
            None => Standing::Unconfirmed,
        }
    }

    fn failure_of(&self, report: &ActionReport) -> Reason {
        let action_type = self.action.as_ref().map(|action| &*action.action_type);
        let message = format!(
            "`{}` has failed: {}",
            action_type.unwrap_or_default(),
            report.cause.as_deref().unwrap_or("no reason given")
        );
        Reason::new("action_failed", message)
    }

    pub(crate) fn is_named_by(&self, status: &OrderStatus) -> bool {
        status.order_id.parse() == Ok(self.order_id)
    }

    /// Whether the vehicle has its last update.
    pub(crate) fn is_confirmed_by(&self, status: &OrderStatus) -> bool {
        self.is_named_by(status) && status.update_id == i64::from(self.update_id)
    }

    pub(crate) fn action_in<'a>(&self, status: &'a OrderStatus) -> Option<&'a ActionReport> {
        status.action(&self.action.as_ref()?.action_id)
    }

    /// Whether the vehicle has passed all that was released, and so will not move by itself.
    pub(crate) fn is_base_passed(&self, status: &OrderStatus) -> bool {
        self.is_confirmed_by(status) && status.released_nodes_left == 0 && !status.is_driving
    }

    /// Whether the vehicle has come to the goal, where its action begins.
    pub(crate) fn is_goal_reached(&self, status: &OrderStatus) -> bool {
        self.reaches_goal
            && self.is_confirmed_by(status)
            && status.released_nodes_left == 0
            && status.last_sequence_id == i64::from(self.end_of_base().sequence_id)
    }

    /// The last node that the vehicle has surely passed. Just after a new order has come, some
    /// vehicles still name a node of the old one, so this goes by what they have left.
    pub(crate) fn passed_sequence_id(&self, status: &OrderStatus) -> u32 {
        if !self.is_named_by(status) {
            return 0;
        }
        let passed = match status.next_sequence_id {
            Some(next) => next - 2,
            None => status.last_sequence_id,
        };
        u32::try_from(passed).unwrap_or(0)
    }
}
