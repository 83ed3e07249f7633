//! Turns what opcodes share, such as lists of operands, into Rust source.

use std::collections::HashMap;

use crate::layouts::{self, Layout};
use crate::operand_sets;
use crate::output::{Names, column, write, write_lists};
use crate::text::{camel_case, lines, modes, variant};

/// The value of a row's column for each key of the shared files.
pub struct Shared {
    pub operands: HashMap<&'static str, u16>,
    pub operand_sets: HashMap<&'static str, u16>,
    pub traits: HashMap<&'static str, u16>,
    pub syntaxes: HashMap<&'static str, u16>,
    pub layouts: HashMap<&'static str, Layout>,
}

pub fn pack() -> Shared {
    let mut source = String::new();
    for class in lines("classes") {
        let [name, bits, alignment, limit, members] = class[..] else { panic!("a bad class: {class:?}") };
        let halves = bits.parse::<u16>().expect("a width") / 16;
        let fields = format!("halves: {halves}, vector_alignment: {alignment}, vector_limit: {limit}");
        let name = name.to_ascii_uppercase();
        source += &format!("const {name}: RegisterClass = RegisterClass {{ banks: {}, {fields} }};\n", banks(members));
    }
    let shared = Shared {
        operands: pack_operands(&mut source),
        operand_sets: operand_sets::pack(&mut source),
        traits: pack_traits(&mut source),
        syntaxes: pack_syntaxes(&mut source),
        layouts: layouts::pack(&mut source),
    };
    pack_constants(&mut source);
    write("shared.rs", source);
    shared
}

fn banks(list: &str) -> String {
    let members: Vec<_> = list.split(',').filter(|&bank| bank != "-").map(|bank| format!("Bank::{bank}")).collect();
    format!("Banks::of(&[{}])", members.join(", "))
}

fn pack_operands(source: &mut String) -> HashMap<&'static str, u16> {
    let (mut lists, mut keys) = (Vec::new(), HashMap::new());
    for line in lines("operands") {
        let has_lane_mask = line.iter().any(|word| word.contains('/'));
        keys.insert(line[0], column(lists.len() * 2 + usize::from(has_lane_mask)));
        for size in 0..=usize::from(has_lane_mask) {
            lists.push(line[1..].iter().map(|&word| (word, size * usize::from(word.contains('/')))).collect());
        }
    }
    *source += &write_lists("operands", "OperandInfo", &lists, |(word, size)| operand(word, size));
    keys
}

/// The expression for an operand. `size` is 1 to choose the class of a lane mask in wave64.
fn operand(word: &str, size: usize) -> String {
    let (is_def, is_early_clobber, is_lane_mask) = (word.starts_with('='), word.ends_with('!'), word.contains('/'));
    let word = word.trim_matches(['=', '!']);
    let (word, tied_to) = word.split_once('~').map_or((word, None), |(word, tie)| (word, tie.parse::<u8>().ok()));
    let parts: Vec<_> = word.split(':').collect();
    let class = parts.get(2).and_then(|classes| classes.split('/').nth(size));
    let class = class.map_or("RegisterClass::NONE".to_owned(), str::to_ascii_uppercase);
    let (role, constants) = (camel_case(parts[0]), constants(parts[1]));
    format!(
        "OperandInfo {{ role: Role::{role}, is_def: {is_def}, is_early_clobber: {is_early_clobber}, \
         is_lane_mask: {is_lane_mask}, tied_to: {tied_to:?}, class: {class}, constants: Constants::{constants} }}"
    )
}

/// The variant of `Constants` for one of LLVM's operand types.
fn constants(kind: &str) -> String {
    let with_format = |variant, format| format!("{variant}(NumberFormat::{})", camel_case(format));
    match kind.split_once('.').unwrap_or((kind, "")) {
        ("reg" | "sdwa_dst", _) => "None".to_owned(),
        ("imm", _) => "Field".to_owned(),
        ("src", format) => with_format("InlineOrLiteral", format),
        ("av64", _) => with_format("InlineOrLiteral", "i64"),
        ("inline" | "acc", format) => with_format("Inline", format),
        ("literal", format) => with_format("Literal", format),
        ("k16" | "k32" | "k64", _) => format!("Mandatory({})", &kind[1..]),
        _ => camel_case(kind),
    }
}

fn pack_traits(source: &mut String) -> HashMap<&'static str, u16> {
    let (mut all, mut keys, mut flag_names) = (Vec::new(), HashMap::new(), Names::default());
    for line in lines("traits") {
        let [key, kind, operation, exec, reads, writes, ref flags @ ..] = line[..] else {
            panic!("bad traits: {line:?}")
        };
        keys.insert(key, column(all.len()));
        let flags: Vec<_> = flags.iter().map(|flag| format!("F{}", flag_names.add(flag))).collect();
        let flags = if flags.is_empty() { "0".to_owned() } else { flags.join(" | ") };
        let hidden = format!("[{}, {}]", banks(reads), banks(writes));
        all.push(format!("Traits::new(Kind::{kind}, Operation::{operation}, ExecEffect::{exec}, {hidden}, {flags})"));
    }
    for (number, name) in flag_names.list.iter().enumerate() {
        *source += &format!("const F{number}: u128 = Flags::{name}.bits();\n");
    }
    *source += &format!("static TRAITS: [Traits; {}] = [{}];\n", all.len(), all.join(",\n"));
    keys
}

fn pack_syntaxes(source: &mut String) -> HashMap<&'static str, u16> {
    let (keys, lists): (Vec<_>, Vec<_>) = lines("syntaxes").map(|line| (line[0], line[1..].to_vec())).unzip();
    *source += &write_lists("pieces", "Piece", &lists, |word| variant("Piece", word));
    keys.into_iter().enumerate().map(|(number, key)| (key, column(number))).collect()
}

fn pack_constants(source: &mut String) {
    let (mut names, mut all) = (Names::default(), Vec::new());
    for line in lines("constants") {
        let [name, sets, value, usage] = line[..] else { panic!("a bad constant: {line:?}") };
        let (name, modes, is_printed) = (names.add(name), modes(sets), usage == "printed");
        all.push(format!("Constant {{ name: {name}, value: {value}, modes: {modes}, is_printed: {is_printed} }}"));
    }
    names.write("constant_names");
    *source += &format!("static CONSTANTS: [Constant; {}] = [{}];\n", all.len(), all.join(",\n"));
}
