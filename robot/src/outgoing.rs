//! A message that is ready to be published.

#[derive(Debug, Clone)]
pub struct Outgoing {
    pub subject: String,
    pub body: Vec<u8>,
    /// A fact has an id, and is held until NATS has it. Telemetry may be dropped.
    pub fact_id: Option<String>,
}
