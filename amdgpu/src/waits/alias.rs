//! What an IR's memory accesses prove about two instructions. Whatever they leave open counts as aliasing.

use std::cell::RefCell;

use gpu_flow::Inst;
use hashbrown::HashMap;

use crate::code::{Code, MemoryAccess, ScopeList};

/// Whether the FLAT instruction `inst` may reach LDS.
pub(super) fn may_reach_lds(code: &impl Code, inst: Inst) -> bool {
    code.memory_accesses(inst).next().is_none() || code.memory_accesses(inst).any(|access| access.may_be_lds)
}

/// Whether `store` goes through a pointer that `load` reads changeable memory through.
pub(super) fn share_a_pointer(code: &impl Code, load: Inst, store: Inst) -> bool {
    let pointer = |access: MemoryAccess| access.pointer.filter(|_| !access.is_invariant).map(|span| code.text(span));
    let mut read = code.memory_accesses(load).filter_map(pointer);
    read.any(|read| code.memory_accesses(store).any(|access| pointer(access) == Some(read)))
}

/// Answers about alias scopes, kept because reading metadata is slow and lists are few.
#[derive(Debug, Default)]
pub(super) struct Aliases {
    exclusions: RefCell<Option<HashMap<(ScopeList, ScopeList), bool>>>,
}

impl Aliases {
    pub fn may_alias_copy(&self, code: &impl Code, copy: Inst, access: Inst) -> bool {
        let written = || code.memory_accesses(copy).filter(|access| access.is_store && access.may_be_lds);
        let touched = || code.memory_accesses(access).filter(|access| access.may_be_lds);
        let is_described = written().next().is_some() && touched().next().is_some();
        let are_disjoint = |a, b| self.excludes(code, a, b) || self.excludes(code, b, a);
        !(is_described && written().all(|written| touched().all(|touched| are_disjoint(written, touched))))
    }

    fn excludes(&self, code: &impl Code, a: MemoryAccess, b: MemoryAccess) -> bool {
        let (Some(excluded), Some(scopes)) = (a.noalias, b.scopes) else { return false };
        let mut known = self.exclusions.borrow_mut();
        *known.get_or_insert_default().entry((excluded, scopes)).or_insert_with(|| code.excludes(excluded, scopes))
    }
}
