//! Reads the files of the table.

use gpu_targets::amd::InstructionSet;

use crate::record::mode_index;

/// The lines of `table/NAME.txt` as words, without the comments.
pub fn lines(name: &str) -> impl Iterator<Item = Vec<&'static str>> + use<> {
    let path = format!("table/{name}.txt");
    let text: &str = std::fs::read_to_string(&path).unwrap_or_else(|error| panic!("{path}: {error}")).leak();
    text.lines().filter(|line| !line.starts_with('#')).map(|line| line.split_ascii_whitespace().collect())
}

/// A bit for each mode in a list such as `gfx942..gfx950,gfx1100/32`.
pub fn modes(list: &str) -> u32 {
    let position = |name| InstructionSet::ALL.iter().position(|set| set.llvm_name() == name).expect("a known set");
    let mut modes = 0;
    for item in list.split(',') {
        let (sets, size) = item.split_once('/').unwrap_or((item, ""));
        let (first, last) = sets.split_once("..").unwrap_or((sets, sets));
        for &set in &InstructionSet::ALL[position(first)..=position(last)] {
            modes |=
                u32::from(size != "64") << mode_index(set, false) | u32::from(size != "32") << mode_index(set, true);
        }
    }
    modes
}

/// Turns `src0_modifiers` into `Src0Modifiers`.
pub fn camel_case(name: &str) -> String {
    name.split('_').map(|word| word[..1].to_ascii_uppercase() + &word[1..]).collect()
}

/// Turns `same_as(0)` into `Codec::SameAs(0)`, given the name of the enum.
pub fn variant(of: &str, word: &str) -> String {
    let (name, arguments) = word.split_at(word.find('(').unwrap_or(word.len()));
    format!("{of}::{}{arguments}", camel_case(name))
}
