//! Turns the text of one instruction into an operation and the registers that it touches.

use gpu_targets::Target;
use gpu_targets::waits::{Operation, WaitModel};
use gpu_waitcnt::{Access, Marks, Operand, Registers};
use hashbrown::HashMap;

use super::lines::{integer, split_word};
use super::mnemonics::{Mnemonic, Results, Syntactic, masks};
use super::modes::{ModeChange, Slot};
use super::operands::Scanned;
use super::{Obstacle, immediates};

/// A register operand, before its bank is known.
#[derive(Clone, Copy, Debug)]
pub(super) struct Field {
    /// None once it is known to be in an unknown bank.
    pub operand: Option<Operand>,
    /// Which of the mode's banks and index switches applies to it.
    pub slot: Option<Slot>,
}

/// What the reader keeps of an instruction besides its operation and its registers.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Detail {
    None,
    /// The wait instruction's place in the target's list, and its immediate.
    Wait(u8, u16),
    WaitExp(u8),
    Marks(Marks),
    Barrier(i32),
    /// The immediate of `s_clause`.
    Clause(u16),
    Mode(ModeChange),
    /// A branch that never falls through.
    Unconditional,
    GetPc,
    Add,
    RelativeJump,
    AbsoluteJump,
}

pub(super) struct Decoder {
    target: &'static Target,
    model: &'static WaitModel,
    has_banks: bool,
    mnemonics: HashMap<Box<str>, Result<Mnemonic, Obstacle>>,
    scanned: Scanned,
}

impl Decoder {
    pub fn new(target: &'static Target, model: &'static WaitModel) -> Self {
        let has_banks = Mnemonic::find("s_set_vgpr_msb", target).is_ok();
        Self { target, model, has_banks, mnemonics: HashMap::new(), scanned: Scanned::default() }
    }

    /// Decodes the instruction `spelling` with the operands `text`, and appends its registers to `fields`.
    pub fn decode(
        &mut self,
        spelling: &str,
        text: &str,
        fields: &mut Vec<Field>,
    ) -> Result<(Operation, Detail), Obstacle> {
        let (first, second) = self.decode_half(spelling, text, fields)?;
        let Some(second) = second else { return Ok(first) };
        let (other, text) = split_word(second.trim_ascii_start());
        let is_half = |name: &str| name.get(..7).is_some_and(|start| start.eq_ignore_ascii_case("v_dual_"));
        match self.decode_half(other, text, fields)? {
            ((operation, _), None) if is_half(spelling) && is_half(other) => {
                Ok((if operation == first.0 { operation } else { Operation::OtherValu }, Detail::None))
            }
            _ => Err(Obstacle::Operands),
        }
    }

    fn decode_half<'c>(
        &mut self,
        spelling: &str,
        text: &'c str,
        fields: &mut Vec<Field>,
    ) -> Result<((Operation, Detail), Option<&'c str>), Obstacle> {
        let entry = self.mnemonics.entry_ref(spelling).or_insert_with(|| Mnemonic::find(spelling, self.target));
        let mnemonic = entry.as_ref().map_err(|&obstacle| obstacle)?;
        let is_branch = matches!(mnemonic.operation, Operation::Branch | Operation::BranchOnVccz);
        let has_registers = !is_branch && !matches!(mnemonic.operation, Operation::Wait | Operation::Meta);
        let second = self.scanned.scan(if has_registers { text } else { "" })?;
        let (operation, results) = refine(mnemonic, &self.scanned, text).ok_or(Obstacle::Operands)?;
        list_fields(mnemonic, results, &self.scanned, masks(self.target).0, fields)?;

        let detail = match mnemonic.syntactic {
            Syntactic::Wait(opcode) => {
                let index = self.model.opcodes.iter().position(|each| each.encoding == opcode.encoding);
                index.zip(immediates::wait(opcode, text)).map(|(index, immediate)| Detail::Wait(index as u8, immediate))
            }
            Syntactic::Clause => integer(text).map(|immediate| Detail::Clause(immediate as u16)),
            Syntactic::SetBanks => integer(text).map(|immediate| Detail::Mode(ModeChange::Banks(immediate as u8))),
            Syntactic::SetHardwareRegister => immediates::hardware_register(text, self.scanned.registers.is_empty())
                .map(|change| match change {
                    Some(ModeChange::Banks(_) | ModeChange::UnknownBanks) if !self.has_banks => Detail::None,
                    change => change.map_or(Detail::None, Detail::Mode),
                }),
            Syntactic::IndexOn => Some(Detail::Mode(ModeChange::Indexed(immediates::indexed_slots(text)))),
            Syntactic::IndexOff => Some(Detail::Mode(ModeChange::Indexed(0))),
            Syntactic::GetPc => Some(Detail::GetPc),
            Syntactic::Add => Some(Detail::Add),
            Syntactic::RelativeJump => Some(Detail::RelativeJump),
            Syntactic::AbsoluteJump => Some(Detail::AbsoluteJump),
            Syntactic::Unconditional => Some(Detail::Unconditional),
            _ => Some(match operation {
                Operation::Interpolation => Detail::WaitExp(self.scanned.wait_exp),
                Operation::BarrierSignalFirst | Operation::BarrierWait => {
                    integer(text).map_or(Detail::None, |id| Detail::Barrier((id as i16).into()))
                }
                _ => Detail::None,
            }),
        };
        Ok(((operation, detail.ok_or(Obstacle::Operands)?), second))
    }
}

/// What the operands and modifiers make of the mnemonic.
#[inline]
fn refine(mnemonic: &Mnemonic, scanned: &Scanned, text: &str) -> Option<(Operation, Results)> {
    use Operation::*;
    Some(match mnemonic.operation {
        // Whether a copy is asynchronous is not encoded, and nothing tells which accesses it may alias.
        LdsCopy => (AsyncLdsCopy, Results::None),
        GlobalLoad | BufferLoad if scanned.to_lds => (AsyncLdsCopy, Results::None),
        GlobalAtomic | FlatAtomic if scanned.returns => (mnemonic.operation.returning(), Results::One),
        BufferAtomic | ScalarStore if scanned.returns && mnemonic.is_atomic => {
            (mnemonic.operation.returning(), Results::Updated)
        }
        Message if mnemonic.results == Results::None => (immediates::message(text)?, Results::None),
        SleepForever => (Operation::sleep(integer(text)? as u16), Results::None),
        ColorExport => (immediates::export(text)?, Results::None),
        operation => (operation, mnemonic.results),
    })
}

#[inline]
fn list_fields(
    mnemonic: &Mnemonic,
    results: Results,
    scanned: &Scanned,
    vcc: Registers,
    fields: &mut Vec<Field>,
) -> Result<(), Obstacle> {
    let mut add_hidden = |operand| fields.push(Field { operand: Some(operand), slot: None });
    mnemonic.hidden.iter().copied().for_each(&mut add_hidden);
    if mnemonic.syntactic == Syntactic::Select && scanned.count <= 3 {
        add_hidden(Operand::read(vcc));
    }
    // How many operands are written, and where the sources start.
    let (written, sources) = match results {
        Results::Mask if scanned.count <= 2 => {
            add_hidden(Operand::write(vcc));
            (0, 0)
        }
        Results::WithCarry if scanned.count <= 3 => {
            add_hidden(Operand::write(vcc));
            (1, 1)
        }
        Results::None => (0, 0),
        Results::ReadFirst => (0, 1),
        Results::One | Results::Mask | Results::Updated => (1, 1),
        Results::Two | Results::WithCarry => (2, 2),
        Results::Swapped => (2, 1),
    };
    if mnemonic.needs_register_first
        && !scanned.to_lds
        && scanned.registers.first().is_none_or(|&(position, _)| position != 0)
    {
        return Err(Obstacle::Operands);
    }
    for &(position, registers) in &scanned.registers {
        let slot = match (position.checked_sub(sources), mnemonic.syntactic) {
            _ if !registers.is_vector() => None,
            (_, Syntactic::Unbanked) => None,
            (None, _) => Some(Slot::RESULT),
            (Some(source), syntactic) => {
                Slot::source(source.saturating_add((syntactic == Syntactic::NoAddress).into()))
            }
        };
        let updates_ray = mnemonic.syntactic == Syntactic::UpdatesRay && position > 0 && registers.units().len() == 3;
        let mut add = |access| fields.push(Field { operand: Some(Operand { registers, access }), slot });
        if position >= written || matches!(results, Results::Updated | Results::Swapped) {
            add(Access::Read);
        }
        if position < written || updates_ray {
            add(Access::Write);
        }
    }
    Ok(())
}
