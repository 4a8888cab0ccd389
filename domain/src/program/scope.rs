//! The values that the parameters of one called mission have.

use std::collections::BTreeMap;

use serde_json::Value;

use super::points::PointFinder;
use crate::{
    Faults, Hop, Refusal,
    mission::{Arguments, Parameter, ParameterType, Version, parameter::split_reference},
    refusal::escape_pointer_token,
};

#[derive(Clone)]
pub(super) struct Argument {
    /// `None` for a guess that has no value to go by.
    pub(super) value: Option<Value>,
    pub(super) is_point: bool,
    /// The argument of the run that it goes back to.
    pub(super) given_as: Option<String>,
    /// There is no run yet, and the value only stands in.
    pub(super) is_guess: bool,
}

/// What a call passes, by the names of the parameters.
pub(super) type Passed = BTreeMap<String, Argument>;

#[derive(Default)]
pub(super) struct Scope {
    arguments: Passed,
}

/// A call whose arguments are checked.
pub(super) struct CallSite<'a> {
    /// The steps that lead to it, and then the version that is called.
    pub(super) path: Vec<Hop>,
    /// Where a fault points that does not go back to an argument of the run. With none, the call
    /// is the run itself.
    pub(super) pointer: Option<&'a str>,
}

impl Argument {
    pub(super) fn written(value: Value) -> Self {
        Self {
            value: Some(value),
            is_point: false,
            given_as: None,
            is_guess: false,
        }
    }
}

/// What a request gives the outermost mission.
pub(super) fn passed_by_request(arguments: &Arguments) -> Passed {
    let mut passed = Passed::new();
    for (name, value) in arguments {
        let argument = Argument {
            given_as: Some(name.clone()),
            ..Argument::written(value.clone())
        };
        passed.insert(name.clone(), argument);
    }
    passed
}

impl Scope {
    /// Each parameter has its default, if it has one.
    pub(super) fn of_guesses(version: &Version) -> Self {
        let mut arguments = Passed::new();
        for parameter in &version.parameters {
            let guess = Argument {
                value: parameter.default.clone(),
                is_point: parameter.r#type == ParameterType::Point,
                given_as: None,
                is_guess: true,
            };
            arguments.insert(parameter.name.clone(), guess);
        }
        Self { arguments }
    }

    /// Checks what is passed against the version's parameters. `None` if there are faults.
    pub(super) fn of_call(
        version: &Version,
        mut passed: Passed,
        site: &CallSite<'_>,
        points: &mut PointFinder<'_>,
        faults: &mut Faults,
    ) -> Option<Self> {
        let mut own_faults = Faults::default();
        let mut arguments = Passed::new();
        for parameter in &version.parameters {
            let name = &parameter.name;
            let default = || parameter.default.clone().map(Argument::written);
            let Some(mut argument) = passed.remove(name).or_else(default) else {
                let detail = format!("the mission needs `{name}`, a {}", parameter.r#type);
                own_faults.add(&site.pointer_to(name, None), "missing_argument", detail);
                continue;
            };
            argument.is_point = parameter.r#type == ParameterType::Point;

            let pointer = site.pointer_to(name, argument.given_as.as_deref());
            check_argument(parameter, &argument, &pointer, points, &mut own_faults);
            arguments.insert(name.clone(), argument);
        }
        for name in passed.keys() {
            let detail = format!("the mission has no parameter `{name}`");
            own_faults.add(&site.pointer_to(name, None), "unknown_parameter", detail);
        }

        let Err(mut refusal) = own_faults.require_none() else {
            return Some(Self { arguments });
        };
        for fault in &mut refusal.faults {
            fault.path.clone_from(&site.path);
        }
        faults.absorb("", refusal);
        None
    }

    pub(super) fn values(&self) -> Arguments {
        let mut values = Arguments::new();
        for (name, argument) in &self.arguments {
            if let Some(value) = &argument.value {
                values.insert(name.clone(), value.clone());
            }
        }
        values
    }

    /// What `{"param": reference}` stands for.
    pub(super) fn resolve(
        &self,
        reference: &str,
        points: &mut PointFinder<'_>,
    ) -> Result<Argument, Refusal> {
        let (name, metadata_key) = split_reference(reference);
        let Some(argument) = self.arguments.get(name) else {
            let detail = format!("the mission has no parameter `{name}`");
            return Err(Refusal::invalid("", "unknown_parameter", detail));
        };
        let Some(key) = metadata_key else {
            return Ok(argument.clone());
        };

        let value = match argument.value.as_ref().and_then(Value::as_str) {
            Some(point) if !points.is_guessing => Some(points.metadata(point, key)?),
            Some(_) | None => None,
        };
        Ok(Argument {
            is_guess: value.is_none(),
            value,
            is_point: false,
            given_as: argument.given_as.clone(),
        })
    }
}

impl CallSite<'_> {
    fn pointer_to(&self, parameter: &str, given_as: Option<&str>) -> String {
        match (given_as, self.pointer) {
            (None, Some(pointer)) => pointer.to_owned(),
            _ => format!(
                "/arguments/{}",
                escape_pointer_token(given_as.unwrap_or(parameter))
            ),
        }
    }
}

fn check_argument(
    parameter: &Parameter,
    argument: &Argument,
    pointer: &str,
    points: &mut PointFinder<'_>,
    faults: &mut Faults,
) {
    let Some(value) = argument.value.as_ref().filter(|_| !argument.is_guess) else {
        return;
    };
    let is_accepted = parameter.check_value(value, pointer, faults).is_none();
    if is_accepted
        && argument.is_point
        && let Err(refusal) = points.find(value.as_str().unwrap_or_default())
    {
        let detail = format!("`{}`: {}", parameter.name, refusal.detail);
        faults.add(pointer, refusal.code, detail);
    }
}
