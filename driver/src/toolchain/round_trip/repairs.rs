//! Makes the MIR that `llc` 22 prints readable by `llc` 22.

use std::collections::HashMap;
use std::ops::Range;

use gpu_flow::{ControlFlow, EntityRef, Inst};
use gpu_formats::mir::{Function, OperandFlags, yaml_string};

use super::patches::{Patch, apply, find, is_quoted, line, range_of};
use super::spelled_out;

/// `mir` without the names of blocks and stack objects that no parser can read. `llc` prints them without quotes,
/// whatever they hold.
pub(crate) fn drop_unreadable_names(mir: &str) -> String {
    let mut patches: Vec<_> = find(mir, "\n  bb.").filter_map(|at| drop_unreadable_block_name(mir, at + 6)).collect();
    patches.extend(find(mir, "\nstack:\n").flat_map(|at| drop_unreadable_object_names(mir, at)));
    apply(mir, patches)
}

/// `mir` as `llc`'s parser needs it.
pub(crate) fn for_llc(mir: &str) -> String {
    let mir = mir.trim_start_matches('\u{feff}');
    let mut patches = spelled_out::refer_by_name(mir);
    patches.extend(find(mir, "$vcc_lo").filter_map(|at| widen_implicit_vcc(mir, at)));
    patches.extend(find(mir, " mmra !").filter_map(|at| drop_mmra(mir, at)));
    patches.extend(find(mir, " <0x").filter_map(|at| drop_unnumbered_metadata(mir, at)));
    patches.extend(find(mir, "_GPR_IDX_B32_V").filter_map(|at| replace_undefined_index(mir, at)));
    apply(mir, patches)
}

/// `mir`, marked so that `llc` does not run its machine verifier on it, as plain `llc` does not. The parser runs the
/// verifier whatever the options say, except on a function whose selection failed; no later pass reads that mark.
pub(crate) fn unverified(mir: &str) -> String {
    let marks = find(mir, "\nfailedISel:").map(|at| (line(mir, at + 1), "failedISel: true".to_owned()));
    apply(mir, marks.collect())
}

/// LLVM's frame lowering reserves registers that it has marked `renamable`, which its verifier refuses after a
/// restart. No pass after wait insertion renames anything.
pub(crate) fn forbid_renaming(function: &mut Function<'_>) {
    for inst in (0..function.num_insts()).map(Inst::new) {
        function.operands_mut(inst).iter_mut().for_each(|operand| operand.flags.remove(OperandFlags::RENAMABLE));
    }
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
    let start = if mir[..at].ends_with(',') { at - 1 } else { at };
    (digits > 0 && !is_quoted(mir, at)).then(|| (start..at + 7 + digits, String::new()))
}

/// Metadata that selection made has no number, so it is printed as an address: `, !range <0x55d0>`. It only tells
/// later passes more about an access, and can go.
fn drop_unnumbered_metadata(mir: &str, at: usize) -> Option<Patch> {
    let line = line(mir, at);
    let start = line.start + mir[line.start..at].rfind(", ")?;
    let end = at + mir[at..line.end].find('>')? + 1;
    let kind = &mir[start + 2..at];
    let is_hint = kind == "mmra" || (kind.starts_with('!') && !kind.contains(' '));
    (is_hint && !is_quoted(mir, at)).then(|| (start..end, String::new()))
}

/// The expansion of an indexed move forgets that its index is `undef`, and so reads a register that holds nothing.
/// M0 is as good an undefined index, and always counts as defined.
fn replace_undefined_index(mir: &str, at: usize) -> Option<Patch> {
    let mut start = at;
    for operand in mir[at..line(mir, at).end].split_inclusive(',') {
        if operand.starts_with(" undef ") && (operand.contains("$sgpr") || operand.contains("$vcc")) {
            return (!is_quoted(mir, at)).then(|| (start..start + operand.len(), " $m0,".to_owned()));
        }
        start += operand.len();
    }
    None
}

fn is_readable(name: &str) -> bool {
    name.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"_-.$".contains(&byte))
}

/// `number` is where the block's number starts in its label.
fn drop_unreadable_block_name(mir: &str, number: usize) -> Option<Patch> {
    const ATTRIBUTES: [&str; 6] =
        ["align ", "machine-block-", "ir-block-", "landing-pad", "inlineasm-br", "call-frame"];
    let first_line = mir[number..line(mir, number).end].trim_end();
    let start = first_line.find(|c: char| !c.is_ascii_digit()).filter(|&end| first_line[end..].starts_with('.'))?;
    // A line break in the name continues the label on the next line, which is indented no further than a label is.
    let later_lines = mir[line(mir, number).end..].split('\n').skip(1);
    let continues = |line: &&str| line.starts_with("  ") && !line.starts_with("   ") && !line.starts_with("  bb.");
    let last_line = match first_line.contains(':') {
        true => first_line,
        false => later_lines.take_while(continues).find(|line| line.contains(':'))?,
    };
    let label = mir[number..range_of(last_line, mir).end].strip_suffix(':')?;
    let attributes = label.rfind(" (").filter(|&at| ATTRIBUTES.iter().any(|name| label[at + 2..].starts_with(name)));
    let end = attributes.unwrap_or(label.len());
    (!is_readable(&label[start..end])).then(|| (number + start..number + end, String::new()))
}

/// The patches for the function whose `stack:` list starts at `list`. An operand spells an object `%stack.ID.NAME`.
fn drop_unreadable_object_names(mir: &str, list: usize) -> Vec<Patch> {
    const OPERAND: &str = "%stack.";
    let function = &mir[list..mir[list..].find("\n...").map_or(mir.len(), |end| list + end)];
    let entries = &function[..function.find("\nbody:").unwrap_or(0)];
    let unreadable = |(at, opening): (usize, &str)| -> Option<(&str, Range<usize>)> {
        let (id, rest) = entries[at + opening.len()..].split_once(", name: ")?;
        let start = entries.len() - rest.len();
        let is_last_word = |&(end, _): &(usize, &str)| rest[end + 1..].trim_start().starts_with("type: ");
        let name = start..start + rest.match_indices(',').find(is_last_word)?.0;
        (id.parse::<u32>().is_ok() && !is_readable(&yaml_string(&entries[name.clone()]))).then_some((id, name))
    };
    let names: HashMap<_, _> = entries.match_indices("\n  - { id: ").filter_map(unreadable).collect();
    if names.is_empty() {
        return Vec::new();
    }
    let operand = |(at, _): (usize, &str)| {
        let (id, rest) = function[at + OPERAND.len()..].split_once('.')?;
        let name = yaml_string(&entries[names.get(id)?.clone()]).replace('\n', "\n  ");
        let start = list + function.len() - rest.len();
        rest.starts_with(&name).then(|| (start - 1..start + name.len(), String::new()))
    };
    let fields = names.values().map(|name| (list + name.start..list + name.end, "''".to_owned()));
    function.match_indices(OPERAND).filter_map(operand).chain(fields).collect()
}

#[cfg(test)]
mod tests {
    use super::{drop_unreadable_names, for_llc};

    fn repaired(lines: &str) -> String {
        let mir = for_llc(&drop_unreadable_names(&format!("---\nname: f\n{lines}\n")));
        mir["---\nname: f\n".len()..].trim_end().to_owned()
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
    fn metadata_without_a_number_goes() {
        assert_eq!(
            repaired("X :: (load (s32), !tbaa <0x1>, !range <0x2f>, addrspace 1)"),
            "X :: (load (s32), addrspace 1)"
        );
        assert_eq!(repaired("INLINEASM &\"a, !b <0x1>\", 1"), "INLINEASM &\"a, !b <0x1>\", 1");
    }

    #[test]
    fn block_names_go_only_if_the_parser_cannot_read_them() {
        assert_eq!(repaired("  bb.3.a b (align 16):"), "  bb.3 (align 16):");
        assert_eq!(repaired("  bb.3.f (x):"), "  bb.3:");
        assert_eq!(repaired("  bb.3.a\n  b:\n    X"), "  bb.3:\n    X");
        assert_eq!(repaired("  bb.3.for.body (align 16):"), "  bb.3.for.body (align 16):");
        assert_eq!(repaired("  bb.3.exit: ; done\n  bb.4:"), "  bb.3.exit: ; done\n  bb.4:");
        for kept in ["  bb.3.a: ; note: this\n    X\n  bb.4:", "  bb.3.a\n    X\n  bb.4:", "  bb.3.a: X\n  bb.4:"] {
            assert_eq!(repaired(kept), kept);
        }
        assert_eq!(repaired("  bb.3 (%ir-block.7):"), "  bb.3 (%ir-block.7):");
    }

    #[test]
    fn object_names_go_only_if_the_parser_cannot_read_them() {
        let function = |first: &str, operand: &str| {
            format!(
                "stack:\n  - {{ id: 0, name: {first}, \n      type: default }}\n  - {{ id: 1, name: c.d, type: default }}\n\
                 body: |\n    X {operand}, %stack.1.c.d"
            )
        };
        assert_eq!(repaired(&function("'a, ''b'", "%stack.0.a, 'b")), function("''", "%stack.0"));
    }
}
