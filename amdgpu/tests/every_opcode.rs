//! The verifier accepts what the back end makes of any instruction in the table, however it is shrunk or spelled, and
//! the builder makes any sources legal.

use gpu_amdgpu::backend::{Backend, Compiled, Error, Routine};
use gpu_amdgpu::kernel::{Arg, BuildError, Kernel};
use gpu_isa::{Bank, Constants, Description, Flags, Half, Isa, Operand, OperandFlags, PhysReg, Role, Unit, op};
use gpu_targets::{Launch, Target};

/// Operands for `description`. With a `constant`, that is its second source, so that shrinking must commute.
fn operands(description: Description, constant: Option<i64>) -> Vec<Operand> {
    let mut list: Vec<Operand> = Vec::new();
    for (row, index) in description.operands().iter().zip(0..) {
        let banks = [Bank::Vgpr, Bank::Agpr, Bank::Sgpr];
        let bank = banks.into_iter().find(|&bank| row.class.banks.contains(bank));
        let register = match (row.tied_to, bank) {
            (Some(result), _) => list[usize::from(result)].as_physical(),
            _ if row.role == Role::Src1 && constant.is_some() && row.constants != Constants::None => None,
            _ if row.is_lane_mask => Some(PhysReg::new(Bank::Vcc, 0, row.class.registers())),
            (_, bank) => bank.map(|bank| PhysReg {
                half: (row.class.halves == 1 && bank.is_vector()).then_some(Half::High),
                ..PhysReg::new(
                    bank,
                    if bank.is_vector() { 32 * (index % 8) } else { 16 * (index % 6) },
                    row.class.registers(),
                )
            }),
        };
        let flags = if row.is_def { OperandFlags::DEF } else { OperandFlags::UNDEF };
        let number = Operand::constant(constant.filter(|_| row.role == Role::Src1).unwrap_or(0));
        list.push(register.map_or(number, |register| Operand::read(register).with(flags)));
    }
    list
}

/// `STRIDE=1` tries all opcodes.
fn stride() -> usize {
    std::env::var("STRIDE").map_or(47, |stride| stride.parse().expect("STRIDE is a number"))
}

#[test]
fn the_verifier_accepts_every_instruction() {
    let stride = stride();
    let (mut failures, mut compiled) = (Vec::new(), 0);
    for (index, target) in Target::amd_representatives().enumerate() {
        let (isa, mut backend) = (Isa::of(target).unwrap(), Backend::default());
        let excluded = Flags::VOPD | Flags::BRANCH | Flags::CALL | Flags::RETURN;
        for description in isa
            .descriptions()
            .filter(|it| {
                !it.has(excluded) && !matches!(it.opcode(), op::SI_PC_ADD_REL_OFFSET | op::SI_PC_ADD_REL_OFFSET64)
            })
            .skip(index % stride)
            .step_by(stride)
        {
            let has_second = description.position(Role::Src1).is_some();
            let constants = [Some(-3), Some(0x3F80_0000), Some(-1000), Some(0xBC00)].into_iter().filter(|_| has_second);
            for constant in constants.chain([None]) {
                let mut routine = Routine::kernel("test", target, Launch::workgroup(64));
                routine.function.start_block();
                routine.function.push(description, &operands(description, constant));
                routine.function.push(isa.describe(op::S_ENDPGM).unwrap(), &[Operand::immediate(0)]);
                match backend.compile(routine) {
                    Err(Error::Rejected { step: "the machine code", cause }) => {
                        failures.push(format!("{} {description:?} {constant:?}: {cause}", target.name));
                    }
                    result => compiled += usize::from(result.is_ok()),
                }
            }
        }
    }
    assert!(failures.is_empty(), "{}", failures.join("\n"));
    assert!(compiled > 20_000 / stride, "only {compiled} were compiled");
}

/// Adds `description` with sources that are all different: literals, scalar values or vector ones, as `pick` says.
fn add(k: &mut Kernel, description: Description, mut pick: impl FnMut() -> u8) -> Result<(), BuildError> {
    let rows = description.operands().iter().filter(|row| !row.is_def);
    let sources = rows.filter(|row| !row.class.banks.is_empty() || matches!(row.constants, Constants::Mandatory(_)));
    let mut args = Vec::new();
    for (row, index) in sources.zip(1..) {
        let words = vec![index; row.class.registers().max(1).into()];
        args.push(match pick() {
            _ if row.class.banks.is_empty() => Arg::from(1000 + index),
            _ if row.is_lane_mask => k.active_lanes().into(),
            0 => Arg::from(1000 + index),
            1 if row.class.banks.contains(Bank::Vgpr) && row.class.halves > 1 => k.vector(&words).into(),
            _ => k.scalar(&words).into(),
        });
    }
    // This is the one kind of control that the DPP of 64-bit operations takes too.
    args.extend(description.position(Role::DppCtrl).map(|_| Arg::Field(Role::DppCtrl, 0x151)));
    k.op(description.opcode(), args).map(drop)
}

/// The first instruction that selects other elements of its sources than assembly does when it names none.
fn with_selectors(code: &Compiled) -> Option<String> {
    let mut rest = &code.bytes[..];
    let mut texts = std::iter::from_fn(|| {
        let (instruction, length) = code.isa.decode(rest).ok()?;
        rest = &rest[length..];
        Some(instruction.to_string())
    });
    texts.find(|text| text.contains("op_sel_hi") || text.contains("neg_"))
}

#[test]
fn the_builder_makes_any_sources_of_an_alu_instruction_legal() {
    let (stride, mut rng) = (stride().div_ceil(4), fastrand::Rng::with_seed(1));
    let (mut failures, mut compiled) = (Vec::new(), 0);
    for (index, target) in Target::amd_representatives().enumerate() {
        let mut backend = Backend::default();
        let is_alu = |it: &Description| matches!(it.unit(), Unit::Salu | Unit::Valu) && it.long_form().is_none();
        for description in Isa::of(target).unwrap().descriptions().filter(is_alu).skip(index % stride).step_by(stride) {
            for kind in [Some(0), Some(2), None] {
                let mut k = Kernel::new("test", target, Launch::workgroup(64));
                let error = match add(&mut k, description, || kind.unwrap_or_else(|| rng.u8(..3))) {
                    // The formats of these must agree with fields, which this test leaves at 0.
                    Err(BuildError::Encoding(error)) if error.problem == gpu_isa::Problem::WrongWidth => continue,
                    Err(error @ BuildError::Encoding(_)) => error.to_string(),
                    Err(_) => continue,
                    Ok(()) => match backend.compile(k) {
                        Ok(code) if let Some(text) = with_selectors(&code) => format!("it has become `{text}`"),
                        Ok(_) => {
                            compiled += 1;
                            continue;
                        }
                        Err(error) => error.to_string(),
                    },
                };
                failures.push(format!("{} {description:?} {kind:?}: {error}", target.name));
            }
        }
    }
    assert!(failures.is_empty(), "{}", failures.join("\n"));
    assert!(compiled > 20_000 / stride, "only {compiled} were compiled");
}
