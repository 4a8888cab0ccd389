//! The flags that say how to reach an MQTT broker.

use std::path::PathBuf;

use anyhow::Result;
use clap::Args;
use retrace_vda5050::{Broker, TlsFiles, Topic};

#[derive(Args)]
pub(crate) struct MqttArgs {
    /// The broker of the VDA 5050 vehicles: mqtt:// or mqtts://, with `user:password@` if it needs
    /// that
    #[arg(long, env = "RETRACE_MQTT_URL", hide_env_values = true)]
    pub(crate) mqtt_url: Option<String>,
    /// Trust this certificate authority for mqtts:// [default: those of the system]
    #[arg(long, env = "RETRACE_MQTT_CA", value_name = "FILE")]
    mqtt_ca: Option<PathBuf>,
    /// A client certificate for MQTT
    #[arg(
        long,
        env = "RETRACE_MQTT_CERT",
        value_name = "FILE",
        requires = "mqtt_key"
    )]
    mqtt_cert: Option<PathBuf>,
    /// The key of that certificate
    #[arg(
        long,
        env = "RETRACE_MQTT_KEY",
        value_name = "FILE",
        requires = "mqtt_cert"
    )]
    mqtt_key: Option<PathBuf>,
}

impl MqttArgs {
    pub(crate) fn broker(&self, url: &str) -> Result<Broker> {
        let tls = TlsFiles {
            ca: self.mqtt_ca.clone(),
            identity: self.mqtt_cert.clone().zip(self.mqtt_key.clone()),
        };
        Ok(Broker::new(url, &tls)?)
    }
}

pub(crate) fn parse_topic_level(text: &str) -> Result<String, String> {
    if !Topic::is_level(text) {
        return Err("expected one level of a topic, with no /, +, # or $".into());
    }
    Ok(text.to_owned())
}
