//! What one instruction does to the values of the registers.

use gpu_isa::{Bank, Description, Opcode, Operand, PhysReg, Role, op};
use gpu_targets::waits::Operation;

use super::constants::{load, operand_value};
use super::state::{Comparison, IndexMode, Key, State};
use super::value::{Kind, MOST_VALUES, Value};
use crate::asm::listing::{Listing, StatementFlags, number};

/// The four operands that an index mode can choose.
const EVERY_OPERAND: u8 = 15;

/// What `operand` of statement `at` is in `state`.
pub(in crate::asm) fn value_of(listing: &Listing<'_>, at: usize, operand: &Operand, state: &State) -> Option<Value> {
    match operand.as_physical() {
        Some(register) if register.bank == Bank::Null => Some(Value::one(Kind::Number, 0)),
        Some(register) => state.register(register, 0).cloned(),
        None => operand_value(listing, at, operand),
    }
}

/// Moves `state` past statement `at`. What a called function does is for the caller to add.
pub(in crate::asm) fn step(listing: &Listing<'_>, at: usize, state: &mut State) {
    let (statement, operands) = (&listing.statements[at], listing.operands_of(at));
    let Some(description) = statement.description else { return state.forget() };
    let is_scalar = matches!(statement.operation(), Operation::Salu | Operation::ScalarLoad);
    let follows_vgprs = state.knows_vgprs();
    let results = match (is_scalar, follows_vgprs) {
        (true, _) => results(listing, at, description, state),
        (false, true) => [vector_result(listing, at, description, state), None],
        (false, false) => [None, None],
    };
    let index = is_scalar.then(|| index_mode(listing, at, state)).flatten();
    let comparison = is_scalar.then(|| comparison(description.opcode(), operands)).flatten();
    if is_scalar && statement.is(StatementFlags::INDEXES) && index.is_none() {
        state.forget();
    }

    let hidden = description.hidden_writes();
    let named = [(Bank::Vcc, PhysReg::VCC), (Bank::M0, PhysReg::M0)];
    let written = operands.iter().take_while(|operand| operand.is_def()).filter_map(Operand::as_physical);
    let mut results = results.into_iter();
    for register in written.chain(named.into_iter().filter(|named| hidden.contains(named.0)).map(|named| named.1)) {
        let count = if register.bank.is_vector() && !follows_vgprs { 0 } else { register.count.into() };
        for key in (0..count).map_while(|offset| Key::of(register, offset)) {
            state.set(key, results.next().flatten());
        }
        if register.bank == Bank::M0 && state.index_mode.is_on {
            state.index_mode = IndexMode { is_on: true, possible: EVERY_OPERAND, certain: 0 };
            state.set(Key::INDEX, None);
        }
    }
    // After any of these, an instruction need not write the lanes or the register that a later one reads.
    let writes_exec = || hidden.contains(Bank::Exec) || listing.result(at).is_some_and(|it| it.bank == Bank::Exec);
    let changes_mode = matches!(description.opcode(), op::S_SETVSKIP | op::S_SET_VGPR_MSB);
    if follows_vgprs && (writes_exec() || changes_mode || statement.is(StatementFlags::INDEXES)) {
        state.forget_vgprs();
    }
    if hidden.contains(Bank::Scc) {
        state.comparison = comparison;
    }
    if let Some((mode, index)) = index {
        state.index_mode = mode;
        state.set(Key::INDEX, index);
    }
}

/// The first two registers of the result of a scalar instruction.
fn results(listing: &Listing<'_>, at: usize, description: Description, state: &State) -> [Option<Value>; 2] {
    let (opcode, operands) = (description.opcode(), listing.operands_of(at));
    let source = |index: usize| value_of(listing, at, operands.get(index)?, state);
    let short = |index: usize| Some(Value::one(Kind::Number, (number(operands.get(index)?)? as i16).into()));
    let compute = |operation: fn(u32, u32) -> u32| source(1)?.compute(&source(2)?, operation);
    let constant = || [1, 2].into_iter().find_map(|index| source(index)?.constant()).map(|constant| constant as u32);
    let shift_and_add = |shift: i64| {
        let shifted = source(1).and_then(|it| it.compute(&Value::one(Kind::Number, shift), u32::wrapping_shl));
        Value::add(shifted.as_ref(), source(2).as_ref())
    };
    let table_entry = |size| {
        let part = |role| description.position(role).map(source);
        let is_scaled = part(Role::Soffset).is_some() && part(Role::Cpol).flatten()?.constant() != Some(0);
        let base = part(Role::Sbase)?.filter(|base| base.is_address() && !is_scaled)?;
        let mut offsets = [Role::Offset, Role::Soffset].into_iter().filter_map(part);
        load(listing, &offsets.try_fold(base, |sum, offset| Value::add(Some(&sum), offset.as_ref()))?, size)
    };
    let low = match opcode {
        op::S_GETPC_B64 => Some(Value::one(Kind::Address, listing.extent(at).end as i64)),
        op::S_MOV_B32 => source(1),
        op::S_MOV_B64 => {
            let high = operands.get(1).and_then(Operand::as_physical).and_then(|pair| state.register(pair, 1));
            return [source(1), high.cloned()];
        }
        op::S_MOVK_I32 => short(1),
        op::S_CSELECT_B32 | op::S_CSELECT_B64 => source(1).zip(source(2)).and_then(|(one, other)| one.or(&other)),
        op::S_ADD_U32 | op::S_ADD_I32 | op::S_ADD_U64 => Value::add(source(1).as_ref(), source(2).as_ref()),
        op::S_ADDK_I32 => Value::add(source(1).as_ref(), short(2).as_ref()),
        op::S_SUB_U32 | op::S_SUB_I32 | op::S_SUB_U64 => source(1).and_then(|it| it.offset(&source(2)?, -1)),
        op::S_ABS_I32 => source(1)
            .filter(|value| matches!(value.kind, Kind::Number | Kind::Distance))
            .and_then(|value| value.combine(&Value::one(Kind::Number, 0), value.kind, |it, _| it.wrapping_abs())),
        op::S_LSHL1_ADD_U32 => shift_and_add(1),
        op::S_LSHL2_ADD_U32 => shift_and_add(2),
        op::S_LSHL3_ADD_U32 => shift_and_add(3),
        op::S_LSHL4_ADD_U32 => shift_and_add(4),
        op::S_LSHL_B32 => compute(u32::wrapping_shl),
        op::S_LSHL_B64 => compute(|value, shift| value.unbounded_shl(shift & 63)),
        op::S_LSHR_B32 => {
            compute(u32::wrapping_shr).or_else(|| Value::up_to(u32::MAX.wrapping_shr(source(2)?.constant()? as u32)))
        }
        op::S_MUL_I32 => compute(u32::wrapping_mul),
        op::S_OR_B32 => compute(|first, second| first | second),
        op::S_AND_B32 => compute(|first, second| first & second).or_else(|| within_mask(constant()?)),
        op::S_MIN_U32 => compute(u32::min).or_else(|| Value::up_to(constant()?)),
        op::S_BFE_U32 => source(2)
            .and_then(|field| field.constant())
            .and_then(|field| Value::up_to(1u32.checked_shl(field as u32 >> 16 & 127)? - 1)),
        op::S_LOAD_DWORD_IMM | op::S_LOAD_DWORD_SGPR | op::S_LOAD_DWORD_SGPR_IMM => table_entry(4),
        op::S_LOAD_DWORDX2_IMM | op::S_LOAD_DWORDX2_SGPR | op::S_LOAD_DWORDX2_SGPR_IMM => table_entry(8),
        _ => None,
    };
    [low, None]
}

/// The result of one of the instructions with which a kernel works out the number of its wave.
fn vector_result(listing: &Listing<'_>, at: usize, description: Description, state: &State) -> Option<Value> {
    let source = |index: usize| {
        let operand = listing.operands_of(at).get(index)?;
        let constant = operand.as_constant().map(|constant| Value::one(Kind::Number, constant));
        constant.or_else(|| state.register(operand.as_physical()?, 0).cloned())
    };
    match description.opcode() {
        op::V_READFIRSTLANE_B32 => source(1).filter(|value| value.kind == Kind::Number),
        op::V_LSHRREV_B32_e32 => source(2)?.compute(&source(1)?, u32::wrapping_shr),
        op::V_AND_B32_e32 => {
            let (mask, mut value) = (source(1)?, source(2)?);
            if value.kind == Kind::PackedIds && (0..1 << 10).contains(&mask.constant()?) {
                value.kind = Kind::Number;
            }
            value.compute(&mask, |value, mask| value & mask)
        }
        _ => None,
    }
}

/// The numbers that have no bit outside `mask`.
fn within_mask(mask: u32) -> Option<Value> {
    (mask.count_ones() <= MOST_VALUES.ilog2()).then_some(())?;
    let falling = std::iter::successors(Some(mask), |&number| Some(number.checked_sub(1)? & mask));
    Value::of(Kind::Number, falling.map(i64::from))
}

/// The mode and the index after statement `at`, if that is one of the instructions that set them.
fn index_mode(listing: &Listing<'_>, at: usize, state: &State) -> Option<(IndexMode, Option<Value>)> {
    let operands = listing.operands_of(at);
    let index =
        || value_of(listing, at, operands.first()?, state)?.compute(&Value::one(Kind::Number, 255), |a, b| a & b);
    let chosen = || match operands.last().and_then(number) {
        Some(mode) => IndexMode { is_on: true, possible: mode as u8, certain: mode as u8 },
        None => IndexMode { is_on: true, possible: EVERY_OPERAND, certain: 0 },
    };
    Some(match listing.statements[at].opcode()? {
        op::S_SET_GPR_IDX_ON => (chosen(), index()),
        op::S_SET_GPR_IDX_OFF => (IndexMode::default(), None),
        op::S_SET_GPR_IDX_IDX => (state.index_mode, index()),
        op::S_SET_GPR_IDX_MODE if state.index_mode.is_on => (chosen(), state.index().cloned()),
        _ => return None,
    })
}

/// What SCC says after `opcode`, if that compares a register with a constant.
pub(super) fn comparison(opcode: Opcode, operands: &[Operand]) -> Option<Comparison> {
    use op::*;
    const T: bool = true;
    const F: bool = false;
    // Each row has the outcomes, and then the opcodes: signed and unsigned, and both again with a 16-bit constant.
    const ROWS: [([bool; 3], [Opcode; 4]); 6] = [
        ([T, F, F], [S_CMP_LT_I32, S_CMP_LT_U32, S_CMPK_LT_I32, S_CMPK_LT_U32]),
        ([T, T, F], [S_CMP_LE_I32, S_CMP_LE_U32, S_CMPK_LE_I32, S_CMPK_LE_U32]),
        ([F, T, F], [S_CMP_EQ_I32, S_CMP_EQ_U32, S_CMPK_EQ_I32, S_CMPK_EQ_U32]),
        ([T, F, T], [S_CMP_LG_I32, S_CMP_LG_U32, S_CMPK_LG_I32, S_CMPK_LG_U32]),
        ([F, T, T], [S_CMP_GE_I32, S_CMP_GE_U32, S_CMPK_GE_I32, S_CMPK_GE_U32]),
        ([F, F, T], [S_CMP_GT_I32, S_CMP_GT_U32, S_CMPK_GT_I32, S_CMPK_GT_U32]),
    ];
    let [register, constant] = operands else { return None };
    let (register, constant) = (Key::of(register.as_physical()?, 0)?, constant.as_constant()?);
    let (outcomes, form) =
        ROWS.iter().find_map(|(outcomes, forms)| Some((*outcomes, forms.iter().position(|&form| form == opcode)?)))?;
    let constant = match form {
        2 => (constant as i16).into(),
        3 => (constant as u16).into(),
        _ => constant as i32,
    };
    Some(Comparison { register, constant, is_signed: form % 2 == 0, outcomes })
}
