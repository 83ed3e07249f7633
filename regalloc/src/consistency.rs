//! The rules that a caller's answers must obey among themselves, and with the target.
//!
//! Each answer of [`Function`] can be valid alone and still contradict another, as when a block parks lanes
//! that nothing switches off. The allocator and the checker would then agree on code that is wrong, since both
//! believe the same answers. So both apply these rules, in the walk that they make anyway.

use crate::function::{Access, Freedom, Function, InstInfo, MaskEffect, Operand, Role, Shape, Subject, Value};
use gpu_flow::{Block, EntityRef, Inst};
use gpu_targets::{FileId, Lanes, Target};

/// What is wrong with the answers about an instruction.
pub(crate) type Cause = &'static str;

/// Holds the operands of `inst` against the role that it claims. Its values must be known to exist.
pub(crate) fn check_role(function: &impl Function, target: &Target, inst: Inst, info: &InstInfo) -> Result<(), Cause> {
    if matches!(info.role, Role::Plain | Role::Terminator) {
        return Ok(());
    }
    if info.mask != MaskEffect::Keeps || function.clobbers(inst).is_some() {
        return Err("its role allows its removal, but it changes the mask or clobbers registers; use `Role::Plain`");
    }
    if function.writes_inactive_lanes(inst) {
        return Err("its role allows its removal, but it writes lanes that are off; use `Role::Plain`");
    }
    let mut operands = function.operands(inst);
    if info.role == Role::KeepAlive {
        let writes = operands.any(|operand| operand.access.writes());
        return if writes { Err("it only keeps its operands alive, but one of them is written") } else { Ok(()) };
    }
    match (info.role, operands.next(), operands.next(), operands.next()) {
        (Role::Copy, Some(to), Some(from), None) => check_copy(function, target, &to, &from),
        (Role::Copy, ..) => Err("a copy must have two operands"),
        (_, Some(result), None, _) if matches!(result.access, Access::Write | Access::Begin) => Ok(()),
        (_, Some(_), None, _) => Err("a constant or an undefined write must replace its operand, and not read it"),
        _ => Err("a constant or an undefined write must have one operand"),
    }
}

fn check_copy(function: &impl Function, target: &Target, to: &Operand, from: &Operand) -> Result<(), Cause> {
    if !to.access.writes() || from.access.writes() {
        return Err("a copy must write its first operand and read its second");
    }
    if to.len != from.len {
        return Err("a copy's operands differ in size");
    }
    let lanes = |operand: &Operand| {
        let file = match operand.subject {
            Subject::Fixed(reg) => reg.file,
            Subject::Value { value, .. } => function.value(value).class.file(),
        };
        target.registers.group_of(file).map(|group| group.lanes)
    };
    if lanes(to) == Some(Lanes::Uniform) && lanes(from) == Some(Lanes::Private) {
        return Err("a copy cannot go from a vector register to a scalar one; read one lane with a plain instruction");
    }
    Ok(())
}

/// Holds an operand of several registers against the alignment that the target needs for such a tuple.
#[inline(never)]
pub(crate) fn check_tuple(
    function: &impl Function,
    target: &Target,
    inst: Inst,
    info: &InstInfo,
    operand: &Operand,
) -> Result<(), Cause> {
    // Copies go a register at a time where they must. Markers and calls only list their registers.
    let is_encoded = || matches!(info.role, Role::Plain | Role::Constant | Role::Terminator);
    if operand.unaligned || !is_encoded() || is_aligned(function, target, operand) || function.clobbers(inst).is_some()
    {
        return Ok(());
    }
    Err(match operand.subject {
        Subject::Fixed(_) => "a fixed tuple starts at a register at which this target's instructions cannot take it",
        Subject::Value { value, .. } if matches!(function.value(value).freedom, Freedom::Pinned(_)) => {
            "a pin puts a tuple at a register at which this target's instructions cannot take it"
        }
        Subject::Value { .. } => {
            "a tuple may start at a register at which this target's instructions cannot take it; raise the \
             alignment of its value, or copy the part to a value of its own"
        }
    })
}

/// Whether `operand` starts where the target needs a tuple to start, wherever its value goes.
pub(crate) fn is_aligned(function: &impl Function, target: &Target, operand: &Operand) -> bool {
    let starts_well = |file: FileId, index: u16| index.is_multiple_of(target.tuple_alignment(file, operand.len));
    match operand.subject {
        Subject::Fixed(reg) => starts_well(reg.file, reg.index),
        Subject::Value { value, first } => {
            let info = function.value(value);
            let Shape::Registers { align, .. } = info.shape else { return true };
            let by_shape = starts_well(info.class.file(), (align | first).into());
            // A pin that breaks the value's own alignment is an `Error::Pin`.
            by_shape
                || matches!(info.freedom, Freedom::Pinned(reg) if starts_well(reg.file, reg.index.wrapping_add(first.into())))
        }
    }
}

/// Holds each block that parks lanes against the changes of the mask, on a target whose code switches lanes off by
/// writing the mask. All edges of the function must be known to exist.
pub(crate) fn check_parking(function: &impl Function, target: &Target) -> Result<(), (Inst, Cause)> {
    let has = |lanes| target.registers.groups.iter().any(|group| group.lanes == lanes);
    if !has(Lanes::Private) || has(Lanes::Packed) {
        return Ok(());
    }
    let mut is_entered_narrowed = None;
    for (block, at) in function.blocks().filter_map(|block| Some((block, function.parks_at(block)?))) {
        let insts = function.block_insts(block);
        let branch = insts.iter().next_back().unwrap_or(insts.start);
        if !function.successors(block).contains(&at) {
            let cause = "its block parks lanes at a block that is not among its successors; list the edge that the \
                         lanes take";
            return Err((branch, cause));
        }
        let is_narrowed = ends_narrowed(function, block)
            .unwrap_or_else(|| is_entered_narrowed.get_or_insert_with(|| entered_narrowed(function))[block.index()]);
        if !is_narrowed {
            let cause = "its block parks lanes, but no instruction switches any off; give the write of the mask \
                         `MaskEffect::Narrows` or `Inverts`";
            return Err((branch, cause));
        }
    }
    Ok(())
}

/// Whether the last change of the mask in `block` switches lanes off, if there is a change.
fn ends_narrowed(function: &impl Function, block: Block) -> Option<bool> {
    let mut masks = function.block_insts(block).iter().rev().map(|inst| function.info(inst).mask);
    masks.find(|mask| mask.narrows() || mask.restores()).map(MaskEffect::narrows)
}

/// For each block, whether lanes can come to it that were switched off earlier, and that no branch has parked yet.
fn entered_narrowed(function: &impl Function) -> Vec<bool> {
    let mut is_entered = vec![false; function.num_blocks()];
    let mut pending: Vec<_> = function.blocks().filter(|&block| ends_narrowed(function, block) == Some(true)).collect();
    while let Some(block) = pending.pop() {
        for &next in function.successors(block).iter().filter(|_| function.parks_at(block).is_none()) {
            if !std::mem::replace(&mut is_entered[next.index()], true) && ends_narrowed(function, next).is_none() {
                pending.push(next);
            }
        }
    }
    is_entered
}

/// Holds the parameters of each block against the arguments that its predecessors pass. All edges of the function must
/// be known to exist. The error names the first instruction of the block, or the last of the predecessor.
pub(crate) fn check_params(function: &impl Function, target: &Target) -> Result<(), (Inst, Cause)> {
    let group = |value: Value| {
        let exists = value.index() < function.num_values();
        let index = exists.then(|| target.registers.group_index(function.value(value).class.file())).flatten();
        index.ok_or(
            "a block parameter or an argument names a value past `num_values`, or of a file that the target lacks",
        )
    };
    for block in function.blocks() {
        let (insts, params) = (function.block_insts(block), function.block_params(block));
        let check_own = || {
            if block == Block::ENTRY {
                return Err("the entry block has parameters; pass its inputs in fixed registers");
            }
            let mut sorted = params.to_vec();
            sorted.sort_unstable();
            if sorted.windows(2).any(|pair| pair[0] == pair[1]) {
                return Err("its block lists one value twice among its parameters");
            }
            params.iter().try_for_each(|&param| match target.registers.groups[group(param)?].lanes {
                Lanes::Packed => Err("its block has a parameter in packed registers, which cannot be passed"),
                Lanes::Uniform | Lanes::Private => Ok(()),
            })
        };
        if !params.is_empty() {
            check_own().map_err(|cause| (insts.start, cause))?;
        }
        let check_edge = |(successor, &to): (usize, &Block)| {
            let (params, arguments) = (function.block_params(to), function.branch_args(block, successor));
            if params.len() != arguments.len() {
                return Err("its block does not pass one argument for each parameter of a successor");
            }
            let earlier = || function.successors(block)[..successor].iter().position(|&other| other == to);
            if !params.is_empty() && earlier().is_some_and(|earlier| function.branch_args(block, earlier) != arguments)
            {
                return Err("its block has two edges to one successor, with different arguments");
            }
            for (&param, argument) in params.iter().zip(arguments).filter_map(|(param, unit)| Some((param, (*unit)?))) {
                if group(param)? != group(argument.value)? {
                    return Err("its block passes an argument to a parameter of another group; copy it first");
                }
                let fits = match (function.value(param).shape, function.value(argument.value).shape) {
                    (Shape::Registers { count, .. }, Shape::Registers { count: all, .. }) => {
                        u16::from(argument.offset) + u16::from(count) <= all.into()
                    }
                    (Shape::Piece { bytes, .. }, Shape::Piece { bytes: own, .. }) => {
                        (bytes, argument.offset) == (own, 0)
                    }
                    _ => false,
                };
                if !fits {
                    return Err("its block passes an argument that does not have the size of its parameter");
                }
            }
            Ok(())
        };
        let branch = insts.iter().next_back().unwrap_or(insts.start);
        function.successors(block).iter().enumerate().try_for_each(check_edge).map_err(|cause| (branch, cause))?;
    }
    Ok(())
}
