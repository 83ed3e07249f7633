//! The wait tables: classification in both spellings, and encodings against LLVM's assembler.

use std::fmt::Write as _;
use std::io::Write as _;
use std::process::{Command, Stdio};

use gpu_targets::waits::Operation::*;
use gpu_targets::waits::{Counter, Operation, Syntax, Wait as Counts, WaitModel, WaitOpcode};
use gpu_targets::{DG2, GFX950, GFX1201, Target};

fn model(target: &Target) -> &'static WaitModel {
    target.dependencies.counters().unwrap()
}

fn encoded(target: &Target, wait: Counts) -> Vec<(&'static str, u16)> {
    model(target).encode(wait).map(|(opcode, immediate)| (opcode.mnemonic, immediate)).collect()
}

#[test]
fn both_spellings_of_an_instruction_get_the_same_answer() {
    let pairs = [
        ("GLOBAL_LOAD_DWORD_SADDR", "global_load_b32", GlobalLoad),
        ("GLOBAL_LOAD_LDS_DWORDX4", "global_load_lds_dwordx4", LdsCopy),
        ("GLOBAL_LOAD_ASYNC_TO_LDS_B128", "global_load_async_to_lds_b128", AsyncLoad),
        ("CLUSTER_LOAD_ASYNC_TO_LDS_B32", "cluster_load_async_to_lds_b32", ClusterAsyncLoad),
        ("GLOBAL_ATOMIC_ADD", "global_atomic_add_u32", GlobalAtomic),
        ("SCRATCH_STORE_DWORD_ST", "scratch_store_b32", ScratchStore),
        ("TBUFFER_LOAD_FORMAT_X_OFFEN", "tbuffer_load_format_x", BufferLoad),
        ("BUFFER_WBL2", "buffer_wbl2", WriteBack),
        ("DS_READ2ST64_B32_gfx9", "ds_load_2addr_stride64_b32", Lds),
        ("DS_BPERMUTE_B32", "ds_bpermute_b32", LaneShuffle),
        ("DS_ATOMIC_ASYNC_BARRIER_ARRIVE_B64", "ds_atomic_async_barrier_arrive_b64", AsyncLoad),
        ("IMAGE_MSAA_LOAD_V4_V3_gfx12", "image_msaa_load", Sample),
        ("IMAGE_ATOMIC_ADD_NORTN_V1_V1_gfx12", "image_atomic_add_uint", BufferAtomic),
        ("S_BUFFER_PREFETCH_DATA", "s_buffer_prefetch_data", ScalarPrefetch),
        ("S_BARRIER_SIGNAL_ISFIRST_IMM", "s_barrier_signal_isfirst", BarrierSignalFirst),
        ("S_WAITCNT_DEPCTR", "s_wait_alu", Wait),
        ("SI_CALL", "s_swappc_b64", Call),
        ("EXP_DONE", "export", ColorExport),
        ("V_EXP_F32_e32", "V_Exp_F32", Transcendental),
        ("V_LSHL_ADD_U32_e64", "v_lshl_add_u32", Valu),
        ("S_LSHL2_ADD_U32", "s_lshl2_add_u32", Salu),
    ];
    for (mir, assembly, operation) in pairs {
        assert_eq!(Operation::of(mir, Syntax::Mir), operation, "{mir}");
        assert_eq!(Operation::of(assembly, Syntax::Assembly), operation, "{assembly}");
    }
}

#[test]
fn indexed_registers_are_opaque_in_assembly_only() {
    assert_eq!(Operation::of("v_movrels_b32", Syntax::Assembly), Indexed);
    assert_eq!(Operation::of("V_MOVRELS_B32_e32", Syntax::Mir), Valu);
}

#[test]
fn names_outside_the_table_are_unknown_and_not_alu() {
    let long = "v_add".repeat(100);
    for name in [
        "",
        "v_",
        "v_frobnicate_b32",
        "s_frobnicate",
        "ds_frobnicate",
        "global_frobnicate",
        "SI_SPILL_V32_SAVE",
        "é",
        &long,
    ] {
        assert_eq!(Operation::of(name, Syntax::Mir), Unknown, "{name}");
    }
}

#[test]
fn vmcnt_is_split_around_the_other_fields() {
    let waits =
        [(Counter::Vm, 0, 0x0F70), (Counter::Vm, 62, 0xCF7E), (Counter::Vm, 17, 0x4F71), (Counter::Lgkm, 0, 0xC07F)];
    for (counter, count, immediate) in waits {
        assert_eq!(encoded(&GFX950, Counts::on(counter, count)), [("s_waitcnt", immediate)]);
    }
    assert!(model(&GFX950).decode(&model(&GFX950).opcodes[0], 0xCF7F).is_none());
}

#[test]
fn dscnt_pairs_with_loadcnt_or_else_with_storecnt() {
    let store_ds = Counts::on(Counter::Store, 2).and(Counter::Ds, 3);
    assert_eq!(encoded(&GFX1201, store_ds), [("s_wait_storecnt_dscnt", 0x0203)]);
    assert_eq!(
        encoded(&GFX1201, store_ds.and(Counter::Load, 1)),
        [("s_wait_loadcnt_dscnt", 0x0103), ("s_wait_storecnt", 2)]
    );
    assert_eq!(encoded(&GFX1201, Counts::on(Counter::Ds, 3)), [("s_wait_dscnt", 3)]);
}

#[test]
fn dg2_describes_its_scoreboard_and_has_no_counters() {
    assert!(DG2.dependencies.counters().is_none());
    assert!(DG2.dependencies.to_string().contains("16 tokens"));
}

/// Every value of every field of every wait instruction, with the other fields at 1.
fn every_wait(model: &WaitModel) -> impl Iterator<Item = (&'static WaitOpcode, Counts)> {
    model.opcodes.iter().flat_map(|opcode| opcode.fields.iter().map(move |field| (opcode, field))).flat_map(
        |(opcode, field)| {
            let others = opcode.fields.iter().filter(move |other| *other != field).map(|other| (other.counter, 1));
            (0..field.all_ones()).map(move |count| (opcode, others.clone().chain([(field.counter, count)]).collect()))
        },
    )
}

#[test]
fn every_wait_decodes_to_what_was_encoded() {
    for target in Target::amd_representatives() {
        for (opcode, wait) in every_wait(model(target)) {
            assert_eq!(model(target).decode(opcode, opcode.immediate(wait)), wait, "{}", opcode.mnemonic);
        }
    }
}

fn assemble(target: &Target, text: &str) -> Vec<u32> {
    let mut command = Command::new("llvm-mc-22");
    command.args(["-triple=amdgcn", "-show-encoding"]).arg(format!("-mcpu={}", target.name));
    let mut child = command.stdin(Stdio::piped()).stdout(Stdio::piped()).spawn().expect("llvm-mc-22 is installed");
    child.stdin.take().unwrap().write_all(text.as_bytes()).unwrap();
    let output = child.wait_with_output().unwrap();
    assert!(output.status.success());
    let word =
        |bytes: &str| bytes.rsplit(',').fold(0, |word, byte| word << 8 | u32::from_str_radix(&byte[2..4], 16).unwrap());
    String::from_utf8(output.stdout)
        .unwrap()
        .lines()
        .filter_map(|line| Some(word(line.split_once("encoding: [")?.1)))
        .collect()
}

#[test]
#[ignore = "needs llvm-mc-22"]
fn encodings_agree_with_llvm_mc() {
    for target in Target::amd_representatives() {
        let (mut text, mut expected) = (String::new(), Vec::new());
        for (opcode, wait) in every_wait(model(target)) {
            // Where assembly names its fields, LLVM packs them itself.
            let operands: String = match opcode.field_prefix {
                Some(prefix) => wait.iter().map(|(counter, count)| format!(" {prefix}{counter}({count})")).collect(),
                None if opcode.takes_register() => format!(" null, {}", opcode.immediate(wait)),
                None => format!(" {}", opcode.immediate(wait)),
            };
            writeln!(text, "{}{operands}", opcode.mnemonic).unwrap();
            expected.push(u32::from(opcode.encoding) << 16 | u32::from(opcode.immediate(wait)));
        }
        for opcode in model(target).opcodes.iter().filter(|opcode| opcode.fields.is_empty() && opcode.other_bits == 0) {
            writeln!(text, "{}{}", opcode.mnemonic, if opcode.mnemonic == "s_waitcnt" { " 0" } else { "" }).unwrap();
            expected.push(u32::from(opcode.encoding) << 16);
        }
        let found = assemble(target, &text);
        assert_eq!(found.len(), expected.len());
        for ((line, found), expected) in text.lines().zip(found).zip(expected) {
            assert_eq!(found, expected, "{}: {line}", target.name);
        }
    }
}
