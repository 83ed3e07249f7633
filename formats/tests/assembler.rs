//! What the assembler refuses, and what it does that `llvm-mc` cannot show. The rest is compared with that program in
//! the workspace's own tests.

use gpu_amdgpu::object::{ObjectFile, link};
use gpu_formats::asm::{Assembly, Patch};
use gpu_formats::assembler::{Problem, Surroundings, assemble, assemble_in};
use gpu_targets::{GFX942, Target};

fn refusal(text: &str) -> String {
    let error = assemble(text, &GFX942).unwrap_err();
    format!("{}: {error}", error.line.unwrap())
}

fn code(text: &str) -> Vec<u32> {
    let assembled = assemble(text, &GFX942).unwrap();
    let bytes = link(assembled.target, assembled.version, vec![assembled.relocatable]).unwrap();
    let text = ObjectFile::parse(&bytes).unwrap().section_named(".text").unwrap();
    text.as_chunks().0.iter().map(|&word| u32::from_le_bytes(word)).collect()
}

/// A kernel of `body`, which starts on line 2, with 8 VGPRs, 8 AGPRs, 10 SGPRs and 100 bytes of LDS.
fn kernel(body: &str) -> String {
    format!(
        "k:\n{body}\ns_endpgm\n.rodata\n.amdhsa_kernel k\n.amdhsa_next_free_vgpr 16\n.amdhsa_accum_offset 8\n\
         .amdhsa_next_free_sgpr 10\n.amdhsa_group_segment_fixed_size 100\n.end_amdhsa_kernel\n"
    )
}

#[test]
fn an_error_says_its_line_and_its_cause() {
    let cases = [
        ("\n.word 1", "2: the directive `.word` is not known"),
        ("s_nop 0\nv_mov_b33 v0, 0", "2: at `v_mov_b33`: unknown mnemonic"),
        ("a:\n\na:", "3: `a` is already defined on line 1"),
        ("s_nop 0\ns_branch nowhere", "2: `nowhere` is not defined"),
        ("s_branch 1f", "1: `1f` is not defined"),
        (".data\n.quad .Lost", "2: `.Lost` is not defined in this file"),
        (".set a, b\n.set b, a + 1", "2: `b` is defined by means of itself"),
        (".byte 256", "1: 256 does not fit in 8 bits"),
        (".byte big\nbig = 300", "1: 300 does not fit in 8 bits"),
        (".long 1 / 0", "1: this divides by zero"),
        (".long alignto(1)", "1: expected another argument, but found `)`"),
        (".long 1\n.org 2", "2: the section already has 4 bytes, and cannot go back"),
        ("a:\n.data\n. = a + 4", "3: this is no place in the current section"),
        ("\n.error \"too wide\"", "2: too wide"),
        (".long 1 2", "1: expected the end of the line, but found `2`"),
        (".zero later\nlater = 4", "1: `later` must be defined before this"),
        (".bss\n.long 1", "2: the section `.bss` can hold only zeros"),
        (".ascii \"open", "1: this string has no closing quote"),
        (".long a@rel33", "1: `@rel33` is not a kind of relocation"),
        (".byte 0\ns_nop 0", "2: an instruction must start at a multiple of 4 bytes; put `.p2align 2` before it"),
        (".amdgcn_target \"amdgcn-amd-amdhsa--gfx90a\"", "1: this is code for gfx90a, but the target is gfx942"),
        ("\n.amdhsa_kernel k\n", "2: what starts here has no `.end_amdhsa_kernel`"),
        (
            ".amdhsa_kernel k\n.amdhsa_ieee 1\n.end_amdhsa_kernel",
            "2: `.amdhsa_ieee` is not a directive of a kernel descriptor",
        ),
        (".amdhsa_kernel k\n.end_amdhsa_kernel", "1: the kernel needs `.amdhsa_next_free_vgpr`"),
        ("\n.amdgpu_metadata\na: 1\na: 2\n.end_amdgpu_metadata", "4: `a` is given twice"),
        (".amdgpu_metadata\namdhsa.version: [1, 2]\n.end_amdgpu_metadata", "1: the metadata has no `amdhsa.kernels`"),
        ("s_nop 0\n.rept 2", "2: this directive must be expanded by llvm-mc"),
    ];
    for (text, expected) in cases {
        assert_eq!(refusal(text), expected);
    }
}

#[test]
fn a_kernel_may_use_only_what_its_descriptor_provides() {
    assemble(&kernel("v_accvgpr_write_b32 a7, v7\ns_mov_b32 s9, 0"), &GFX942).unwrap();
    let cases = [
        ("v_mov_b32 v16, 0", "2: this uses v16, which lies beyond `.amdhsa_next_free_vgpr`"),
        ("v_accvgpr_write_b32 a8, v0", "2: this uses a8, which lies beyond `.amdhsa_next_free_vgpr`"),
        ("v_accvgpr_write_b32 a0, v8", "2: this uses v8, which lies beyond `.amdhsa_accum_offset`"),
        ("s_nop 0\ns_mov_b64 s[10:11], 0", "3: this uses s11, which lies beyond `.amdhsa_next_free_sgpr`"),
        (
            "v_mov_b32 v0, tile@abs32@lo\n.amdgpu_lds tile, 101",
            "2: this uses LDS up to byte 101, which lies beyond `.amdhsa_group_segment_fixed_size`",
        ),
    ];
    for (body, expected) in cases {
        assert_eq!(refusal(&kernel(body)), format!("{expected} of the kernel `k`"));
    }
    assert!(refusal(&format!("s_nop 0\n{}", kernel(""))).starts_with("2: the kernel `k` must be aligned to 256 bytes"));
}

#[test]
fn a_kernel_that_the_metadata_lacks_draws_a_warning() {
    let warnings = assemble(&kernel(""), &GFX942).unwrap().warnings;
    assert_eq!(warnings, [(5, "the kernel `k` is not in `.amdgpu_metadata`, so HIP cannot launch it".to_owned())]);
}

#[test]
fn lds_symbols_follow_each_other_and_those_without_a_size_come_last() {
    let text = ".amdgpu_lds dynamic, 0, 64\n.amdgpu_lds a, 5\n.amdgpu_lds b, 8, 16\n.long a, b@abs32@lo + 1, dynamic";
    assert_eq!(code(text), [0, 17, 64]);
}

#[test]
fn a_number_that_is_set_later_becomes_a_literal() {
    assert_eq!(code("s_mov_b32 s0, later\nlater = 7")[1], 7);
}

#[test]
fn the_text_may_choose_a_setting_but_not_contradict_one() {
    let text = ".amdgcn_target \"amdgcn-amd-amdhsa--gfx942:xnack+\"";
    assert_eq!(assemble(text, &GFX942).unwrap().target.id().to_string(), "gfx942:xnack+");
    assert!(assemble(".amdgcn_target \"amdgpu9.42-amd-amdhsa-unknown-gfx942\"", &GFX942).is_ok());
    assert!(assemble(text, Target::find("gfx942:xnack-", None).unwrap()).is_err());
}

#[test]
fn every_branch_that_is_out_of_reach_is_reported() {
    let text = |words| format!("s_branch end\ns_branch end\n.fill {words}, 4, 0\nend:");
    assert_eq!(code(&text(32_766))[0] & 0xffff, 0x7fff);
    assert_eq!(assemble(&text(32_768), &GFX942).unwrap_err().problem, Problem::FarBranches(vec![1, 2]));
}

#[test]
fn long_chains_need_no_stack_and_deep_or_huge_input_is_refused() {
    let chain: String = (0..50_000).map(|link| format!("a{link} = a{} + 1\n", link + 1)).collect();
    assert_eq!(code(&format!("{chain}a50000 = 0\n.long a0, 0{}", "+1".repeat(50_000))), [50_000, 50_000]);
    assert!(refusal(&format!(".long {}", "(".repeat(50_000))).contains("nest"));
    assert!(refusal(&format!(".amdgpu_metadata\na: {}\n.end_amdgpu_metadata", "[".repeat(100))).contains("nest"));
    assert!(refusal(".fill 1 << 40, 8, 1").contains("256 MiB"));
}

#[test]
fn incbin_takes_a_part_of_a_file_and_reads_none_without_a_folder() {
    let folder = tempfile::tempdir().unwrap();
    std::fs::write(folder.path().join("blob.bin"), [1, 2, 3, 4, 5]).unwrap();
    let surroundings = Surroundings { folder: Some(folder.path()), known: None };
    let bytes = |text| {
        let assembled = assemble_in(text, &GFX942, surroundings).map_err(|error| error.to_string())?;
        Ok::<_, String>(assembled.relocatable.sections[0].bytes.to_vec())
    };
    assert_eq!(
        bytes(".incbin \"blob.bin\"\n.incbin \"blob.bin\", 3\n.incbin \"blob.bin\",, 1").unwrap(),
        [1, 2, 3, 4, 5, 4, 5, 1]
    );
    assert_eq!(bytes(".incbin \"blob.bin\", 1, 99").unwrap(), [2, 3, 4, 5]);
    assert_eq!(bytes(".incbin \"blob.bin\", 6").unwrap_err(), "`blob.bin` cannot be read: it has fewer than 6 bytes");
    assert_eq!(bytes(".incbin \"other.bin\"").unwrap_err(), "there is no file `other.bin`");
    assert_eq!(refusal(".incbin \"Cargo.toml\""), "1: `.incbin` reads a file, and the assembler was given no folder");
}

#[test]
fn instprefsize_counts_lines_of_128_bytes_up_to_what_the_field_holds() {
    let text = ".byte instprefsize(0), instprefsize(128), instprefsize(129), instprefsize(1 << 20)";
    for (target, most) in [("gfx1100", 63), ("gfx1201", 255)] {
        let assembled = assemble(text, Target::find(target, None).unwrap()).unwrap();
        assert_eq!(assembled.relocatable.sections[0].bytes[..], [0, 1, 2, most]);
    }
}

#[test]
fn instructions_stay_parsed_when_waits_are_added_before_them() {
    let text = "r = 4\r\nk: ds_read_b32 v[r], v0\r\nv_not_b32 v0, v[r]\r\nr = 6\r\nds_read_b32 v[r], v0\r\nv_not_b32 v0, v[r]\r\ns_endpgm";
    let assembly = Assembly::read_parsed(text, &GFX942, assemble(text, &GFX942).unwrap().parsed).unwrap();
    let (function, mut patch) = (assembly.functions().next().unwrap(), Patch::default());
    patch.add_waits(&function, &gpu_waitcnt::WaitInserter::new(&GFX942).run(&function).unwrap(), false);
    let (patched, parsed) = assembly.patched(patch);
    assert_eq!(patched, text.replace("v_not", "s_waitcnt lgkmcnt(0)\r\nv_not"));

    assert_eq!(Assembly::read(&patched, &GFX942).unwrap().first_symbolic_line(), Some(2));
    assert_eq!(Assembly::read_parsed(&patched, &GFX942, parsed.clone()).unwrap().first_symbolic_line(), None);
    let again = assemble_in(&patched, &GFX942, Surroundings { folder: None, known: Some(&parsed) }).unwrap();
    assert_eq!(again.relocatable.sections[0].bytes, assemble(&patched, &GFX942).unwrap().relocatable.sections[0].bytes);
}
