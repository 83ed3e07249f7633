//! One scan of a function's operands, which validates them and copies those that matter into a flat array.

use gpu_flow::{EntityRef, Inst, make_room};
use gpu_isa::{Bank, Banks, OperandKind, PhysReg};
use gpu_targets::waits::Operation;
use gpu_waitcnt::{Access, Operand, Registers};

use super::classify::Class;
use super::error::FactsError;
use super::operands::{EVERY, Files, Filters, UNLISTED, Unlisted, in_file, registers};
use crate::code::{Code, explicit_operands};

/// The operands that the hardware touches, for each instruction of a function.
#[derive(Clone, Debug, Default)]
pub(super) struct Operands {
    /// By instruction, and then one more: where its part of `touched` starts.
    pub starts: Vec<u32>,
    /// It may be longer than the instructions need.
    pub touched: Vec<Operand>,
    /// One more than the highest VGPR that is named.
    pub vgprs: u16,
}

/// What a scan learns about the whole function, besides its operands.
#[derive(Default)]
struct Summary {
    vgprs: u32,
    has_bad_register: bool,
    /// An instruction that is not an ALU's writes EXEC, so a write of EXEC may be in flight.
    loads_exec: bool,
}

impl Operands {
    /// Lists the operands of `code`, whose instructions have `classes`.
    pub fn list(&mut self, code: &impl Code, classes: &[Class], filters: &Filters) -> Result<(), FactsError> {
        // Nearly every ALU instruction reads EXEC, and that matters only in a function that loads into EXEC.
        for needless in [Banks::of(&[Bank::Mode, Bank::Exec]), Banks::NONE] {
            let found = self.list_without(needless, code, classes, filters);
            if found.has_bad_register {
                return Err(first_bad_register(code, classes));
            }
            self.vgprs = found.vgprs as u16;
            if !found.loads_exec {
                break;
            }
        }
        Ok(())
    }

    /// Scans the function once. It leaves out the reads of the banks `needless` by ALU instructions.
    #[inline(always)]
    fn list_without(&mut self, needless: Banks, code: &impl Code, classes: &[Class], filters: &Filters) -> Summary {
        let (mut found, mut vgprs, mut used) = (Summary::default(), 0, 0);
        self.starts.clear();
        make_room(&mut self.starts, classes.len() + 1);
        self.starts.resize(classes.len() + 1, 0);
        let mut room = &mut self.touched[..];
        for (index, (class, end)) in classes.iter().zip(&mut self.starts[1..]).enumerate() {
            // A meta instruction, such as a debug value, may name any register.
            let listed = if class.operation == Operation::Meta { &[] } else { code.operands(Inst::new(index)) };
            let most = used + listed.len() + 2 * UNLISTED.len();
            if room.len() < most {
                grow(&mut self.touched, most + used / 8 + 3 * (classes.len() - index));
                room = &mut self.touched[..];
            }
            let first = used;
            let needless = if class.is_alu { needless } else { Banks::NONE };
            for operand in listed {
                let OperandKind::Physical(register) = operand.kind else {
                    if matches!(operand.kind, OperandKind::Virtual(..)) {
                        found.has_bad_register = true;
                    }
                    continue;
                };
                let (number, count) = (u32::from(register.first), u32::from(register.count));
                let explicit = |bank, file: Registers| {
                    if register.bank == bank && !operand.is_implicit() { file.part(number, count) } else { None }
                };
                let registers = if let Some(registers) = explicit(Bank::Vgpr, Registers::VGPRS) {
                    vgprs = vgprs.max(number + count);
                    registers
                } else if needless.contains(register.bank) && !operand.is_def() {
                    continue;
                } else if let Some(registers) = explicit(Bank::Sgpr, Registers::SGPRS) {
                    registers
                } else if let Some(registers) = found.uncommon_operand(operand, register, class, filters) {
                    registers
                } else {
                    continue;
                };
                room[used] = Operand { registers, access: if operand.is_def() { Access::Write } else { Access::Read } };
                used += 1;
            }
            if class.keeps_half || class.unlisted != Unlisted::NONE {
                let filter = &filters[class.touches as usize];
                used = first + adjust_to_hardware(&mut room[first..], used - first, class, listed, filter, needless);
            }
            *end = used as u32;
        }
        Summary { vgprs: found.vgprs.max(vgprs), ..found }
    }

    #[inline]
    pub fn of(&self, inst: Inst) -> &[Operand] {
        let Some(&[start, end]) = self.starts.get(inst.index()..inst.index() + 2) else { return &[] };
        &self.touched[start as usize..end as usize]
    }
}

#[cold]
fn grow(touched: &mut Vec<Operand>, length: usize) {
    make_room(touched, length);
    touched.resize(length, Operand::read(Registers::M0));
}

impl Summary {
    /// The slow path, for all but valid explicit VGPRs and SGPRs. It notes what `operand`, which names `register`,
    /// means for the function, and returns its registers if the hardware touches them.
    #[inline(always)]
    fn uncommon_operand(
        &mut self,
        operand: &gpu_isa::Operand,
        register: PhysReg,
        class: &Class,
        filters: &Filters,
    ) -> Option<Registers> {
        let end = u32::from(register.first) + u32::from(register.count);
        if !exists(register) || register.bank == Bank::Vgpr || register.bank == Bank::Exec && operand.is_def() {
            self.has_bad_register |= !exists(register);
            self.vgprs = self.vgprs.max(if register.bank == Bank::Vgpr { end } else { 0 });
            self.loads_exec |= register.bank == Bank::Exec && !class.is_alu;
        }
        in_file(filters[class.touches as usize][usize::from(operand.is_implicit())][register.bank as usize]?, register)
    }
}

#[inline(always)]
fn exists(register: PhysReg) -> bool {
    /// By bank: how many registers it has, as far as waits are concerned.
    static SIZES: [u32; Bank::ALL.len()] = {
        let (mut sizes, mut bank) = ([u32::MAX; Bank::ALL.len()], 0);
        while bank < sizes.len() {
            if let Some(file) = EVERY[bank] {
                sizes[bank] = (file.units().end - file.units().start) as u32;
            }
            bank += 1;
        }
        sizes
    };
    u32::from(register.first) + u32::from(register.count) <= SIZES[register.bank as usize]
}

#[cold]
fn first_bad_register(code: &impl Code, classes: &[Class]) -> FactsError {
    let insts = (0..classes.len()).map(Inst::new).filter(|inst| classes[inst.index()].operation != Operation::Meta);
    let mut faults = insts.filter_map(|inst| {
        let has = |test: fn(OperandKind) -> bool| code.operands(inst).iter().any(|operand| test(operand.kind));
        if has(|kind| matches!(kind, OperandKind::Virtual(..))) {
            return Some(FactsError::NotAllocated(inst));
        }
        has(|kind| matches!(kind, OperandKind::Physical(it) if !exists(it))).then_some(FactsError::NoSuchRegister(inst))
    });
    faults.next().expect("listing found such an instruction")
}

/// Takes the half that a 16-bit load leaves alone out of the first `count` of `touched`, and adds the operands that are
/// not `listed`. Returns the new count.
#[inline(never)]
fn adjust_to_hardware(
    touched: &mut [Operand],
    mut count: usize,
    class: &Class,
    listed: &[gpu_isa::Operand],
    filter: &[Files; 2],
    needless: Banks,
) -> usize {
    if class.keeps_half
        && let [result, .., last] = explicit_operands(listed)
        && result.kind == last.kind
        && let Some(kept) = last.as_physical().and_then(registers)
        && let Some(index) = touched[..count].iter().rposition(|&operand| operand == Operand::read(kept))
    {
        touched.copy_within(index + 1..count, index);
        count -= 1;
    }
    let mut bits = class.unlisted.0;
    while bits != 0 {
        let bit = bits.trailing_zeros() as usize;
        bits &= bits - 1;
        let (bank, is_write) = (UNLISTED[bit / 2], bit % 2 == 1);
        // The filter of a call drops implicit operands, because they are its arguments. The hidden writes of its
        // opcode do happen, so they go by the filter of explicit operands.
        let file = filter[1][bank as usize].or(filter[0][bank as usize].filter(|_| is_write));
        if let Some(registers) = file.filter(|_| is_write || !needless.contains(bank)) {
            touched[count] = Operand { registers, access: if is_write { Access::Write } else { Access::Read } };
            count += 1;
        }
    }
    count
}
