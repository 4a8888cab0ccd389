//! Why a hub connection ends.

#[derive(Debug, Clone, Copy)]
pub(super) enum CloseReason {
    ClientLeft,
    ClientSilent,
    ClientNotReading,
    ClientTooFarBehind,
    UnknownProtocol,
    MessageNotText,
    MessageNotSignalR,
    MessageTooLong,
    TokenExpired,
    TokenVoid,
    AccessChanged,
    ShuttingDown,
}

impl CloseReason {
    /// What the client is told. It also labels the metric of closed connections.
    pub(super) fn text(self) -> &'static str {
        match self {
            Self::ClientLeft => "the client left",
            Self::ClientSilent => "the client has been silent too long",
            Self::ClientNotReading => "this client stopped reading",
            Self::ClientTooFarBehind => "this client fell too far behind; join again",
            Self::UnknownProtocol => "only the json protocol is spoken",
            Self::MessageNotText => "a message is not text",
            Self::MessageNotSignalR => "a message is not SignalR JSON",
            Self::MessageTooLong => "a message is too long",
            Self::TokenExpired => "the token has expired",
            Self::TokenVoid => "the token is no longer valid",
            Self::AccessChanged => "the user's access has changed",
            Self::ShuttingDown => "the server is shutting down",
        }
    }
}
