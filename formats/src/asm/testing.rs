//! Random assembly, and what must hold for any text. [`trial`] is all that a fuzz target needs:
//!
//! ```
//! gpu_formats::asm::testing::trial(b"\0 ds_read_b32 v1, v0\n v_not_b32 v2, v1").unwrap();
//! ```

use gpu_flow::{ControlFlow, EntityRef, Inst};
use gpu_isa::Isa;
use gpu_targets::Target;
use gpu_targets::waits::Operation;
use gpu_waitcnt::{WaitFunction, WaitInserter, check};

use super::{Assembly, Header, Patch};

/// In each line, `#` stands for a digit from 0 to 3.
const COMMON: &[&str] = &[
    "v_not_b32 v#, v#",
    "v_add_f32 v#, s#, v# ; a comment",
    "s_mov_b32 s#, s#",
    "s_mov_b32 vcc_lo, s#",
    "s_nop #",
    "s_branch .L#",
    "s_cbranch_scc1 .L#",
    "s_cbranch_vccz .L#",
    "s_endpgm",
    "s_getpc_b64 s[2:3]",
    "s_add_u32 s2, s2, f#@rel32@lo+4",
    "s_swappc_b64 s[30:31], s[2:3]",
    "s_setpc_b64 s[30:31]",
    "; asyncmark",
    "; wait_asyncmark(#)",
];

/// Of these, a target gets those that it can assemble.
const PARTICULAR: &[&str] = &[
    "global_load_dword v#, v#, s[0:1]",
    "global_store_dword v#, v#, s[0:1]",
    "flat_load_dword v#, v[0:1]",
    "buffer_load_dword v#, s[0:3], 0 offen lds",
    "ds_read_b32 v#, v#",
    "ds_write_b32 v#, v# gds",
    "s_load_dword s#, s[0:1], 0",
    "scratch_store_b32 off, v#, off",
    "v_movrels_b32 v#, v#",
    "s_waitcnt vmcnt(#)",
    "s_waitcnt lgkmcnt(#)",
    "s_waitcnt_vscnt null, #",
    "s_clause 0x1\n\tglobal_load_dword v#, v#, s[0:1]\n\tglobal_load_dword v#, v#, s[0:1]",
    "s_clause 0x2\n\ts_load_dword s#, s[0:1], 0\n\ts_load_dword s#, s[2:3], 0\n\ts_load_dword s#, s[4:5], 0",
    "s_delay_alu instid0(VALU_DEP_1)",
    "s_wait_loadcnt #",
    "s_wait_dscnt #",
    "s_setreg_imm32_b32 hwreg(26, 0, 2), #",
    "s_sendmsg sendmsg(MSG_DEALLOC_VGPRS)",
    "s_set_vgpr_msb 0x4#",
    "s_wait_xcnt #",
    "global_load_async_to_lds_b32 v#, v#, s[0:1]",
    "s_wait_asynccnt #",
];

/// How the instructions start that a patch may add, change or remove.
const PATCHED: &[&str] =
    &["s_wait", "s_clause", "s_delay_alu", "s_nop", "s_mov_b64 vcc, vcc", "s_mov_b32 vcc_lo, vcc_lo"];

/// A function for `target` with any control flow, in which each byte of `choices` picks a line or a digit.
pub fn generate(target: &Target, choices: &[u8]) -> String {
    let isa = Isa::of(target);
    let assembles =
        |lines: &&str| lines.lines().all(|line| isa.is_some_and(|isa| isa.parse(&line.replace('#', "0")).is_ok()));
    let lines: Vec<_> = COMMON.iter().copied().chain(PARTICULAR.iter().copied().filter(assembles)).collect();
    let (mut choices, mut labels) = (choices.iter().map(|&choice| usize::from(choice)), 0..4);
    let mut text = "f0:\n".to_owned();
    while let Some(choice) = choices.next() {
        text.extend((choice >= 224).then(|| labels.next()).flatten().map(|label| format!(".L{label}:")));
        let digit = |letter| if letter == '#' { ['0', '1', '2', '3'][choices.next().unwrap_or(0) % 4] } else { letter };
        text.extend("\t".chars().chain(lines[choice % lines.len()].chars().map(digit)).chain(['\n']));
    }
    text.extend(labels.map(|label| format!(".L{label}:\n")));
    text + "\ts_endpgm\n"
}

/// The first byte picks a target, and whether the rest is text or goes to [`generate`]. Nothing may panic.
/// If the inserter takes the text, its patches must end, leave nothing for the checker to find, and keep
/// every instruction. Returns whether any wait was added.
pub fn trial(bytes: &[u8]) -> Result<bool, String> {
    let Some((&first, rest)) = bytes.split_first() else { return Ok(false) };
    let target = Target::amd_representatives().cycle().nth(usize::from(first % 128)).ok_or("there is no target")?;
    let input = if first < 128 { String::from_utf8_lossy(rest).into_owned() } else { generate(target, rest) };
    let _ = Header::of_text(&input);
    let (mut text, mut kept) = (input.clone(), None);
    for _ in 0..Patch::MOST_ROUNDS {
        let fail = |problem: &str| Err(format!("{problem} on {}:\n{input}\nbecame\n{text}", target.name));
        let Some((patch, is_clean, work)) = examine(&text, target) else {
            return if kept.is_none() { Ok(false) } else { fail("the patched text is refused") };
        };
        if *kept.get_or_insert_with(|| work.clone()) != work {
            return fail("an instruction changed");
        }
        if patch.is_empty() {
            return if is_clean { Ok(text != input) } else { fail("a hazard is left") };
        }
        text = patch.apply(&text);
    }
    Err(format!("the patches do not end on {}:\n{input}", target.name))
}

/// What `text` lacks, whether the checker finds no hazard, and the instructions that no patch may touch. None
/// if it is refused.
fn examine(text: &str, target: &'static Target) -> Option<(Patch, bool, Vec<String>)> {
    let assembly = Assembly::read(text, target).ok()?;
    let (mut patch, mut is_clean) = (Patch::default(), true);
    for function in assembly.functions() {
        is_clean &= check(target, &function).ok()?.iter().all(|finding| !finding.fault.is_proven());
        let _ = (function.has_far_branch(), function.oversized_waits().count());
        function.fixed_distance().is_none().then_some(())?;
        let jumps = |index| function.operation(Inst::new(index)) == Operation::IndirectJump;
        (!(0..function.num_insts()).any(jumps)).then_some(())?;
        patch.add_waits(&function, &WaitInserter::new(target).run(&function).ok()?, true);
    }
    // The functions would not do for this. They have a copy of a subroutine for each call.
    let written = assembly.listing.statements[..assembly.listing.written()].iter();
    let texts = written.map(|it| text[it.span.start as usize..it.span.end as usize].to_ascii_lowercase());
    let work = texts.filter(|text| !PATCHED.iter().any(|start| text.starts_with(start)));
    (!assembly.is_disassembly()).then(|| (patch, is_clean, work.collect()))
}
