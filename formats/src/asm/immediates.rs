//! The operands that are not registers and still matter: counts, messages, export targets and modes.

use gpu_targets::waits::{Counter, Operation, Stages, WaitOpcode};
use gpu_waitcnt::Marks;

use super::lines::integer;
use super::modes::ModeChange;

/// The immediate of a wait, written as a number or as `vmcnt(1) & lgkmcnt(0)`.
pub(super) fn wait(opcode: &WaitOpcode, text: &str) -> Option<u16> {
    if opcode.fields.is_empty() {
        return Some(0);
    }
    if opcode.takes_register() {
        let (register, count) = text.split_once(',')?;
        return if register.trim_ascii() == "null" { integer(count).map(|count| count as u16) } else { Some(63) };
    }
    if let Some(number) = integer(text) {
        return (-0x8000..=0xFFFF).contains(&number).then_some(number as u16);
    }
    let prefix = opcode.field_prefix?;
    let mut immediate = opcode.immediate(gpu_targets::waits::Wait::NONE);
    for part in text.trim_ascii().strip_suffix(')')?.split(')') {
        let (name, value) = part.trim_start_matches([' ', '\t', '&', ',']).split_once('(')?;
        let (name, value) = (name.trim_ascii().strip_prefix(prefix)?, u64::try_from(integer(value)?).ok()?);
        let counter = Counter::named(name.strip_suffix("_sat").unwrap_or(name));
        match opcode.fields.iter().find(|field| Some(field.counter) == counter) {
            Some(field) if value <= field.all_ones().into() || name.ends_with("_sat") => {
                immediate = field.insert(immediate, value.min(field.all_ones().into()) as u8);
            }
            // The other fields of `s_wait_alu` guard hazards of other kinds.
            None if opcode.other_bits != 0 => {}
            _ => return None,
        }
    }
    Some(immediate)
}

/// What `s_sendmsg` does with this operand.
pub(super) fn message(text: &str) -> Option<Operation> {
    match (integer(text), arguments(text, "sendmsg").and_then(|mut list| list.next())) {
        (Some(number), _) => Some(Operation::message(number as u16)),
        (_, Some("MSG_DEALLOC_VGPRS")) => Some(Operation::ReleaseRegisters),
        (_, Some(name)) if name.starts_with("MSG_") => Some(Operation::Message),
        (_, id) => Some(Operation::message(integer(id?)? as u16)),
    }
}

/// The export whose operands start with this target.
pub(super) fn export(text: &str) -> Option<Operation> {
    let target = text.split([' ', '\t', ',']).find(|word| !word.is_empty())?;
    match target.trim_end_matches(|digit: char| digit.is_ascii_digit()) {
        "mrt" | "mrtz" | "null" => Some(Operation::ColorExport),
        "pos" => Some(Operation::PositionExport),
        "prim" => Some(Operation::PrimitiveExport),
        "dual_src_blend" => Some(Operation::DualSourceExport),
        _ => None,
    }
}

/// The comma-separated arguments of `name(...)`.
fn arguments<'c>(text: &'c str, name: &str) -> Option<impl Iterator<Item = &'c str> + use<'c>> {
    let inner = text.trim_ascii().strip_prefix(name)?.trim_ascii_start().strip_prefix('(')?.strip_suffix(')')?;
    Some(inner.split(',').map(str::trim_ascii))
}

/// What the comments `; asyncmark` and `; wait_asyncmark(N)` stand for. Each may have a mask of stages as
/// its last argument. The outer None is for any other comment, the inner one for a malformed mark.
pub(super) fn mark(comment: &str) -> Option<(Operation, Option<Marks>)> {
    let (name, operation) = match comment.as_bytes().first()? {
        b'a' => ("asyncmark", Operation::Mark),
        b'w' => ("wait_asyncmark", Operation::WaitForMarks),
        _ => return None,
    };
    let rest = comment.strip_prefix(name)?.trim_ascii_start();
    if !rest.is_empty() && !rest.starts_with('(') {
        return None;
    }
    let read = || {
        let call = &comment[..comment.find(')').map_or(comment.len(), |close| close + 1)];
        let list = if rest.is_empty() { None } else { Some(arguments(call, name)?) };
        let mut numbers = list.into_iter().flatten().map(integer);
        let keep = if operation == Operation::Mark { 0 } else { u32::try_from(numbers.next()??).ok()? };
        let stages = Stages::from_mask(numbers.next().unwrap_or(Some(0))? as u64)?;
        Some(Marks { keep, stages })
    };
    Some((operation, read()))
}

/// What `s_setreg` does to the modes, given its operands. The value is a register unless it is `constant`.
pub(super) fn hardware_register(text: &str, constant: bool) -> Option<Option<ModeChange>> {
    const MODE: i64 = 1;
    const SCHEDULING_MODE: i64 = 26;
    const BANK_BITS: std::ops::Range<i64> = 12..20;
    let (register, value) = text.rsplit_once(',')?;
    let (id, offset, size) = match integer(register) {
        Some(packed) => (packed & 63, packed >> 6 & 31, (packed >> 11 & 31) + 1),
        None => {
            let mut list = arguments(register, "hwreg")?;
            let id = match list.next()? {
                "HW_REG_MODE" | "HW_REG_WAVE_MODE" => MODE,
                "HW_REG_WAVE_SCHED_MODE" => SCHEDULING_MODE,
                name if name.starts_with("HW_REG_") => return Some(None),
                number => integer(number)?,
            };
            (id, list.next().map_or(Some(0), integer)? & 31, list.next().map_or(Some(32), integer)? & 63)
        }
    };
    Some(match id {
        SCHEDULING_MODE if offset < 2 => Some(ModeChange::Expert(!constant || integer(value)? & 3 != 0)),
        // A constant's bits 19:12 reach the banks whichever field it is meant for, and LLVM relies on that.
        // MODE has the destination's bank lowest, and `s_set_vgpr_msb` has it highest.
        MODE if constant => Some(ModeChange::Banks(((integer(value)? >> BANK_BITS.start) as u8).rotate_right(2))),
        MODE if offset < BANK_BITS.end && offset + size > BANK_BITS.start => Some(ModeChange::UnknownBanks),
        _ => None,
    })
}

/// The operands that `s_set_gpr_idx_on` or `_mode` indexes: a bit each for the sources, then the result.
pub(super) fn indexed_slots(text: &str) -> u8 {
    let named = ["SRC0", "SRC1", "SRC2", "DST"].iter().enumerate().filter(|(_, name)| text.contains(**name));
    match named.fold(0, |slots, (slot, _)| slots | 1 << slot) {
        0 => 0xF,
        slots => slots,
    }
}
