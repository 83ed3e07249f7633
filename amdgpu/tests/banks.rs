//! `s_set_vgpr_msb` in a function that names VGPRs above 255.

use gpu_amdgpu::wait_states::{Finisher, Options};
use gpu_amdgpu::{Code, Function};
use gpu_flow::{ControlFlow, EntityRef, Inst};
use gpu_isa::{Bank, Isa, OperandKind, op};
use gpu_targets::GFX1250;

/// The operand of each switch, with the number of lines before it. In `lines`, `v1xx` stands for a VGPR in bank 1.
fn switches(lines: &[&str]) -> Vec<(usize, i64)> {
    let mut function = Function::default();
    function.start_block();
    for line in lines {
        let mut instruction = Isa::of(&GFX1250).unwrap().parse(line).unwrap();
        for operand in &mut instruction.operands {
            if let OperandKind::Physical(register) = &mut operand.kind
                && register.bank == Bank::Vgpr
            {
                register.first += register.first / 100 * 256;
            }
        }
        function.push(instruction.description, &instruction.operands);
    }
    Finisher::default().run(&mut function, &GFX1250, true, Options { delays: false, ..Options::default() }).unwrap();
    let found =
        (0..function.num_insts()).map(Inst::new).filter(|&inst| function.opcode(inst) == Some(op::S_SET_VGPR_MSB));
    found
        .enumerate()
        .map(|(nth, inst)| (inst.index() - nth, function.operands(inst)[0].as_constant().unwrap()))
        .collect()
}

#[test]
fn each_operand_gets_the_bank_of_its_position() {
    for (line, banks) in [
        ("v_fma_f32 v100, v0, v200, v101", 0x58),
        ("v_fmamk_f32 v0, v1, 0x1234, v100", 0x10),
        ("v_fmac_f32 v100, v0, v1", 0x40),
        ("ds_store_2addr_b32 v100, v200, v101", 0x19),
        ("global_store_b32 v0, v100, s[0:1]", 0x04),
        ("buffer_store_b32 v100, v200, s[0:3], null offen", 0x42),
    ] {
        assert_eq!(switches(&[line, "s_endpgm"]), [(0, banks)], "{line}");
    }
}

#[test]
fn a_free_position_is_filled_into_the_last_switch_and_banks_are_reset_before_a_return() {
    let lines = ["v_mov_b32 v100, 0", "v_mov_b32 v101, v200", "s_set_pc_i64 s[30:31]"];
    assert_eq!(switches(&lines), [(0, 0x42), (2, 0x4200)]);
}
