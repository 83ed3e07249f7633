//! Classifies MIR opcodes and assembly mnemonics by their names, for callers that do without the instruction table of
//! `gpu-isa`, and for opcodes that are newer than it. A test holds the two equal on every opcode of that table.
//!
//! A name's first word picks a family. The rest is matched against the family's rows from the top, in any
//! letter case, and the first row wins. Failing that, a known second word makes it plain ALU.

use super::Operation::{self, *};

/// Which spelling a name is in.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Syntax {
    /// LLVM's machine IR, as in `GLOBAL_LOAD_DWORD_SADDR`.
    Mir,
    /// AMD assembly, as in `global_load_b32`.
    Assembly,
}

impl Operation {
    /// What the opcode or mnemonic `name` does, or [`Unknown`](Self::Unknown).
    ///
    /// Operands can refine the answer: every export is a [`ColorExport`](Self::ColorExport) here, every
    /// sleep a [`SleepForever`](Self::SleepForever), every copy synchronous, and in assembly
    /// `buffer_load_* ... lds` is a [`BufferLoad`](Self::BufferLoad) and no atomic returns a value.
    pub fn of(name: &str, syntax: Syntax) -> Operation {
        let mut buffer = [0; LONGEST_NAME];
        let Some(lower) = buffer.get_mut(..name.len()) else { return Unknown };
        lower.copy_from_slice(name.as_bytes());
        lower.make_ascii_lowercase();
        let (first, rest) = split_at_byte(lower, b'_');
        let first_match = |rows: &[Row], name: &[u8]| {
            // Most patterns fail on their first letters.
            let fits = |pattern: &[u8]| match (pattern, name) {
                ([a, b, ..], [x, y, ..]) if *a != b'*' && *b != b'*' && (a, b) != (x, y) => false,
                _ => matches(pattern, name),
            };
            let mut rows = rows.iter().filter(|row| syntax == Syntax::Assembly || !row.assembly_only);
            rows.find(|row| row.patterns.iter().any(|pattern| fits(pattern.as_bytes()))).map(|row| row.operation)
        };
        let Some(family) = FAMILIES.iter().find(|family| family.words.iter().any(|word| word.as_bytes() == first))
        else {
            return first_match(WHOLE_NAMES, lower).unwrap_or(Unknown);
        };
        first_match(family.rows, rest).unwrap_or_else(|| {
            let stem = &rest[..rest.iter().take_while(|byte| byte.is_ascii_alphabetic()).count()];
            let known = family.alu_stems.binary_search_by(|known| known.bytes().cmp(stem.iter().copied()));
            known.map_or(Unknown, |_| family.alu)
        })
    }
}

const LONGEST_NAME: usize = 128;

/// What precedes and what follows the first `separator`.
fn split_at_byte(text: &[u8], separator: u8) -> (&[u8], &[u8]) {
    text.iter().position(|&byte| byte == separator).map_or((text, &[]), |at| (&text[..at], &text[at + 1..]))
}

/// Whether `name` fits `pattern`, in which `*` stands for any text.
fn matches(mut pattern: &[u8], mut name: &[u8]) -> bool {
    loop {
        match (pattern, name) {
            ([b'*'], _) | ([], []) => return true,
            ([b'*', rest @ ..], _) => {
                return (0..name.len()).any(|skip| name[skip] == rest[0] && matches(rest, &name[skip..]));
            }
            ([wanted, more @ ..], [byte, rest @ ..]) if wanted == byte => (pattern, name) = (more, rest),
            _ => return false,
        }
    }
}

struct Row {
    operation: Operation,
    patterns: &'static [&'static str],
    assembly_only: bool,
}

const fn row(operation: Operation, patterns: &'static [&'static str]) -> Row {
    Row { operation, patterns, assembly_only: false }
}

const fn assembly(operation: Operation, patterns: &'static [&'static str]) -> Row {
    Row { operation, patterns, assembly_only: true }
}

struct Family {
    words: &'static [&'static str],
    rows: &'static [Row],
    /// Sorted second words, without trailing digits, of the instructions that are `alu`.
    alu_stems: &'static [&'static str],
    alu: Operation,
}

const fn family(words: &'static [&'static str], rows: &'static [Row]) -> Family {
    Family { words, rows, alu_stems: &[], alu: Unknown }
}

static FAMILIES: &[Family] = &[
    Family { words: &["v"], rows: VECTOR, alu_stems: VECTOR_STEMS, alu: Valu },
    Family { words: &["s"], rows: SCALAR, alu_stems: SCALAR_STEMS, alu: Salu },
    family(
        &["ds"],
        &[
            row(AsyncLoad, &["atomic_async_barrier_arrive*"]),
            row(ParameterLoad, &["param_load*", "direct_load*"]),
            row(WaveSync, &["gws_*", "ordered_count*", "add_gs_reg*", "sub_gs_reg*"]),
            row(LaneShuffle, &["permute_*", "bpermute_*", "swizzle_*", "nop*"]),
            row(
                Lds,
                &[
                    "read*",
                    "load*",
                    "write*",
                    "store*",
                    "add*",
                    "sub*",
                    "rsub*",
                    "inc*",
                    "dec*",
                    "min*",
                    "max*",
                    "and*",
                    "or*",
                    "xor*",
                    "mskor*",
                    "cmpst*",
                    "wrxchg*",
                    "wrap*",
                    "cond*",
                    "pk_add*",
                    "append*",
                    "consume*",
                    "bvh_stack*",
                    "atomic_barrier*",
                ],
            ),
        ],
    ),
    family(
        &["global"],
        &[
            row(AsyncLoad, &["load_async_to_lds*"]),
            row(AsyncStore, &["store_async_from_lds*"]),
            row(LdsCopy, &["load_lds_*"]),
            row(GlobalLoad, &["load_*"]),
            row(GlobalStore, &["store_*"]),
            row(GlobalAtomicReturn, &["atomic_*_rtn*"]),
            row(GlobalAtomic, &["atomic_*"]),
            row(Prefetch, &["prefetch_*"]),
            row(Invalidate, &["inv"]),
            row(WriteBack, &["wb", "wbinv"]),
        ],
    ),
    family(
        &["buffer", "tbuffer"],
        &[
            row(LdsCopy, &["load_*_lds_*"]),
            row(BufferLoad, &["load_*"]),
            row(Unknown, &["store_lds_*"]),
            row(BufferStore, &["store_*"]),
            row(BufferAtomicReturn, &["atomic_*_rtn*"]),
            row(BufferAtomic, &["atomic_*"]),
            row(Invalidate, &["inv", "invl2"]),
            row(WriteBack, &["wbl2"]),
            row(InvalidateAfterLoads, &["wbinvl1*", "gl0_inv", "gl1_inv"]),
        ],
    ),
    family(
        &["scratch"],
        &[row(LdsCopy, &["load_lds_*"]), row(GlobalLoad, &["load_*"]), row(ScratchStore, &["store_*"])],
    ),
    family(
        &["flat"],
        &[
            row(FlatLoad, &["load_*"]),
            row(FlatStore, &["store_*"]),
            row(FlatAtomicReturn, &["atomic_*_rtn*"]),
            row(FlatAtomic, &["atomic_*"]),
            row(Prefetch, &["prefetch_*"]),
        ],
    ),
    family(
        &["image"],
        &[
            row(Bvh, &["bvh*"]),
            row(Sample, &["sample*", "gather4*", "msaa_load*", "get_lod*"]),
            row(BufferLoad, &["load*", "get_resinfo*"]),
            row(BufferStore, &["store*"]),
            row(BufferAtomic, &["atomic_*_nortn*"]),
            assembly(BufferAtomic, &["atomic_*"]),
            row(BufferAtomicReturn, &["atomic_*"]),
        ],
    ),
    family(&["cluster"], &[row(ClusterAsyncLoad, &["load_async_to_lds*"]), row(GlobalLoad, &["load_*"])]),
    family(&["tensor"], &[row(Tensor, &["load_to_lds*", "store_from_lds*"])]),
    family(
        &["si"],
        &[
            row(Call, &["call"]),
            row(TailCall, &["tcreturn*", "cs_chain_tc_*"]),
            row(ReturnToEpilog, &["return_to_epilog"]),
            row(Return, &["return", "whole_wave_func_return"]),
            row(Meta, &["masked_unreachable"]),
            // It becomes a branch on SCC to an export of nothing and the end of the program.
            row(Salu, &["early_terminate_scc0"]),
        ],
    ),
];

static WHOLE_NAMES: &[Row] = &[
    row(
        Meta,
        &[
            "kill",
            "implicit_def",
            "bundle",
            "dbg_*",
            "cfi_instruction",
            "eh_label",
            "gc_label",
            "annotation_label",
            "lifetime_*",
            "pseudo_probe",
            "arith_fence",
            "fake_use",
            "membarrier",
            "wave_barrier",
            "sched_barrier",
            "sched_group_barrier",
            "iglp_opt",
            "convergencectrl_*",
            "jump_table_debug_info",
        ],
    ),
    row(InlineAssembly, &["inlineasm", "inlineasm_br"]),
    row(Mark, &["asyncmark"]),
    row(WaitForMarks, &["wait_asyncmark"]),
    row(ColorExport, &["exp", "exp_done*", "exp_row*", "export"]),
    row(ParameterLoad, &["lds_param_load", "lds_direct_load"]),
    row(OtherValu, &["copy"]),
    row(Valu, &["fptrunc_round_*"]),
];

static VECTOR: &[Row] = &[
    assembly(Indexed, &["movrel*", "swaprel*"]),
    row(Interpolation, &["interp_*_inreg*"]),
    assembly(Interpolation, &["interp_p10_*", "interp_p2_f32", "interp_p2_f16_f32", "interp_p2_rtz_*"]),
    row(Valu, &["movrel*", "swaprel*", "interp_*", "indirect_reg_*", "set_inactive_*", "mfma_ld_scale_*"]),
    row(
        Transcendental,
        &[
            "exp_*", "log_*", "rcp_*", "rsq_*", "sqrt_*", "sin_*", "cos_*", "tanh_*", "s_exp_*", "s_log_*", "s_rcp_*",
            "s_rsq_*", "s_sqrt_*",
        ],
    ),
    row(OtherValu, &["wmma_f32_16x16x4_f32*", "*_f64*"]),
    row(Matrix, &["mfma_*", "smfmac_*", "wmma_*", "swmmac_*", "dot*", "dual_dot*", "dual_*_x_dot*"]),
];

static SCALAR: &[Row] = &[
    row(SoftWait, &["wait*_soft"]),
    row(LdsCopyFence, &["waitcnt_lds_direct"]),
    row(Wait, &["waitcnt", "waitcnt_depctr", "waitcnt_*cnt", "wait_*cnt", "wait_alu", "wait_idle"]),
    row(ScalarLoad, &["load_*", "buffer_load_*", "scratch_load_*"]),
    row(ScalarStore, &["store_*", "buffer_store_*", "scratch_store_*", "atomic_*", "buffer_atomic_*"]),
    row(ScalarWriteBack, &["dcache_wb"]),
    row(ScalarCache, &["dcache_*", "atc_probe*", "gl1_inv"]),
    row(ScalarPrefetch, &["prefetch_*", "buffer_prefetch_*"]),
    row(ScalarQuery, &["memtime", "memrealtime", "get_barrier_state*"]),
    row(Message, &["sendmsg*"]),
    row(ModeAccess, &["getreg_*", "setreg_*", "trap"]),
    row(SleepForever, &["sleep", "monitor_sleep"]),
    row(BarrierSignalFirst, &["barrier_signal_isfirst*"]),
    row(BarrierSignal, &["barrier_signal*"]),
    row(BarrierLeave, &["barrier_leave*"]),
    row(BarrierWait, &["barrier_wait"]),
    row(BranchOnVccz, &["cbranch_vcc*"]),
    row(Branch, &["branch*", "cbranch_scc*", "cbranch_exec*", "cbranch_cdbg*", "subvector_loop_*"]),
    row(Return, &["setpc_b64_return"]),
    row(IndirectJump, &["setpc_b64", "set_pc_i64", "add_pc_i64", "rfe_*", "cbranch_*_fork", "cbranch_join"]),
    row(Call, &["swappc_b64", "swap_pc_i64", "call_*"]),
    row(End, &["endpgm*"]),
    assembly(Indexed, &["movrel*", "set_gpr_idx_on"]),
    row(
        Salu,
        &[
            "movrel*",
            "indirect_reg_*",
            "inverse_ballot_*",
            "uaddo_pseudo",
            "usubo_pseudo",
            "setvskip",
            "set_gpr_idx_*",
            "set_vgpr_msb",
            "get_pc_i64",
            "get_shader_cycles*",
            "sleep_var",
            "wait_event",
            "inst_prefetch",
            "set_inst_prefetch_distance",
        ],
    ),
];

#[rustfmt::skip]
static VECTOR_STEMS: &[&str] = &[
    "accvgpr", "add", "addc", "alignbit", "alignbyte", "and", "ashr", "ashrrev", "bcnt", "bfe", "bfi", "bfm", "bfrev",
    "bitop", "ceil", "clrexcp", "cls", "clz", "cmp", "cmpx", "cndmask", "ctz", "cubeid", "cubema", "cubesc", "cubetc",
    "cvt", "div", "dual", "ffbh", "ffbl", "floor", "fma", "fmaak", "fmac", "fmamk", "fract", "frexp", "illegal",
    "ldexp", "lerp", "lshl", "lshlrev", "lshr", "lshrrev", "mac", "mad", "madak", "madmk", "max", "maximum",
    "maximumminimum", "maxmin", "mbcnt", "med", "min", "minimum", "minimummaximum", "minmax", "mov", "mqsad", "msad",
    "mul", "mullit", "nop", "not", "or", "pack", "perm", "permlane", "permlanex", "pipeflush", "pk", "prng", "qsad",
    "readfirstlane", "readlane", "rndne", "sad", "sat", "screen", "sub", "subb", "subbrev", "subrev", "swap", "trig",
    "trunc", "writelane", "xad", "xnor", "xor",
];

#[rustfmt::skip]
static SCALAR_STEMS: &[&str] = &[
    "abs", "absdiff", "add", "addc", "addk", "alloc", "and", "andn", "ashr", "barrier", "bcnt", "bfe", "bfm",
    "bitcmp", "bitreplicate", "bitset", "brev", "ceil", "clause", "cls", "clz", "cmov", "cmovk", "cmp", "cmpk",
    "code", "cselect", "ctz", "cvt", "decperflevel", "delay", "denorm", "ff", "flbit", "floor", "fmaak", "fmac",
    "fmamk", "getpc", "icache", "incperflevel", "lshl", "lshr", "max", "maximum", "min", "minimum", "mov", "movk",
    "mul", "mulk", "nand", "nop", "nor", "not", "or", "orn", "pack", "quadmask", "rndne", "round", "sethalt",
    "setkill", "setprio", "sext", "sub", "subb", "trunc", "ttracedata", "version", "wakeup", "wqm", "xnor", "xor",
];

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn stems_are_sorted_for_the_binary_search() {
        assert!(FAMILIES.iter().all(|family| family.alu_stems.is_sorted()));
    }
}
