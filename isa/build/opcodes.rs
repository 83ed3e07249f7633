//! Packs the opcodes, their rows and their mnemonics.

use crate::output::{Names, column, write, write_numbers, write_starts};
use crate::record::{NONE, OpcodeRecord, Row};
use crate::shared::Shared;
use crate::text::{lines, modes};

/// The files of opcodes. The common ones come first, so that a short run touches few pages.
const FILES: [&str; 7] = ["pseudo", "scalar", "vector", "memory", "dual", "dpp", "image"];

const SUFFIXES: [&str; 5] = ["_e64_dpp", "_e32", "_e64", "_dpp", "_sdwa"];

pub fn pack(shared: &Shared) {
    let (mut names, mut mnemonics) = (Names::default(), Names::default());
    let mut all: Vec<_> = FILES
        .iter()
        .flat_map(|file| lines(&format!("opcodes/{file}")))
        .map(|line| (names.add(line[0]), line))
        .collect();
    all.sort_by_key(|&(opcode, _)| opcode);

    let (mut opcodes, mut rows, mut mnemonic_rows) = (Vec::new(), Vec::new(), Vec::<Vec<u16>>::new());
    for (number, (opcode, line)) in all.iter().enumerate() {
        let [name, sets, mnemonic, operands, traits, latency, ref halves @ ..] = line[..] else {
            panic!("a bad opcode: {line:?}")
        };
        if number == 0 || all[number - 1].0 != *opcode {
            opcode_record(name, column(number), halves, &names).write(&mut opcodes);
        }
        let mnemonic = Some(mnemonic).filter(|&mnemonic| mnemonic != "-");
        let stem = mnemonic.and_then(|mnemonic| SUFFIXES.iter().find_map(|suffix| mnemonic.strip_suffix(suffix)));
        for spelling in mnemonic.into_iter().chain(stem) {
            let spelling = usize::from(mnemonics.add(spelling));
            mnemonic_rows.resize(mnemonics.list.len(), Vec::new());
            mnemonic_rows[spelling].push(column(number));
        }
        let modes = modes(sets);
        let row = Row {
            opcode: *opcode,
            modes: modes as u16,
            more_modes: (modes >> 16) as u16,
            mnemonic: mnemonic.map_or(NONE, |mnemonic| mnemonics.add(mnemonic)),
            operands: shared.operands[operands],
            traits: shared.traits[traits],
            latency: latency.parse().unwrap_or(NONE),
        };
        row.write(&mut rows);
    }
    // A last record marks where the rows of the last opcode end.
    opcode_record("", column(all.len()), &[], &names).write(&mut opcodes);

    names.write("opcode_names");
    mnemonics.write("mnemonics");
    write("opcodes", opcodes);
    write("rows", rows);
    write_numbers("mnemonic_rows", mnemonic_rows.iter().flatten());
    write_starts("mnemonic_rows", mnemonic_rows.iter().map(Vec::len));
    write("constants.rs", constants(&names));
}

/// LLVM derives the names of an opcode's other forms from its own, so they are found by name.
fn opcode_record(name: &str, first_row: u16, halves: &[&str], names: &Names) -> OpcodeRecord {
    let replaced = |old: &str, new: &str| names.find(&format!("{}{new}", name.strip_suffix(old)?));
    let first_of = |pairs: &[(&str, &str)]| {
        pairs.iter().find_map(|&(a, b)| replaced(a, b).or_else(|| replaced(b, a))).unwrap_or(NONE)
    };
    let half = |index: usize| halves.get(index).map_or(NONE, |half| names.find(half).expect("a half is an opcode"));
    OpcodeRecord {
        first_row,
        other_file: first_of(&[("_vgprcd_e64", "_e64"), ("_agpr", "")]),
        other_length: first_of(&[("_e32", "_e64")]),
        first_half: half(0),
        second_half: half(1),
    }
}

fn constants(names: &Names) -> String {
    let has_constant = |name: &str| {
        !(name.starts_with("IMAGE_") || name.starts_with("V_DUAL_") || name.contains("_dpp") && !name.ends_with("_dpp"))
    };
    let named = names.list.iter().enumerate().filter(|(_, name)| has_constant(name));
    named.map(|(number, name)| format!("pub const {name}: Opcode = Opcode({number});\n")).collect()
}
