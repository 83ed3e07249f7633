//! What a [`Function`](crate::Function) knows of its accesses to memory.

use std::num::NonZeroU32;
use std::ops::Range;

use gpu_isa::{Description, Flags, Span};

use crate::code::{MemoryAccess, ScopeList};

/// A member of a [`ScopeList`], by any numbers that tell scopes, and domains, apart.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct AliasScope {
    /// The scope.
    pub scope: u32,
    /// The domain that it belongs to.
    pub domain: u32,
}

impl AliasScope {
    /// Whether an access that never touches the scopes `noalias` stays apart from one that belongs to `scopes`. That is
    /// so if, within some domain, `noalias` holds all of `scopes`.
    pub fn excludes(noalias: &[Self], scopes: &[Self]) -> bool {
        let is_covered =
            |member: &Self| scopes.iter().filter(|it| it.domain == member.domain).all(|it| noalias.contains(it));
        scopes.iter().any(is_covered)
    }
}

/// The entry of one instruction among the [`Accesses`]. The copies of an instruction share it.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Entry(NonZeroU32);

/// The memory operands of a function's instructions, like LLVM's `MachineMemOperand`s. An instruction need not have
/// any.
#[derive(Clone, Debug, Default)]
pub(crate) struct Accesses {
    /// For each entry, its part of `accesses` and whether it is volatile or atomic.
    entries: Vec<(Range<usize>, bool)>,
    accesses: Vec<MemoryAccess>,
    scope_lists: Vec<Vec<AliasScope>>,
}

impl Accesses {
    pub fn add(&mut self, accesses: impl IntoIterator<Item = MemoryAccess>, is_ordered: bool) -> Entry {
        let first = self.accesses.len();
        self.accesses.extend(accesses);
        self.entries.push((first..self.accesses.len(), is_ordered));
        Entry(NonZeroU32::MIN.saturating_add(self.entries.len() as u32 - 1))
    }

    /// The accesses of `entry`, and whether they keep their order with all others.
    #[inline]
    pub fn get(&self, entry: Entry) -> (&[MemoryAccess], bool) {
        let (range, is_ordered) = &self.entries[entry.0.get() as usize - 1];
        (&self.accesses[range.clone()], *is_ordered)
    }

    pub fn add_scope_list(&mut self, scopes: Vec<AliasScope>) -> ScopeList {
        self.scope_lists.push(scopes);
        ScopeList(self.scope_lists.len() as u32 - 1)
    }

    pub fn excludes(&self, noalias: ScopeList, scopes: ScopeList) -> bool {
        let list = |list: ScopeList| self.scope_lists.get(list.0 as usize);
        list(noalias).zip(list(scopes)).is_some_and(|(noalias, scopes)| AliasScope::excludes(noalias, scopes))
    }
}

/// What an instruction of this `description` does to memory, where nothing is known of addresses. All accesses then count
/// as going through one pointer.
#[inline]
pub(crate) fn access_to_any_address(description: Description) -> Option<MemoryAccess> {
    let (is_store, pointer) = (description.has(Flags::MAY_STORE), Some(Span::default()));
    let access = MemoryAccess { is_store, is_invariant: false, may_be_lds: true, pointer, scopes: None, noalias: None };
    description.has(Flags::MAY_LOAD | Flags::MAY_STORE).then_some(access)
}
