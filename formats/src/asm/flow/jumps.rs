//! Finds where each branch, jump and call leads, and gives each the opcode that says what it is for.

use std::collections::BTreeSet;

use gpu_isa::op;
use gpu_targets::waits::Operation;

use super::leads::{Direct, Lead, RETURN_ADDRESS, direct, is_like_a_return};
use super::trace::{Traced, trace, trace_conventional};
use crate::asm::Obstacle;
use crate::asm::addresses::Place;
use crate::asm::listing::{Listing, StatementFlags};

/// The edges that are not fall-throughs. The end of the listing is a statement too.
#[derive(Debug, Default)]
pub(in crate::asm) struct Jumps {
    /// From a statement to a statement.
    pub(super) edges: Vec<(usize, usize)>,
    /// From a call to the start of a subroutine.
    pub(super) calls: Vec<(usize, usize)>,
    /// The returns of subroutines.
    pub(super) returns: Vec<usize>,
    /// The starts of functions that have no symbol and are called.
    pub(super) callees: Vec<usize>,
    /// The statements that compute an address within a function.
    pub(super) taking_addresses: BTreeSet<usize>,
    /// The jumps that arrive at no statement, although they arrive in code.
    pub strays: Vec<(usize, Stray)>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(in crate::asm) enum Stray {
    /// An instruction starts at this address, so what was decoded across it is data.
    Misaligned(u64),
    /// It leads to another part of the code object.
    Elsewhere,
}

/// In the output of a compiler, `is_compiled`, a call through `s[30:31]` is known to follow the convention. If the
/// listing `will_be_decoded_again` after a misaligned jump, that jump leads to the next statement for now, so that one
/// round finds the later ones too.
pub(in crate::asm) fn resolve(listing: &mut Listing<'_>, is_compiled: bool, will_be_decoded_again: bool) -> Jumps {
    let (mut jumps, mut branches, mut computed) = (Jumps::default(), Vec::new(), Vec::new());
    let (mut needs_trace, mut makes_return_address) = (false, false);
    for (at, statement) in listing.statements.iter().enumerate() {
        match statement.operation() {
            Operation::Branch | Operation::BranchOnVccz => branches.push((at, direct(listing, at))),
            Operation::Call | Operation::IndirectJump => {
                computed.push(at);
                let is_usual_call =
                    statement.operation() == Operation::Call && listing.result(at) == Some(RETURN_ADDRESS);
                needs_trace |= !(is_like_a_return(listing, at) || is_usual_call && is_compiled);
            }
            _ if statement.opcode() == Some(op::S_GETPC_B64) => {
                makes_return_address |= listing.result(at) == Some(RETURN_ADDRESS)
            }
            _ => {}
        }
    }
    for (at, direct) in &branches {
        if let Some(Direct { place: Place::Statement(to), .. }) = *direct {
            jumps.edges.push((*at, to));
        }
    }
    let Traced { mut leads, taking_addresses } = match (makes_return_address, needs_trace) {
        (true, _) => trace(listing, &jumps.edges),
        (false, true) => {
            trace_conventional(listing, &jumps.edges, &computed).unwrap_or_else(|| trace(listing, &jumps.edges))
        }
        (false, false) => Traced::default(),
    };
    jumps.taking_addresses = taking_addresses;

    for (at, direct) in branches {
        let Direct { place, address } = direct.unwrap_or(Direct { place: Place::Nowhere, address: None });
        listing.statements[at].flags.set(StatementFlags::FIXED_DISTANCE, address.is_some());
        if !matches!(place, Place::Statement(_)) {
            jumps.add_strays(listing, at, address, will_be_decoded_again);
            listing.reinterpret(at, op::S_SETPC_B64);
            listing.statements[at].obstacle = Some(Obstacle::UnknownLabel);
        }
    }
    for at in computed {
        let mut lead = leads.remove(&at).unwrap_or(Lead { is_unknown: true, ..Lead::default() });
        jumps.add_strays(listing, at, lead.strays.iter().copied(), will_be_decoded_again);
        lead.is_unknown |= !lead.strays.is_empty();
        listing.statements[at].flags.set(StatementFlags::FIXED_DISTANCE, lead.is_fixed);
        if listing.statements[at].operation() == Operation::Call {
            jumps.add_call(listing, at, &lead);
        } else {
            jumps.add_jump(listing, at, &lead);
        }
    }
    jumps
}

impl Jumps {
    fn add_strays(
        &mut self,
        listing: &Listing<'_>,
        from: usize,
        addresses: impl IntoIterator<Item = u64>,
        will_be_decoded_again: bool,
    ) {
        for address in addresses {
            match listing.place(address) {
                Place::Inside(at) => {
                    self.strays.push((from, Stray::Misaligned(address)));
                    self.edges.extend(will_be_decoded_again.then_some((from, at + 1)));
                }
                Place::Function | Place::Elsewhere => self.strays.push((from, Stray::Elsewhere)),
                Place::Statement(_) | Place::Nowhere => {}
            }
        }
    }

    fn add_jump(&mut self, listing: &mut Listing<'_>, at: usize, lead: &Lead) {
        self.edges.extend(lead.targets.iter().map(|&to| (at, to)));
        self.returns.extend(lead.returns.then_some(at));
        if !lead.is_unknown {
            let only_leaves = lead.leaves && !lead.returns && lead.targets.is_empty();
            listing.reinterpret(at, if only_leaves { op::SI_TCRETURN } else { op::S_BRANCH });
        }
    }

    fn add_call(&mut self, listing: &mut Listing<'_>, at: usize, lead: &Lead) {
        self.callees.extend(&lead.callees);
        if lead.is_unknown || lead.leaves || !lead.callees.is_empty() {
            if listing.result(at) != Some(RETURN_ADDRESS) {
                listing.statements[at].obstruct(Obstacle::UnconventionalCall);
            }
            return;
        }
        // A call that is never made has no target. Like any other, it is then taken to follow the convention.
        if lead.targets.is_empty() {
            return;
        }
        self.calls.extend(lead.targets.iter().map(|&to| (at, to)));
        listing.reinterpret(at, op::S_BRANCH);
        listing.statements[at].flags |= StatementFlags::ENDS_BLOCK;
    }
}
