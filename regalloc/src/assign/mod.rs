//! Assignment: gives each variable one register for its whole life, where that is possible.

pub mod affinities;
pub mod colour;
pub mod eviction;
pub mod file_choice;
pub mod marks;
pub mod matrix;
