//! Prints a kernel of the builder as MIR that `llc -start-before=twoaddressinstruction` takes.

use std::fmt::{self, Write};

use gpu_amdgpu::backend::Routine;
use gpu_amdgpu::{Code, Function};
use gpu_flow::{Block, ControlFlow, EntityRef, Inst};
use gpu_isa::{Bank, Flags, Kind, Operand, OperandFlags, OperandKind, SubReg, Unit, VirtReg};
use gpu_targets::FileId;

/// `routine` has only uniform branches, and its parameters are not live where their arguments are passed.
pub fn print(routine: &Routine, text: &mut String) -> fmt::Result {
    let (name, function) = (&routine.name, &routine.function);
    writeln!(text, "--- |\n  target triple = \"amdgcn-amd-amdhsa\"")?;
    writeln!(text, "  define amdgpu_kernel void @{name}() \"amdgpu-flat-work-group-size\"=\"256,256\" {{ ret void }}")?;
    writeln!(text, "...\n---\nname: {name}\ntracksRegLiveness: true\nisSSA: false\nregisters:")?;
    for index in 0..function.num_virtual_registers() {
        writeln!(text, "  - {{ id: {index}, class: {} }}", class(routine, VirtReg::new(index)))?;
    }
    writeln!(text, "machineFunctionInfo:\n  isEntryFunction: true\n  stackPtrOffsetReg: '$sgpr32'\nbody: |")?;
    for block in function.blocks() {
        let successors: Vec<_> =
            function.successors(block).iter().map(|next| format!("%bb.{}", next.index())).collect();
        writeln!(text, "  bb.{}:\n    successors: {}", block.index(), successors.join(", "))?;
        let (insts, is_branch) =
            (function.block_insts(block), |inst: &Inst| function.description(*inst).has(Flags::TERMINATOR));
        if block == Block::ENTRY {
            let copies = insts.iter().filter(|&inst| function.description(inst).kind() == Kind::Copy);
            let inputs: Vec<_> =
                copies.filter_map(|inst| function.operands(inst)[1].as_physical()).map(|it| it.to_string()).collect();
            writeln!(text, "    liveins: {}", inputs.join(", "))?;
        }
        insts.iter().filter(|inst| !is_branch(inst)).try_for_each(|inst| instruction(function, inst, text))?;
        pass_arguments(function, block, text)?;
        insts.iter().filter(is_branch).try_for_each(|inst| instruction(function, inst, text))?;
    }
    writeln!(text, "...")
}

fn class(routine: &Routine, register: VirtReg) -> String {
    let info = routine.function.virtual_register(register).expect("the builder declares each register");
    let alignment = if routine.target.tuple_alignment(FileId::VGPR, 2) == 2 { "_align2" } else { "" };
    match (info.class.file(), 32 * u32::from(info.shape.registers())) {
        (FileId::SGPR, bits) => format!("sgpr_{bits}"),
        (_, 32) => "vgpr_32".to_owned(),
        (_, bits) => format!("vreg_{bits}{alignment}"),
    }
}

fn pass_arguments(function: &Function, block: Block, text: &mut String) -> fmt::Result {
    for (index, &next) in function.successors(block).iter().enumerate() {
        for (parameter, argument) in function.block_params(next).iter().zip(function.branch_args(block, index)) {
            let argument = argument.filter(|it| it.offset == 0).expect("each argument is a whole value");
            writeln!(text, "    %{} = COPY %{}", parameter.index(), argument.value.index())?;
        }
    }
    Ok(())
}

fn instruction(function: &Function, inst: Inst, text: &mut String) -> fmt::Result {
    let (description, operands) = (function.description(inst), function.operands(inst));
    let (results, sources) =
        operands.split_at(operands.iter().take_while(|it| it.is_def() && !it.is_implicit()).count());
    let is_early = |index: usize| description.operands().get(index).is_some_and(|row| row.is_early_clobber);
    let result = |(index, it)| format!("{}{}", if is_early(index) { "early-clobber " } else { "" }, operand(it));
    let results = results.iter().enumerate().map(result).collect::<Vec<_>>().join(", ");
    let sources = sources.iter().map(operand).collect::<Vec<_>>().join(", ");
    write!(text, "    {results}{}{} {sources}", if results.is_empty() { "" } else { " = " }, description.name())?;
    // LLVM takes an access without a memory operand to be volatile.
    let space = match description.unit() {
        Unit::Lds => 3,
        Unit::ScalarMemory => 4,
        _ => 1,
    };
    match (description.has(Flags::MAY_LOAD), description.has(Flags::MAY_STORE)) {
        (true, false) => writeln!(text, " :: (load (s32), addrspace {space})"),
        (false, true) => writeln!(text, " :: (store (s32), addrspace {space})"),
        _ => writeln!(text),
    }
}

fn operand(operand: &Operand) -> String {
    let role = match (operand.is_implicit(), operand.is_def()) {
        (true, true) => "implicit-def ",
        (true, false) => "implicit ",
        (false, _) => "",
    };
    let undef = if operand.flags.contains(OperandFlags::UNDEF) { "undef " } else { "" };
    let part = |part: Option<SubReg>| part.map_or(String::new(), |part| format!(".{part}"));
    match operand.kind {
        OperandKind::Virtual(register, named) => format!("{role}{undef}%{}{}", register.index(), part(named)),
        OperandKind::Physical(register) if operand.is_implicit() && register.bank == Bank::Exec => {
            format!("{role}$exec")
        }
        OperandKind::Physical(register) => format!("{role}{undef}{register}"),
        OperandKind::Block(block) => format!("%bb.{}", block.index()),
        _ => operand.as_constant().expect("the kernels have no symbols").to_string(),
    }
}
