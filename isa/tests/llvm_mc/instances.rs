//! Makes random instances of an opcode.

use fastrand::Rng;
use gpu_isa::{
    Bank, Constants, Description, Flags, Half, NumberFormat, Operand, OperandInfo, OperandKind, PhysReg, Problem, Role,
    source_modifiers,
};
use gpu_targets::waits::Operation;

/// Random operands that encode, found by choosing anew whatever the encoder objects to. If none are found, this gives
/// the last objection.
pub fn instance(description: Description, rng: &mut Rng) -> Result<Vec<Operand>, Problem> {
    let infos = description.operands();
    let is_plain = rng.bool();
    let choose = |info: &OperandInfo, rng: &mut Rng| match plain(description, info, rng) {
        Some(plain) if is_plain || info.role == Role::Dim => plain,
        _ => operand(info, rng),
    };
    let mut operands: Vec<_> = infos.iter().map(|info| choose(info, rng)).collect();
    let mut problem = Problem::OperandCount;
    for _ in 0..3000 {
        for (index, info) in infos.iter().enumerate() {
            if let Some(tied) = info.tied_to {
                operands[index] = operands[usize::from(tied)];
            }
        }
        let Err(error) = description.encode(&operands) else {
            return Ok(without_disabled_sources(description, operands));
        };
        let index = match (error.problem, error.operand.map(usize::from)) {
            (Problem::WrongWidth, Some(index)) => {
                let roles: &[Role] = match infos[index].role {
                    Role::Vdata => &[Role::Dmask, Role::Tfe, Role::D16],
                    Role::Src0 => &[Role::Cbsz, Role::MatrixAFmt],
                    Role::Src1 => &[Role::Blgp, Role::MatrixBFmt],
                    _ => &[Role::Dim, Role::A16],
                };
                problem = error.problem;
                description.position(roles[rng.usize(..roles.len())]).unwrap_or(index)
            }
            (Problem::Contradiction | Problem::ConstantBus | Problem::SameBank | Problem::TwoLiterals, _)
            | (_, None) => rng.usize(..infos.len()),
            (_, Some(index)) => infos[index].tied_to.map_or(index, usize::from),
        };
        operands[index] = choose(&infos[index], rng);
    }
    Err(problem)
}

/// The value that `llvm-mc` is most likely to take, for an operand of which it demands more than we do.
fn plain(description: Description, info: &OperandInfo, rng: &mut Rng) -> Option<Operand> {
    let value = match info.role {
        Role::Sdst if description.operation() == Operation::Wait => {
            return Some(Operand::read(PhysReg::new(Bank::Null, 0, 1)));
        }
        Role::Dim if description.name().starts_with("IMAGE_MSAA") => rng.i32(6..8),
        Role::Dmask if description.has(Flags::GATHER4) => 1,
        Role::Cpol => rng.i32(0..2),
        Role::R128 => 0,
        _ if info.constants == Constants::Modifiers && description.has(Flags::PACKED) => source_modifiers::OP_SEL_HI,
        _ if info.constants == Constants::Modifiers => 0,
        _ => return None,
    };
    Some(Operand::immediate(value))
}

/// The text of an export does not name the sources that it leaves out.
fn without_disabled_sources(description: Description, mut operands: Vec<Operand>) -> Vec<Operand> {
    if let Some([enabled, compressed]) =
        description.position(Role::En).zip(description.position(Role::Compr)).map(<[_; 2]>::from)
    {
        if operands[compressed].as_constant() == Some(1) {
            operands[enabled] = Operand::immediate(15);
            operands[3..=4].fill(Operand::read(PhysReg::NO_REG));
        }
        let enabled = operands[enabled].as_constant().unwrap();
        (0..4)
            .filter(|source| enabled >> source & 1 == 0)
            .for_each(|source| operands[1 + source] = Operand::read(PhysReg::NO_REG));
    }
    operands
}

fn operand(info: &OperandInfo, rng: &mut Rng) -> Operand {
    let format = match info.constants {
        Constants::Inline(format) | Constants::InlineOrLiteral(format) | Constants::Literal(format) => Some(format),
        _ => None,
    };
    match format {
        _ if info.class.banks.is_empty() => Operand::constant(number(info, rng)),
        Some(format) if rng.u8(..3) == 0 => Operand::constant(constant(format, rng)),
        _ => Operand::new(OperandKind::Physical(register(info, rng))),
    }
}

fn register(info: &OperandInfo, rng: &mut Rng) -> PhysReg {
    let is_common = |bank: &Bank| bank.is_vector() || *bank == Bank::Sgpr;
    let any = rng.u8(..6) == 0;
    let banks: Vec<_> = info.class.banks.iter().filter(|bank| any || is_common(bank)).collect();
    let bank = banks[rng.usize(..banks.len())];
    let numbers = if bank.is_vector() {
        256
    } else if bank == Bank::Sgpr {
        106
    } else if bank == Bank::Ttmp {
        16
    } else {
        2
    };
    let first = rng.u16(..numbers) & !(u16::from(info.class.alignment(bank)) - 1);
    let half = (info.class.halves == 1 && bank.is_vector()).then(|| if rng.bool() { Half::High } else { Half::Low });
    PhysReg { bank, first, count: info.class.registers(), half }
}

/// A small integer, an inline floating-point constant, or any bits.
fn constant(format: NumberFormat, rng: &mut Rng) -> i64 {
    use NumberFormat::*;
    match (rng.u8(..3), format) {
        (0, _) => rng.i64(-16..=64),
        (1, F64 | I64) => (-2f64).to_bits() as i64,
        (1, F16 | V2f16 | V2f16splat) => 0x3118,
        (1, Bf16 | V2bf16) => 0x4080,
        (1, _) => 0.5f32.to_bits().into(),
        (_, F64 | I64) if rng.bool() => rng.i64(..),
        (_, F64) => i64::from(rng.u32(..)) << 32,
        (_, F16 | Bf16 | I16) => rng.u16(..).into(),
        _ => rng.i32(..).into(),
    }
}

/// A number of any length, and more often a short one.
fn number(info: &OperandInfo, rng: &mut Rng) -> i64 {
    match info.role {
        Role::OpSel | Role::OpSelHi | Role::NegLo | Role::NegHi | Role::Swz => 0,
        Role::Fi => [0, 1, 0xE9, 0xEA][rng.usize(..4)],
        Role::DppCtrl => rng.i64(0..0x170),
        Role::Dmask => rng.i64(0..16),
        Role::Cbsz | Role::Blgp | Role::MatrixAFmt | Role::MatrixBFmt => rng.i64(0..5),
        Role::Simm16 if info.constants == Constants::Label => rng.i16(..).into(),
        Role::Simm16 => rng.i64(0..0xFFF0) >> rng.u8(..16),
        Role::Cpol if rng.bool() => rng.i64(0..64) | i64::from(rng.bool()) << 11,
        _ if rng.u8(..4) == 0 => rng.i64(0..2),
        _ if info.constants == Constants::Mandatory(64) => rng.i64(..),
        _ if rng.bool() => rng.i64(0..16) >> rng.u8(..3),
        _ => {
            let bits = rng.u32(1..=32);
            rng.i64(-(1 << bits) / 4..1 << bits)
        }
    }
}
