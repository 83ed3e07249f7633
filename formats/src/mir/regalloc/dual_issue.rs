//! Wishes about register numbers that let LLVM pair two instructions into one VOPD after allocation.
//!
//! A pair's first sources must lie in different banks, and so must its second sources. Its results must
//! differ in parity, except in gfx1250's longer encoding.

use super::view::View;
use crate::mir::OperandKind;
use gpu_flow::{ControlFlow, Inst};
use gpu_regalloc::function::{Apart, Preference, Unit, Value};
use gpu_targets::Target;

/// Which halves of a VOPD an opcode can be, once it is shrunk, and where its sources stand.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Pairing {
    first: bool,
    second: bool,
    /// The operand indices of the first two sources; 0 where there is none.
    sources: [u8; 2],
}

impl Pairing {
    pub fn of(name: &str, target: &Target) -> Self {
        let Some((operation, encoding)) =
            name.strip_prefix("V_").map(|rest| rest.rsplit_once("_e").unwrap_or((rest, "32")))
        else {
            return Self::default();
        };
        if target.wave_size != 32 || !matches!(encoding, "32" | "64") {
            return Self::default();
        }
        // The long encoding of a floating-point operation has a modifier before each source.
        let modified = if encoding == "64" { [2, 4] } else { [1, 2] };
        let has_long_form = target.registers.groups.iter().any(|group| group.window.is_some());
        let (first, sources) = match operation {
            "FMAC_F32" | "MUL_F32" | "ADD_F32" | "SUB_F32" | "SUBREV_F32" | "MUL_LEGACY_F32" | "MAX_F32"
            | "MIN_F32" | "CNDMASK_B32" => (true, modified),
            "FMAAK_F32" => (true, [1, 2]),
            "FMAMK_F32" | "MOV_B32" => (true, [1, 0]),
            "ADD_U32" | "LSHLREV_B32" | "AND_B32" => (has_long_form && operation != "AND_B32", [1, 2]),
            "SUB_U32" | "LSHRREV_B32" | "ASHRREV_I32" | "MAX_I32" | "MIN_I32" if has_long_form => (true, [1, 2]),
            "OR_B32" | "XOR_B32" | "BITOP3_B32" if has_long_form => (false, [1, 2]),
            "FMA_F32" if has_long_form => (true, modified),
            _ => return Self::default(),
        };
        Self { first, second: true, sources }
    }
}

/// How many earlier candidates each instruction is held apart from. The scheduler pairs it with one.
const PARTNERS: usize = 1;
/// How far apart two instructions may stand for the scheduler to bring them together.
const REACH: u32 = 6;

/// Result, first source and second source.
type Units = [Option<Unit>; 3];

pub fn wishes(view: &View, wishes: &mut Vec<Preference>) {
    if view.facts.opcodes.iter().all(|opcode| !opcode.pairing.second) {
        return;
    }
    for block in view.blocks() {
        let mut recent: [Option<(Inst, Pairing, Units)>; PARTNERS] = [None; PARTNERS];
        for inst in view.block_insts(block).iter() {
            let pairing = view.opcode(inst).pairing;
            if !pairing.second {
                continue;
            }
            let operands = view.function.operands(inst);
            let unit = |index: u8| match operands.get(usize::from(index))?.kind {
                OperandKind::Virtual(register, part) => Some(Unit {
                    value: Value::from_u32(register.as_u32()),
                    offset: part.map_or(0, |part| part.first_half / 2),
                }),
                _ => None,
            };
            let [a, b] = pairing.sources.map(|index| unit(index).filter(|_| index != 0));
            let units = [unit(0), a, b];
            for &(earlier, other, others) in recent.iter().flatten() {
                if inst.as_u32() - earlier.as_u32() <= REACH
                    && (pairing.first || other.first)
                    && !units.contains(&others[0])
                {
                    for (slot, apart) in [Apart::Parity, Apart::Bank, Apart::Bank].into_iter().enumerate() {
                        wishes.extend(units[slot].zip(others[slot]).map(|(a, b)| Preference {
                            inst,
                            units: [a, b],
                            apart,
                        }));
                    }
                }
            }
            recent.rotate_right(1);
            recent[0] = Some((inst, pairing, units));
        }
    }
}
