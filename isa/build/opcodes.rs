//! Packs the opcodes, their rows and their mnemonics.

use gpu_targets::amd::InstructionSet;

use crate::output::{Names, column, write, write_numbers, write_starts};
use crate::record::{MnemonicRow, NONE, OpcodeRecord, Row, RowHead, Suffix, without_suffix};
use crate::shared::Shared;
use crate::text::{lines, modes};
use crate::tree::{self, Pattern};

/// The files of opcodes. The common ones come first, so that a short run touches few pages.
const FILES: [&str; 7] = ["pseudo", "scalar", "vector", "memory", "dual", "dpp", "image"];

/// The rows that the parser tries for each mnemonic.
#[derive(Default)]
struct Mnemonics {
    names: Names,
    rows: Vec<Vec<Candidate>>,
}

/// The key that orders the rows of a mnemonic, then a row's number, its modes, and the mnemonics of its two halves.
type Candidate = ((bool, u8, &'static str), u16, u32, [u16; 2]);

impl Mnemonics {
    fn add(&mut self, name: &'static str) -> usize {
        let number = self.names.add(name);
        self.rows.resize(self.names.list.len(), Vec::new());
        number.into()
    }

    /// Adds the other spellings, and writes all.
    fn write(mut self) {
        self.rows.iter_mut().for_each(|rows| rows.sort_unstable());
        let own = self.rows.clone();
        for line in lines("aliases") {
            let [alias, sets, mnemonic] = line[..] else { panic!("a bad alias: {line:?}") };
            let (alias, mnemonic, sets) = (self.add(alias), self.add(mnemonic), modes(sets));
            self.rows[alias].extend(own[mnemonic].iter().filter(|&&(_, _, modes, _)| modes & sets != 0));
        }
        self.names.write("mnemonics");
        let mut bytes = Vec::new();
        for &(_, row, modes, [stem, second]) in self.rows.iter().flatten() {
            MnemonicRow { row, modes: modes as u16, more_modes: (modes >> 16) as u16, stem, second }.write(&mut bytes);
        }
        write("mnemonic_rows", bytes);
        write_starts("mnemonic_rows", self.rows.iter().map(Vec::len));
    }
}

pub fn pack(shared: &Shared) {
    let mut names = Names::default();
    let mut all: Vec<_> = FILES
        .iter()
        .flat_map(|file| lines(&format!("opcodes/{file}")))
        .map(|line| (names.add(line[0]), line))
        .collect();
    all.sort_by_key(|(opcode, line)| (*opcode, line.last() == Some(&"other")));

    let (mut opcodes, mut rows, mut mnemonics, mut patterns) =
        (Vec::new(), Vec::new(), Mnemonics::default(), Vec::new());
    let (mut duals, mut heads) = (Vec::new(), Vec::new());
    let mut rows_by_mode = vec![vec![NONE; names.list.len()]; 2 * InstructionSet::ALL.len()];
    for (number, (opcode, line)) in all.iter().enumerate() {
        let [name, sets, operands, traits, latency, relatives, ref encoding @ ..] = line[..] else {
            panic!("a bad opcode: {line:?}")
        };
        if number == 0 || all[number - 1].0 != *opcode {
            let record = opcode_record(name, relatives, &names);
            record.write(&mut opcodes);
            duals.extend(name.starts_with("V_DUAL_").then_some([record.first_half, record.second_half, *opcode]));
        }
        let modes = modes(sets);
        for (mode, rows) in rows_by_mode.iter_mut().enumerate() {
            // A second encoding comes after the first, and no opcode leads to it.
            if modes >> mode & 1 == 1 && rows[usize::from(*opcode)] == NONE {
                rows[usize::from(*opcode)] = column(number);
            }
        }
        RowHead { opcode: *opcode, traits: shared.traits[traits], operand_sets: shared.operand_sets[operands] }
            .write(&mut heads);
        let mut row = Row {
            operands: shared.operands[operands],
            latency: latency.parse().unwrap_or(NONE),
            mnemonic: NONE,
            syntax: NONE,
            layout: NONE,
            first_word_low: 0,
            first_word_high: 0,
            is_second_encoding: 0,
        };
        if let [mnemonic, syntax, layout, first_word, rank] = *encoding {
            let (layout, first_word) = (&shared.layouts[layout], u32::from_str_radix(first_word, 16).expect("a word"));
            (row.mnemonic, row.syntax) = (column(mnemonics.add(mnemonic)), shared.syntaxes[syntax]);
            (row.layout, row.is_second_encoding) = (layout.number, u16::from(rank == "other"));
            (row.first_word_low, row.first_word_high) = (first_word as u16, (first_word >> 16) as u16);
            if rank != "-" {
                let bits = (layout.later_words << 32 | u128::from(first_word)) & layout.fixed;
                patterns.push(Pattern {
                    row: column(number),
                    modes,
                    size: layout.size,
                    rank,
                    bits,
                    fixed: layout.fixed,
                });
            }
            if rank != "-" && rank != "other" {
                // As in llvm-mc, text without a suffix gets the shortest plain encoding that fits.
                let (first, second) = mnemonic.split_once("::").unzip();
                let (stem, suffix) = without_suffix(first.unwrap_or(mnemonic));
                let is_special = matches!(suffix, Suffix::Dpp | Suffix::E64Dpp | Suffix::Sdwa);
                let stem = mnemonics.add(stem);
                let halves = [column(stem), second.map_or(NONE, |second| column(mnemonics.add(second)))];
                mnemonics.rows[stem].push(((is_special, layout.size, rank), column(number), modes, halves));
            }
        }
        row.write(&mut rows);
    }

    names.write("opcode_names");
    write("opcodes", opcodes);
    write("rows", rows);
    write("row_heads", heads);
    write_numbers("rows_by_mode", rows_by_mode.iter().flatten());
    write("constants.rs", constants(&names));
    duals.sort_unstable();
    write_numbers("duals", duals.as_flattened());
    mnemonics.write();
    tree::write_trees(patterns);
}

/// LLVM derives the names of an opcode's other forms from its own, so they are found by name.
fn opcode_record(name: &str, relatives: &str, names: &Names) -> OpcodeRecord {
    let replaced = |old: &str, new: &str| names.find(&format!("{}{new}", name.strip_suffix(old)?));
    let first_of = |pairs: &[(&str, &str)]| {
        pairs.iter().find_map(|&(a, b)| replaced(a, b).or_else(|| replaced(b, a))).unwrap_or(NONE)
    };
    let half = |name| names.find(name).expect("a half is an opcode");
    let (first_half, second_half) = relatives.split_once(',').map_or((NONE, NONE), |(x, y)| (half(x), half(y)));
    OpcodeRecord {
        other_file: first_of(&[("_vgprcd_e64", "_e64"), ("_agpr", "")]),
        other_length: first_of(&[("_e32", "_e64")]),
        commuted: names.find(if relatives == "self" { name } else { relatives }).unwrap_or(NONE),
        first_half,
        second_half,
    }
}

fn constants(names: &Names) -> String {
    let has_constant = |name: &str| {
        !(name.starts_with("IMAGE_") || name.starts_with("V_DUAL_") || name.contains("_dpp") && !name.ends_with("_dpp"))
    };
    let named = names.list.iter().enumerate().filter(|(_, name)| has_constant(name));
    named.map(|(number, name)| format!("pub const {name}: Opcode = Opcode({number});\n")).collect()
}
