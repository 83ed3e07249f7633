//! What the allocator needs to know about an opcode, from its name.

use super::dual_issue::Pairing;
use gpu_targets::{FileId, Target};

/// What kind of instruction an opcode makes. Operands can still make it plain.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Kind {
    Plain,
    Copy,
    /// Moves its source, which may be an immediate.
    Move,
    ImplicitDef,
    Kill,
    Debug,
    InlineAsm,
    Bundle,
    /// `V_SET_INACTIVE` really reads its `undef` scalar operand, the saved mask.
    SetInactive,
    Call,
    Terminator,
    /// `S_CBRANCH_EXECZ`.
    Skip,
    /// Branches while any lane is on.
    Repeat,
    /// It must be gone before registers are allocated.
    TooEarly,
    /// It belongs to a calling convention or a pass that the allocator does not model.
    Foreign,
}

/// What an opcode does to EXEC, where it has that as a result.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ExecWrite {
    /// Only an explicit `$exec` result changes the mask; an `implicit-def` is there for scheduling.
    Explicit,
    /// As `Explicit`, and it can only switch lanes on.
    Or,
    /// It changes the mask and returns the old one.
    Saving {
        widens: bool,
    },
    /// It changes the mask, whatever its operands.
    Compare,
    /// As `Explicit`. It switches on the lanes that are off, unless its other source is a part of the mask.
    Xor,
    /// As `Explicit`. It takes the complement of its last source, which may be the mask.
    Complement,
    /// It changes the mask to one that has lanes which were off, whatever its operands.
    Invert,
    Enter,
    Exit,
}

#[derive(Clone, Copy, Debug)]
pub struct OpcodeFacts {
    pub kind: Kind,
    pub exec: ExecWrite,
    /// Whether its vector sources may be read in lanes that are off.
    pub cross_lane: bool,
    /// Whether it writes its vector result in lanes that are off.
    pub writes_inactive_lanes: bool,
    /// Whether its result must overlap no source, although LLVM 22 does not mark it `early-clobber`.
    pub early_clobber: bool,
    /// By operand index: those that may be VGPRs or AGPRs, and those that select the opcode by their file.
    pub either_file: u8,
    pub selects_form: u8,
    /// Whether its tuples may start at any register: it is no machine instruction, or loads transposed 6-bit data.
    pub takes_any_start: bool,
    pub holds_sources: bool,
    pub writes_late: bool,
    pub pairing: Pairing,
}

/// The words by which an instruction, or the text of inline assembly, shows that it reads other lanes.
const CROSS_LANE: [&str; 12] = [
    "READLANE",
    "WRITELANE",
    "DPP",
    "PERMLANE",
    "PERMUTE",
    "SWIZZLE",
    "MFMA",
    "WMMA",
    "SWMMAC",
    "_TR",
    "QUAD_PERM",
    "ROW_",
];

pub fn mentions_other_lanes(text: &str) -> bool {
    let text = text.to_ascii_uppercase().replace("_TRUNC", "").replace("_TRIG", "").replace("SMFMAC", "MFMA");
    CROSS_LANE.iter().any(|word| text.contains(word))
}

/// Whether an opcode, or the text of inline assembly, writes VGPRs whatever EXEC is. Matrix products do (CDNA4, 7.1.2;
/// RDNA3, the pseudocode of each WMMA), and so do `v_writelane` and the loads that transpose (CDNA5, 11.2.4).
pub fn mentions_unmasked_write(text: &str) -> bool {
    const WORDS: [&str; 7] = ["WRITELANE", "V_MFMA", "V_SMFMAC", "V_WMMA", "V_SWMMAC", "_LOAD_TR", "_TR_B"];
    let text = text.to_ascii_uppercase();
    WORDS.iter().any(|word| text.contains(word))
}

/// The early clobbers that LLVM 22 lacks.
fn lacks_early_clobber(name: &str) -> bool {
    // These run in several passes, of which a later one would read what an earlier one wrote. The source for the
    // first is LLVM's pull request 188809, and for the second CDNA5, 7.6.3: LLVM 22 misses the forms that read FP4.
    name.starts_with("V_CVT_SCALEF32_2XPK16_")
        || name.starts_with("V_CVT_SCALE_PK")
        // A refused attempt writes the result, and is then repeated (RDNA3, 13.4.1).
        || name == "DS_ORDERED_COUNT"
}

pub fn classify(name: &str, target: &Target) -> OpcodeFacts {
    let starts = |prefixes: &[&str]| prefixes.iter().any(|prefix| name.starts_with(prefix));
    let kind = kind(name);
    let is_vector_memory = starts(&["GLOBAL_", "BUFFER_", "TBUFFER_", "FLAT_", "SCRATCH_", "IMAGE_", "CLUSTER_"]);
    let is_scalar_load = starts(&["S_LOAD_", "S_BUFFER_LOAD_"]);
    let has_agprs = target.registers.counts()[FileId::AGPR.index()] > 0;
    let (either_file, selects_form) = if has_agprs { agpr_operands(name) } else { (0, 0) };
    OpcodeFacts {
        kind,
        exec: exec_write(name),
        cross_lane: kind == Kind::Plain && mentions_other_lanes(name),
        writes_inactive_lanes: kind == Kind::Plain && mentions_unmasked_write(name),
        early_clobber: lacks_early_clobber(name),
        either_file,
        selects_form,
        takes_any_start: kind != Kind::Plain || starts(&["SI_"]) || name.contains("_TR6_") || name.contains("_TR_B6"),
        holds_sources: (is_vector_memory || is_scalar_load)
            && target.dependencies.counters().is_some_and(|model| model.replay_mode_register.is_some()),
        writes_late: is_vector_memory || is_scalar_load || name.starts_with("DS_"),
        pairing: Pairing::of(name, target),
    }
}

fn kind(name: &str) -> Kind {
    let starts = |prefixes: &[&str]| prefixes.iter().any(|prefix| name.starts_with(prefix));
    match name {
        "COPY" => Kind::Copy,
        "S_MOV_B32"
        | "S_MOV_B64"
        | "S_MOVK_I32"
        | "S_MOV_B64_IMM_PSEUDO"
        | "V_MOV_B32_e32"
        | "V_MOV_B32_e64"
        | "V_MOV_B64_e32"
        | "V_MOV_B64_PSEUDO"
        | "AV_MOV_B32_IMM_PSEUDO"
        | "AV_MOV_B64_IMM_PSEUDO"
        | "V_ACCVGPR_WRITE_B32_e64" => Kind::Move,
        "IMPLICIT_DEF" => Kind::ImplicitDef,
        "KILL" => Kind::Kill,
        "INLINEASM" => Kind::InlineAsm,
        "BUNDLE" => Kind::Bundle,
        "S_CBRANCH_EXECZ" => Kind::Skip,
        "S_CBRANCH_EXECNZ" | "SI_WATERFALL_LOOP" => Kind::Repeat,
        "PHI" | "REG_SEQUENCE" | "INSERT_SUBREG" | "EXTRACT_SUBREG" | "SUBREG_TO_REG" | "SI_IF" | "SI_ELSE"
        | "SI_LOOP" | "SI_END_CF" | "SI_IF_BREAK" | "STRICT_WWM" | "STRICT_WQM" => Kind::TooEarly,
        "INLINEASM_BR" | "WWM_COPY" | "SI_SPILL_S32_TO_VGPR" | "SI_RESTORE_S32_FROM_VGPR" => Kind::Foreign,
        _ if starts(&["G_"]) => Kind::TooEarly,
        _ if starts(&["SI_WHOLE_WAVE_FUNC", "SI_CS_CHAIN", "SI_INIT_WHOLE_WAVE", "SI_SPILL_WWM"]) => Kind::Foreign,
        _ if starts(&["DBG_"]) => Kind::Debug,
        _ if starts(&["V_SET_INACTIVE"]) => Kind::SetInactive,
        _ if starts(&["SI_CALL", "S_SWAPPC", "S_CALL"]) => Kind::Call,
        _ if starts(&["S_BRANCH", "S_CBRANCH", "S_ENDPGM", "S_SETPC", "SI_RETURN", "SI_TCRETURN", "SI_BR_UNDEF"]) => {
            Kind::Terminator
        }
        _ if name.ends_with("_term") || name.ends_with("_TERMINATOR") => Kind::Terminator,
        _ => Kind::Plain,
    }
}

fn exec_write(name: &str) -> ExecWrite {
    const INVERTING: [&str; 7] = ["S_XOR_", "S_XNOR_", "S_NAND_", "S_NOR_", "S_ANDN2_", "S_ORN1_", "S_ORN2_"];
    match name {
        "ENTER_STRICT_WWM" | "ENTER_STRICT_WQM" => ExecWrite::Enter,
        "EXIT_STRICT_WWM" | "EXIT_STRICT_WQM" => ExecWrite::Exit,
        _ if name.contains("EXEC_B") && INVERTING.iter().any(|prefix| name.starts_with(prefix)) => ExecWrite::Invert,
        _ if name.contains("_SAVEEXEC_") => ExecWrite::Saving { widens: name.starts_with("S_OR_") },
        _ if name.starts_with("V_CMPX_") || name.contains("_WREXEC_") || name.starts_with("SI_KILL") => {
            ExecWrite::Compare
        }
        _ if name.starts_with("S_OR_B") || name.starts_with("S_WQM_") => ExecWrite::Or,
        _ if name.starts_with("S_XOR_B") => ExecWrite::Xor,
        _ if name.starts_with("S_ANDN2_B") || name.starts_with("S_NOT_B") => ExecWrite::Complement,
        _ => ExecWrite::Explicit,
    }
}

/// The operands that may lie in either vector file, and those that must agree and select the opcode.
fn agpr_operands(name: &str) -> (u8, u8) {
    let has = |words: &[&str]| words.iter().any(|word| name.contains(word));
    let after = |families: &[&str], operation: &str| {
        families.iter().any(|family| name.strip_prefix(family).is_some_and(|rest| rest.starts_with(operation)))
    };
    const ADDRESS_FIRST: [&str; 2] = ["GLOBAL_", "FLAT_"];
    match () {
        () if name.starts_with("V_MFMA") => (0b0110, if has(&["_vgprcd"]) { 0b1001 } else { 0 }),
        () if has(&["_LDS", "_D16", "_TFE", "_ADDTID", "WRITE2", "READ2", "_FORMAT"]) => (0, 0),
        () if after(&["GLOBAL_", "FLAT_", "SCRATCH_", "BUFFER_"], "LOAD_") || after(&["DS_"], "READ_") => (1, 0),
        () if after(&["SCRATCH_", "BUFFER_"], "STORE_") => (1, 0),
        () if after(&ADDRESS_FIRST, "STORE_") || after(&["DS_"], "WRITE_") => (0b10, 0),
        () => (0, 0),
    }
}

/// The opcode that does what `name` does with its form-selecting operands in AGPRs.
pub fn agpr_form(name: &str) -> String {
    if name.starts_with("V_MOV_B32") { "V_ACCVGPR_WRITE_B32_e64".to_owned() } else { name.replace("_vgprcd", "") }
}
