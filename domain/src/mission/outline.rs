//! A version with every nested mission spelled out, as its steps are written. No value is filled
//! in, and the steps that a step holds follow it, once.

use serde::Serialize;
use utoipa::ToSchema;

use super::{Library, Mission, StepBody, Template, Version, WrittenStep, nesting::hop};
use crate::{Hop, MissionId};

/// A version with every nested mission spelled out.
#[derive(Debug, Serialize, ToSchema)]
#[serde(rename_all = "camelCase")]
#[schema(as = Plan)]
pub struct Outline {
    mission_id: MissionId,
    version: u32,
    steps: Vec<ListedStep>,
}

#[derive(Debug, Clone, Serialize, ToSchema)]
#[serde(rename_all = "camelCase")]
#[schema(as = FlatStep)]
pub struct ListedStep {
    /// Its id joins the step ids along `path` with slashes.
    #[serde(flatten)]
    pub step: WrittenStep,
    // The steps that lead to it, and then the step itself.
    pub path: Vec<Hop>,
}

impl Library {
    /// The version must have passed the check of its nesting.
    pub fn outline(&self, mission: &Mission, version: &Version) -> Outline {
        let mut lister = Lister {
            library: self,
            path: Vec::new(),
            listed: Vec::new(),
        };
        lister.add_steps(mission, version.version, &version.steps);
        Outline {
            mission_id: mission.mission_id,
            version: version.version,
            steps: lister.listed,
        }
    }
}

struct Lister<'a> {
    library: &'a Library,
    /// The steps that have led here, from the outermost mission on.
    path: Vec<Hop>,
    listed: Vec<ListedStep>,
}

impl Lister<'_> {
    fn add_steps(&mut self, mission: &Mission, version: u32, steps: &[WrittenStep]) {
        for step in steps {
            self.path.push(hop(mission, version, Some(step)));
            match step.pin().and_then(|pin| self.library.released(pin)) {
                Some((called, called_version)) => {
                    self.add_steps(called, called_version.version, &called_version.steps);
                    self.add_verification_of_call(step);
                }
                None => self.push(step.emptied()),
            }
            for block in step.blocks() {
                self.add_steps(mission, version, block.steps);
            }
            self.path.pop();
        }
    }

    /// What is to hold after a nested mission becomes a step of its own.
    fn add_verification_of_call(&mut self, call: &WrittenStep) {
        if let Some(verification) = &call.verification {
            let body = StepBody::ForRobot(Template::assertion_of(verification));
            self.push(WrittenStep::new(String::new(), body));
        }
    }

    fn push(&mut self, step: WrittenStep) {
        let step_ids: Vec<&str> = self
            .path
            .iter()
            .filter_map(|hop| hop.step_id.as_deref())
            .collect();
        self.listed.push(ListedStep {
            step: WrittenStep {
                step_id: step_ids.join("/"),
                ..step
            },
            path: self.path.clone(),
        });
    }
}
