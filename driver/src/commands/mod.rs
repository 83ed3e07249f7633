//! The commands that compile, check and inspect files, and the one that merges caches.

pub(crate) mod amd;
pub(crate) mod cache_merge;
pub(crate) mod destination;
pub(crate) mod dispatch;
pub(crate) mod gate;
pub(crate) mod hip;
pub(crate) mod inspect;
pub(crate) mod intel;
pub(crate) mod search;
