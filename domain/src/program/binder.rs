//! Binds a version to its arguments: a depth-first walk that makes the nodes of a program.
//!
//! This file has the walk, plain steps and calls. `control_flow` adds the steps that hold others,
//! and `transport` the work that is no mission. The walk counts as it goes, and ends as soon as it
//! is past the limit, so an oversized program costs no more than one that fits.

use std::collections::BTreeSet;

use serde_json::Value;

use super::{
    Leaf, Node, Program, SingleStep, Work,
    assembly::Assembly,
    filling::Filling,
    points::PointFinder,
    scope::{Argument, CallSite, Passed, Scope, passed_by_request},
    sequence::Sequence,
};
use crate::{
    Faults, Hop, Refusal,
    mission::{
        Action, Arguments, Call, FlatStep, Library, Mission, Pin, Step, StepBody, Template,
        Verification, Version, WrittenStep,
        nesting::{MAX_FLAT_STEPS, check_step_count, hop},
        payload,
        plan::StepSource,
        template::reference_in,
    },
    task::CurrentStep,
};

pub(super) struct Binder<'a, 'map> {
    pub(super) library: &'a Library,
    pub(super) points: &'a mut PointFinder<'map>,
    pub(super) faults: Faults,
    /// The index of the next step.
    pub(super) next_index: usize,
    /// The steps so far, each as often as it may run.
    pub(super) counted: u64,
    pub(super) signal_names: BTreeSet<String>,
}

/// The called mission that the walk is in.
#[derive(Clone, Copy)]
pub(super) struct Callee<'a> {
    mission: &'a Mission,
    version: u32,
    pub(super) scope: &'a Scope,
}

/// Where the walk is: at a step, or at a list of steps.
#[derive(Clone)]
pub(super) struct Site {
    pub(super) path: Vec<Hop>,
    /// Of the step, or what the ids of a list's steps begin with.
    pub(super) id: String,
    pub(super) source: StepSource,
    /// How often it may run, because of the attempts around it.
    pub(super) runs: u64,
}

impl Site {
    /// `id` is empty for the outermost mission.
    pub(super) fn outermost(id: &str, pointer: &str) -> Self {
        Self {
            path: Vec::new(),
            id: id.to_owned(),
            source: StepSource {
                pointer: pointer.to_owned(),
                is_in_outermost_mission: id.is_empty(),
                filled: Vec::new(),
            },
            runs: 1,
        }
    }

    /// The list in a field of this step's payload.
    pub(super) fn block(&self, field: &str) -> Self {
        let mut block = self.clone();
        block.source.pointer = self.source.pointer_to(&format!("payload/{field}"));
        block.source.filled.clear();
        block
    }

    /// A step of this list.
    fn step(&self, callee: Callee<'_>, index: usize, step: &WrittenStep) -> Self {
        let mut site = self.clone();
        site.path
            .push(hop(callee.mission, callee.version, Some(step)));
        site.source.pointer = self.source.pointer_to(&index.to_string());
        if !site.id.is_empty() {
            site.id.push('/');
        }
        site.id.push_str(&step.step_id);
        site
    }
}

impl<'a, 'map> Binder<'a, 'map> {
    pub(super) fn new(library: &'a Library, points: &'a mut PointFinder<'map>) -> Self {
        Self {
            library,
            points,
            faults: Faults::default(),
            next_index: 0,
            counted: 0,
            signal_names: BTreeSet::new(),
        }
    }

    pub(super) fn bind_work(self, work: &Work) -> Result<Program, Refusal> {
        match work {
            Work::Transport(transport) => self.bind_transport(transport),
            Work::Mission(call) => {
                let (mission, version) = released(self.library, call.pin())?;
                self.bind_mission(mission, version, Some(&call.arguments))
            }
        }
    }

    /// With no arguments, each parameter is guessed.
    pub(super) fn bind_mission(
        mut self,
        mission: &Mission,
        version: &Version,
        arguments: Option<&Arguments>,
    ) -> Result<Program, Refusal> {
        let request = CallSite {
            path: vec![hop(mission, version.version, None)],
            pointer: None,
        };
        let scope = match arguments.map(passed_by_request) {
            Some(passed) => {
                Scope::of_call(version, passed, &request, self.points, &mut self.faults)
            }
            None => Some(Scope::of_guesses(version)),
        };

        let mut sequence = Sequence::default();
        if let Some(scope) = &scope {
            let callee = Callee {
                mission,
                version: version.version,
                scope,
            };
            self.add_steps(
                &version.steps,
                callee,
                &Site::outermost("", "/steps"),
                &mut sequence,
            );
        }

        let pin = Pin {
            mission_id: mission.mission_id,
            version: version.version,
        };
        let taught_on = self.library.maps_reached_by(version);
        self.finish(sequence, pin, taught_on, scope.unwrap_or_default().values())
    }

    pub(super) fn finish(
        mut self,
        sequence: Sequence,
        pin: Pin,
        taught_on: BTreeSet<String>,
        arguments: Arguments,
    ) -> Result<Program, Refusal> {
        check_step_count(self.counted, &mut self.faults);
        self.faults.require_none()?;
        let assembly = Assembly {
            nodes: sequence.into_nodes(),
            pin,
            taught_on,
            step_count: self.next_index,
            arguments,
            signal_names: self.signal_names,
        };
        assembly.into_program()
    }

    pub(super) fn is_past_the_limit(&self) -> bool {
        self.counted > MAX_FLAT_STEPS
    }

    pub(super) fn add_steps(
        &mut self,
        steps: &[WrittenStep],
        callee: Callee<'_>,
        list: &Site,
        sequence: &mut Sequence,
    ) {
        for (index, step) in steps.iter().enumerate() {
            if self.is_past_the_limit() {
                return;
            }
            let mut site = list.step(callee, index, step);
            let counted_before = self.counted;
            self.add_step(step, callee, &mut site, sequence);

            // A step that comes to nothing counts too, or else it could be repeated without end.
            if self.counted == counted_before {
                self.counted = self.counted.saturating_add(site.runs);
            }
        }
    }

    /// Returns `None` if the step has a fault.
    fn add_step(
        &mut self,
        step: &WrittenStep,
        callee: Callee<'_>,
        site: &mut Site,
        sequence: &mut Sequence,
    ) -> Option<()> {
        match &step.body {
            StepBody::ForRobot(action) => {
                return self.add_plain_step(step, action, callee, site, sequence);
            }
            StepBody::MissionRef(call) => self.add_call(call, callee, site, sequence)?,
            StepBody::If(choice) => self.add_if(choice, callee, site, sequence)?,
            StepBody::Repeat(repeat) => self.add_repeat(repeat, callee, site, sequence)?,
            StepBody::Try(attempt) => self.add_try(attempt, callee, site, sequence)?,
            StepBody::WaitForSignal(wait) => {
                let wait =
                    self.filling(callee, site)
                        .fill(wait, "/payload", payload::read_signal_wait)?;
                self.signal_names.insert(wait.name.clone());
                let wait = self.single_step(step, wait, site);
                sequence.add_node(Node::Leaf(Leaf::WaitForSignal(wait)));
            }
            StepBody::Action(action) => {
                let action = self.filling(callee, site).fill(
                    action,
                    "/payload",
                    payload::read_custom_action,
                )?;
                let action = self.single_step(step, action, site);
                sequence.add_node(Node::Leaf(Leaf::Action(action)));
            }
        }

        // No robot is sent the step, so what is to hold after it becomes a step of its own.
        let Some(verification) = &step.verification else {
            return Some(());
        };
        let assertion = Template::assertion_of(verification);
        let check = WrittenStep::new(String::new(), StepBody::ForRobot(assertion.clone()));
        self.add_plain_step(&check, &assertion, callee, site, sequence)
    }

    fn add_plain_step(
        &mut self,
        written: &WrittenStep,
        action: &Template<Action>,
        callee: Callee<'_>,
        site: &mut Site,
        sequence: &mut Sequence,
    ) -> Option<()> {
        let mut filling = self.filling(callee, site);
        let action = filling.fill(action, "", payload::read_action)?;
        let verification: Option<Verification> = match &written.verification {
            Some(template) => {
                Some(filling.fill(template, "/verification", payload::read_verification)?)
            }
            None => None,
        };
        let required_time_seconds = if let Action::Wait(wait) = &action {
            Some(wait.seconds)
        } else {
            written.required_time_seconds
        };

        let flat = FlatStep {
            step: Step {
                step_id: site.id.clone(),
                action,
                required_time_seconds,
                verification,
            },
            name: written.name.clone(),
            path: site.path.clone(),
            source: site.source.clone(),
        };
        sequence.add_step(flat, self.count_step(site.runs));
        Some(())
    }

    fn single_step<T>(&mut self, written: &WrittenStep, payload: T, site: &Site) -> SingleStep<T> {
        SingleStep {
            step: CurrentStep {
                step_id: site.id.clone(),
                index: self.count_step(site.runs),
                path: site.path.clone(),
            },
            name: written.name.clone(),
            payload,
        }
    }

    /// Returns the step's index.
    pub(super) fn count_step(&mut self, runs: u64) -> usize {
        self.counted = self.counted.saturating_add(runs);
        self.next_index += 1;
        self.next_index - 1
    }

    fn add_call(
        &mut self,
        call: &Call,
        caller: Callee<'_>,
        site: &mut Site,
        sequence: &mut Sequence,
    ) -> Option<()> {
        let mut passed = Passed::new();
        for (name, value) in &call.arguments {
            let field = format!("/payload/arguments/{name}");
            let argument = self.argument_for(value, &field, caller, site)?;
            passed.insert(name.clone(), argument);
        }
        self.add_called_steps(call.pin(), passed, site, sequence)
    }

    /// What a value that may be a reference stands for. `field` leads from the step to the value.
    pub(super) fn argument_for(
        &mut self,
        value: &Value,
        field: &str,
        callee: Callee<'_>,
        site: &mut Site,
    ) -> Option<Argument> {
        let Some(reference) = reference_in(value) else {
            return Some(Argument::written(value.clone()));
        };
        match callee.scope.resolve(reference, self.points) {
            Ok(argument) => Some(argument),
            Err(refusal) => {
                let located = Refusal::invalid(field, refusal.code, refusal.detail);
                self.filling(callee, site).report(located);
                None
            }
        }
    }

    pub(super) fn add_called_steps(
        &mut self,
        pin: Pin,
        passed: Passed,
        site: &Site,
        sequence: &mut Sequence,
    ) -> Option<()> {
        let (mission, version) = match released(self.library, pin) {
            Ok(found) => found,
            Err(refusal) => {
                self.faults.absorb(&site.source.pointer, refusal);
                return None;
            }
        };
        let mut call_site = CallSite {
            path: site.path.clone(),
            pointer: Some(&site.source.pointer),
        };
        call_site.path.push(hop(mission, pin.version, None));
        let scope = Scope::of_call(version, passed, &call_site, self.points, &mut self.faults)?;

        let callee = Callee {
            mission,
            version: pin.version,
            scope: &scope,
        };
        let mut list = site.clone();
        list.source.is_in_outermost_mission = false;
        self.add_steps(&version.steps, callee, &list, sequence);
        Some(())
    }

    pub(super) fn filling<'b>(
        &'b mut self,
        callee: Callee<'b>,
        site: &'b mut Site,
    ) -> Filling<'b, 'map> {
        Filling {
            scope: callee.scope,
            points: self.points,
            faults: &mut self.faults,
            source: &mut site.source,
            path: &site.path,
        }
    }
}

pub(super) fn released(library: &Library, pin: Pin) -> Result<(&Mission, &Version), Refusal> {
    library.released(pin).ok_or_else(|| {
        let Pin {
            mission_id,
            version,
        } = pin;
        let detail = format!("mission {mission_id} has no published version {version}");
        Refusal::invalid("", "mission_not_published", detail)
    })
}
