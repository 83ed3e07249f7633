//! The cache policies of accesses: the bits that take them past caches, and those that say how long to keep their data.

use gpu_targets::amd::Caches;

use super::semantics::{Scope, Semantics};

/// The bits of a cache policy before gfx12. From gfx942 on, CDNA calls the first `sc0`, the second `nt` and the last `sc1`.
pub(super) const GLC: i32 = 1;
const SLC: i32 = 2;
const DLC: i32 = 4;
pub(super) const SCC: i32 = 16;

/// The two fields of a cache policy from gfx12 on, and the values of the first.
const HINT: i32 = 7;
pub(super) const SCOPE: i32 = 3 << 3;
const NONTEMPORAL: i32 = 1;
const LAST_USE: i32 = 3;

/// The caches of one target.
#[derive(Clone, Copy, Debug)]
pub(super) struct Hierarchy {
    pub caches: Caches,
    /// The waves of one workgroup may have different first-level caches.
    pub splits_workgroups: bool,
}

impl Hierarchy {
    /// Whether the waves within `scope` may have different first-level caches.
    pub fn has_several_caches(&self, scope: Scope) -> bool {
        scope > Scope::Workgroup || (scope == Scope::Workgroup && self.splits_workgroups)
    }

    /// Whether a cache policy is made of a hint and a scope, and not of single bits.
    fn has_policy_fields(&self) -> bool {
        matches!(self.caches, Caches::Rdna4 | Caches::Cdna5)
    }

    /// `policy` with what takes an atomic access past the caches below `scope`.
    pub fn atomic_policy(&self, policy: i32, scope: Scope, loads: bool, stores: bool) -> i32 {
        let is_beyond_own_cache = self.has_several_caches(scope);
        match self.caches {
            Caches::Rdna4 | Caches::Cdna5 if is_beyond_own_cache => policy & !SCOPE | self.scope_bits(scope),
            // In a read-modify-write, `sc0` asks for the result.
            Caches::Cdna3 if loads && stores => policy | (i32::from(scope == Scope::System) * SCC),
            Caches::Cdna3 => policy | self.scope_bits(scope),
            // The first-level caches of the others write through.
            _ if stores || !is_beyond_own_cache => policy,
            Caches::Rdna2 if scope > Scope::Workgroup => policy | GLC | DLC,
            _ => policy | GLC,
        }
    }

    /// `policy` for a load or a store that is not atomic, but may be volatile or have hints.
    pub fn plain_policy(&self, policy: i32, semantics: Semantics, is_load: bool) -> i32 {
        let Semantics { is_volatile, is_nontemporal, is_last_use, .. } = semantics;
        if self.has_policy_fields() {
            let hint = if is_last_use && is_load { Some(LAST_USE) } else { is_nontemporal.then_some(NONTEMPORAL) };
            return hint.map_or(policy, |hint| policy & !HINT | hint) | if is_volatile { SCOPE } else { 0 };
        }
        // The first row is for a volatile access and the second for a nontemporal one. Each has a load and a store.
        let bits = match self.caches {
            Caches::Cdna2 => [[GLC, 0], [GLC | SLC, GLC | SLC]],
            Caches::Cdna3 => [[GLC | SCC, GLC | SCC], [SLC, SLC]],
            Caches::Rdna2 => [[GLC | DLC, 0], [SLC, GLC | SLC]],
            _ => [[GLC | DLC, DLC], [SLC | DLC, GLC | SLC | DLC]],
        };
        policy | if is_volatile || is_nontemporal { bits[usize::from(!is_volatile)][usize::from(!is_load)] } else { 0 }
    }

    /// How a cache policy names `scope`, where it does.
    pub fn scope_bits(&self, scope: Scope) -> i32 {
        match (self.caches, scope) {
            (_, Scope::Wavefront) => 0,
            (Caches::Cdna3, Scope::Workgroup) => GLC,
            (Caches::Cdna3, Scope::Cluster | Scope::Agent) => SCC,
            (Caches::Cdna3, Scope::System) => GLC | SCC,
            (_, Scope::Workgroup) => i32::from(self.splits_workgroups) << 3,
            (_, Scope::Cluster) => 1 << 3,
            (_, Scope::Agent) => 2 << 3,
            (_, Scope::System) => 3 << 3,
        }
    }
}
