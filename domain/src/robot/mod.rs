//! A robot: its registry entry, whether it is online, and its settings as desired and as reported.

mod condition;
mod message;
mod profile;
mod state;

use serde::{Deserialize, Serialize};
use serde_with::DeserializeFromStr;
use strum::{AsRefStr, Display, EnumString, VariantNames};
use utoipa::ToSchema;

pub use condition::{Activity, Condition, Unfitness};
pub use message::*;
pub use profile::*;
pub use state::*;

use crate::{
    Claim, DateTime, Entity, Fault, Faults, MapVersionId, Refusal, RobotId, Stamp, UnknownWord,
    UserId, map::Constraints,
};

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, ToSchema)]
#[serde(rename_all = "UPPERCASE")]
#[derive(Display, EnumString, VariantNames, DeserializeFromStr)]
#[strum(serialize_all = "UPPERCASE", ascii_case_insensitive)]
#[strum(parse_err_ty = UnknownWord, parse_err_fn = UnknownWord::of::<Self>)]
pub enum SettingsStatus {
    Applied,
    Pending,
    Rejected,
}

/// A robot that is `DRAINING` finishes its task, and takes no more. One that is `OUT_OF_SERVICE` is never moved.
#[derive(
    Debug, Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, ToSchema,
)]
#[serde(rename_all = "SCREAMING_SNAKE_CASE")]
#[derive(Display, EnumString, VariantNames, DeserializeFromStr)]
#[strum(serialize_all = "SCREAMING_SNAKE_CASE", ascii_case_insensitive)]
#[strum(parse_err_ty = UnknownWord, parse_err_fn = UnknownWord::of::<Self>)]
pub enum Service {
    #[default]
    InService,
    Draining,
    OutOfService,
}

/// From when until when a teach session had a robot.
#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
pub struct TeachingSpan {
    pub from: DateTime,
    pub until: DateTime,
}

/// A stop, as far as it voids the motion that was asked for before it.
#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Stop {
    pub at: DateTime,
    /// The `expiresAt` of the request. Motion that expires no later was asked for earlier, however late it arrives.
    pub expires_at: Option<DateTime>,
}

/// What an Admin keeps about a robot.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
pub struct Registration {
    pub name: Option<String>,
    pub ip: Option<String>,
    pub site_id: Option<String>,
    pub map_version_id: Option<MapVersionId>,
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
    pub last_state: RobotState,
    pub desired: Settings,
    pub reported: Settings,
    /// The settings messages that the robot has not answered, oldest first.
    pub pending: Vec<Pending>,
    pub rejection: Option<String>,
    #[serde(default)]
    pub service: Service,
    /// It was carried away while it was silent, and takes no space until it is back online.
    #[serde(default)]
    pub is_off_floor: bool,
    pub retired_at: Option<DateTime>,
    pub last_teaching: Option<TeachingSpan>,
    pub last_stop: Option<Stop>,
}

/// A message on its way to a robot, and the settings that it carries.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
pub struct Pending {
    pub message_id: String,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub settings: Option<Settings>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub reset: Option<ResetType>,
}

#[allow(clippy::large_enum_variant)]
pub enum Command {
    Register(Registration),
    Identify(Identity, Settings),
    ReportMap(MapVersionId),
    ComeOnline,
    GoOffline(RobotState),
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
    SetService(Service),
    RemoveFromFloor,
    Retire,
    /// Registers a retired robot again.
    Reinstate(Registration),
    LeaveTeaching {
        since: DateTime,
    },
    Stop {
        expires_at: Option<DateTime>,
    },
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, AsRefStr, VariantNames)]
#[serde(rename_all_fields = "camelCase")]
#[allow(clippy::large_enum_variant)]
pub enum Event {
    RobotRegistered {
        robot_id: RobotId,
        registration: Registration,
    },
    RegistrationChanged(Registration),
    RobotIdentified(Identity),
    RobotSimulated {
        robot_id: RobotId,
        registration: Registration,
        simulation: crate::SimSessionId,
    },
    MapReported {
        map_version_id: MapVersionId,
    },
    RobotCameOnline {},
    RobotWentOffline {
        last_state: RobotState,
    },
    SettingsReported(Settings),
    SettingsDesired {
        settings: Settings,
        messages: Vec<Pending>,
    },
    SettingsReset {
        reset_type: ResetType,
        message_id: String,
    },
    SettingsApplied {
        message_id: String,
    },
    SettingsRejected {
        message_id: String,
        reason: String,
    },
    ServiceChanged {
        service: Service,
    },
    RobotRemovedFromFloor {},
    RobotRetired {},
    RobotReinstated(Registration),
    RobotLeftTeaching {
        since: DateTime,
    },
    MotionStopped {
        expires_at: Option<DateTime>,
    },
}

impl Registration {
    fn checked(self) -> Result<Self, Refusal> {
        let mut faults = Faults::default();
        let [name, ip, site_id] = [
            ("/name", self.name),
            ("/ip", self.ip),
            ("/siteId", self.site_id),
        ]
        .map(|(pointer, text)| text.map(|text| faults.name(pointer, &text)));
        faults.or(Self {
            name,
            ip,
            site_id,
            ..self
        })
    }
}

impl Robot {
    pub fn register(robot_id: RobotId, registration: Registration) -> Result<Event, Refusal> {
        Ok(Event::RobotRegistered {
            robot_id,
            registration: registration.checked()?,
        })
    }

    pub fn name(&self) -> &str {
        let reported = self
            .identity
            .as_ref()
            .and_then(|identity| identity.display_name.as_deref());
        self.registration
            .name
            .as_deref()
            .or(reported)
            .unwrap_or(self.robot_id.as_str())
    }

    /// The map that an Admin put it on, or else the one that it says it is on.
    pub fn map(&self) -> Option<MapVersionId> {
        self.registration.map_version_id.or(self.reported_map)
    }

    pub fn capabilities(&self) -> Capabilities {
        self.identity
            .as_ref()
            .map(|identity| identity.capabilities)
            .unwrap_or_default()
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

    pub fn within_speed_limit(&self, constraints: Constraints) -> Constraints {
        let own_limit = self.settings().drive().speed.filter(|speed| *speed > 0.0);
        let max_speed_mps = constraints
            .max_speed_mps
            .into_iter()
            .chain(own_limit)
            .reduce(f64::min);
        Constraints {
            max_speed_mps,
            ..constraints
        }
    }

    pub fn feature_flags(&self) -> FeatureFlags {
        self.settings().feature_flags.unwrap_or(FeatureFlags {
            telescope_enabled: self.capabilities().has_telescope,
        })
    }

    pub fn runtime_mode(&self) -> RuntimeMode {
        self.simulation
            .map(|_| RuntimeMode::Sim)
            .or(self.settings().runtime_mode)
            .unwrap_or(RuntimeMode::Live)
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
            Err(Refusal::conflict(
                "robot_offline",
                format!("robot {} is offline", self.robot_id),
            ))
        }
    }

    pub fn require_in_fleet(&self) -> Result<(), Refusal> {
        match self.retired_at {
            Some(_) => Err(Refusal::conflict(
                "robot_retired",
                format!("robot {} is retired", self.robot_id),
            )),
            None => Ok(()),
        }
    }

    /// Refuses motion that was asked for before the last stop.
    pub fn require_no_stop_since(
        &self,
        asked_at: DateTime,
        expires_at: Option<DateTime>,
    ) -> Result<(), Refusal> {
        let voids = |stop: Stop| {
            let expires_sooner = expires_at
                .zip(stop.expires_at)
                .is_some_and(|(motion, stop)| motion <= stop);
            asked_at <= stop.at || expires_sooner
        };
        if self.last_stop.is_some_and(voids) {
            Err(Refusal::overtaken_by_stop())
        } else {
            Ok(())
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
            return Some(faults.add(
                pointer,
                "capability_missing",
                format!("the robot has no {actuator}"),
            ));
        }
        (actuator == Actuator::Telescope && !self.feature_flags().telescope_enabled).then(|| {
            faults.add(
                pointer,
                "feature_disabled",
                "the robot's telescope is switched off",
            )
        })
    }

    fn report(&self, settings: Settings) -> Option<Event> {
        (self.reported.overlaid(&settings) != self.reported)
            .then_some(Event::SettingsReported(settings))
    }

    fn settle(&mut self, message_id: &str) -> Option<Pending> {
        let at = self
            .pending
            .iter()
            .position(|pending| pending.message_id == message_id)?;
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
        let simulation = if let Event::RobotSimulated { simulation, .. } = event {
            Some(simulation)
        } else {
            None
        };
        let (Event::RobotRegistered {
            robot_id,
            registration,
        }
        | Event::RobotSimulated {
            robot_id,
            registration,
            ..
        }) = event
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
            last_state: RobotState::default(),
            desired: Settings::default(),
            reported: Settings::default(),
            pending: Vec::new(),
            rejection: None,
            service: Service::InService,
            is_off_floor: false,
            retired_at: None,
            last_teaching: None,
            last_stop: None,
        })
    }

    fn decide(&self, command: Command, _: DateTime) -> Result<Vec<Event>, Refusal> {
        if !matches!(command, Command::Retire | Command::Reinstate(_)) {
            self.require_in_fleet()?;
        }
        let event = match command {
            Command::SetService(service) => {
                (service != self.service).then_some(Event::ServiceChanged { service })
            }
            Command::RemoveFromFloor if self.connected => {
                let detail = format!(
                    "robot {} is online, so its pose says where it is",
                    self.robot_id
                );
                return Err(Refusal::conflict("robot_online", detail));
            }
            Command::RemoveFromFloor => {
                (!self.is_off_floor).then_some(Event::RobotRemovedFromFloor {})
            }
            Command::Retire => self.retired_at.is_none().then_some(Event::RobotRetired {}),
            Command::Reinstate(_) if self.retired_at.is_none() || self.simulation.is_some() => {
                return Err(Refusal::conflict(
                    "already_exists",
                    format!("robot {} is registered", self.robot_id),
                ));
            }
            Command::Reinstate(registration) => {
                Some(Event::RobotReinstated(registration.checked()?))
            }
            Command::LeaveTeaching { since } => Some(Event::RobotLeftTeaching { since }),
            Command::Stop { expires_at } => Some(Event::MotionStopped { expires_at }),
            Command::Register(registration) => Some(registration.checked()?)
                .filter(|new| *new != self.registration)
                .map(Event::RegistrationChanged),
            Command::Identify(identity, settings) => {
                let identified = (self.identity.as_ref() != Some(&identity))
                    .then_some(Event::RobotIdentified(identity));
                return Ok(identified
                    .into_iter()
                    .chain(self.report(settings))
                    .collect());
            }
            Command::ReportMap(map_version_id) => (self.reported_map != Some(map_version_id))
                .then_some(Event::MapReported { map_version_id }),
            Command::ComeOnline => {
                (!self.connected && self.identity.is_some()).then_some(Event::RobotCameOnline {})
            }
            Command::GoOffline(last_state) => self
                .connected
                .then_some(Event::RobotWentOffline { last_state }),
            Command::ReportSettings(settings) => self.report(settings),
            Command::Desire { settings, messages } => {
                let mut faults = Faults::default();
                self.reported.overlaid(&settings).check(&mut faults);
                faults.or(Some(Event::SettingsDesired { settings, messages }))?
            }
            Command::Reset {
                reset_type,
                message_id,
            } => Some(Event::SettingsReset {
                reset_type,
                message_id,
            }),
            Command::Answer {
                message_id,
                refusal,
            } => self
                .pending
                .iter()
                .any(|pending| pending.message_id == message_id)
                .then_some(match refusal {
                    None => Event::SettingsApplied { message_id },
                    Some(reason) => Event::SettingsRejected { message_id, reason },
                }),
        };
        Ok(Vec::from_iter(event))
    }

    fn evolve(&mut self, event: Event, Stamp { at, .. }: Stamp) {
        match event {
            Event::RobotRegistered { .. } | Event::RobotSimulated { .. } => {}
            Event::MapReported { map_version_id } => self.reported_map = Some(map_version_id),
            Event::RegistrationChanged(registration) => self.registration = registration,
            Event::RobotIdentified(identity) => self.identity = Some(identity),
            Event::RobotCameOnline {} => {
                self.connected = true;
                self.since = at;
                self.is_off_floor = false;
            }
            Event::ServiceChanged { service } => self.service = service,
            Event::RobotRemovedFromFloor {} => self.is_off_floor = true,
            Event::RobotRetired {} => {
                self.retired_at = Some(at);
                self.connected = false;
                self.since = at;
            }
            Event::RobotReinstated(registration) => {
                self.registration = registration;
                self.retired_at = None;
                self.service = Service::InService;
            }
            Event::RobotLeftTeaching { since } => {
                self.last_teaching = Some(TeachingSpan {
                    from: since,
                    until: at,
                })
            }
            Event::MotionStopped { expires_at } => self.last_stop = Some(Stop { at, expires_at }),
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
            Event::SettingsReset {
                reset_type,
                message_id,
            } => {
                match reset_type {
                    ResetType::Motor => self.desired.motors = None,
                    ResetType::Io => self.desired.io_config = None,
                }
                self.pending
                    .retain(|pending| pending.reset != Some(reset_type));
                self.pending.push(Pending {
                    message_id,
                    settings: None,
                    reset: Some(reset_type),
                });
                self.rejection = None;
            }
            Event::SettingsApplied { message_id } => {
                if let Some(settings) = self
                    .settle(&message_id)
                    .and_then(|pending| pending.settings)
                {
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

    /// A retired robot holds its own claim, so it can't be retired with work, nor get any afterwards.
    fn claims(&self) -> Vec<Claim> {
        Vec::from_iter(self.retired_at.map(|_| Claim::Robot(self.robot_id.clone())))
    }

    fn audience(&self) -> (Option<&RobotId>, Option<UserId>) {
        (Some(&self.robot_id), None)
    }
}
