//! What memory operands prove about two accesses. Whatever they leave open counts as aliasing.

use std::cell::RefCell;

use gpu_flow::Inst;
use hashbrown::HashMap;

use crate::mir::{AliasScope, Function, MemoryFlags, MemoryOperand, MetadataId, Pointer};

const FLAT_SPACE: u32 = 0;
const LDS_SPACE: u32 = 3;

fn may_be_lds(memory: &MemoryOperand) -> bool {
    memory.address_space.is_none_or(|space| space == FLAT_SPACE || space == LDS_SPACE)
}

/// Whether a FLAT instruction with these memory operands may reach LDS.
pub(super) fn may_reach_lds(memory: &[MemoryOperand]) -> bool {
    memory.is_empty() || memory.iter().any(may_be_lds)
}

/// Whether `store` goes through a pointer that `load` reads changeable memory through.
pub(super) fn share_a_pointer(function: &Function, load: Inst, store: Inst) -> bool {
    let pointer = |memory: &MemoryOperand| match memory.pointer {
        Pointer::Ir(span) if !memory.flags.contains(MemoryFlags::INVARIANT) => Some(function.text(span)),
        _ => None,
    };
    let mut read = function.memory_operands(load).iter().filter_map(pointer);
    read.any(|read| function.memory_operands(store).iter().any(|memory| pointer(memory) == Some(read)))
}

/// Answers about alias scopes, kept because reading metadata is slow and lists are few.
#[derive(Debug, Default)]
pub(super) struct Aliases {
    exclusions: RefCell<HashMap<(MetadataId, MetadataId), bool>>,
}

impl Aliases {
    pub fn may_alias_copy(&self, function: &Function, copy: Inst, access: Inst) -> bool {
        let writes_lds = |memory: &&MemoryOperand| memory.flags.contains(MemoryFlags::STORE) && may_be_lds(memory);
        let written = function.memory_operands(copy).iter().filter(writes_lds);
        let touched = function.memory_operands(access).iter().filter(|memory| may_be_lds(memory));
        let is_described = written.clone().next().is_some() && touched.clone().next().is_some();
        let are_disjoint = |a, b| self.excludes(function, a, b) || self.excludes(function, b, a);
        !(is_described
            && written.into_iter().all(|written| touched.clone().all(|touched| are_disjoint(written, touched))))
    }

    /// Whether, within some domain, the `noalias` list of `a` holds all the scopes of `b`.
    fn excludes(&self, function: &Function, a: &MemoryOperand, b: &MemoryOperand) -> bool {
        let (Some(excluded), Some(scopes)) = (a.noalias, b.alias_scope) else { return false };
        *self.exclusions.borrow_mut().entry((excluded, scopes)).or_insert_with(|| {
            let (Some(excluded), Some(scopes)) = (function.alias_scopes(excluded), function.alias_scopes(scopes))
            else {
                return false;
            };
            let is_covered = |member: &AliasScope| {
                scopes.iter().filter(|scope| scope.domain == member.domain).all(|scope| excluded.contains(scope))
            };
            scopes.iter().any(is_covered)
        })
    }
}
