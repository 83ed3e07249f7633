//! Where one jump or call leads.

use std::collections::BTreeSet;

use gpu_amdgpu::object::Pointer;
use gpu_isa::{Bank, OperandKind, PhysReg, op};

use crate::asm::addresses::Place;
use crate::asm::listing::{Listing, number};

/// Where the calling convention keeps the return address.
pub(super) const RETURN_ADDRESS: PhysReg = PhysReg::new(Bank::Sgpr, 30, 2);

/// All that a jump or a call may do.
#[derive(Debug, Default)]
pub(super) struct Lead {
    /// The statements at which it goes on. For a call, these are subroutines.
    pub targets: BTreeSet<usize>,
    /// The functions without a symbol that it calls by the convention.
    pub callees: BTreeSet<usize>,
    /// Addresses of code at which no statement starts.
    pub strays: BTreeSet<u64>,
    /// It goes to another function.
    pub leaves: bool,
    /// It returns from a subroutine.
    pub returns: bool,
    pub is_unknown: bool,
    /// Its distance is written as a number.
    pub is_fixed: bool,
}

/// Where the operand of a branch or of `s_call` leads.
pub(super) struct Direct {
    pub place: Place,
    /// The address, unless the operand is a label.
    pub address: Option<u64>,
}

/// Nothing if statement `at` has no such operand.
pub(super) fn direct(listing: &Listing<'_>, at: usize) -> Option<Direct> {
    let operand = listing.operands_of(at).get(listing.label_position(at)?)?;
    if let OperandKind::Text(span) = operand.kind {
        let place = listing.label(&listing.text[span.range()], at).map_or(Place::Nowhere, Place::Statement);
        return Some(Direct { place, address: None });
    }
    let extent = listing.extent(at);
    let address = match listing.image.and_then(|image| image.reference_at(extent.start)).map(|it| &it.referent) {
        Some(&Pointer::Address(address)) => address,
        Some(Pointer::External(..)) => return Some(Direct { place: Place::Nowhere, address: None }),
        None => extent.end.wrapping_add_signed(4 * i64::from(number(operand)? as i16)),
    };
    Some(Direct { place: listing.place(address), address: Some(address) })
}

/// Whether statement `at` jumps to where the convention keeps the return address.
pub(super) fn is_like_a_return(listing: &Listing<'_>, at: usize) -> bool {
    listing.statements[at].opcode() == Some(op::S_SETPC_B64) && listing.source(at) == Some(RETURN_ADDRESS)
}
