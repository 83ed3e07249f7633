//! The recent writes of VGPRs that could make the hazard of [partial forwarding](crate::rules::stateful).

use crate::program::{Access, Program, Step};
use crate::rules::stateful::{FORWARDED_AGE, FORWARDED_GAP};
use crate::rules::{Class, Uses, WAITS_FOR_VALU};

/// The halves of one result that nothing has overwritten, as bits from the half `first` on.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
struct Written {
    first: u16,
    halves: u32,
}

impl Written {
    fn new(access: Access) -> Self {
        let first = access.halves().start;
        Self { first, halves: Self { first, halves: u32::MAX }.within(access) }
    }

    fn within(self, access: Access) -> u32 {
        let from = |half: u16| u32::MAX.unbounded_shl(half.saturating_sub(self.first).into());
        self.halves & from(access.halves().start) & !from(access.halves().end)
    }
}

/// How far one path has come towards the hazard.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
struct Chain {
    first: Written,
    is_past_exec: bool,
    second: Option<Written>,
    /// The VALU instructions since the later of the writes.
    slots: u8,
}

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub(super) struct Forwarding(Vec<Chain>);

impl Forwarding {
    #[inline]
    pub fn clear(&mut self) {
        self.0.clear();
    }

    /// Adds the chains of another path, and puts the list into the order in which equal ones compare equal.
    #[inline]
    pub fn join(&mut self, other: &Self) {
        if !other.0.is_empty() {
            self.0.extend_from_slice(&other.0);
            self.normalise();
        }
    }

    pub fn normalise(&mut self) {
        self.0.sort_unstable();
        self.0.dedup();
    }

    /// The number of a register with which `step` would complete a chain.
    pub fn hazard(&self, program: &Program, step: &Step) -> Option<usize> {
        let is_read = |written: Written| program.having(step, Uses::VECTOR_READ).any(|read| written.within(read) != 0);
        let mut chains = self.0.iter().filter(|_| step.class.contains(Class::VALU));
        chains
            .find(|chain| chain.second.is_some_and(is_read) && is_read(chain.first))
            .map(|it| (it.first.first / 2).into())
    }

    /// Lets an instruction of `class` pass that has these `writes` of VGPRs.
    pub fn pass(&mut self, class: Class, writes: impl Iterator<Item = Access> + Clone) {
        if class.intersects(WAITS_FOR_VALU | Class::CALL) {
            self.0.clear();
        } else if class.contains(Class::SALU_WRITES_EXEC) {
            self.0.iter_mut().for_each(|chain| chain.is_past_exec = true);
        } else if class.contains(Class::VALU) {
            for nth in 0..self.0.len() {
                let chain = &mut self.0[nth];
                for result in [&mut chain.first].into_iter().chain(&mut chain.second) {
                    writes.clone().for_each(|write| result.halves &= !result.within(write));
                }
                chain.slots += 1;
                if let chain @ Chain { is_past_exec: true, second: None, .. } = *chain {
                    self.0.extend(writes.clone().map(|write| Chain {
                        second: Some(Written::new(write)),
                        slots: 0,
                        ..chain
                    }));
                }
            }
            self.0.retain(|Chain { first, second, slots, .. }| match second {
                None => first.halves != 0 && *slots <= FORWARDED_GAP,
                Some(second) => first.halves != 0 && second.halves != 0 && *slots <= FORWARDED_AGE,
            });
            self.0.extend(writes.map(|write| Chain {
                first: Written::new(write),
                is_past_exec: false,
                second: None,
                slots: 0,
            }));
        }
    }
}
