//! Prints a routine in the text form.

use std::fmt::{self, Write};

use gpu_amdgpu::Code;
use gpu_amdgpu::backend::{Interface, Routine};
use gpu_amdgpu::object::Hidden;
use gpu_flow::{Block, ControlFlow, EntityRef, Inst};
use gpu_isa::{Operand, OperandKind, Span, SubReg, VirtReg};
use gpu_regalloc::function::{Class, Freedom};
use gpu_targets::{Launch, Target};

use super::declarations::COMPUTED;
use super::instructions::{FLAGS, listed, parse};
use super::registers::{Registers, Sort, info_of};
use crate::assembler::Assembler;

/// `routine` in the text form. Read again and compiled, it gives the same machine code. The names of a kernel's
/// arguments are not printed.
pub fn display(routine: &Routine) -> impl fmt::Display {
    fmt::from_fn(move |f| {
        let kind = if routine.is_callable() { "function" } else { "kernel" };
        writeln!(f, ".{kind} {:?}", routine.name)?;
        header(f, routine)?;
        let registers = declarations(f, routine)?;
        let shipped = Target::find(routine.target.name, Some(routine.target.wave_size)).ok();
        let shipped = shipped.zip(routine.target.amd()).map(|(target, amd)| target.with_settings(amd.settings));
        let mut file = shipped.and_then(|target| Assembler::new("", target).ok());
        if let Some(file) = &mut file {
            file.enter(".text").map_err(|_| fmt::Error)?;
        }
        for block in routine.function.blocks() {
            label(f, routine, block)?;
            for inst in routine.function.block_insts(block).iter() {
                match file.as_mut().and_then(|file| as_assembly(file, routine, &registers, inst)) {
                    Some(text) => writeln!(f, "    {text}")?,
                    None => raw(f, routine, inst)?,
                }
            }
            edges(f, routine, block)?;
        }
        writeln!(f, ".end_{kind}")
    })
}

fn header(f: &mut impl Write, routine: &Routine) -> fmt::Result {
    let Launch { workgroup_size, lds_bytes, min_waves, max_waves, vgprs, sgprs, agprs, .. } = routine.launch;
    let positive = |bytes: u32| (bytes > 0).then(|| bytes.to_string());
    let settings = [
        (".workgroup_size", Some(workgroup_size.to_string())),
        (".waves", min_waves.map(|least| max_waves.map_or(least.to_string(), |most| format!("{least}, {most}")))),
        (".max_vgprs", vgprs.map(|count| count.to_string())),
        (".max_sgprs", sgprs.map(|count| count.to_string())),
        (".agprs", agprs.map(|(least, most)| format!("{least}, {most}"))),
        (".amdhsa_group_segment_fixed_size", positive(lds_bytes)),
        (".amdhsa_private_segment_fixed_size", positive(routine.private_bytes)),
    ];
    for (name, value) in settings {
        value.map_or(Ok(()), |value| writeln!(f, "    {name} {value}"))?;
    }
    if let Interface::Function(signature) = &routine.interface {
        for (directive, types) in [(".parameter", &signature.parameters), (".result", &signature.results)] {
            types.iter().try_for_each(|&ty| match Sort::of_type(ty) {
                Sort::Mask => writeln!(f, "    {directive} mask"),
                sort => {
                    let (file, count) =
                        (if sort.is_per_lane() { 'v' } else { 's' }, ty.registers(routine.target.wave_size));
                    writeln!(f, "    {directive} {file}gpr, {count}")
                }
            })?;
        }
    }
    let (Interface::Kernel { descriptor, arguments }, Interface::Kernel { descriptor: usual, .. }) =
        (&routine.interface, Routine::kernel("", &routine.target, routine.launch).interface)
    else {
        return Ok(());
    };
    for ((name, value), (_, usual)) in descriptor.directives(&routine.target).zip(usual.directives(&routine.target)) {
        if value != usual && !COMPUTED.contains(&name) {
            writeln!(f, "    {name} {value}")?;
        }
    }
    for argument in arguments.to_vec() {
        // The largest alignment that is possible gives the same offset, and the first argument that of the segment.
        let align = 1 << (argument.offset | arguments.align()).trailing_zeros();
        match &*argument.value_kind {
            hidden if Hidden::named(hidden).is_some() => writeln!(f, "    .argument {hidden}")?,
            "global_buffer" => writeln!(f, "    .argument global, {align}")?,
            _ => writeln!(f, "    .argument {}, {align}", argument.size)?,
        }
    }
    Ok(())
}

fn declarations(f: &mut impl Write, routine: &Routine) -> Result<Registers, fmt::Error> {
    let mut registers = Registers::default();
    for register in (0..routine.function.num_virtual_registers()).map(VirtReg::new) {
        registers.name(&register.index().to_string(), register).map_err(|_| fmt::Error)?;
        let info = info_of(&routine.function, register);
        match Sort::of(&info) {
            Sort::Vector(count) => write!(f, "    .vgpr {register}, {count}"),
            Sort::Scalar(count) => write!(f, "    .sgpr {register}, {count}"),
            Sort::Mask => write!(f, "    .mask {register}"),
            Sort::Half => write!(f, "    .half {register}"),
        }?;
        if let Class::Range { end, .. } = info.class {
            write!(f, ", below {end}")?;
        }
        match info.freedom {
            Freedom::Free => writeln!(f),
            Freedom::Pinned(first) => writeln!(f, ", at {}", gpu_amdgpu::registers::physical(first, 1).assembly()),
            _ => writeln!(f, ", no_spill"),
        }?;
    }
    Ok(registers)
}

/// `(A, B)`, or nothing for an empty list.
fn bracketed(items: impl Iterator<Item = String>) -> String {
    let list = items.collect::<Vec<_>>().join(", ");
    if list.is_empty() { list } else { format!("({list})") }
}

fn label(f: &mut impl Write, routine: &Routine, block: Block) -> fmt::Result {
    let parameters = routine.function.block_params(block).iter().map(|value| format!("%{}", value.index()));
    if block == Block::ENTRY { Ok(()) } else { writeln!(f, "b{}{}:", block.index(), bracketed(parameters)) }
}

fn edges(f: &mut impl Write, routine: &Routine, block: Block) -> fmt::Result {
    let (function, successors) = (&routine.function, routine.function.successors(block));
    let has_arguments = (0..successors.len()).any(|index| !function.branch_args(block, index).is_empty());
    if !has_arguments && *successors == *function.destinations(block) {
        return Ok(());
    }
    let edge = |(index, successor): (usize, &Block)| {
        let arguments = function.branch_args(block, index).iter().map(|argument| match argument {
            None => "undef".to_owned(),
            Some(unit) if unit.offset == 0 => format!("%{}", unit.value.index()),
            Some(unit) => format!("%{}[{}]", unit.value.index(), unit.offset),
        });
        format!("b{}{}", successor.index(), bracketed(arguments))
    };
    writeln!(f, "    .edges {}", successors.iter().enumerate().map(edge).collect::<Vec<_>>().join(", "))
}

fn virtual_name(register: VirtReg, part: Option<SubReg>) -> String {
    match part.map(|part| (part.first_half / 2, part.first_half % 2, part.halves)) {
        None => register.to_string(),
        Some((first, half, 1)) => format!("{register}[{first}].{}", if half == 0 { 'l' } else { 'h' }),
        Some((first, _, 2)) => format!("{register}[{first}]"),
        Some((first, _, halves)) => format!("{register}[{first}:{}]", first + halves / 2 - 1),
    }
}

/// `inst` in the syntax of assembly, if that reads back as the same opcode and operands.
fn as_assembly(file: &mut Assembler<'_>, routine: &Routine, registers: &Registers, inst: Inst) -> Option<String> {
    let (description, operands) = (routine.function.description(inst), listed(&routine.function, inst));
    description.mnemonic().and(description.size())?;
    let mut names = String::new();
    let mut named = operands.clone();
    for operand in &mut named {
        let start = names.len();
        match operand.kind {
            OperandKind::Virtual(register, part) => names += &virtual_name(register, part),
            OperandKind::Block(block) => names += &format!("b{}", block.index()),
            OperandKind::Text(_) => return None,
            _ => continue,
        }
        operand.kind = OperandKind::Text(Span::new(start, names.len()));
    }
    let text = description.display(&named, &names).to_string();
    let (read, _) = parse(file, &routine.function, registers, &text).ok()?;
    let is_same = |(read, own): (&Operand, &Operand)| {
        matches!(own.kind, OperandKind::Block(_)) || (read.kind, read.flags) == (own.kind, own.flags)
    };
    let has_same_operands = read.operands.len() == operands.len() && read.operands.iter().zip(&operands).all(is_same);
    (read.description == description && has_same_operands).then_some(text)
}

fn raw(f: &mut impl Write, routine: &Routine, inst: Inst) -> fmt::Result {
    let function = &routine.function;
    write!(f, "    .op {}", function.description(inst).name())?;
    for (index, operand) in listed(function, inst).into_iter().enumerate() {
        f.write_str(if index == 0 { " " } else { ", " })?;
        FLAGS
            .iter()
            .filter(|(_, flag)| operand.flags.contains(*flag))
            .try_for_each(|(word, _)| write!(f, "{word} "))?;
        match operand.kind {
            OperandKind::Virtual(register, part) => f.write_str(&virtual_name(register, part)),
            OperandKind::Physical(register) => write!(f, "{}", register.assembly()),
            OperandKind::Block(block) => write!(f, "b{}", block.index()),
            OperandKind::Text(span) => write!(f, "{:?}", function.text(span)),
            OperandKind::RegisterMask(span) => write!(f, "preserves {:?}", function.text(span)),
            _ => match operand.as_constant() {
                Some(number) => write!(f, "{number}"),
                None => write!(f, "{:?}", operand.kind),
            },
        }?;
    }
    writeln!(f)
}
