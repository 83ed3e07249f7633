//! Refuses what needs one of LLVM's passes that the back end has no step for, although each instruction could be encoded.

use gpu_amdgpu::allocation::Unsupported;
use gpu_amdgpu::backend::Routine;
use gpu_amdgpu::{Code, explicit_operands};
use gpu_flow::{ControlFlow, EntityRef, Inst};
use gpu_formats::mir;
use gpu_isa::{Description, Flags, Operand, op};

/// Target features and attributes that change the memory model, the waits or the way to scratch memory.
const FEATURES: [&str; 5] =
    ["tgsplit", "precise-memory", "dynamic-vgpr", "enable-flat-scratch", "auto-waitcnt-before-barrier"];
const ATTRIBUTES: [&str; 3] =
    ["amdgpu-expert-scheduling-mode", "amdgpu-expand-waitcnt-profiling", "amdgpu-dynamic-vgpr-block-size"];

pub(super) fn check(mir: &mir::Function<'_>, routine: &Routine) -> Result<(), Unsupported> {
    let refuse = |what: String| Err(Unsupported { inst: None, cause: format!("{what} is not supported") });
    if let Some(ir) = mir.ir_function() {
        let is_architected = routine.target.amd().is_some_and(|amd| amd.features.architected_scratch);
        let is_on = |&name: &&str| ir.feature(name) == Some(true) && !(is_architected && name == "enable-flat-scratch");
        if let Some(name) = FEATURES.into_iter().find(is_on) {
            return refuse(format!("the target feature `{name}`"));
        }
        let is_set = |key: &&str| ir.attribute(key).is_some_and(|value| !matches!(value, "false" | "0"));
        if let Some(key) = ATTRIBUTES.into_iter().find(is_set).or(ir.has_keyword("naked").then_some("naked")) {
            return refuse(format!("the attribute `{key}`"));
        }
        if let Some(convention) = ir.calling_convention().filter(|name| !name.ends_with("_kernel")) {
            return refuse(format!("the calling convention `{convention}`"));
        }
    }
    if mir.header().items(&["stack"]).iter().any(|object| object.get("type") == Some("variable-sized")) {
        return refuse("an `alloca` outside the first block, or of a size that is not constant,".to_owned());
    }
    let insts = (0..mir.num_insts()).map(Inst::new);
    for description in mir.descriptions(&routine.target) {
        let find = || insts.clone().find(|&inst| Code::opcode(mir, inst) == Some(description.opcode()));
        if let Some(subject) = lacking_step(description) {
            let cause = format!("{subject} (`{}`) is not supported", description.name());
            return Err(Unsupported { inst: find(), cause });
        }
    }
    check_rounding(mir, routine)
}

/// What an instruction of this `description` is a part of, if the back end has no step for that.
fn lacking_step(description: Description) -> Option<&'static str> {
    let name = description.name();
    Some(match description.opcode() {
        op::STRICT_WWM | op::V_SET_INACTIVE_B32 | op::SI_INIT_WHOLE_WAVE => "whole-wave mode",
        op::WQM | op::SOFT_WQM | op::STRICT_WQM | op::SI_PS_LIVE | op::SI_LIVE_MASK => "whole-quad mode",
        _ if description.has(Flags::LDSDIR) => "whole-quad mode",
        op::SI_DEMOTE_I1 => "the killing of lanes",
        _ if name.starts_with("SI_KILL_") => "the killing of lanes",
        _ if name.starts_with("FPTRUNC_ROUND_") => "a conversion with a rounding mode of its own",
        _ if description.has(Flags::GWS) => "global wave sync",
        _ => return None,
    })
}

/// Outside `strictfp`, LLVM sets the rounding of halves and doubles back to its default before each instruction that uses
/// it, if the program has changed it.
fn check_rounding(mir: &mir::Function<'_>, routine: &Routine) -> Result<(), Unsupported> {
    const MODE: i64 = 1;
    const ROUNDING_BITS: std::ops::Range<i64> = 2..4;
    let sets_register = |description: Description| description.name().starts_with("S_SETREG_");
    let descriptions = || mir.descriptions(&routine.target);
    if !descriptions().any(sets_register)
        || !descriptions().any(|description| description.has(Flags::FP_DP_ROUNDING))
        || mir.ir_function().is_some_and(|ir| ir.has_keyword("strictfp"))
    {
        return Ok(());
    }
    let sets_rounding = |&inst: &Inst| {
        let field = explicit_operands(mir.operands(inst)).last().and_then(Operand::as_constant).unwrap_or(0);
        let (first, count) = (field >> 6 & 31, (field >> 11 & 31) + 1);
        mir.describe(inst, &routine.target).is_some_and(sets_register)
            && field & 63 == MODE
            && first < ROUNDING_BITS.end
            && first + count > ROUNDING_BITS.start
    };
    match (0..mir.num_insts()).map(Inst::new).find(sets_rounding) {
        Some(inst) => Err(Unsupported::at(inst, "a change of the rounding mode outside `strictfp` is not supported")),
        None => Ok(()),
    }
}
