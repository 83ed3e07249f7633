//! The cache through its public interface. `../cases` holds made-up files in MIGraphX's and PyTorch's layouts.
#![cfg(feature = "sqlite")]

mod backends;
mod cases;
mod claims;
mod damage;
mod fixture;
mod foreign;
mod formats;
mod layers;
mod merging;
mod notes;
#[cfg(feature = "postgres")]
mod postgres;
#[cfg(unix)]
mod processes;
mod tunable_op;
mod values;
