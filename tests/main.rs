//! Tests of the real binary against real Postgres and NATS. Each test has servers of its own.
//!
//! A module covers one feature, and `harness` holds what they share: a running node, a client for
//! its API, maps and robots. `planner`, `simulator` and `released` need no servers.
#![allow(clippy::unwrap_used)]

mod access;
mod activation;
mod alerts;
mod backup;
mod buildings;
mod console;
mod dialects;
mod docs;
mod eventlog;
mod evidence;
mod fault_run;
mod fitness;
mod generated_client;
mod harness;
mod history;
mod http;
mod hub;
mod integration;
mod lifecycle;
mod maps;
mod missions;
mod monitoring;
mod nats;
mod outages;
mod parsers;
mod planner;
mod postgres;
mod proof;
mod released;
mod reports;
mod robots;
mod service;
mod simulations;
mod simulator;
mod stops;
mod stored;
mod tasks;
mod teach;
mod traffic;
mod vda5050;
