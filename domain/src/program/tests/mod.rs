//! How the controllers run a program, as given, when, then.

mod random_programs;
mod site;

use chrono::TimeDelta;
use serde_json::{Value, json};

use crate::{
    Reason, TaskId,
    mission::{
        Library,
        tests::{draft, publish},
    },
    robot::{Report, TaskUpdate},
    task::{Command, Signal, TaskAction, TaskStatus},
};
use site::{Assignment, Site};

const TICK: TimeDelta = TimeDelta::milliseconds(50);

fn plain(step_id: &str) -> Value {
    json!({"stepId": step_id, "type": "wait", "payload": {"seconds": 1}})
}

fn step(step_id: &str, step_type: &str, payload: Value) -> Value {
    json!({"stepId": step_id, "type": step_type, "payload": payload})
}

fn wait_for(name: &str) -> Value {
    step(
        name,
        "waitForSignal",
        json!({"name": name, "timeoutSeconds": 10}),
    )
}

fn started(steps: Vec<Value>) -> (Site, TaskId) {
    let mut library = Library::default();
    publish(&mut library, draft(1, steps)).unwrap();
    let mut site = Site::new(library);
    let task_id = site.queue(1, None);
    (site, task_id)
}

fn report(assignment: &Assignment, update: TaskUpdate) -> Report {
    Report::Task {
        task_id: assignment.task_id.clone(),
        update,
    }
}

fn running(step_id: &str) -> TaskUpdate {
    TaskUpdate::Running {
        step_id: Some(step_id.to_owned()),
        progress: None,
        eta_seconds: None,
    }
}

impl Site {
    fn settle(&mut self) {
        for _ in 0..3 {
            self.tick(TICK);
        }
    }

    fn signal(&mut self, task_id: TaskId, name: &str, value: Value) {
        let name = name.to_owned();
        self.request(|transaction| {
            transaction.change_task(task_id, Command::Signal(Signal { name, value }))
        });
    }

    /// Has the robot do the next stretch, or fail at a step of it with a code. Returns the ids of
    /// the steps that it was sent.
    fn do_stretch(&mut self, failure: Option<(&str, &str)>) -> Vec<String> {
        self.settle();
        assert_eq!(self.outbox.len(), 1);
        let assignment = self.outbox.remove(0);
        match failure {
            Some((step_id, code)) => {
                self.hear(report(&assignment, running(step_id)));
                self.hear(report(
                    &assignment,
                    TaskUpdate::Failed(Reason::new(code, "")),
                ));
            }
            None => self.hear(report(&assignment, TaskUpdate::Done)),
        }
        assignment.step_ids
    }
}

#[test]
fn a_try_that_is_spent_runs_its_recovery_and_fails_with_the_first_cause() {
    let payload =
        json!({"attempts": 2, "steps": [plain("a"), plain("b")], "onFailure": [plain("back")]});
    let (mut site, task_id) = started(vec![step("t", "try", payload), plain("never")]);

    site.do_stretch(Some(("t/b", "first")));
    site.do_stretch(Some(("t/a", "second")));
    let recovery = site.do_stretch(None);
    site.settle();

    let task = site.task(task_id);
    assert_eq!(recovery, ["t/back"]);
    assert_eq!(task.error_code.as_deref(), Some("first"));
    assert_eq!(task.current_step.unwrap().step_id, "t/b");
    let describe = |step: &Value| {
        format!("{} {} {}", step["stepId"], step["attempt"], step["outcome"]).replace('"', "")
    };
    let history: Vec<String> = site.history(task_id).iter().map(describe).collect();
    assert_eq!(
        history,
        [
            "t/a 1 DONE",
            "t/b 1 FAILED",
            "t/a 2 FAILED",
            "t/back 1 DONE"
        ]
    );
}

#[test]
fn no_try_goes_on_with_a_robot_that_has_lost_its_task() {
    let payload = json!({"attempts": 3, "continue": true, "steps": [plain("a")]});
    let (mut site, task_id) = started(vec![step("t", "try", payload)]);

    site.do_stretch(Some(("t/a", "robot_restarted")));
    site.settle();

    assert_eq!(site.task(task_id).status, TaskStatus::Failed);
    assert!(site.outbox.is_empty());
}

#[test]
fn a_resumed_run_begins_at_the_failed_step_or_at_a_try_that_has_backed_out() {
    let payload = json!({"steps": [plain("c"), plain("d")], "onFailure": [plain("back")]});
    let (mut site, first) = started(vec![plain("a"), plain("b"), step("t", "try", payload)]);
    site.do_stretch(Some(("b", "jam")));
    site.settle();

    let second = site.queue(1, Some(&site.task(first)));
    assert_eq!(site.do_stretch(None), ["b"]);
    site.do_stretch(Some(("t/d", "jam")));
    site.do_stretch(None);
    site.settle();

    let third = site.queue(1, Some(&site.task(second)));
    assert_eq!(site.do_stretch(None), ["t/c", "t/d"]);
    site.settle();
    assert_eq!(site.task(third).status, TaskStatus::Completed);
}

#[test]
fn each_wait_takes_one_signal_and_times_out_with_none() {
    let rounds = json!({"times": 2, "steps": [wait_for("go"), plain("a")]});
    let (mut site, task_id) = started(vec![step("r", "repeat", rounds)]);
    site.signal(task_id, "go", json!(true));

    assert_eq!(site.do_stretch(None), ["r/1/a"]);
    site.settle();
    assert_eq!(
        site.task(task_id).waiting_reason.unwrap().code,
        "waiting_for_signal"
    );
    site.tick(TimeDelta::seconds(11));

    assert_eq!(
        site.task(task_id).error_code.as_deref(),
        Some("signal_timeout")
    );
}

#[test]
fn a_paused_run_sends_nothing_keeps_its_robot_and_does_not_time_out() {
    let (mut site, task_id) = started(vec![wait_for("go"), plain("a")]);
    site.settle();
    let other_id = site.queue(1, None);

    site.request(|transaction| transaction.control_task(task_id, TaskAction::Pause));
    site.tick(TimeDelta::seconds(60));
    site.request(|transaction| transaction.control_task(task_id, TaskAction::Resume));
    site.settle();

    assert!(site.outbox.is_empty());
    assert_eq!(site.task(task_id).status, TaskStatus::Running);
    assert_eq!(site.task(other_id).status, TaskStatus::Queued);
}

#[test]
fn a_run_and_its_stretch_are_canceled_together_whichever_is_named() {
    for names_the_stretch in [false, true] {
        let (mut site, run_id) = started(vec![plain("a"), wait_for("go")]);
        site.settle();
        let stretch_id = site.outbox[0].task_id.parse().unwrap();
        let named = if names_the_stretch {
            stretch_id
        } else {
            run_id
        };

        site.request(|transaction| transaction.control_task(named, TaskAction::Cancel));

        assert_eq!(site.task(run_id).status, TaskStatus::Canceled);
        assert_eq!(site.task(stretch_id).status, TaskStatus::Canceled);
    }
}

#[test]
fn a_recovery_knows_that_the_grip_had_closed_and_an_unknown_battery_decides_nothing() {
    let when = |left: Value, op: &str, right: Value, then: &str| {
        let condition = json!({"left": left, "op": op, "right": right});
        step(
            &format!("if-{then}"),
            "if",
            json!({"condition": condition, "then": [plain(then)]}),
        )
    };
    let payload = json!({
        "steps": [step("close", "grip", json!({"state": "CLOSE"})), plain("lift")],
        "onFailure": [when(json!({"robot": "hasLoad"}), "EQ", json!(true), "put-back")],
        "continue": true,
    });
    let on_battery = when(json!({"robot": "batteryPct"}), "LT", json!(20), "charge");
    let (mut site, task_id) = started(vec![step("t", "try", payload), on_battery]);

    site.do_stretch(Some(("t/lift", "jam")));
    let recovery = site.do_stretch(None);
    site.settle();

    assert_eq!(recovery, ["t/if-put-back/put-back"]);
    assert_eq!(
        site.task(task_id).error_code.as_deref(),
        Some("condition_undecidable")
    );
}
