//! Tests of the real binary against real Postgres and NATS. Each test has servers of its own.
#![allow(clippy::unwrap_used)]

mod access;
mod activation;
mod alerts;
mod chaos;
mod console;
mod dialects;
mod docs;
mod eventlog;
mod evidence;
mod fitness;
mod harness;
mod history;
mod http;
mod hub;
mod lifecycle;
mod maps;
mod missions;
mod nats;
mod outages;
mod planner;
mod released;
mod robots;
mod service;
mod simulations;
mod simulator;
mod stops;
mod stored;
mod tasks;
mod teach;
mod traffic;
