//! Obeys the instant actions of VDA 5050.

use retrace_contracts::mission::Pose;
use retrace_vda5050::Action;
use serde_json::Value;

use super::Runtime;
use crate::{
    notice::Notice,
    order::{Progress, TrackedAction},
};

const CANCEL_ORDER: &str = "cancelOrder";

impl Runtime {
    /// One that comes again is answered, and not obeyed again.
    pub(crate) fn take_instant_action(&mut self, action: Action) {
        let mut known = self.orders.instant_actions.iter();
        if !known.any(|known| known.action.action_id == action.action_id) {
            let outcome = self.obey_instant_action(&action);
            let mut tracked = TrackedAction::new(action, None);
            // A cancellation has ended only when the robot stands.
            if tracked.action.action_type == CANCEL_ORDER && outcome.is_ok() {
                tracked.progress = Progress::Running;
            } else {
                tracked.end(outcome);
            }
            self.orders.note_instant_action(tracked);
        }
        self.notify(Notice::StatusChanged);
    }

    fn obey_instant_action(&mut self, action: &Action) -> Result<(), String> {
        match action.action_type.as_str() {
            CANCEL_ORDER => self.cancel_order(action)?,
            "startPause" => self.orders.is_paused = true,
            "stopPause" => self.orders.is_paused = false,
            "startCharging" | "stopCharging" => {
                self.take_effect_of(&action.action_type, &action.action_id);
            }
            "initPosition" | "initializePosition" => self.initialize_position(action)?,
            "stateRequest" => {}
            "factsheetRequest" => self.notify(Notice::Settings),
            "clearInstantActions" => {
                let actions = &mut self.orders.instant_actions;
                actions.retain(|action| !action.has_ended());
            }
            other => return Err(format!("it has no instant action {other}")),
        }
        Ok(())
    }

    fn cancel_order(&mut self, action: &Action) -> Result<(), String> {
        let named = action.parameter("orderId").and_then(Value::as_str);
        let is_meant = named.is_none_or(|id| id == self.orders.order_id);
        if !is_meant || !(self.orders.is_active() || self.is_moving()) {
            return Err("it has no such order to cancel".into());
        }
        self.orders.close("the order was cancelled");
        self.halt();
        Ok(())
    }

    pub(super) fn is_cancelling(&self) -> bool {
        let mut actions = self.orders.instant_actions.iter();
        actions.any(|action| !action.has_ended())
    }

    pub(super) fn finish_cancellation(&mut self) {
        if !self.is_cancelling() || self.is_moving() {
            return;
        }
        let actions = self.orders.instant_actions.iter_mut();
        for cancellation in actions.filter(|action| !action.has_ended()) {
            cancellation.end(Ok(()));
        }
        self.notify(Notice::StatusChanged);
    }

    fn initialize_position(&mut self, action: &Action) -> Result<(), String> {
        if self.orders.is_active() {
            return Err("it has an order".into());
        }
        let number = |key: &str| {
            let value = action.parameter(key).and_then(Value::as_f64);
            value.ok_or_else(|| format!("it needs the number {key}"))
        };
        let text = |key: &str| action.parameter(key).and_then(Value::as_str);

        self.localization.pose = Pose {
            x: number("x")?,
            y: number("y")?,
            heading_rad: number("theta")?,
        };
        if let Some(map_id) = text("mapId") {
            self.config.vda5050.map_id = map_id.to_owned();
        }
        self.orders.last_node_id = text("lastNodeId").unwrap_or_default().to_owned();
        Ok(())
    }
}
