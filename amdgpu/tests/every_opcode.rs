//! The verifier accepts what the back end makes of any instruction in the table, however it is shrunk or spelled.

use gpu_amdgpu::backend::{Backend, Error, Routine};
use gpu_isa::{Bank, Constants, Description, Flags, Half, Isa, Operand, OperandFlags, PhysReg, Role, op};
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

#[test]
fn the_verifier_accepts_every_instruction() {
    // `STRIDE=1` tries them all.
    let stride = std::env::var("STRIDE").map_or(47, |stride| stride.parse().expect("STRIDE is a number"));
    let (mut failures, mut compiled) = (Vec::new(), 0);
    for (index, target) in Target::amd_representatives().enumerate() {
        let (isa, mut backend) = (Isa::of(target).unwrap(), Backend::default());
        let excluded = Flags::VOPD | Flags::BRANCH | Flags::CALL | Flags::RETURN;
        for description in isa
            .descriptions()
            .filter(|it| !it.has(excluded) && it.opcode() != op::SI_PC_ADD_REL_OFFSET)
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
