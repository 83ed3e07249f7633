//! Lets a vector value be pinned to AGPRs, although most instructions can name only VGPRs. Each of those gets a copy of
//! the value in VGPRs to work on.

use gpu_flow::{Block, ControlFlow, EntityRef, Inst};
use gpu_isa::{Bank, Flags, Isa, Kind, Operand, OperandFlags, OperandKind, Unit, VirtReg, op};
use gpu_regalloc::Reg;
use gpu_regalloc::function::{Class, Freedom, ValueInfo};
use gpu_targets::{FileId, Target};
use smallvec::SmallVec;

use crate::allocation::Unsupported;
use crate::code::{Code, EditCode};
use crate::function::Function;

pub(super) fn copy_around(function: &mut Function, target: &Target, isa: Isa) -> Result<(), Unsupported> {
    let mut has_pins = false;
    for register in (0..function.num_virtual_registers()).map(VirtReg::new) {
        let info = function.virtual_register_mut(register);
        if is_pinned(*info) && info.class.file() == FileId::VGPR {
            (info.class, has_pins) = (Class::File(FileId::AGPR), true);
        }
    }
    if !has_pins {
        return Ok(());
    }
    for block in function.blocks() {
        function.block_insts(block).iter().try_for_each(|inst| copy_for(function, target, isa, block, inst))?;
    }
    function.commit();
    Ok(())
}

fn is_pinned(info: ValueInfo) -> bool {
    matches!(info.freedom, Freedom::Pinned(Reg { file: FileId::AGPR, .. }))
}

fn copy_for(function: &mut Function, target: &Target, isa: Isa, block: Block, inst: Inst) -> Result<(), Unsupported> {
    let description = function.description(inst);
    if description.kind() == Kind::Copy || description.has(Flags::META | Flags::MATRIX) {
        return Ok(());
    }
    // The data of a plain load or store may lie in either file.
    let mut either = (0..).zip(description.operands()).filter(|(_, row)| row.class.banks.contains(Bank::Agpr));
    let is_access = matches!(description.unit(), Unit::VectorMemory | Unit::Lds) && !description.has(Flags::MIMG);
    let data = either.next().map(|(index, _)| index).filter(|_| is_access && either.next().is_none());

    let (copy, original) = (isa.describe(op::COPY).expect("every target has it"), function.operands(inst).to_vec());
    let mut stand_ins = SmallVec::<[(OperandKind, OperandKind); 4]>::new();
    for (index, operand) in original.iter().enumerate().filter(|&(index, _)| Some(index) != data) {
        let OperandKind::Virtual(register, part) = operand.kind else { continue };
        let Some(info) = function.virtual_register(register).filter(|&info| is_pinned(info)) else { continue };
        if operand.is_implicit() && !stand_ins.iter().any(|(pinned, _)| *pinned == operand.kind) {
            continue;
        }
        if description.has(Flags::READS_INACTIVE_LANES | Flags::WRITES_INACTIVE_LANES) {
            let cause = "reaches other lanes, and so cannot work on a value that is pinned to AGPRs; copy it first";
            return Err(Unsupported::at(inst, format!("`{}` {cause}", description.name())));
        }
        let stand_in =
            stand_ins.iter().find(|(pinned, _)| *pinned == operand.kind).map(|pair| pair.1).unwrap_or_else(|| {
                let count = part.map_or(info.shape.registers(), |part| part.halves.div_ceil(2));
                let info = ValueInfo::new(FileId::VGPR, count, target.tuple_alignment(FileId::VGPR, count) as u8);
                let stand_in = OperandKind::Virtual(function.add_virtual_register(info), None);
                if original.iter().any(|other| other.kind == operand.kind && !other.is_def() && !other.is_undef()) {
                    let operands = [Operand::new(stand_in).with(OperandFlags::DEF), Operand::new(operand.kind)];
                    function.insert(block, inst, copy, &operands);
                }
                stand_ins.push((operand.kind, stand_in));
                stand_in
            });
        function.operands_mut(inst)[index].kind = stand_in;
        if operand.is_def() {
            // An implicit read says that lanes which are off keep what they had.
            let kept = original.iter().filter(|other| other.kind == operand.kind && other.is_implicit());
            let operands: Vec<_> = [*operand, Operand::new(stand_in)].into_iter().chain(kept.copied()).collect();
            function.insert(block, Inst::new(inst.index() + 1), copy, &operands);
        }
    }
    Ok(())
}
