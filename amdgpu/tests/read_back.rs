//! Faults that come about after the passes have run are found in the bytes: in waits, wait states and the descriptor.

use std::sync::mpsc;

use gpu_amdgpu::backend::Backend;
use gpu_amdgpu::kernel::{Arg, Argument, Fence, Input, Kernel, Result};
use gpu_amdgpu::object::Descriptor;
use gpu_amdgpu::verify::{Claim, Fault, verify};
use gpu_isa::{Description, Operand, op};
use gpu_targets::waits::Operation;
use gpu_targets::{GFX90A, GFX942, Launch, Target};

/// It loads, uses scratch memory, passes a value through LDS and a barrier, and reads a fresh result from another lane.
fn kernel(target: &Target) -> Result<Kernel> {
    let mut k = Kernel::new("test", target, Launch::workgroup(256));
    let (pointer, id) = (k.argument(Argument::Global), k.input(Input::LocalIdX));
    let load = |n: i64| k.op(op::GLOBAL_LOAD_DWORD_SADDR, (id, pointer, Arg::offset(4 * n)));
    let values = (0..40).map(load).collect::<Result<Vec<_>>>()?;
    let (array, _) = (k.private_array(16)?, k.lds(1024, 4)?);
    k.store_private(array, 4, values[0])?;
    k.effect(op::DS_WRITE_B32_gfx9, (id, values[1]))?;
    k.barrier(Fence::workgroup());
    let sum = values.iter().try_fold(id, |sum, &value| k.op(op::V_ADD_U32_e64, (sum, value)))?;
    let moved = k.op(op::V_MOV_B32_dpp, (Arg::Undefined, sum))?;
    k.effect(op::GLOBAL_STORE_DWORD_SADDR, (id, moved, pointer))?;
    Ok(k)
}

/// What `damage` makes of the claim about the kernel.
fn with_claim<T: Send + 'static>(target: &Target, damage: impl Fn(Claim<'_>) -> T + Send + 'static) -> T {
    let (sender, receiver) = mpsc::channel();
    let mut backend = Backend::default().after_verifying(move |claim| sender.send(damage(claim)).unwrap());
    backend.compile(kernel(target).unwrap()).unwrap();
    receiver.recv().unwrap()
}

/// The verdict on the bytes with `s_nop 0` in the place of each instruction that is `chosen`, one at a time.
fn without_each(claim: Claim<'_>, chosen: impl Fn(Description) -> bool) -> Vec<Option<Fault>> {
    let nop = claim.isa.describe(op::S_NOP).unwrap().encode(&[Operand::immediate(0)]).unwrap();
    let (mut verdicts, mut offset) = (Vec::new(), 0);
    while let Ok((instruction, length)) = claim.isa.decode(&claim.bytes[offset..]) {
        let mut bytes = claim.bytes.to_vec();
        bytes[offset..][..4].copy_from_slice(nop.bytes());
        if chosen(instruction.description) && bytes != claim.bytes {
            verdicts.push(verify(Claim { bytes: &bytes, ..claim }).err().map(|mismatch| mismatch.fault));
        }
        offset += length;
    }
    verdicts
}

#[test]
fn no_wait_can_go_missing_from_the_bytes() {
    for target in Target::amd_representatives() {
        let verdicts = with_claim(target, |claim| without_each(claim, |inst| inst.operation() == Operation::Wait));
        assert!(verdicts.len() > 3, "{}", target.name);
        assert!(verdicts.iter().all(|it| matches!(it, Some(Fault::Wait(_)))), "{}: {verdicts:?}", target.name);
    }
}

#[test]
fn a_missing_wait_is_found_even_if_the_encoder_was_given_none() {
    let verdict = with_claim(&GFX942, |claim| {
        use gpu_amdgpu::EditCode;
        use gpu_flow::{ControlFlow, EntityRef, Inst};
        let mut routine = claim.routine.clone();
        let mut insts = (0..routine.function.num_insts()).map(Inst::new);
        let wait = insts.find(|&inst| routine.function.description(inst).operation() == Operation::Wait).unwrap();
        routine.function.replace(wait, claim.isa.describe(op::S_NOP).unwrap(), &[Operand::immediate(0)]);
        let bytes = gpu_amdgpu::backend::encode(&routine.function, claim.isa).unwrap().bytes;
        verify(Claim { routine: &routine, bytes: &bytes, ..claim })
    });
    assert!(matches!(verdict.unwrap_err().fault, Fault::Wait(_)));
}

#[test]
fn too_few_wait_states_in_the_bytes_are_found() {
    for target in [&GFX90A, &GFX942] {
        let verdicts = with_claim(target, |claim| without_each(claim, |inst| inst.opcode() == op::S_NOP));
        assert!(
            !verdicts.is_empty() && verdicts.iter().all(|it| matches!(it, Some(Fault::WaitStates(_)))),
            "{verdicts:?}"
        );
    }
}

#[test]
fn a_descriptor_that_provides_too_little_is_refused() {
    type Damage = fn(&mut Descriptor);
    let damages: [(&str, Damage); 7] = [
        ("the VGPRs", |it| (it.next_free_vgpr, it.accum_offset) = (4, it.accum_offset.min(4))),
        ("scratch memory", |it| it.private_segment_fixed_size -= 4),
        ("scratch memory", |it| it.enable_private_segment = false),
        ("LDS", |it| it.group_segment_fixed_size = 512),
        ("the arguments", |it| it.kernarg_size = 4),
        (".amdhsa_user_sgpr_kernarg_segment_ptr", |it| it.user_sgpr_kernarg_segment_ptr = false),
        (".amdhsa_float_denorm_mode_32", |it| it.float_denorm_mode_32 = 0),
    ];
    for target in Target::amd_representatives() {
        let verdicts = with_claim(target, move |claim| {
            let (bytes, metadata) = claim.header.unwrap();
            damages.map(|(_, damage)| {
                let mut descriptor = Descriptor::from_bytes(target, bytes).unwrap();
                damage(&mut descriptor);
                verify(Claim { header: Some((&descriptor.to_bytes(target).unwrap(), metadata)), ..claim })
            })
        });
        for (verdict, (subject, _)) in verdicts.into_iter().zip(damages) {
            assert_eq!(verdict.map_err(|it| it.fault), Err(Fault::Header(subject)), "{}", target.name);
        }
    }
}
