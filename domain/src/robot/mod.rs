//! A robot: its registry entry, whether it is online, and its settings as desired and as reported.

mod message;
mod profile;
mod state;

use serde::{Deserialize, Serialize};

pub use message::*;
pub use profile::*;
pub use state::*;

use crate::{DateTime, Entity, Fault, Faults, MapVersionId, Refusal, RobotId, Stamp, UserId};

words! {
    pub enum SettingsStatus as "UPPERCASE" { Applied, Pending, Rejected }
}

records! {
    /// What an Admin keeps about a robot.
    #[derive(Default)]
    pub struct Registration { name: Option<String>, ip: Option<String>, site_id: Option<String>, map_version_id: Option<MapVersionId> }
}

#[derive(Debug, Clone, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Robot {
    pub robot_id: RobotId,
    pub registration: Registration,
    pub created_at: DateTime,
    /// The simulation that it belongs to.
    pub simulation: Option<crate::SimSessionId>,
    /// The map that it last said it is on.
    pub reported_map: Option<MapVersionId>,
    /// `None` until the robot has first spoken.
    pub identity: Option<Identity>,
    pub connected: bool,
    /// When it last came online or went offline.
    pub since: DateTime,
    /// Its state when it last went offline, which so outlives telemetry.
    pub last_state: Known,
    pub desired: Settings,
    pub reported: Settings,
    /// The settings messages that the robot has not answered, oldest first.
    pub pending: Vec<Pending>,
    pub rejection: Option<String>,
}

records! {
    /// A message on its way to a robot, and the settings that it carries.
    pub struct Pending { message_id: String, settings?: Settings, reset?: ResetType }
}

#[allow(clippy::large_enum_variant)]
pub enum Command {
    Register(Registration),
    Identify(Identity, Settings),
    ReportMap(MapVersionId),
    ComeOnline,
    GoOffline(Known),
    ReportSettings(Settings),
    /// `settings` are all that are now desired, and `messages` carry those that the robot is to apply.
    Desire {
        settings: Settings,
        messages: Vec<Pending>,
    },
    Reset {
        reset_type: ResetType,
        message_id: String,
    },
    Answer {
        message_id: String,
        refusal: Option<String>,
    },
}

events! {
    pub enum Event {
        RobotRegistered { robot_id: RobotId, registration: Registration },
        RegistrationChanged(Registration),
        RobotIdentified(Identity),
        RobotSimulated { robot_id: RobotId, registration: Registration, simulation: crate::SimSessionId },
        MapReported { map_version_id: MapVersionId },
        RobotCameOnline {},
        RobotWentOffline { last_state: Known },
        SettingsReported(Settings),
        SettingsDesired { settings: Settings, messages: Vec<Pending> },
        SettingsReset { reset_type: ResetType, message_id: String },
        SettingsApplied { message_id: String },
        SettingsRejected { message_id: String, reason: String },
    }
}

impl Registration {
    fn checked(self) -> Result<Self, Refusal> {
        let mut faults = Faults::default();
        let [name, ip, site_id] = [("/name", self.name), ("/ip", self.ip), ("/siteId", self.site_id)]
            .map(|(pointer, text)| text.map(|text| faults.name(pointer, &text)));
        faults.or(Self { name, ip, site_id, ..self })
    }
}

impl Robot {
    pub fn register(robot_id: RobotId, registration: Registration) -> Result<Event, Refusal> {
        Ok(Event::RobotRegistered { robot_id, registration: registration.checked()? })
    }

    pub fn name(&self) -> &str {
        let reported = self.identity.as_ref().and_then(|identity| identity.display_name.as_deref());
        self.registration.name.as_deref().or(reported).unwrap_or(self.robot_id.as_str())
    }

    /// The map that an Admin put it on, or else the one that it says it is on.
    pub fn map(&self) -> Option<MapVersionId> {
        self.registration.map_version_id.or(self.reported_map)
    }

    pub fn capabilities(&self) -> Capabilities {
        self.identity.as_ref().map(|identity| identity.capabilities).unwrap_or_default()
    }

    /// What to go by: the limits that the robot reported, and the flags that an Admin set.
    pub fn settings(&self) -> Settings {
        Settings {
            limits: self.reported.limits,
            motors: self.reported.motors,
            io_config: None,
            runtime_mode: self.desired.runtime_mode.or(self.reported.runtime_mode),
            feature_flags: self.desired.feature_flags.or(self.reported.feature_flags),
        }
    }

    pub fn feature_flags(&self) -> FeatureFlags {
        self.settings().feature_flags.unwrap_or(FeatureFlags { telescope_enabled: self.capabilities().has_telescope })
    }

    pub fn runtime_mode(&self) -> RuntimeMode {
        self.simulation.map(|_| RuntimeMode::Sim).or(self.settings().runtime_mode).unwrap_or(RuntimeMode::Live)
    }

    pub fn settings_status(&self) -> SettingsStatus {
        match (&self.rejection, self.pending.is_empty()) {
            (Some(_), _) => SettingsStatus::Rejected,
            (None, false) => SettingsStatus::Pending,
            (None, true) => SettingsStatus::Applied,
        }
    }

    pub fn require_online(&self) -> Result<(), Refusal> {
        if self.connected {
            Ok(())
        } else {
            Err(Refusal::conflict("robot_offline", format!("robot {} is offline", self.robot_id)))
        }
    }

    /// Adds a fault, and returns it, if the robot lacks the actuator or may not use it.
    pub(crate) fn require<'a>(
        &self,
        actuator: Actuator,
        pointer: &str,
        faults: &'a mut Faults,
    ) -> Option<&'a mut Fault> {
        if !self.capabilities().has(actuator) {
            return Some(faults.add(pointer, "capability_missing", format!("the robot has no {actuator}")));
        }
        (actuator == Actuator::Telescope && !self.feature_flags().telescope_enabled)
            .then(|| faults.add(pointer, "feature_disabled", "the robot's telescope is switched off"))
    }

    fn report(&self, settings: Settings) -> Option<Event> {
        (self.reported.overlaid(&settings) != self.reported).then_some(Event::SettingsReported(settings))
    }

    fn settle(&mut self, message_id: &str) -> Option<Pending> {
        let at = self.pending.iter().position(|pending| pending.message_id == message_id)?;
        Some(self.pending.remove(at))
    }
}

impl Entity for Robot {
    const TYPE: &'static str = "Robot";
    const CONFINED: bool = true;
    type Id = RobotId;
    type Command = Command;
    type Event = Event;

    fn begin(event: Event, Stamp { at, .. }: Stamp) -> Option<Self> {
        let simulation = if let Event::RobotSimulated { simulation, .. } = event { Some(simulation) } else { None };
        let (Event::RobotRegistered { robot_id, registration } | Event::RobotSimulated { robot_id, registration, .. }) =
            event
        else {
            return None;
        };
        Some(Self {
            robot_id,
            registration,
            created_at: at,
            simulation,
            reported_map: None,
            identity: None,
            connected: false,
            since: at,
            last_state: Known::default(),
            desired: Settings::default(),
            reported: Settings::default(),
            pending: Vec::new(),
            rejection: None,
        })
    }

    fn decide(&self, command: Command, _: DateTime) -> Result<Vec<Event>, Refusal> {
        let event = match command {
            Command::Register(registration) => {
                Some(registration.checked()?).filter(|new| *new != self.registration).map(Event::RegistrationChanged)
            }
            Command::Identify(identity, settings) => {
                let identified =
                    (self.identity.as_ref() != Some(&identity)).then_some(Event::RobotIdentified(identity));
                return Ok(identified.into_iter().chain(self.report(settings)).collect());
            }
            Command::ReportMap(map_version_id) => {
                (self.reported_map != Some(map_version_id)).then_some(Event::MapReported { map_version_id })
            }
            Command::ComeOnline => (!self.connected && self.identity.is_some()).then_some(Event::RobotCameOnline {}),
            Command::GoOffline(last_state) => self.connected.then_some(Event::RobotWentOffline { last_state }),
            Command::ReportSettings(settings) => self.report(settings),
            Command::Desire { settings, messages } => {
                let mut faults = Faults::default();
                self.reported.overlaid(&settings).check(&mut faults);
                faults.or(Some(Event::SettingsDesired { settings, messages }))?
            }
            Command::Reset { reset_type, message_id } => Some(Event::SettingsReset { reset_type, message_id }),
            Command::Answer { message_id, refusal } => {
                self.pending.iter().any(|pending| pending.message_id == message_id).then_some(match refusal {
                    None => Event::SettingsApplied { message_id },
                    Some(reason) => Event::SettingsRejected { message_id, reason },
                })
            }
        };
        Ok(Vec::from_iter(event))
    }

    fn evolve(&mut self, event: Event, Stamp { at, .. }: Stamp) {
        match event {
            Event::RobotRegistered { .. } | Event::RobotSimulated { .. } => {}
            Event::MapReported { map_version_id } => self.reported_map = Some(map_version_id),
            Event::RegistrationChanged(registration) => self.registration = registration,
            Event::RobotIdentified(identity) => self.identity = Some(identity),
            Event::RobotCameOnline {} => (self.connected, self.since) = (true, at),
            Event::RobotWentOffline { last_state } => {
                (self.connected, self.since, self.last_state) = (false, at, last_state)
            }
            Event::SettingsReported(settings) => self.reported = self.reported.overlaid(&settings),
            Event::SettingsDesired { settings, messages } => {
                // The new messages carry everything, so earlier ones need not be sent again.
                self.pending.retain(|pending| pending.reset.is_some());
                self.pending.extend(messages);
                (self.desired, self.rejection) = (settings, None);
            }
            Event::SettingsReset { reset_type, message_id } => {
                match reset_type {
                    ResetType::Motor => self.desired.motors = None,
                    ResetType::Io => self.desired.io_config = None,
                }
                self.pending.retain(|pending| pending.reset != Some(reset_type));
                self.pending.push(Pending { message_id, settings: None, reset: Some(reset_type) });
                self.rejection = None;
            }
            Event::SettingsApplied { message_id } => {
                if let Some(settings) = self.settle(&message_id).and_then(|pending| pending.settings) {
                    self.reported = self.reported.overlaid(&settings);
                }
            }
            Event::SettingsRejected { message_id, reason } => {
                self.settle(&message_id);
                self.rejection = Some(reason);
            }
        }
    }

    fn id(&self) -> RobotId {
        self.robot_id.clone()
    }

    fn audience(&self) -> (Option<&RobotId>, Option<UserId>) {
        (Some(&self.robot_id), None)
    }
}
