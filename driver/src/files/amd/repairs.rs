//! Makes the MIR that `llc` 22 prints readable by `llc` 22.

use std::ops::Range;

use gpu_flow::{ControlFlow, EntityRef, Inst};
use gpu_formats::mir::{Function, OperandFlags};
use memchr::memmem;

/// A replacement of some text.
pub(super) type Patch = (Range<usize>, String);

/// `text` with the patches, which must not overlap.
pub(super) fn apply(text: &str, mut patches: Vec<Patch>) -> String {
    patches.sort_by_key(|(range, _)| range.start);
    let mut patched = String::with_capacity(text.len() + 256);
    let mut copied = 0;
    for (range, replacement) in patches {
        patched.push_str(&text[copied..range.start]);
        patched.push_str(&replacement);
        copied = range.end;
    }
    patched + &text[copied..]
}

/// `mir` as `llc`'s parser needs it. The embedded IR is left alone.
pub(super) fn for_llc(mir: &str) -> String {
    let mir = mir.trim_start_matches('\u{feff}');
    let functions = memmem::find(mir.as_bytes(), b"\nname:").unwrap_or(0);
    let find =
        |needle: &'static str| memmem::find_iter(&mir.as_bytes()[functions..], needle).map(move |at| functions + at);
    let mut patches = Vec::new();
    patches.extend(find("$vcc_lo").filter_map(|at| widen_implicit_vcc(mir, at)));
    patches.extend(find(" mmra !").filter_map(|at| drop_mmra(mir, at)));
    patches.extend(find("\n  bb.").filter_map(|at| drop_unreadable_block_name(mir, at + 6)));
    // The index counts dead stack objects, which are not printed. Nothing needs it after frame lowering.
    patches.extend(find("\n  scavengeFI:").map(|at| (at + 1..line(mir, at + 1).end, String::new())));
    apply(mir, patches)
}

/// `llc` 22 moves a switch of VGPR banks in front of a barrier, and then one instruction further, which so gets
/// the wrong registers. This puts an instruction there that emits nothing.
pub(super) fn pin_bank_switches(mir: &str) -> String {
    let barriers = memmem::find_iter(mir.as_bytes(), " S_BARRIER").map(|at| (line(mir, at).start, at + 1));
    let opcodes = barriers.filter(|&(start, at)| mir[start..at].bytes().all(|byte| byte == b' '));
    apply(mir, opcodes.map(|(start, at)| (start..start, format!("{}SCHED_BARRIER 0\n", &mir[start..at]))).collect())
}

/// LLVM's frame lowering reserves registers that it has marked `renamable`, which its parser then refuses.
/// No pass after wait insertion renames anything.
pub(super) fn forbid_renaming(function: &mut Function<'_>) {
    for inst in (0..function.num_insts()).map(Inst::new) {
        function.operands_mut(inst).iter_mut().for_each(|operand| operand.flags.remove(OperandFlags::RENAMABLE));
    }
}

fn line(text: &str, at: usize) -> Range<usize> {
    text[..at].rfind('\n').map_or(0, |newline| newline + 1)..text[at..].find('\n').map_or(text.len(), |end| at + end)
}

/// In wave32 the printer writes an implicit `$vcc_lo`. The parser demands `$vcc`, and narrows it again
/// except in inline assembly.
fn widen_implicit_vcc(mir: &str, at: usize) -> Option<Patch> {
    let before = &mir[line(mir, at).start..at];
    let is_implicit = before.rsplit(',').next()?.split(' ').any(|word| matches!(word, "implicit" | "implicit-def"));
    (is_implicit && !before.contains("INLINEASM")).then(|| (at..at + "$vcc_lo".len(), "$vcc".to_owned()))
}

/// The parser does not know `mmra`. Only fences heed it, and those have been lowered by now.
fn drop_mmra(mir: &str, at: usize) -> Option<Patch> {
    let digits = mir[at + 7..].bytes().take_while(u8::is_ascii_digit).count();
    let is_quoted = mir[line(mir, at).start..at].matches('"').count() % 2 == 1;
    let start = if mir[..at].ends_with(',') { at - 1 } else { at };
    (digits > 0 && !is_quoted).then(|| (start..at + 7 + digits, String::new()))
}

/// A block's name is printed without quotes, whatever it holds. `number` is where the block's number starts.
fn drop_unreadable_block_name(mir: &str, number: usize) -> Option<Patch> {
    const ATTRIBUTES: [&str; 6] =
        ["align ", "machine-block-", "ir-block-", "landing-pad", "inlineasm-br", "call-frame"];
    let label = mir[number..line(mir, number).end].trim_end().strip_suffix(':')?;
    let start = label.find(|c: char| !c.is_ascii_digit()).filter(|&end| label[end..].starts_with('.'))?;
    let attributes = label.rfind(" (").filter(|&at| ATTRIBUTES.iter().any(|name| label[at + 2..].starts_with(name)));
    let end = attributes.unwrap_or(label.len());
    let is_readable = label[start..end].bytes().all(|byte| byte.is_ascii_alphanumeric() || b"_-.$".contains(&byte));
    (!is_readable).then(|| (number + start..number + end, String::new()))
}

#[cfg(test)]
mod tests {
    use super::for_llc;

    fn repaired(line: &str) -> String {
        for_llc(&format!("---\nname: f\n{line}\n"))["---\nname: f\n".len()..].trim_end().to_owned()
    }

    #[test]
    fn only_implicit_vcc_lo_outside_inline_assembly_is_widened() {
        assert_eq!(repaired("X $vcc_lo, implicit killed $vcc_lo"), "X $vcc_lo, implicit killed $vcc");
        assert_eq!(repaired("S_CBRANCH_VCCZ %bb.1, implicit-def $vcc_lo"), "S_CBRANCH_VCCZ %bb.1, implicit-def $vcc");
        assert_eq!(repaired("INLINEASM &\"\", implicit-def $vcc_lo"), "INLINEASM &\"\", implicit-def $vcc_lo");
    }

    #[test]
    fn mmra_goes_unless_it_is_in_a_string() {
        assert_eq!(repaired("ATOMIC_FENCE 5, 0, mmra !12, debug-location !3"), "ATOMIC_FENCE 5, 0, debug-location !3");
        assert_eq!(repaired("INLINEASM &\"; a, mmra !1\", 1"), "INLINEASM &\"; a, mmra !1\", 1");
    }

    #[test]
    fn block_names_go_only_if_the_parser_cannot_read_them() {
        assert_eq!(repaired("  bb.3.a b (align 16):"), "  bb.3 (align 16):");
        assert_eq!(repaired("  bb.3.f (x):"), "  bb.3:");
        assert_eq!(repaired("  bb.3.for.body (align 16):"), "  bb.3.for.body (align 16):");
        assert_eq!(repaired("  bb.3 (%ir-block.7):"), "  bb.3 (%ir-block.7):");
    }

    #[test]
    fn scavenger_slot_goes() {
        assert_eq!(repaired("  scavengeFI: '%stack.9'"), "");
    }
}
