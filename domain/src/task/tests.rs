//! The rules of a task, as given, when, then.

use super::*;
use crate::{
    entity::testing::{given, id, when},
    robot::TaskUpdate,
};

const OWN_ROBOT: &str = "r1";
const OTHER_ROBOT: &str = "r2";

const PAUSE: Command = Command::Control(TaskAction::Pause);
const RESUME: Command = Command::Control(TaskAction::Resume);
const CANCEL: Command = Command::Control(TaskAction::Cancel);

/// A task that was assigned to [`OWN_ROBOT`], and has accepted `commands` since.
fn assigned_task(commands: impl IntoIterator<Item = Command>) -> Task {
    let new = NewTask::new(
        id(1),
        TaskType::RunMission,
        TaskParameters::default(),
        String::new(),
    );
    let created = Event::TaskCreated(new);
    let assign = Command::Assign {
        robot_id: OWN_ROBOT.parse().unwrap(),
        map_version_id: None,
    };
    given(created, [assign].into_iter().chain(commands))
}

fn report(robot: &str, update: TaskUpdate) -> Command {
    Command::Report {
        robot_id: robot.parse().unwrap(),
        update,
        plan: None,
    }
}

fn report_running(progress: Option<f64>) -> Command {
    let update = TaskUpdate::Running {
        step_id: None,
        progress,
        eta_seconds: None,
    };
    report(OWN_ROBOT, update)
}

fn wait_for(wait_cause: WaitCause) -> Command {
    Command::Wait(wait_cause.because(""))
}

#[test]
fn an_end_is_final_and_frees_the_robot() {
    let mut task = assigned_task([]);
    assert_eq!(task.claims().len(), 1);

    when(&mut task, CANCEL).unwrap();
    let late_report = when(&mut task, report(OWN_ROBOT, TaskUpdate::Done));
    let late_resume = when(&mut task, RESUME);

    assert_eq!(late_report, Ok(vec![]));
    assert_eq!(late_resume, Err("wrong_state".into()));
    assert_eq!(task.status, TaskStatus::Canceled);
    assert_eq!(task.claims(), vec![]);
}

#[test]
fn a_resumption_is_awaited_until_the_robot_says_that_it_runs() {
    let mut task = assigned_task([report_running(None), PAUSE, RESUME]);

    when(&mut task, report(OWN_ROBOT, TaskUpdate::Paused)).unwrap();
    assert!(task.awaits_resumption());

    when(&mut task, report_running(None)).unwrap();
    assert!(!task.awaits_resumption());
}

#[test]
fn a_robot_that_seemed_to_move_and_then_says_that_it_is_paused_has_missed_its_resumption() {
    let mut task = assigned_task([PAUSE, RESUME, Command::Estimate(DateTime::UNIX_EPOCH)]);
    assert!(!task.awaits_resumption());

    when(&mut task, report(OWN_ROBOT, TaskUpdate::Paused)).unwrap();

    assert!(task.awaits_resumption());
}

#[test]
fn only_its_own_robot_can_report_on_a_task() {
    let mut task = assigned_task([]);

    let from_other = when(&mut task, report(OTHER_ROBOT, TaskUpdate::Done));
    let from_own = when(&mut task, report(OWN_ROBOT, TaskUpdate::Done));

    assert_eq!(from_other, Ok(vec![]));
    assert_eq!(
        from_own,
        Ok(vec!["TaskStarted".into(), "TaskCompleted".into()])
    );
}

#[test]
fn a_percentage_that_starts_at_one_does_not_stick_at_the_top() {
    let mut task = assigned_task([]);

    for (reported, at_most) in [(1.0, 0.01), (0.5, 0.5), (10.0, 0.1), (60.0, 0.6)] {
        when(&mut task, report_running(Some(reported))).unwrap();

        let progress = task.progress;
        assert!(progress <= at_most, "{reported} gave {progress}");
    }
    assert_eq!(task.progress, 0.6);
}

#[test]
fn a_report_without_progress_leaves_the_cause_that_the_backend_found() {
    let mut task = assigned_task([report_running(None), wait_for(WaitCause::TrafficBlocked)]);

    let events = when(&mut task, report_running(None));

    assert_eq!(events, Ok(vec![]));
}

#[test]
fn a_report_without_progress_confirms_an_unconfirmed_task() {
    let mut task = assigned_task([report_running(None), wait_for(WaitCause::TaskUnconfirmed)]);

    let events = when(&mut task, report_running(None));

    assert_eq!(events, Ok(vec!["HoldUpEnded".into()]));
}

#[test]
fn a_report_in_flight_does_not_resume_a_paused_task() {
    let mut task = assigned_task([PAUSE]);

    when(&mut task, report_running(Some(0.5))).unwrap();

    assert_eq!(task.status, TaskStatus::Paused);
    assert_eq!(task.progress, 0.5);
}
