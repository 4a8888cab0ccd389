//! Sizes, zones, levels and devices: in the fleet simulator, in files, and through the binary.

mod devices;
mod editing;
mod files;
mod house;
mod simulated;
