//! Places `s_set_vgpr_msb`, which on gfx1250 chooses the block of 256 VGPRs that each position of an operand names.
//!
//! All banks are 0 where a block starts or ends, and at a call. An instruction leaves the positions that it does not
//! use free, so a later instruction's banks go into the last switch as long as nothing in between disagrees.

use gpu_flow::{Block, Inst};
use gpu_isa::{Bank, BankSlot, Flags, Isa, Role, op};
use gpu_targets::waits::Operation;

use crate::edit::{Change, Edit, NewInst};
use crate::function::{Error, Instructions};
use crate::program::{InstRef, writes_mode};

/// The banks that an instruction needs, for the positions in `mask`.
#[derive(Clone, Copy, Default)]
struct Needed {
    banks: u8,
    mask: u8,
}

const ALL_ZERO: Needed = Needed { banks: 0, mask: u8::MAX };

#[derive(Default)]
struct Switches {
    edits: Vec<Edit>,
    banks: u8,
    /// The positions that something has relied on since the last switch.
    fixed: u8,
}

impl Switches {
    fn require(&mut self, block: Block, before: Inst, needed: Needed) {
        let wrong = (self.banks ^ needed.banks) & needed.mask;
        if wrong & self.fixed != 0 {
            self.switch(block, before, needed.banks);
        } else if wrong != 0
            && let Some(Edit { change: Change::Insert(NewInst::Banks(operand)), .. }) = self.edits.last_mut()
        {
            self.banks ^= wrong;
            *operand ^= u16::from(wrong);
        }
        self.fixed |= needed.mask;
    }

    /// LLVM puts the previous banks in the high byte, for trap handlers and disassemblers.
    fn switch(&mut self, block: Block, before: Inst, banks: u8) {
        let new = NewInst::Banks(u16::from_be_bytes([self.banks, banks]));
        self.edits.push(Edit::without_reason(block, before, new));
        (self.banks, self.fixed) = (banks, 0);
    }
}

pub(crate) fn switches(function: &impl Instructions, isa: Isa) -> Result<Vec<Edit>, Error> {
    let mut switches = Switches::default();
    for block in function.blocks() {
        let insts = function.block_insts(block);
        (switches.banks, switches.fixed) = (0, u8::MAX);
        for inst in insts.iter() {
            let description = function.opcode(inst).and_then(|opcode| isa.describe(opcode));
            let written = InstRef {
                description: description.ok_or(Error::at(inst, Error::UNKNOWN_OPCODE))?,
                operands: function.operands(inst),
            };
            let fail = |reason| Error::at(inst, reason);
            if written.description.opcode() == op::S_SET_VGPR_MSB {
                return Err(fail("the function already switches banks; remove its `s_set_vgpr_msb` first"));
            } else if written.description.operation() == Operation::End {
                switches.banks = 0;
            } else if let Some(sets_banks) = writes_mode(written) {
                switches.require(block, inst, ALL_ZERO);
                if sets_banks {
                    switches.switch(block, Inst::from_u32(inst.as_u32() + 1), 0);
                }
            } else if written.description.has(Flags::BRANCH | Flags::CALL | Flags::RETURN | Flags::VARIADIC)
                && !written.description.has(Flags::META)
            {
                switches.require(block, inst, ALL_ZERO);
            } else if !written.description.has(Flags::META | Flags::SALU) {
                switches.require(block, inst, needed_by(written).map_err(fail)?);
            }
        }
        switches.require(block, insts.end, ALL_ZERO);
    }
    Ok(switches.edits)
}

fn needed_by(InstRef { description, operands }: InstRef<'_>) -> Result<Needed, &'static str> {
    let mut needed = Needed::default();
    for (index, (info, operand)) in description.operands().iter().zip(operands).enumerate() {
        let Some(register) = operand.as_physical().filter(|register| register.bank == Bank::Vgpr) else { continue };
        let bank = (register.first >> 8) as u8;
        match description.bank_slot(index).map(BankSlot::shift) {
            // These stand for what the result held before, and no field names them.
            _ if matches!(info.role, Role::Old | Role::VdstIn) => {}
            Some(shift) if bank < 4 && (needed.mask >> shift & 3 == 0 || needed.banks >> shift & 3 == bank) => {
                needed = Needed { banks: needed.banks | bank << shift, mask: needed.mask | 3 << shift };
            }
            None if bank == 0 || info.tied_to.is_some() || info.is_def => {}
            _ => return Err("no setting of `s_set_vgpr_msb` gives it its VGPRs"),
        }
    }
    Ok(needed)
}
