//! Which mnemonics exist, and what the text of an instruction does not show: which operands it writes, and
//! which registers it touches without naming them.

use gpu_isa::Isa;
use gpu_targets::Target;
use gpu_targets::waits::{Operation, Syntax, WaitOpcode};
use gpu_waitcnt::{Operand, Registers};

use super::Obstacle;

/// What the operands before the sources are.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Results {
    None,
    One,
    Two,
    /// A result and a carry. With only three operands the carry is in VCC.
    WithCarry,
    /// A mask. With only two operands it is in VCC.
    Mask,
    /// The first operand is both read and written.
    Updated,
    /// The first two operands are both read and written.
    Swapped,
    /// The first is read, though it stands where a result would: a buffer's data, a copy's LDS address.
    ReadFirst,
}

/// What must be taken from an instruction's operands, besides registers.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Syntactic {
    Plain,
    /// With only three operands it selects by VCC.
    Select,
    /// It has no address, so its first source is data.
    NoAddress,
    /// It takes bank 0 whatever the mode.
    Unbanked,
    /// It writes the ray's origin and direction back.
    UpdatesRay,
    Wait(&'static WaitOpcode),
    Clause,
    SetBanks,
    SetHardwareRegister,
    IndexOn,
    IndexOff,
    GetPc,
    Add,
    /// `s_add_pc_i64`.
    RelativeJump,
    /// `s_setpc_b64`.
    AbsoluteJump,
    /// `s_branch`.
    Unconditional,
}

/// All that follows from a mnemonic.
#[derive(Clone, Debug)]
pub(super) struct Mnemonic {
    pub operation: Operation,
    pub results: Results,
    pub syntactic: Syntactic,
    pub hidden: Vec<Operand>,
    pub is_atomic: bool,
    /// Anything else as its first operand is a mistake, which could hide a result.
    pub needs_register_first: bool,
}

impl Mnemonic {
    pub fn find(spelling: &str, target: &Target) -> Result<Self, Obstacle> {
        let lower = spelling.to_ascii_lowercase();
        let encodings = ["_e64_dpp", "_e32", "_e64", "_dpp", "_sdwa"];
        let name = encodings.iter().find_map(|suffix| lower.strip_suffix(suffix)).unwrap_or(&lower);
        // The table lists a dual instruction under its first half, and some operations can only be the second.
        let single =
            name.strip_prefix("v_dual_").map(|operation| format!("v_{}", operation.replace("bitop2", "bitop3")));
        let has_it = |target: &Target| {
            let lists = |name| Isa::of(target).is_some_and(|isa| isa.find_mnemonic(name).next().is_some());
            let issues_two = target.amd().is_some_and(|amd| amd.features.dual_issue.is_some());
            lists(name) || (issues_two && single.as_deref().is_some_and(lists))
        };
        if !has_it(target) {
            let is_known = Target::all().iter().any(|other| has_it(other));
            return Err(if is_known { Obstacle::OtherTarget } else { Obstacle::UnknownMnemonic });
        }
        let operation = match name {
            // These only steer the issue of their neighbours.
            "s_nop" | "s_clause" | "s_delay_alu" | "s_code_end" => Operation::Meta,
            // Like any other write to MODE it drains xcnt, and LLVM relies on that.
            "s_set_vgpr_msb" => Operation::ModeAccess,
            _ => Operation::of(name, Syntax::Assembly),
        };
        let wait = target.dependencies.counters().and_then(|model| model.wait_opcode(name, Syntax::Assembly));
        let results = results(name, operation, target);
        // A scalar result may be `null`.
        let has_vector_result = results != Results::None && !starts(name, &["s_", "v_s_", "v_cmp", "v_read"]);
        Ok(Self {
            operation,
            results,
            is_atomic: name.contains("atomic"),
            needs_register_first: has_vector_result,
            syntactic: wait.map_or_else(|| syntactic(name), Syntactic::Wait),
            hidden: hidden(name, operation, target),
        })
    }
}

/// VCC and EXEC, as much of them as a wavefront uses.
pub(super) fn masks(target: &Target) -> (Registers, Registers) {
    if target.wave_size == 32 { (Registers::VCC_LO, Registers::EXEC_LO) } else { (Registers::VCC, Registers::EXEC) }
}

fn starts(name: &str, prefixes: &[&str]) -> bool {
    prefixes.iter().any(|prefix| name.starts_with(prefix))
}

fn has(name: &str, parts: &[&str]) -> bool {
    parts.iter().any(|part| name.contains(part))
}

/// Scalar instructions with no result, that do not write SCC either.
const SCALAR_CONTROL: &[&str] = &[
    "s_barrier",
    "s_decperflevel",
    "s_denorm_mode",
    "s_icache",
    "s_incperflevel",
    "s_monitor_sleep",
    "s_round_mode",
    "s_set",
    "s_sleep",
    "s_trap",
    "s_ttracedata",
    "s_version",
    "s_wait",
    "s_wakeup",
];

/// Scalar instructions whose only result is SCC.
const SCALAR_TESTS: &[&str] = &["s_cmp", "s_bitcmp", "s_alloc_vgpr"];

fn results(name: &str, operation: Operation, target: &Target) -> Results {
    use Operation::*;
    let one_if = |condition| if condition { Results::One } else { Results::None };
    match operation {
        // From gfx10 on, these write EXEC alone.
        _ if name.starts_with("v_cmpx") && !target.name.starts_with("gfx9") => Results::None,
        _ if name.starts_with("v_cmp") => Results::Mask,
        _ if starts(name, &["v_div_scale", "v_mad_co_", "v_mad_u64_u32", "v_mad_i64_i32", "ds_bvh_stack"]) => {
            Results::Two
        }
        _ if name.starts_with("v_") && name.contains("_co_") => Results::WithCarry,
        _ if name.starts_with("v_") && name.contains("_swap_") => Results::Swapped,
        _ if name.starts_with("v_") => {
            one_if(!has(name, &["_ld_scale", "v_nop", "v_clrexcp", "v_pipeflush", "v_illegal"]))
        }
        Salu | ModeAccess => one_if(!starts(name, SCALAR_CONTROL) && !starts(name, SCALAR_TESTS)),
        Lds | LaneShuffle => one_if(has(name, &["read", "load", "_rtn_", "permute", "swizzle", "append", "consume"])),
        Message => one_if(name.contains("_rtn_")),
        GlobalLoad | BufferLoad | FlatLoad | Sample | Bvh | ParameterLoad | ScalarLoad | ScalarQuery | Call => {
            Results::One
        }
        BufferStore | BufferAtomic | ClusterAsyncLoad => Results::ReadFirst,
        AsyncLoad if !name.starts_with("ds_") => Results::ReadFirst,
        _ => Results::None,
    }
}

fn syntactic(name: &str) -> Syntactic {
    match name {
        "v_cndmask_b32" | "v_dual_cndmask_b32" | "v_cndmask_b16" => Syntactic::Select,
        "image_bvh8_intersect_ray" | "image_bvh_dual_intersect_ray" => Syntactic::UpdatesRay,
        "s_clause" => Syntactic::Clause,
        "s_set_vgpr_msb" => Syntactic::SetBanks,
        "s_setreg_b32" | "s_setreg_imm32_b32" => Syntactic::SetHardwareRegister,
        "s_set_gpr_idx_on" | "s_set_gpr_idx_mode" => Syntactic::IndexOn,
        "s_set_gpr_idx_off" => Syntactic::IndexOff,
        "s_getpc_b64" | "s_get_pc_i64" => Syntactic::GetPc,
        "s_add_u32" | "s_add_co_u32" | "s_add_u64" | "s_add_nc_u64" => Syntactic::Add,
        "s_add_pc_i64" => Syntactic::RelativeJump,
        "s_setpc_b64" | "s_set_pc_i64" => Syntactic::AbsoluteJump,
        "s_branch" => Syntactic::Unconditional,
        _ if name.contains("_addtid") => Syntactic::NoAddress,
        _ if name.contains("_ld_scale") => Syntactic::Unbanked,
        _ => Syntactic::Plain,
    }
}

fn hidden(name: &str, operation: Operation, target: &Target) -> Vec<Operand> {
    let (vcc, exec) = masks(target);
    let is_scalar = name.starts_with("s_");
    let saves_exec = has(name, &["_saveexec_", "_wrexec_"]);
    let keeps_scc = starts(name, SCALAR_CONTROL)
        || starts(
            name,
            &["s_mov", "s_cmov", "s_cselect", "s_mul", "s_pack", "s_bfm", "s_brev", "s_bitset", "s_bitrep"],
        )
        || starts(name, &["s_ff", "s_flbit", "s_clz", "s_cls", "s_ctz", "s_sext", "s_get", "s_cvt"])
        || has(name, &["_f16", "_f32", "add_u64", "sub_u64", "_nc_u64"]);
    let writes_scc = match operation {
        Operation::Salu => starts(name, SCALAR_TESTS) || !keeps_scc,
        _ => matches!(operation, Operation::BarrierSignalFirst | Operation::BarrierLeave),
    };
    let reads_scc = is_scalar && has(name, &["s_cselect", "s_cmov", "s_addc", "s_subb", "_co_ci_", "_scc"]);
    let is_masked = !is_scalar && !name.starts_with("v_") && operation != Operation::Tensor;
    let reads_m0 = starts(name, &["cluster_", "ds_append", "ds_consume", "ds_gws", "v_interp"])
        || has(name, &["_block", "_load_lds_", "param_load", "direct_load"])
        || name.starts_with("ds_") && name.contains("_addtid");
    let all = [
        (is_masked || saves_exec || name.starts_with("s_cbranch_exec"), Operand::read(exec)),
        (saves_exec || name.starts_with("v_cmpx"), Operand::write(exec)),
        (starts(name, &["v_div_fmas", "s_cbranch_vcc"]), Operand::read(vcc)),
        (reads_scc, Operand::read(Registers::SCC)),
        (writes_scc, Operand::write(Registers::SCC)),
        (starts(name, &["flat_", "scratch_", "s_scratch_"]), Operand::read(Registers::FLAT_SCRATCH)),
        (reads_m0, Operand::read(Registers::M0)),
    ];
    all.into_iter().filter_map(|(applies, operand)| applies.then_some(operand)).collect()
}
