//! Keeps `llc`'s reading of MIR with debug information linear in time.
//!
//! MIR spells three things out in the IR's own syntax: debug expressions, constant pointers in memory operands, and
//! floating-point constants in debug values. For each of them the parser copies its table of all the module's
//! metadata. So the first two are defined once in the IR and referred to by name, and the third becomes an integer.

use std::collections::HashMap;
use std::fmt::Write;

use gpu_formats::mir::yaml_string;
use memchr::memmem;

use super::patches::{EmbeddedIr, Patch, apply, find, is_quoted, line, range_of};

/// Above the numbers that a module gives its own metadata.
const FIRST_EXPRESSION: usize = 2_000_000_000;

/// How the names of the IR values that stand for constant pointers start.
const POINTER: &str = "constant.pointer.";

/// The patches that leave nothing spelled out in `mir`, if it has debug information.
pub(crate) fn refer_by_name(mir: &str) -> Vec<Patch> {
    let has_debug_information = |embedded: &EmbeddedIr<'_>| embedded.ir.text().contains("!DICompileUnit(");
    let Some(embedded) = EmbeddedIr::of(mir).filter(has_debug_information) else { return Vec::new() };
    let mut patches = name_pointers(mir, &embedded);
    let (mut numbers, mut definitions) = (HashMap::new(), String::new());
    for at in find(mir, "!DIExpression(").filter(|&at| !is_quoted(mir, at)) {
        let line = line(mir, at);
        let Some((operations, _)) = mir[at + "!DIExpression(".len()..line.end].split_once(')') else { continue };
        let end = range_of(operations, mir).end + 1;
        let operations = match float_as_bits(&mir[line.start..at], operations) {
            Some((float, bits, operations)) => {
                patches.push((range_of(float, mir), bits.to_string()));
                operations
            }
            None => operations,
        };
        let next = FIRST_EXPRESSION + numbers.len();
        let number = numbers.entry(operations).or_insert_with(|| {
            let _ = writeln!(definitions, "!{next} = !DIExpression({operations})");
            next
        });
        patches.push((at..end, format!("!{number}")));
    }
    patches.push(embedded.append(&definitions));
    patches
}

/// For a debug value whose text up to its expression is `start`: its floating-point constant, the same as an integer,
/// and the operations that then describe the same value. DWARF holds either constant as its bits.
fn float_as_bits<'a>(start: &'a str, operations: &'a str) -> Option<(&'a str, i64, &'a str)> {
    let float = start.trim_start().strip_prefix("DBG_VALUE ")?.split_once(", $noreg, ")?.0;
    let (kind, digits) = float.split_once(' ')?;
    let hexadecimal = |prefix| u64::from_str_radix(digits.strip_prefix(prefix)?, 16).ok();
    let wide = || hexadecimal("0x").map(f64::from_bits).or_else(|| digits.parse().ok());
    let bits = match kind {
        "half" => hexadecimal("0xH")?,
        "bfloat" => hexadecimal("0xR")?,
        "float" => (wide().filter(|value| !value.is_nan())? as f32).to_bits().into(),
        "double" => wide()?.to_bits(),
        _ => return None,
    };
    // Clang names the address space that the variable had in memory. LLVM ignores that for a float, but would have
    // the debugger take an integer for an address.
    let space = operations.split_once(", DW_OP_swap, DW_OP_xderef");
    let space = space.filter(|(number, _)| number.starts_with("DW_OP_constu, ") && number.matches(',').count() == 1);
    let rest = space.map_or(operations, |(_, rest)| rest.trim_start_matches(", "));
    (rest.is_empty() || rest.starts_with("DW_OP_LLVM_fragment")).then_some((float, bits as i64, rest))
}

/// Gives each function of the IR a cast of each constant pointer that its memory operands name, which alias analysis
/// sees through, and has the operands name that.
fn name_pointers(mir: &str, embedded: &EmbeddedIr<'_>) -> Vec<Patch> {
    let (mut patches, mut count) = (Vec::new(), 0);
    let mut pointers = find(mir, "`ptr ").filter(|&at| !is_quoted(mir, at)).peekable();
    let mut starts = find(mir, "\nname:").peekable();
    while let Some(start) = starts.next() {
        let end = starts.peek().copied().unwrap_or(mir.len());
        let name = yaml_string(mir[line(mir, start + 1)]["name:".len()..].trim());
        let is_label = |line: &&str| line.split(';').next().is_some_and(|code| code.trim_end().ends_with(':'));
        let first = embedded.ir.function(&name).and_then(|function| function.body().find(|line| !is_label(line)));
        let (mut numbers, mut casts) = (HashMap::new(), String::new());
        while let Some(at) = pointers.next_if(|&at| at < end) {
            let Some((first, (pointer, _))) = first.zip(mir[at + 1..line(mir, at).end].split_once('`')) else {
                continue;
            };
            let number = numbers.entry(pointer).or_insert_with(|| {
                let space =
                    pointer.starts_with("ptr addrspace(").then(|| pointer.split_inclusive(')').next()).flatten();
                let indentation = &first[..first.len() - first.trim_start().len()];
                count += 1;
                let _ =
                    writeln!(casts, "{indentation}%{POINTER}{count} = bitcast {pointer} to {}", space.unwrap_or("ptr"));
                count
            });
            patches.push((at..at + pointer.len() + 2, format!("%ir.{POINTER}{number}")));
        }
        patches.extend(first.map(|first| range_of(first, mir).start).map(|at| (at..at, casts)));
    }
    patches
}

/// `mir`, which `llc` printed, with the pointers spelled out again. Wait insertion reads addresses from them.
pub(crate) fn restore_pointers(mir: &str) -> String {
    let (mut pointers, mut patches) = (HashMap::new(), Vec::new());
    for at in memmem::find_iter(mir.as_bytes(), POINTER) {
        let (line, rest) = (line(mir, at), &mir[at + POINTER.len()..]);
        let (number, rest) = rest.split_at(rest.bytes().take_while(u8::is_ascii_digit).count());
        if mir[line.start..at].trim_start() == "%" && rest.starts_with(" = bitcast ") {
            let cast = &mir[range_of(rest, mir).start + " = bitcast ".len()..line.end];
            pointers.extend(cast.rsplit_once(" to ").map(|(pointer, _)| (number, pointer)));
            patches.push((line.start..line.end + 1, String::new()));
        } else if let Some(pointer) = pointers.get(number).filter(|_| mir[..at].ends_with("%ir.")) {
            patches.push((at - "%ir.".len()..range_of(number, mir).end, format!("`{pointer}`")));
        }
    }
    apply(mir, patches)
}

#[cfg(test)]
mod tests {
    use super::{apply, refer_by_name, restore_pointers};

    fn module(ir: &str, code: &str) -> String {
        format!(
            "--- |\n  define void @f() {{\n  entry:\n    ret void\n  }}\n  !0 = !DICompileUnit()\n{ir}...\n---\nname: f\nbody: |\n{code}"
        )
    }

    fn named(mir: &str) -> String {
        apply(mir, refer_by_name(mir))
    }

    #[test]
    fn each_expression_is_defined_once() {
        let code = "  X !DIExpression()\n  X !DIExpression(DW_OP_deref)\n  X !DIExpression()\n";
        let definitions = "  !2000000000 = !DIExpression()\n  !2000000001 = !DIExpression(DW_OP_deref)\n";
        assert_eq!(
            named(&module("", code)),
            module(definitions, "  X !2000000000\n  X !2000000001\n  X !2000000000\n")
        );
    }

    #[test]
    fn a_float_becomes_its_bits() {
        let cases = [
            ("float 1.000000e+00", "DW_OP_constu, 5, DW_OP_swap, DW_OP_xderef", "1065353216", ""),
            ("float 0x3FB99999A0000000", "DW_OP_LLVM_fragment, 0, 32", "1036831949", "DW_OP_LLVM_fragment, 0, 32"),
            ("double -2.000000e+00", "", "-4611686018427387904", ""),
            ("half 0xH3C00", "", "15360", ""),
            ("float 1.000000e+00", "DW_OP_neg", "float 1.000000e+00", "DW_OP_neg"),
        ];
        for (float, operations, bits, rest) in cases {
            let before = module("", &format!("  DBG_VALUE {float}, $noreg, !1, !DIExpression({operations})\n"));
            let definition = format!("  !2000000000 = !DIExpression({rest})\n");
            assert_eq!(named(&before), module(&definition, &format!("  DBG_VALUE {bits}, $noreg, !1, !2000000000\n")));
        }
    }

    #[test]
    fn constant_pointers_are_named_and_come_back() {
        let mir = module(
            "",
            "  X :: (load from `ptr addrspace(8) poison` + 4), (store into `ptr null`), (load from `ptr null`)\n",
        );
        let named = named(&mir);
        assert!(named.contains("    %constant.pointer.1 = bitcast ptr addrspace(8) poison to ptr addrspace(8)\n"));
        assert!(!named.contains('`') && named.matches("%ir.constant.pointer.2").count() == 2, "{named}");
        assert_eq!(restore_pointers(&named), mir);
    }
}
