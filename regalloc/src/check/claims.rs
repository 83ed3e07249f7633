//! A set of claims that can be searched by location and by unit.

use super::names::Name;

/// The number of a set of lanes that wait for the same thing.
pub(super) type WaitId = u32;

/// The wait of the lanes that were off when the function began.
pub(super) const NEVER_ON: WaitId = 0;

/// The lanes that a claim is about.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(super) enum Audience {
    /// Those that run here.
    Active,
    /// Those of a wait, which will need the unit when they run again.
    Waiting(WaitId),
    /// Those of a wait, which a cross-lane read sees. The next write of the unit ends this.
    Seen(WaitId),
}

/// "These bytes of `unit` are in `location`."
#[derive(Clone, Copy, Debug)]
pub(super) struct Claim {
    pub location: Name,
    pub unit: Name,
    /// A bit mask, counted from the start of the unit.
    pub bytes: u32,
    /// The byte of the location at which the unit starts, modulo 32.
    pub byte: u8,
    pub audience: Audience,
    /// Whether only a block parameter needs the unit, which must stay in one place while the parameter need not. What
    /// edits move about for that parameter's sake is a copy, and may pass through the unit's own register.
    pub is_for_copy: bool,
    pub history: History,
}

/// What an error needs to explain a claim. Claims that differ only in this are the same.
#[derive(Clone, Copy, Debug)]
pub(super) struct History {
    /// The step that reads, and the register of its operand.
    pub read: (u32, u8),
    /// The first wait that the claim went through, and which of its parks.
    pub wait: Option<(WaitId, u32)>,
    /// For a unit that is nowhere, the number of the reason.
    pub loss: u32,
}

/// Ends a list.
const END: u32 = u32::MAX;

/// A claim in the list of its location and that of its unit. Without bytes it is gone.
#[derive(Clone, Copy)]
struct Entry {
    claim: Claim,
    next: [u32; 2],
}

/// Which list to search.
#[derive(Clone, Copy)]
pub(super) enum By {
    Location = 0,
    Unit = 1,
}

pub(super) struct Claims {
    entries: Vec<Entry>,
    heads: Vec<[u32; 2]>,
}

impl Claims {
    pub fn new(names: usize) -> Self {
        Self { entries: gpu_flow::with_room(128), heads: vec![[END; 2]; names] }
    }

    /// Adds `claim`, and returns those of its bytes that are new.
    #[inline]
    pub fn insert(&mut self, claim: Claim) -> u32 {
        let head = &mut self.heads[claim.unit.index()][By::Unit as usize];
        let (mut at, mut previous) = (*head, END);
        while let Some(Entry { claim: old, next }) = self.entries.get_mut(at as usize) {
            let next = next[By::Unit as usize];
            if old.bytes == 0 {
                // Unlinked on the way, or a unit that is moved again and again would have a long list.
                *self
                    .entries
                    .get_mut(previous as usize)
                    .map_or(&mut *head, |entry| &mut entry.next[By::Unit as usize]) = next;
            } else if (old.location, old.byte, old.audience, old.is_for_copy)
                == (claim.location, claim.byte, claim.audience, claim.is_for_copy)
            {
                let new = claim.bytes & !old.bytes;
                old.bytes |= new;
                return new;
            } else {
                previous = at;
            }
            at = next;
        }
        let index = self.entries.len() as u32;
        let by_location = std::mem::replace(&mut self.heads[claim.location.index()][By::Location as usize], index);
        let by_unit = std::mem::replace(&mut self.heads[claim.unit.index()][By::Unit as usize], index);
        self.entries.push(Entry { claim, next: [by_location, by_unit] });
        claim.bytes
    }

    /// Moves all claims on `name` to `taken`.
    #[inline]
    pub fn take(&mut self, by: By, name: Name, taken: &mut Vec<Claim>) {
        let mut at = std::mem::replace(&mut self.heads[name.index()][by as usize], END);
        while let Some(Entry { claim, next }) = self.entries.get_mut(at as usize) {
            if claim.bytes != 0 {
                taken.push(*claim);
                claim.bytes = 0;
            }
            at = next[by as usize];
        }
    }

    /// Moves all claims to `taken`.
    pub fn drain(&mut self, taken: &mut Vec<Claim>) {
        for Entry { claim, .. } in self.entries.drain(..) {
            self.heads[claim.location.index()] = [END; 2];
            self.heads[claim.unit.index()] = [END; 2];
            if claim.bytes != 0 {
                taken.push(claim);
            }
        }
    }
}
