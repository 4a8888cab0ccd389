//! Actions, in an order or by themselves.

use serde::{Deserialize, Serialize};
use serde_json::Value;
use serde_with::skip_serializing_none;

use crate::Version;

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Action {
    pub action_type: String,
    pub action_id: String,
    pub blocking_type: String,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub action_parameters: Vec<ActionParameter>,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct ActionParameter {
    pub key: String,
    pub value: Value,
}

impl Action {
    pub fn parameter(&self, key: &str) -> Option<&Value> {
        let mut parameters = self.action_parameters.iter();
        let found = parameters.find(|parameter| parameter.key == key)?;
        Some(&found.value)
    }
}

#[skip_serializing_none]
#[derive(Debug, Clone, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct InstantActions {
    actions: Option<Vec<Action>>,
    /// Many vehicles of 2.0 still look for this name, which is that of 1.1.
    instant_actions: Option<Vec<Action>>,
}

impl InstantActions {
    pub fn new(version: Version, actions: Vec<Action>) -> Self {
        Self {
            instant_actions: (version == Version::V2_0).then(|| actions.clone()),
            actions: Some(actions),
        }
    }

    pub fn into_actions(self) -> Vec<Action> {
        self.actions.or(self.instant_actions).unwrap_or_default()
    }
}
