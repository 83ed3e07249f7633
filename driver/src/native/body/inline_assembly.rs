//! Inline assembly, which becomes ordinary instructions on the statement's own values.
//!
//! The text is parsed with a stand-in register for each value. What comes out is scheduled, allocated, waited for and
//! padded like any other code. That is right only for text that leaves control flow, EXEC and the modes alone.

use gpu_amdgpu::Code;
use gpu_amdgpu::allocation::Unsupported;
use gpu_amdgpu::wait_states::inline_instructions;
use gpu_flow::Inst;
use gpu_isa::{Bank, Flags, Instruction, Operand, OperandFlags, OperandKind, PhysReg, Unit, op};
use gpu_targets::FileId;
use smallvec::SmallVec;

use super::output::{Operands, Output};

/// The bits of a statement's second operand that say that it is volatile, and that it may load or store.
const IS_VOLATILE: i64 = 1;
const ACCESSES_MEMORY: i64 = 8 | 16;

/// One of the statement's values.
struct Value {
    stand_in: PhysReg,
    /// What the instructions name. For a result that is a register of its own, so that no source is overwritten early.
    operand: Operand,
    /// The result's index among the statement's operands.
    result: Option<usize>,
    is_written: bool,
}

/// Appends the instructions of the `INLINEASM` `inst`.
pub(super) fn translate(output: &mut Output<'_, '_>, inst: Inst) -> Result<(), Unsupported> {
    let refuse = |cause: &str| Unsupported::at(inst, cause);
    let operands = output.mir.operands(inst);
    let [Operand { kind: OperandKind::Text(text), .. }, flags, ..] = operands else {
        return Err(refuse("its inline assembly has no text"));
    };
    let (text, flags) = (output.mir.text(*text), flags.as_constant().unwrap_or(IS_VOLATILE));
    let placed = with_stand_ins(output, operands, 0).map_err(refuse)?;
    let instructions = inline_instructions(text, &placed, output.isa).map_err(refuse)?;
    // A register that the text names itself is one that stays where it is when the stand-ins move.
    let moved = inline_instructions(text, &with_stand_ins(output, operands, 4).map_err(refuse)?, output.isa);
    for (instruction, moved) in instructions.iter().zip(moved.map_err(refuse)?) {
        if instruction.operands.iter().zip(&moved.operands).any(|(a, b)| a == b && numbered(a).is_some()) {
            return Err(refuse("inline assembly that names a register by its number is not supported"));
        }
        if !is_ordinary(instruction) {
            let mnemonic = instruction.description.mnemonic().unwrap_or_default();
            return Err(refuse(&format!("`{mnemonic}` is not supported in inline assembly")));
        }
    }

    let mut values = read_values(output, operands, &placed);
    let computes = |it: &Instruction| {
        matches!(it.description.unit(), Unit::Salu | Unit::Valu | Unit::Transcendental | Unit::Matrix)
    };
    let only_computes = !instructions.is_empty() && instructions.iter().all(computes);
    let keeps_order = flags & ACCESSES_MEMORY != 0 || (flags & IS_VOLATILE != 0 && !only_computes);
    keeps_order.then(|| output.add(op::WAVE_BARRIER, &[]));
    for instruction in &instructions {
        add(output, instruction, &mut values).map_err(refuse)?;
        keeps_order.then(|| output.add(op::WAVE_BARRIER, &[]));
    }
    for value in &mut values {
        let Some(index) = value.result else { continue };
        value.define(output);
        let result = output.operand(&Operand { flags: OperandFlags::DEF, ..operands[index] });
        output.add(op::COPY, &[result, value.operand]);
    }
    Ok(())
}

/// `operands`, with a physical register from the `first`th on for each virtual one. A tied source gets its result's.
fn with_stand_ins(output: &Output<'_, '_>, operands: &[Operand], first: u16) -> Result<Operands, &'static str> {
    let (mut placed, mut next) = (Operands::from_slice(operands), [first; 3]);
    for (index, operand) in operands.iter().enumerate().skip(2) {
        let (register, part) = match operand.kind {
            OperandKind::Virtual(register, part) => (register, part),
            OperandKind::Stack(_) => {
                return Err("inline assembly that takes the address of a stack object is not supported");
            }
            // The registers that it clobbers are implicit operands, and do not matter unless the text names them.
            _ if numbered(operand).is_some() && (!operand.is_implicit() || is_result(operands, index)) => {
                return Err("inline assembly that asks for a register by its number is not supported");
            }
            _ => continue,
        };
        let info = Code::virtual_register(output.mir, register);
        let halves = part.map_or(output.values.whole(register).halves, |part| part.halves);
        if halves % 2 == 1 {
            return Err("inline assembly that takes half of a register is not supported");
        }
        let (bank, next) = match info.map(|info| info.class.file()) {
            Some(FileId::VGPR) => (Bank::Vgpr, &mut next[0]),
            Some(FileId::AGPR) => (Bank::Agpr, &mut next[1]),
            _ => (Bank::Sgpr, &mut next[2]),
        };
        placed[index].kind = match operand.tied_def.and_then(|result| placed.get(usize::from(result))) {
            Some(result) => result.kind,
            None => {
                let start = next.next_multiple_of(u16::from(halves / 2).next_power_of_two().min(4));
                *next = start + u16::from(halves / 2);
                OperandKind::Physical(PhysReg::new(bank, start, halves / 2))
            }
        };
    }
    Ok(placed)
}

/// Whether the operand at `index` follows the number that opens a group of results.
fn is_result(operands: &[Operand], index: usize) -> bool {
    operands[index - 1].as_constant().is_some_and(|group| matches!(group & 7, 2 | 3))
}

/// The values among `operands`, whose stand-ins are `placed`. Appends the copies of the tied sources.
fn read_values(output: &mut Output<'_, '_>, operands: &[Operand], placed: &[Operand]) -> SmallVec<[Value; 4]> {
    let mut values = SmallVec::<[Value; 4]>::new();
    for (index, (operand, placed)) in operands.iter().zip(placed).enumerate() {
        let (OperandKind::Virtual(register, _), Some(stand_in)) = (operand.kind, placed.as_physical()) else {
            continue;
        };
        if let Some(info) = Code::virtual_register(output.mir, register).filter(|_| operand.is_def()) {
            let own = Operand::new(OperandKind::Virtual(output.function.add_virtual_register(info), None));
            values.push(Value { stand_in, operand: own, result: Some(index), is_written: false });
            continue;
        }
        let source = output.operand(&Operand { tied_def: None, ..*operand });
        match values.iter_mut().find(|result| result.stand_in == stand_in) {
            Some(_) if source.is_undef() => {}
            Some(result) => {
                output.add(op::COPY, &[result.operand.with(OperandFlags::DEF), source]);
                result.is_written = true;
            }
            None => values.push(Value { stand_in, operand: source, result: None, is_written: true }),
        }
    }
    values
}

/// Appends `instruction` with `values` for their stand-ins.
fn add(output: &mut Output<'_, '_>, instruction: &Instruction, values: &mut [Value]) -> Result<(), &'static str> {
    let mut operands = Operands::from_slice(&instruction.operands);
    // The sources come first, so that one which is tied to a result is found to be undefined.
    for operand in operands.iter_mut().rev() {
        let Some(register) = numbered(operand) else { continue };
        let value = values.iter_mut().find(|value| value.stand_in == register);
        let value = value.ok_or("inline assembly that names a part of an operand is not supported")?;
        match (operand.is_def(), value.result) {
            (true, None) => return Err("its inline assembly writes one of its sources"),
            (true, Some(_)) => value.is_written = true,
            (false, _) => value.define(output),
        }
        *operand = value.operand.with(operand.flags);
    }
    output.function.push(instruction.description, &operands);
    Ok(())
}

impl Value {
    /// Appends a definition with no content, unless there has been one.
    fn define(&mut self, output: &mut Output<'_, '_>) {
        if !std::mem::replace(&mut self.is_written, true) {
            output.add(op::IMPLICIT_DEF, &[self.operand.with(OperandFlags::DEF)]);
        }
    }
}

/// The register that `operand` names, if it is one of those that the allocator gives out by number.
fn numbered(operand: &Operand) -> Option<PhysReg> {
    operand.as_physical().filter(|register| matches!(register.bank, Bank::Vgpr | Bank::Agpr | Bank::Sgpr))
}

/// Whether `instruction` means the same wherever the back end puts it, and whatever it puts around it.
fn is_ordinary(Instruction { description, operands }: &Instruction) -> bool {
    let written = operands.iter().filter(|operand| operand.is_def()).filter_map(Operand::as_physical);
    let mut banks = written.map(|register| register.bank).chain(description.hidden_writes().iter());
    !description.has(Flags::TERMINATOR | Flags::CALL | Flags::RETURN | Flags::INDEXED | Flags::VOPD | Flags::GWS)
        && !banks.any(|bank| matches!(bank, Bank::Exec | Bank::Mode | Bank::FlatScratch | Bank::Ttmp))
        && !matches!(
            description.opcode(),
            op::S_GETPC_B64 | op::S_SETPC_B64 | op::S_SWAPPC_B64 | op::S_CLAUSE | op::S_DELAY_ALU | op::S_SET_VGPR_MSB
        )
        && !description.name().starts_with("S_SETREG_")
}
