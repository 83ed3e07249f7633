//! The commands that compile and check files, and the one that merges caches.

pub(crate) mod amd;
pub(crate) mod cache_merge;
pub(crate) mod destination;
pub(crate) mod dispatch;
pub(crate) mod intel;
