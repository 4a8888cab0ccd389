//! Reports, timelines, studies, and read models of one's own.

mod figures;
mod own_read_models;
mod shift;
mod studies;
