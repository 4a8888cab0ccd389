//! What the robot remembers over a restart, and the state file that holds it.

use std::{
    collections::VecDeque,
    fs::{self, File},
    io::{self, ErrorKind},
    path::Path,
};

use retrace_contracts::{mission::RuntimeMode, v1};
use serde::{Deserialize, Serialize};

use crate::{config::ConfigError, task::Outcome};

const REMEMBERED_TASKS: usize = 100;

/// Its serialized form is the format of the state file.
#[derive(Clone, Default, Serialize, Deserialize)]
#[serde(rename_all = "camelCase", default)]
pub(crate) struct Memory {
    /// Only the settings that the backend has applied, so that a change to the config file still
    /// takes effect.
    pub(crate) applied: v1::Settings,
    pub(crate) runtime_mode: RuntimeMode,
    pub(crate) telescope_disabled: bool,
    /// The id of the VDA 5050 action by which it picked the load that it has.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(crate) load_picked_by: Option<String>,
    /// The id and outcome of recent tasks, the newest first. One with no outcome was running.
    tasks: VecDeque<(String, Option<Outcome>)>,
}

/// What the robot remembers of a task.
pub(crate) enum TaskRecord {
    Unknown,
    Running,
    Ended(Outcome),
}

impl Memory {
    /// With no file yet, the memory is empty.
    pub(crate) fn load(file: &Path) -> Result<Self, ConfigError> {
        let bytes = match fs::read(file) {
            Ok(bytes) => bytes,
            Err(error) if error.kind() == ErrorKind::NotFound => return Ok(Self::default()),
            Err(error) => return Err(ConfigError::new(file, error)),
        };
        serde_json::from_slice(&bytes).map_err(|error| ConfigError::new(file, error))
    }

    /// A power cut leaves the old file or the new one, never half of either.
    pub(crate) fn save(&self, file: &Path) -> io::Result<()> {
        let json = serde_json::to_vec(self)?;
        let draft = file.with_extension("tmp");
        fs::write(&draft, json)?;
        File::open(&draft)?.sync_all()?;
        fs::rename(draft, file)
    }

    pub(crate) fn task(&self, task_id: &str) -> TaskRecord {
        match self.tasks.iter().find(|(id, _)| id == task_id) {
            None => TaskRecord::Unknown,
            Some((_, None)) => TaskRecord::Running,
            Some((_, Some(outcome))) => TaskRecord::Ended(outcome.clone()),
        }
    }

    pub(crate) fn running_task_ids(&self) -> Vec<String> {
        let running = self.tasks.iter().filter(|(_, outcome)| outcome.is_none());
        running.map(|(id, _)| id.clone()).collect()
    }

    pub(crate) fn record_start(&mut self, task_id: &str) {
        self.record(task_id, None);
    }

    pub(crate) fn record_end(&mut self, task_id: &str, outcome: Outcome) {
        self.record(task_id, Some(outcome));
    }

    fn record(&mut self, task_id: &str, outcome: Option<Outcome>) {
        self.tasks.retain(|(id, _)| id != task_id);
        self.tasks.push_front((task_id.to_owned(), outcome));
        self.tasks.truncate(REMEMBERED_TASKS);
    }
}
