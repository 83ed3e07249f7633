//! Keeps the meaning of fences through MIR, which loses it in two ways.
//!
//! A fence names its scope by a number that LLVM hands out in order of first appearance. The embedded IR can
//! list the scopes in another order than the input did, so the numbers are translated.
//!
//! A fence's `mmra` limits it to some address spaces, and `llc` cannot read that back. So `llc` is asked how
//! it lowers each such fence, from IR. Its answer goes in the fence's place, and the fence itself shrinks to
//! one thread's scope: it still holds memory accesses in order, and lowers to nothing.

use std::fmt::Write;

use gpu_flow::{ControlFlow, EntityRef, Inst};
use gpu_formats::mir::{
    Bank, Function, Ir, MemoryFlags, MemoryOperand, MetadataId, Module, Operand, OperandKind, Pointer, StackSlot,
};
use gpu_isa::{Opcode, op};
use memchr::memmem;

use crate::files::{Activity, Error, Statistics};
use crate::toolchain::llvm::Llvm;

/// The numbers of the two scopes that every LLVM context starts with are their indices here.
const BUILT_IN_SCOPES: [&str; 2] = ["singlethread", ""];
const SINGLE_THREAD: i32 = 0;

/// The scopes of `ir`, indexed by the numbers that LLVM gives them on reading it.
pub(crate) fn scopes(ir: &str) -> Vec<&str> {
    let mut scopes = BUILT_IN_SCOPES.to_vec();
    for at in memmem::find_iter(ir.as_bytes(), "syncscope") {
        let line = &ir[ir[..at].rfind('\n').map_or(0, |newline| newline + 1)..at];
        let is_comment = line.split('"').step_by(2).any(|unquoted| unquoted.contains(';'));
        let quoted = ir[at + "syncscope".len()..].trim_start().strip_prefix('(').map(str::trim_start);
        let name = quoted.and_then(|quoted| quoted.strip_prefix('"')?.split('"').next());
        scopes.extend(name.filter(|name| !is_comment && !scopes.contains(name)));
    }
    scopes
}

/// Each fence of `function`, with its ordering and its scope.
fn fences(function: &Function<'_>) -> Vec<(Inst, i32, usize)> {
    let Some(opcode) = function.find_opcode(op::ATOMIC_FENCE.name()) else { return Vec::new() };
    let insts = (0..function.num_insts()).map(Inst::new).filter(|&inst| function.opcode(inst) == opcode);
    let fence = |inst| match function.operands(inst).first_chunk()?.map(|operand| operand.kind) {
        [OperandKind::Immediate(ordering), OperandKind::Immediate(scope)] => Some((inst, ordering, scope as usize)),
        _ => None,
    };
    insts.filter_map(fence).collect()
}

/// Translates the scopes of the fences in `module`, which `llc` made from the IR `original`.
pub(crate) fn renumber_scopes(module: &mut Module<'_>, original: &str, llvm: &Llvm<'_>) -> Result<(), Error> {
    let (old, new) = (scopes(original), scopes(module.ir().text()));
    for function in module.functions_mut() {
        for (inst, _, scope) in fences(function) {
            let number = old.get(scope).and_then(|name| new.iter().position(|other| other == name));
            let unknown =
                || llvm.input.error(format!("a fence in `{}` has a scope that the IR lacks", function.name()));
            let number = number.ok_or_else(unknown)?;
            if number != scope {
                function.operands_mut(inst)[1] = Operand::immediate(number as i32);
            }
        }
    }
    Ok(())
}

/// Replaces each fence that has an `mmra` by what `llc` lowers it to.
pub(crate) fn lower_annotated(module: &mut Module<'_>, llvm: &Llvm<'_>, record: &mut Statistics) -> Result<(), Error> {
    let scopes = scopes(module.ir().text());
    let mut probes = Vec::new();
    let mut sites = Vec::new();
    for (index, function) in module.functions().iter().enumerate() {
        for (inst, ordering, scope) in fences(function) {
            let Some(mmra) = function.annotations(inst).split(", ").find_map(|note| note.strip_prefix("mmra ")) else {
                continue;
            };
            let probe = scopes.get(scope).and_then(|scope| probe(function, ordering, scope, mmra)).map(|probe| {
                probes.iter().position(|known| *known == probe).unwrap_or_else(|| {
                    probes.push(probe);
                    probes.len() - 1
                })
            });
            sites.push((index, inst, probe));
        }
    }
    let lowerings = lower(&probes, llvm, record)?;
    for (index, inst, probe) in sites {
        let function = &mut module.functions_mut()[index];
        let Some(lowering) = probe.and_then(|probe| lowerings.get(probe)?.as_ref()) else {
            let (input, name) = (&llvm.input.name, function.name());
            record.warn(llvm.options, format!("{input}: a fence in `{name}` lost its `mmra`, so it got stronger"));
            continue;
        };
        function.operands_mut(inst)[1] = Operand::immediate(SINGLE_THREAD);
        for (opcode, operands) in lowering {
            let looks_like_an_access =
                matches!(Opcode::find(opcode), Some(op::S_WAITCNT_VSCNT | op::S_WAITCNT_VSCNT_soft));
            let opcode = function.intern_opcode(opcode.clone());
            let mut instruction = function.create(opcode, operands.iter().copied());
            // `llc` takes an access without a memory operand for an atomic, and would put a fence around this wait.
            if looks_like_an_access {
                let access = MemoryOperand::spill(MemoryFlags::LOAD, StackSlot::new(0), 0, 4);
                instruction = function.with_memory(instruction, MemoryOperand { pointer: Pointer::Unknown, ..access });
            }
            function.insert(function.block_of(inst), inst, instruction);
        }
    }
    module.functions_mut().iter_mut().for_each(Function::commit);
    Ok(())
}

/// The attributes and the body of a kernel that holds only such a fence, between two markers.
fn probe(function: &Function<'_>, ordering: i32, scope: &str, mmra: &str) -> Option<String> {
    let ordering = ["acquire", "release", "acq_rel", "seq_cst"].get(usize::try_from(ordering).ok()?.checked_sub(4)?)?;
    let mmra = spell_out(function.ir(), mmra, 0)?;
    let mut probe = String::new();
    for key in ["target-features", "amdgpu-flat-work-group-size"] {
        if let Some(value) = function.ir_function()?.attribute(key) {
            write!(probe, "\"{key}\"=\"{value}\" ").ok()?;
        }
    }
    let marker = "call void asm sideeffect \"\", \"\"()";
    Some(format!("{probe}{{\n{marker}\nfence syncscope(\"{scope}\") {ordering}, !mmra {mmra}\n{marker}\nret void\n}}"))
}

/// Metadata with its references replaced by what they refer to. An `mmra` is a tag or a list of tags.
fn spell_out(ir: &Ir<'_>, node: &str, depth: usize) -> Option<String> {
    if node.starts_with("!\"") {
        return Some(node.to_owned());
    }
    let id = node.strip_prefix('!')?.parse().ok().filter(|_| depth < 2)?;
    let members: Option<Vec<_>> = ir.tuple(MetadataId(id))?.map(|member| spell_out(ir, member, depth + 1)).collect();
    Some(format!("!{{{}}}", members?.join(", ")))
}

type Lowering = Vec<(String, Vec<Operand>)>;

/// What stands between each probe's markers once fences are lowered, if it can be moved to another function.
fn lower(probes: &[String], llvm: &Llvm<'_>, record: &mut Statistics) -> Result<Vec<Option<Lowering>>, Error> {
    if probes.is_empty() {
        return Ok(Vec::new());
    }
    let kernels =
        probes.iter().enumerate().map(|(index, probe)| format!("define amdgpu_kernel void @p{index}() {probe}\n"));
    let mir = llvm.llc(Activity::Fences, &["-stop-after=si-memory-legalizer"], &kernels.collect::<String>(), record)?;
    let module =
        Module::parse(&mir).map_err(|error| llvm.input.error(format!("llc's lowering of a fence: {error}")))?;
    let is_portable = |operand: &Operand| match operand.kind {
        OperandKind::Immediate(_) => true,
        OperandKind::Physical(register) => matches!(register.bank, Bank::Exec | Bank::Null) && !operand.is_def(),
        _ => false,
    };
    let lowering = |function: &Function<'_>| {
        let marker = function.find_opcode(op::INLINEASM.name())?;
        let insts: Vec<_> = (0..function.num_insts()).map(Inst::new).collect();
        let between = insts.split(|&inst| function.opcode(inst) == marker).nth(1)?;
        let copy = |&inst: &Inst| {
            let (name, operands) = (function.opcode_name(function.opcode(inst)), function.operands(inst));
            operands.iter().all(is_portable).then(|| (name.to_owned(), operands.to_vec()))
        };
        between.iter().map(copy).collect()
    };
    Ok(module.functions().iter().map(lowering).collect())
}

#[cfg(test)]
mod tests {
    #[test]
    fn scopes_are_numbered_by_first_appearance_outside_comments() {
        let ir = "; fence syncscope(\"wavefront\")\nfence syncscope(\"agent\") release\n\
                  fence syncscope(\"singlethread\") acquire\nfence syncscope(\"workgroup\")\nfence syncscope(\"agent\")";
        assert_eq!(super::scopes(ir), ["singlethread", "", "agent", "workgroup"]);
    }
}
