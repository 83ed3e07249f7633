//! Calls in LLVM's convention. Selection has put the arguments and the results in their registers, and on the stack.

use gpu_amdgpu::Code;
use gpu_amdgpu::allocation::Unsupported;
use gpu_amdgpu::backend::Compiled;
use gpu_amdgpu::backend::Routine;
use gpu_amdgpu::convention::{RETURN_ADDRESS, SCALAR_PARAMETERS, STACK_POINTER};
use gpu_amdgpu::registers::physical;
use gpu_amdgpu::scratch::{DESCRIPTOR, Scratch};
use gpu_flow::{ControlFlow, EntityRef, Inst};
use gpu_formats::mir;
use gpu_isa::{Bank, Flags, Isa, Operand, OperandKind, op};

use super::frame::Frame;
use super::output::{Operands, Output};

/// Tells `routine` what the functions that `mir` calls use. `compiled` are those that come before it.
pub(super) fn add_callees(
    mir: &mir::Function<'_>,
    routine: &mut Routine,
    compiled: &[Compiled],
) -> Result<(), Unsupported> {
    let target = routine.target;
    let insts = (0..mir.num_insts()).map(Inst::new);
    let is_call = |&inst: &Inst| mir.describe(inst, &target).is_some_and(|found| found.has(Flags::CALL));
    if mir.has_calls(&target) {
        for inst in insts.clone().filter(is_call) {
            let refuse = |cause: String| Unsupported::at(inst, cause);
            let name = callee(mir, inst).map_err(refuse)?;
            let mut usage = match compiled.iter().rfind(|callee| callee.name == name) {
                Some(callee) if Some(callee.isa) == Isa::of(&target) => callee.usage,
                Some(_) => return Err(refuse(format!("`{name}` is compiled for another processor or wavefront size"))),
                None if mir.ir().function(&name).is_some() => {
                    return Err(refuse(format!("the call of `{name}` is recursive, which is not supported")));
                }
                None => return Err(refuse(format!("`{name}` is called, but is not defined in this module"))),
            };
            // A tail call passes on all the arguments that have arrived in memory.
            if Code::opcode(mir, inst) == Some(op::SI_TCRETURN) {
                let bytes = mir.info("bytesInStackArgArea").and_then(|text| text.parse().ok());
                usage.scratch_bytes = usage.scratch_bytes.max(bytes.unwrap_or(0));
            }
            routine.add_callee(&usage);
        }
    }
    if routine.is_callable() || routine.callees.is_some() {
        let has_descriptor = Scratch::new(&target, false).has_descriptor();
        insts.into_iter().try_for_each(|inst| check_registers(mir, inst, has_descriptor))?;
    }
    Ok(())
}

/// The name of the function that `inst` calls.
fn callee(mir: &mir::Function<'_>, inst: Inst) -> Result<String, String> {
    let operands = mir.operands(inst);
    let symbol = match Code::opcode(mir, inst) {
        Some(op::SI_CALL) => operands.get(2),
        Some(op::SI_TCRETURN) => operands.get(1),
        _ => return Err(format!("`{}` is not supported", mir.opcode_name(mir.opcode(inst)))),
    };
    match symbol.map(|symbol| symbol.kind) {
        Some(OperandKind::Text(span)) => Ok(mir::ir_string(mir.text(span)[1..].trim_matches('"')).into_owned()),
        _ => Err("a call through a pointer is not supported".to_owned()),
    }
}

/// Refuses `inst` if it names a register that the back end keeps for itself beside calls.
fn check_registers(mir: &mir::Function<'_>, inst: Inst, has_descriptor: bool) -> Result<(), Unsupported> {
    let is_call_frame = matches!(Code::opcode(mir, inst), Some(op::ADJCALLSTACKUP | op::ADJCALLSTACKDOWN));
    for operand in mir.operands(inst).iter().filter(|_| !is_call_frame) {
        let Some(register) = operand.as_physical().filter(|register| register.bank == Bank::Sgpr) else { continue };
        let end = register.first + u16::from(register.count);
        let cause = if end > SCALAR_PARAMETERS.end && register.first < RETURN_ADDRESS.index {
            format!("arguments in SGPRs past s{} are not supported", SCALAR_PARAMETERS.end - 1)
        } else if has_descriptor && operand.is_def() && register.first < 4 && register != DESCRIPTOR {
            "an `inreg` argument overwrites the descriptor of scratch memory".to_owned()
        } else if register.first > STACK_POINTER.index && Code::opcode(mir, inst) != Some(op::INLINEASM) {
            "the address of a frame is not supported".to_owned()
        } else if register == physical(STACK_POINTER, 1) && operand.is_def() {
            "a change of the stack pointer is not supported".to_owned()
        } else {
            continue;
        };
        return Err(Unsupported::at(inst, cause));
    }
    Ok(())
}

/// Appends a call and a return for the `SI_TCRETURN` `inst`. The callee's results stay in their registers.
pub(super) fn tail_call(output: &mut Output<'_, '_>, frame: &mut Frame, inst: Inst) -> Result<(), Unsupported> {
    let [address, callee, _, rest @ ..] = output.mir.operands(inst) else {
        return Err(Unsupported::at(inst, "the tail call has too few operands"));
    };
    if frame.argument_bytes > 0 {
        let end = frame.end(output, inst);
        frame.copy_arguments(output, end);
    }
    let sources = [address, callee].into_iter().chain(rest).map(|operand| output.operand(operand));
    let operands: Operands = [Operand::write(physical(RETURN_ADDRESS, 2))].into_iter().chain(sources).collect();
    output.add(op::SI_CALL, &operands);
    output.add(op::SI_RETURN, &[]);
    Ok(())
}
