//! `check` and `inspect` on what people ship, as a user meets them.
#![cfg(feature = "cli")]

mod baselines;
mod clang;
mod containers;
mod folder;
mod gate;
mod inspect;
mod packages;
