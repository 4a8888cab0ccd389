//! Reads a task's status, in any of the words that robots use for it.

use retrace_domain::{Reason, robot::TaskUpdate};

use super::text::{clean, keyword};

/// `None` if the task is running, which is what every other word is taken to mean. `detail` is the
/// robot's reason for a failure or a delay.
pub(super) fn update_unless_running(status: &str, detail: Option<&str>) -> Option<TaskUpdate> {
    let reason = |code| {
        let message = detail.unwrap_or("the robot gave no reason");
        Reason::new(code, clean(message))
    };
    match keyword(status).as_str() {
        "COMPLETED" | "DONE" | "SUCCEEDED" => Some(TaskUpdate::Done),
        "FAILED" | "ERROR" | "REJECTED" => Some(TaskUpdate::Failed(reason("robot_failed"))),
        "CANCELED" | "CANCELLED" => Some(TaskUpdate::Canceled),
        "PAUSED" => Some(TaskUpdate::Paused),
        "DELAYED" => Some(TaskUpdate::Delayed(reason("robot_delayed"))),
        _ => None,
    }
}
