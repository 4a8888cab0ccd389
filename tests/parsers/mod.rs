//! Seeded fuzzing of all that we parse ourselves. Each test takes sound input, damages it at random,
//! and checks that the real binary takes it or refuses it, and comes to no harm.
//!
//! `RETRACE_FUZZ_SEED` picks other damage, and `RETRACE_FUZZ_SCALE` multiplies the number of cases.

mod damage;
mod files;
mod messages;
