//! What a subject says of a message: the dialect that it is in, and its kind.

use retrace_contracts::Subject;
use retrace_vda5050::BridgedSubject;

pub(crate) enum Channel<'a> {
    /// A robot that speaks NATS itself.
    Nats(Subject<'a>),
    /// A vehicle behind the bridge.
    Mqtt(BridgedSubject),
}

impl<'a> Channel<'a> {
    /// `None` for a subject that is not about robots. A customer's stream may hold those too.
    pub(crate) fn of(subject: &'a str) -> Option<Self> {
        match Subject::parse(subject) {
            Some(subject) => Some(Self::Nats(subject)),
            None => BridgedSubject::parse(subject).map(Self::Mqtt),
        }
    }

    pub(crate) fn kind(&self) -> &'a str {
        match self {
            Self::Nats(subject) => subject.kind,
            Self::Mqtt(subject) => subject.topic.kind.name(),
        }
    }
}
