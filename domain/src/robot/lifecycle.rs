//! The commands and events of the `Robot` aggregate, and the rules that lead from one to the other.

use serde::{Deserialize, Serialize};
use strum::{AsRefStr, VariantNames};
use utoipa::ToSchema;

use super::{
    Identity, Load, Pending, Registration, ResetType, Robot, RobotLevel, RobotState, Service,
    Settings, Stop, TeachingSpan,
};
use crate::{
    Audience, Claim, DateTime, Entity, Faults, MapVersionId, Refusal, RobotId, SimSessionId, Stamp,
    TaskId,
};

/// A change to our record of a robot. What is sent to the robot itself is a
/// [`RobotCommand`](super::RobotCommand).
#[allow(clippy::large_enum_variant)]
pub enum Command {
    /// Changes the registration.
    Register(Registration),
    Identify(Identity, Settings),
    ReportMap(MapVersionId),
    /// It says that it is on a map which we don't have.
    LeaveMap,
    ComeOnline,
    /// With its last known state.
    GoOffline(RobotState),
    ReportSettings(Settings),
    /// `settings` are all that are now desired, and `messages` carry those that the robot is to
    /// apply.
    Desire {
        settings: Settings,
        messages: Vec<Pending>,
    },
    Reset {
        reset_type: ResetType,
        message_id: String,
    },
    /// The robot has answered a settings message.
    Answer {
        message_id: String,
        refusal: Option<String>,
    },
    SetService(Service),
    /// An offline robot was carried away.
    RemoveFromFloor,
    Retire,
    /// Registers a retired robot again.
    Reinstate(Registration),
    /// The teach session that has had the robot since this time is over.
    LeaveTeaching {
        since: DateTime,
    },
    Stop {
        expires_at: Option<DateTime>,
    },
    TakeLoad {
        task_id: TaskId,
        load_id: Option<String>,
    },
    /// The robot says that it has a load.
    SenseLoad {
        task_id: TaskId,
        load_id: Option<String>,
    },
    /// A task has dropped its load.
    DropLoad,
    /// A person has taken its load off.
    RemoveLoad,
    SetLevel(Option<RobotLevel>),
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, AsRefStr, VariantNames, ToSchema)]
#[serde(rename_all_fields = "camelCase")]
#[allow(clippy::large_enum_variant)]
pub enum Event {
    RobotRegistered {
        robot_id: RobotId,
        registration: Registration,
    },
    RegistrationChanged(Registration),
    RobotIdentified(Identity),
    /// Takes the place of `RobotRegistered` for a robot of a simulation.
    RobotSimulated {
        robot_id: RobotId,
        registration: Registration,
        simulation: SimSessionId,
    },
    MapReported {
        map_version_id: MapVersionId,
    },
    MapLeft {},
    RobotCameOnline {},
    RobotWentOffline {
        /// Each value that it had reported, as an array of the time and the value.
        #[schema(value_type = Object)]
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
    LoadTaken {
        task_id: TaskId,
        load_id: Option<String>,
    },
    LoadDropped {},
    LoadRemoved {},
    LevelChanged {
        level: Option<RobotLevel>,
    },
}

impl Entity for Robot {
    const TYPE: &'static str = "Robot";
    const CONFINED: bool = true;
    type Id = RobotId;
    type Command = Command;
    type Event = Event;

    fn begin(event: Event, Stamp { at, .. }: Stamp) -> Option<Self> {
        if let Event::RobotRegistered {
            robot_id,
            registration,
        } = event
        {
            return Some(Self::new(robot_id, registration, at));
        }
        if let Event::RobotSimulated {
            robot_id,
            registration,
            simulation,
        } = event
        {
            let mut robot = Self::new(robot_id, registration, at);
            robot.simulation = Some(simulation);
            return Some(robot);
        }
        None
    }

    fn decide(&self, command: Command, _: DateTime) -> Result<Vec<Event>, Refusal> {
        if !matches!(command, Command::Retire | Command::Reinstate(_)) {
            self.require_in_fleet()?;
        }

        match command {
            Command::Register(registration) => self.change_registration(registration),
            Command::Identify(identity, settings) => Ok(self.identify(identity, settings)),
            Command::ReportMap(map_version_id) => {
                let is_news = self.reported_map != Some(map_version_id);
                Ok(emit_if(is_news, Event::MapReported { map_version_id }))
            }
            Command::LeaveMap => Ok(emit_if(self.reported_map.is_some(), Event::MapLeft {})),
            Command::ComeOnline => {
                let comes_online = !self.connected && self.identity.is_some();
                Ok(emit_if(comes_online, Event::RobotCameOnline {}))
            }
            Command::GoOffline(last_state) => Ok(emit_if(
                self.connected,
                Event::RobotWentOffline { last_state },
            )),
            Command::ReportSettings(settings) => Ok(self.report_settings(settings)),
            Command::Desire { settings, messages } => self.desire_settings(settings, messages),
            Command::Reset {
                reset_type,
                message_id,
            } => Ok(vec![Event::SettingsReset {
                reset_type,
                message_id,
            }]),
            Command::Answer {
                message_id,
                refusal,
            } => Ok(self.take_answer(message_id, refusal)),
            Command::SetService(service) => {
                let is_news = service != self.service;
                Ok(emit_if(is_news, Event::ServiceChanged { service }))
            }
            Command::RemoveFromFloor => self.remove_from_floor(),
            Command::Retire => Ok(emit_if(self.retired_at.is_none(), Event::RobotRetired {})),
            Command::Reinstate(registration) => self.reinstate(registration),
            Command::LeaveTeaching { since } => Ok(vec![Event::RobotLeftTeaching { since }]),
            Command::Stop { expires_at } => Ok(vec![Event::MotionStopped { expires_at }]),
            Command::TakeLoad { task_id, load_id } => {
                let is_news = self.last_loaded_by != Some(task_id);
                Ok(emit_if(is_news, Event::LoadTaken { task_id, load_id }))
            }
            Command::SenseLoad { task_id, load_id } => {
                let is_news = self.load.is_none();
                Ok(emit_if(is_news, Event::LoadTaken { task_id, load_id }))
            }
            Command::DropLoad => Ok(emit_if(self.load.is_some(), Event::LoadDropped {})),
            Command::RemoveLoad => Ok(emit_if(self.load.is_some(), Event::LoadRemoved {})),
            Command::SetLevel(level) => {
                Ok(emit_if(level != self.level, Event::LevelChanged { level }))
            }
        }
    }

    fn evolve(&mut self, event: Event, Stamp { at, .. }: Stamp) {
        match event {
            Event::RobotRegistered { .. } | Event::RobotSimulated { .. } => {}
            Event::RegistrationChanged(registration) => self.registration = registration,
            Event::RobotIdentified(identity) => self.identity = Some(identity),
            Event::MapReported { map_version_id } => self.reported_map = Some(map_version_id),
            Event::MapLeft {} => self.reported_map = None,
            Event::RobotCameOnline {} => {
                self.connected = true;
                self.since = at;
                self.is_off_floor = false;
            }
            Event::RobotWentOffline { last_state } => {
                self.connected = false;
                self.since = at;
                self.last_state = last_state;
            }
            Event::SettingsReported(settings) => self.reported = self.reported.overlaid(&settings),
            Event::SettingsDesired { settings, messages } => {
                self.on_settings_desired(settings, messages)
            }
            Event::SettingsReset {
                reset_type,
                message_id,
            } => self.on_settings_reset(reset_type, message_id),
            Event::SettingsApplied { message_id } => {
                if let Some(answered) = self.remove_pending(&message_id)
                    && let Some(settings) = answered.settings
                {
                    self.reported = self.reported.overlaid(&settings);
                }
            }
            Event::SettingsRejected { message_id, reason } => {
                self.remove_pending(&message_id);
                self.rejection = Some(reason);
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
                });
            }
            Event::MotionStopped { expires_at } => self.last_stop = Some(Stop { at, expires_at }),
            Event::LoadTaken { task_id, load_id } => {
                self.last_loaded_by = Some(task_id);
                self.load = Some(Load {
                    load_id,
                    task_id,
                    since: at,
                });
            }
            Event::LoadDropped {} | Event::LoadRemoved {} => self.load = None,
            Event::LevelChanged { level } => self.level = level,
        }
    }

    fn id(&self) -> RobotId {
        self.robot_id.clone()
    }

    /// A retired robot holds its own claim, so it can't be retired with work, nor get any
    /// afterwards.
    fn claims(&self) -> Vec<Claim> {
        if self.retired_at.is_some() {
            vec![Claim::Robot(self.robot_id.clone())]
        } else {
            Vec::new()
        }
    }

    fn audience(&self) -> Audience<'_> {
        Audience {
            robot_id: Some(&self.robot_id),
            owner: None,
        }
    }
}

/// A command that would change nothing succeeds without an event.
fn emit_if(changes_something: bool, event: Event) -> Vec<Event> {
    if changes_something {
        vec![event]
    } else {
        Vec::new()
    }
}

// Deciding on commands.
impl Robot {
    /// The first event of a new robot.
    pub fn register(robot_id: RobotId, registration: Registration) -> Result<Event, Refusal> {
        Ok(Event::RobotRegistered {
            robot_id,
            registration: registration.checked()?,
        })
    }

    fn change_registration(&self, registration: Registration) -> Result<Vec<Event>, Refusal> {
        let registration = registration.checked()?;
        let is_news = registration != self.registration;
        Ok(emit_if(is_news, Event::RegistrationChanged(registration)))
    }

    fn identify(&self, identity: Identity, settings: Settings) -> Vec<Event> {
        let is_news = self.identity.as_ref() != Some(&identity);
        let mut events = emit_if(is_news, Event::RobotIdentified(identity));
        events.extend(self.report_settings(settings));
        events
    }

    fn report_settings(&self, settings: Settings) -> Vec<Event> {
        let is_news = self.reported.overlaid(&settings) != self.reported;
        emit_if(is_news, Event::SettingsReported(settings))
    }

    fn desire_settings(
        &self,
        settings: Settings,
        messages: Vec<Pending>,
    ) -> Result<Vec<Event>, Refusal> {
        let mut faults = Faults::default();
        self.reported.overlaid(&settings).check(&mut faults);
        faults.into_result(vec![Event::SettingsDesired { settings, messages }])
    }

    /// An answer to a message that is not pending is ignored.
    fn take_answer(&self, message_id: String, refusal: Option<String>) -> Vec<Event> {
        let is_pending = self.pending_index(&message_id).is_some();
        let event = match refusal {
            None => Event::SettingsApplied { message_id },
            Some(reason) => Event::SettingsRejected { message_id, reason },
        };
        emit_if(is_pending, event)
    }

    fn remove_from_floor(&self) -> Result<Vec<Event>, Refusal> {
        if self.connected {
            let detail = format!(
                "robot {} is online, so its pose says where it is",
                self.robot_id
            );
            return Err(Refusal::conflict("robot_online", detail));
        }
        Ok(emit_if(!self.is_off_floor, Event::RobotRemovedFromFloor {}))
    }

    fn reinstate(&self, registration: Registration) -> Result<Vec<Event>, Refusal> {
        if self.retired_at.is_none() || self.simulation.is_some() {
            let detail = format!("robot {} is registered", self.robot_id);
            return Err(Refusal::conflict("already_exists", detail));
        }
        Ok(vec![Event::RobotReinstated(registration.checked()?)])
    }

    fn pending_index(&self, message_id: &str) -> Option<usize> {
        self.pending
            .iter()
            .position(|pending| pending.message_id == message_id)
    }
}

// Applying events.
impl Robot {
    fn new(robot_id: RobotId, registration: Registration, created_at: DateTime) -> Self {
        Self {
            robot_id,
            registration,
            created_at,
            simulation: None,
            reported_map: None,
            identity: None,
            connected: false,
            since: created_at,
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
            load: None,
            last_loaded_by: None,
            level: None,
        }
    }

    fn on_settings_desired(&mut self, settings: Settings, messages: Vec<Pending>) {
        // The new messages carry everything, so earlier ones need not be sent again.
        self.pending.retain(|pending| pending.reset.is_some());
        self.pending.extend(messages);
        self.desired = settings;
        self.rejection = None;
    }

    fn on_settings_reset(&mut self, reset_type: ResetType, message_id: String) {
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

    fn remove_pending(&mut self, message_id: &str) -> Option<Pending> {
        let index = self.pending_index(message_id)?;
        Some(self.pending.remove(index))
    }
}
