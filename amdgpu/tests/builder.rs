//! What the builder accepts, what it refuses, and what the back end makes of it.

use gpu_amdgpu::backend::{Backend, Compiled, Error, Interface, Signature};
use gpu_amdgpu::kernel::{Arg, Argument, BuildError, Fence, Input, Kernel, Next, Result, Type, Value};
use gpu_amdgpu::object::{CodeObject, Data};
use gpu_isa::{Bank, Instruction, Opcode, PhysReg, Role, op};
use gpu_targets::{DG2, GFX90A, GFX942, GFX1100, GFX1201, Launch, Target};

/// A kernel with a pointer, and each lane's number and offset.
struct Start {
    k: Kernel,
    pointer: Value,
    id: Value,
    offset: Value,
}

fn start(target: &Target, launch: Launch) -> Start {
    let mut k = Kernel::new("test", target, launch);
    let (pointer, id) = (k.argument(Argument::Global), k.input(Input::LocalIdX));
    let offset = k.op(op::V_LSHLREV_B32_e64, (2, id)).unwrap();
    Start { k, pointer, id, offset }
}

/// Compiles a kernel that stores what `body` makes of the lane's number.
fn compile(target: &Target, body: impl FnOnce(&mut Kernel, Value) -> Result<Value>) -> Result<Compiled, Error> {
    let Start { mut k, pointer, id, offset } = start(target, Launch::workgroup(64));
    let result = body(&mut k, id)?;
    k.effect(op::GLOBAL_STORE_DWORD_SADDR, (offset, result, pointer))?;
    Backend::default().unscheduled().compile(k)
}

fn refusal(body: impl FnOnce(&mut Kernel, Value) -> Result<Value>) -> String {
    compile(&GFX1201, body).expect_err("it is refused").to_string()
}

fn decoded(code: &Compiled) -> Vec<Instruction> {
    let mut rest = &code.bytes[..];
    std::iter::from_fn(|| {
        let (instruction, length) = (!rest.is_empty()).then(|| code.isa.decode(rest).unwrap())?;
        rest = &rest[length..];
        Some(instruction)
    })
    .collect()
}

fn count(code: &Compiled, opcode: Opcode) -> usize {
    decoded(code).iter().filter(|instruction| instruction.description.opcode() == opcode).count()
}

#[test]
fn on_gfx90a_the_amount_of_a_wide_shift_is_not_in_the_last_vgpr() {
    for (target, vgprs) in [(&GFX90A, 17), (&GFX942, 16)] {
        let code = compile(target, |k, id| {
            let amount = k.op(op::V_AND_B32_e64, (31, id))?;
            k.pin(amount, PhysReg::new(Bank::Vgpr, 15, 1))?;
            let wide = k.vector(&[1, 2]);
            let shifted = k.op(op::V_LSHLREV_B64_e64, (amount, wide))?;
            k.op(op::V_XOR_B32_e64, (shifted.part(0, 1).unwrap(), shifted.part(1, 1).unwrap()))
        });
        assert_eq!(code.unwrap().usage.vgprs, vgprs);
    }
}

fn loads(k: &mut Kernel, offset: Value, pointer: Value, count: i64) -> Result<Vec<Value>> {
    (0..count).map(|n| k.op(op::GLOBAL_LOAD_DWORD_SADDR, (offset, pointer, Arg::offset(4 * (n % 256))))).collect()
}

fn stores(k: &mut Kernel, offset: Value, pointer: Value, values: &[Value]) -> Result<()> {
    values.iter().try_for_each(|&value| k.effect(op::GLOBAL_STORE_DWORD_SADDR, (offset, value, pointer)))
}

#[test]
fn a_wrong_operand_is_refused_with_what_was_expected() {
    let wide = refusal(|k, id| k.tuple(&[id, id]).and_then(|pair| k.op(op::V_ADD_F32_e64, (pair, id))));
    assert_eq!(wide, "`src0` of V_ADD_F32_e64 must be a value of 32 bits, but is a vector value of 64 bits");
    let file = refusal(|k, id| k.op(op::S_ADD_U32, (id, 1)));
    assert_eq!(file, "`src0` of S_ADD_U32 must be a scalar value of 32 bits, but is a vector value of 32 bits");
    let few = refusal(|k, id| k.op(op::V_DIV_FMAS_F32_e64, (id, id, id)));
    assert_eq!(few, "V_DIV_FMAS_F32_e64 takes 4 sources (src0, src1, src2, vcc), but was given 3");
    assert!(refusal(|k, id| k.op(op::DS_READ_B32_gfx9, (id, Arg::offset(1 << 16)))).contains("`offset`"));
    assert!(refusal(|k, id| k.op(op::V_NOT_B32_e64, (id, Arg::offset(4)))).contains("has no field `offset`"));
    assert!(refusal(|k, id| k.op(op::V_AND_B32_e64, (id.negated(), id))).contains("negated"));
    assert!(refusal(|k, id| k.op(op::V_MFMA_F32_4X4X1F32_e64, (id, id, 0))).contains("gfx1201 has no V_MFMA"));
    assert!(refusal(|k, id| k.op(op::V_CMPX_EQ_U32_nosdst_e64, (id, id))).contains("writes EXEC itself"));
}

#[test]
fn a_value_is_refused_where_it_does_not_exist() {
    let from_an_arm = refusal(|k, id| {
        let (mask, mut inner) = (k.op(op::V_CMP_LT_U32_e64, (id, 3))?, None);
        k.if_then(mask, |k| k.op(op::V_NOT_B32_e64, id).map(|value| inner = Some(value)))?;
        Ok(inner.unwrap())
    });
    assert!(from_an_arm.contains("not defined on every path"), "{from_an_arm}");

    let from_a_loop = refusal(|k, id| {
        let (zero, mut inner) = (k.scalar(&[0]), None);
        k.repeat([zero], |k, [trips]| {
            let trips = *inner.insert(k.op(op::S_ADD_U32, (trips, 1))?);
            Ok(Next::while_(k.op(op::V_CMP_LT_U32_e64, (trips, id))?, [trips]))
        })?;
        Ok(inner.unwrap())
    });
    assert!(from_a_loop.contains("leave at different times"), "{from_a_loop}");

    let foreign = start(&GFX1201, Launch::default()).id;
    assert!(refusal(|k, _| k.op(op::V_NOT_B32_e64, foreign)).contains("given to another"));
}

#[test]
fn control_flow_that_is_not_well_formed_is_refused() {
    assert!(refusal(|k, id| k.break_if(id, &[]).map(|()| id)).contains("inside `repeat`"));
    let out_of_an_arm = refusal(|k, id| {
        let (outside, mask) = (k.label(&[]), k.op(op::V_CMP_LT_U32_e64, (id, 3))?);
        k.if_then(mask, |k| k.jump(outside, &[])).map(|()| id)
    });
    assert!(out_of_an_arm.contains("only in the arm"));
    let unplaced = refusal(|k, id| {
        let (placed, never, condition) = (k.label(&[]), k.label(&[]), k.op(op::S_CMP_EQ_U32, (1, 1))?);
        k.branch(condition, (placed, &[]), (never, &[]))?;
        k.switch_to(placed).map(|_| id)
    });
    assert!(unplaced.contains("never placed"));
    assert_eq!(Kernel::new("k", &DG2, Launch::default()).finish().unwrap_err(), BuildError::Target("dg2"));
}

#[test]
fn sources_that_cannot_go_together_are_moved() {
    let three_scalars = |k: &mut Kernel, _| {
        let [a, b, c] = [(); 3].map(|()| k.argument(Argument::Value(4)));
        k.op(op::V_FMA_F32_e64, (a, b, c))
    };
    // CDNA reads one scalar register and no literal in this encoding, and RDNA two of either.
    let moved = |code: Compiled| {
        let halves = decoded(&code).into_iter().flat_map(|inst| inst.description.halves()).flatten();
        let paired = halves.filter(|&half| half == op::V_MOV_B32_e32).count();
        paired + count(&code, op::V_MOV_B32_e32) + 2 * count(&code, op::V_MOV_B64_e32)
    };
    assert_eq!(moved(compile(&GFX942, three_scalars).unwrap()), 2);
    assert_eq!(moved(compile(&GFX1201, three_scalars).unwrap()), 1);
    for target in Target::amd_representatives() {
        compile(target, |k, id| k.op(op::V_FMA_F32_e64, (1.5, 2.5, id))).unwrap();
        compile(target, |k, _| k.op(op::S_ADD_U32, (100_000, 200_000))).unwrap();
        compile(target, |k, id| {
            let [value, lane] = [(); 2].map(|()| k.argument(Argument::Value(4)));
            k.op(op::V_WRITELANE_B32, (value, lane, id))
        })
        .unwrap();
    }
}

#[test]
fn a_wide_integer_is_no_literal_if_its_extension_matters() {
    for (number, moves) in [(-1000, 2), (0x8000_0000_i64, 2), (1000, 0), (-1, 0)] {
        let code = compile(&GFX1100, |k, _| {
            let wide = k.argument(Argument::Value(8));
            Ok(k.op(op::S_AND_B64, (wide, number))?.part(1, 1).unwrap())
        });
        let code = code.unwrap();
        assert_eq!(count(&code, op::S_MOV_B32) + count(&code, op::S_MOVK_I32), moves, "{number}");
    }
}

#[test]
fn a_condition_takes_a_register_only_if_scc_changes_before_its_use() {
    let select = |clobbers: bool| {
        compile(&GFX1100, |k, _| {
            let n = k.argument(Argument::Value(4));
            let condition = k.op(op::S_CMP_LT_U32, (n, 5))?;
            let other = k.op(if clobbers { op::S_ADD_U32 } else { op::S_MUL_I32 }, (n, n))?;
            k.op(op::S_CSELECT_B32, (n, other, condition))
        })
    };
    assert_eq!([false, true].map(|clobbers| count(&select(clobbers).unwrap(), op::S_CSELECT_B32)), [1, 2]);
}

#[test]
fn the_arms_of_a_divergent_conditional_share_their_registers() {
    for target in Target::amd_representatives() {
        let Start { mut k, pointer, id, offset } = start(target, Launch::workgroup(64));
        let values = loads(&mut k, offset, pointer, 100).unwrap();
        let mask = k.op(op::V_CMP_LT_U32_e64, (id, 7)).unwrap();
        let arm = |opcode| {
            let values = &values;
            move |k: &mut Kernel| values.iter().map(|&value| k.op(opcode, (value, id))).collect::<Result<Vec<_>>>()
        };
        let merged = k.if_else(mask, arm(op::V_ADD_U32_e64), arm(op::V_XOR_B32_e64)).unwrap();
        stores(&mut k, offset, pointer, &merged).unwrap();
        let code = Backend::default().compile(k).unwrap();
        assert!(code.usage.vgprs + code.usage.agprs <= 108, "{}: {:?}", target.name, code.usage);
        assert_eq!((code.usage.scratch_bytes, code.allocation.moves), (0, 0), "{}", target.name);
    }
}

#[test]
fn a_loop_leaves_its_accumulator_in_place() {
    for target in Target::amd_representatives() {
        let code = compile(target, |k, id| {
            let (sum, trips) = (k.vector(&[0]), k.scalar(&[0]));
            let [sum, _] = k.repeat([sum, trips], |k, [sum, trips]| {
                let (sum, trips) = (k.op(op::V_FMAC_F32_e64, (id, id, sum))?, k.op(op::S_ADD_U32, (trips, 1))?);
                Ok(Next::while_(k.op(op::V_CMP_LT_U32_e64, (trips, id))?, [sum, trips]))
            })?;
            Ok(sum)
        });
        let code = code.unwrap();
        // The one move clears the sum, unless it is half of a pair.
        assert!(count(&code, op::V_MOV_B32_e32) <= 1 && count(&code, op::V_FMAC_F32_e32) == 1, "{}", target.name);
    }
}

#[test]
fn every_construct_compiles_on_every_target() {
    for &target in Target::all().iter().filter(|target| target.amd().is_some()) {
        let signature =
            Signature { parameters: vec![Type::Vector(1), Type::Scalar(1)], results: vec![Type::Vector(1)] };
        let (mut f, parameters) = Kernel::function("scale", target, Launch::workgroup(64), signature).unwrap();
        let array = f.private_array(64).unwrap();
        f.store_private(array, parameters[1], parameters[0]).unwrap();
        let result = f.load_private(array, 4, 1).unwrap();
        f.ret(&[result]).unwrap();
        let callee = Backend::default().compile(f).unwrap();

        let code = compile(target, |k, id| {
            let (table, group) = (k.address_of("table"), k.input(Input::GroupIdY));
            let entry = k.op(op::S_LOAD_DWORD_IMM, table)?;
            let lds = k.lds(256, 4)?;
            k.effect(op::DS_WRITE_B32_gfx9, (id, group, Arg::offset(lds.into())))?;
            k.barrier(Fence::workgroup());
            let [last] = k.repeat([id], |k, [x]| {
                let x = k.call(&callee, &[x, entry])?[0];
                let (is_small, is_odd) = (k.op(op::V_CMP_LT_U32_e64, (x, 9))?, k.op(op::V_CMP_EQ_U32_e64, (x, 1))?);
                k.if_else(
                    is_small,
                    |k| k.break_if(is_odd, &[x]).map(|()| []),
                    |k| k.continue_if(is_odd, &[id]).map(|()| []),
                )?;
                Ok(Next::always([k.op(op::DS_READ_B32_gfx9, x)?]))
            })?;
            Ok(last)
        });
        let code = code.unwrap_or_else(|error| panic!("{} wave{}: {error}", target.name, target.wave_size));
        assert!(code.usage.scratch_bytes >= 64 && code.usage.lds_bytes == 256);
        let table = Data { name: "table".into(), bytes: vec![8, 0, 0, 0], align: 4, ..Data::default() };
        CodeObject::new(target).add(&code).add(&callee).add_data(&table).finish().unwrap();
    }
}

#[test]
fn spills_reach_past_any_immediate_offset() {
    for target in [&GFX90A, &GFX942, &GFX1100] {
        let Start { mut k, pointer, offset, .. } = start(target, Launch { vgprs: Some(24), ..Launch::default() });
        k.private_array(20_000).unwrap();
        let values = loads(&mut k, offset, pointer, 200).unwrap();
        stores(&mut k, offset, pointer, &values).unwrap();
        let code = Backend::default().compile(k).unwrap();
        assert!(code.usage.vgpr_spills > 0 && code.usage.scratch_bytes > 20_000, "{}", target.name);
    }
}

#[test]
fn a_branch_reaches_across_any_distance() {
    let code = compile(&GFX942, |k, id| {
        let [result] = k.repeat([id], |k, [mut x]| {
            let mask = k.op(op::V_CMP_LT_U32_e64, (x, 7))?;
            let long =
                |k: &mut Kernel| (0..40_000).try_fold(x, |x, _| k.op(op::V_ADD3_U32_e64, (x, x, x))).map(|x| [x]);
            [x] = k.if_else(mask, long, |_| Ok([id]))?;
            Ok(Next::while_(k.op(op::V_CMP_NE_U32_e64, (x, 0))?, [x]))
        })?;
        Ok(result)
    });
    let code = code.unwrap();
    let at = |offset: usize| code.isa.decode(&code.bytes[offset..]).unwrap();
    // Where the branch at `offset` leads, through any islands.
    let follow = |mut offset: usize| loop {
        let words = at(offset).0.operands[0].as_constant().unwrap() as i16;
        offset = offset.checked_add_signed(4 + 4 * isize::from(words)).unwrap();
        if at(offset).0.description.opcode() != op::S_BRANCH {
            break offset;
        }
    };
    let offsets = || {
        std::iter::successors(Some(0), |&offset| Some(offset + at(offset).1).filter(|&next| next < code.bytes.len()))
    };
    let first = |opcode| offsets().find(|&offset| at(offset).0.description.opcode() == opcode).unwrap();
    assert_eq!(follow(first(op::S_CBRANCH_EXECZ)), first(op::S_ANDN2_SAVEEXEC_B64));
    assert!(first(op::S_ANDN2_SAVEEXEC_B64) > 300_000);
    assert_eq!(follow(first(op::S_CBRANCH_EXECNZ)), first(op::V_CMP_GT_U32_e32));
}

#[test]
fn a_pinned_value_lies_where_it_was_asked_to() {
    let v40 = PhysReg::new(Bank::Vgpr, 40, 1);
    let code =
        compile(&GFX1201, |k, id| k.op(op::V_NOT_B32_e64, id).and_then(|value| k.pin(value, v40).map(|()| value)));
    let instructions = decoded(&code.unwrap());
    let not = instructions.iter().find(|instruction| instruction.description.opcode() == op::V_NOT_B32_e32).unwrap();
    assert_eq!(not.operand(Role::Vdst).unwrap().as_physical(), Some(v40));
}

#[test]
fn independent_instructions_are_paired() {
    let code = compile(&GFX1201, |k, id| {
        let other = k.input(Input::LaneId);
        let (a, b) = (k.op(op::V_MUL_F32_e64, (2.0, id))?, k.op(op::V_ADD_F32_e64, (1.0, other))?);
        k.op(op::V_ADD3_U32_e64, (a, b, id))
    });
    assert!(decoded(&code.unwrap()).iter().any(|instruction| instruction.description.has(gpu_isa::Flags::VOPD)));
}

#[test]
fn a_loop_leaves_the_accumulator_of_a_matrix_instruction_in_place() {
    for (target, opcode) in
        [(&GFX942, op::V_MFMA_F32_32X32X8F16_e64), (&GFX1201, op::V_WMMA_F32_16X16X16_F16_w32_threeaddr)]
    {
        let code = compile(target, |k, id| {
            let [(_, Type::Vector(factor)), _, (_, Type::Vector(sums))] = k.sources(opcode)?[..] else {
                unreachable!()
            };
            let (a, trips) = (k.tuple(&vec![id; factor.into()])?, k.argument(Argument::Value(4)));
            let zeros = k.vector(&vec![0; sums.into()]);
            let [sums, _] = k.repeat([zeros, trips], |k, [sums, trips]| {
                let next = [k.op(opcode, (a, a, sums))?, k.op(op::S_SUB_U32, (trips, 1))?];
                Ok(Next::while_(k.op(op::S_CMP_LG_U32, (next[1], 0))?, next))
            })?;
            Ok(sums.part(0, 1).unwrap())
        });
        let instructions = decoded(&code.unwrap());
        let product = instructions.iter().find(|it| it.description.has(gpu_isa::Flags::MATRIX)).unwrap();
        let [result, accumulator] = [Role::Vdst, Role::Src2].map(|role| product.operand(role).unwrap().kind);
        assert_eq!(result, accumulator, "{product}");
    }
}

#[test]
fn a_value_that_is_pinned_to_agprs_can_be_used_by_any_instruction() {
    let a3 = PhysReg::new(Bank::Agpr, 3, 1);
    let code = compile(&GFX942, |k, id| {
        let value = k.op(op::V_FMAC_F32_e64, (id, id, id))?;
        k.pin(value, a3)?;
        k.op(op::V_MUL_F32_e64, (value, value))
    });
    let writes =
        |instruction: &Instruction| instruction.operand(Role::Vdst).and_then(|it| it.as_physical()) == Some(a3);
    assert!(decoded(&code.unwrap()).iter().any(writes));
}

#[test]
fn an_indirect_call_provides_for_each_function_that_it_may_reach() {
    let callee = |name: &str, bytes| {
        let signature = Signature { parameters: vec![Type::Vector(1)], results: vec![Type::Vector(1)] };
        let (mut f, parameters) = Kernel::function(name, &GFX1201, Launch::workgroup(64), signature).unwrap();
        f.private_array(bytes).and_then(|_| f.ret(&parameters)).unwrap();
        Backend::default().compile(f).unwrap()
    };
    let (small, large) = (callee("small", 4), callee("large", 400));
    let code = compile(&GFX1201, |k, id| {
        let (a, b, n) = (k.address_of("small"), k.address_of("large"), k.argument(Argument::Value(4)));
        let is_zero = k.op(op::S_CMP_EQ_U32, (n, 0))?;
        let address = k.op(op::S_CSELECT_B64, (a, b, is_zero))?;
        Ok(k.call_indirect(address, &[&small, &large], &[id])?[0])
    });
    assert_eq!(code.unwrap().usage.scratch_bytes, 400);
    assert!(refusal(|k, id| k.call_indirect(id, &[&small], &[id]).map(|_| id)).contains("the address of a callee"));
}

#[test]
fn negative_zero_keeps_its_sign() {
    for (opcode, bits) in [(op::V_ADD_F32_e64, 0x8000_0000_u32), (op::V_PK_ADD_F16, 0x8000_8000)] {
        let bytes = |constant: Arg| compile(&GFX942, |k, id| k.op(opcode, (constant, id))).unwrap().code.bytes;
        assert_eq!(bytes((-0.0).into()), bytes(bits.into()), "{opcode}");
        assert_eq!(bytes(0.0.into()), bytes(0.into()), "{opcode}");
    }
}

#[test]
fn the_id_in_x_is_extracted_if_the_descriptor_packs_another_beside_it() {
    for dimension in [0, 1] {
        let code = compile(&GFX942, |k, id| {
            let Interface::Kernel { descriptor, .. } = &mut k.routine_mut().interface else { unreachable!() };
            descriptor.system_vgpr_workitem_id = dimension;
            Ok(id)
        });
        assert_eq!(count(&code.unwrap(), op::V_BFE_U32_e64), usize::from(dimension));
    }
}

#[test]
fn an_odd_pair_of_a_scalar_tuple_can_be_a_lane_mask() {
    let code = compile(&GFX942, |k, id| {
        let mask = k.argument(Argument::Value(16)).part(1, 2).unwrap();
        let [result] = k.if_else(mask, |k| Ok([k.op(op::V_NOT_B32_e64, id)?]), |_| Ok([id]))?;
        Ok(result)
    });
    assert_eq!(count(&code.unwrap(), op::V_NOT_B32_e32), 1);
}

#[test]
fn an_integer_that_does_not_fit_in_m0_is_refused() {
    let message = refusal(|k, id| k.effect(op::S_SENDMSG, 1_i64 << 32).map(|()| id));
    assert!(message.contains("a 32-bit integer"), "{message}");
}

#[test]
fn a_parameter_of_no_or_too_many_registers_is_refused_even_after_it_has_been_used() {
    for ty in [Type::Vector(0), Type::Vector(200)] {
        let message = refusal(|k, id| {
            let label = k.label(&[ty]);
            k.ret(&[])?;
            let parameter = k.switch_to(label)?[0];
            k.tuple(&[parameter.part(150, 1).unwrap_or(parameter), id]).map(|_| id)
        });
        assert_eq!(message, "a value has from 1 to 32 registers");
    }
}
