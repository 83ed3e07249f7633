//! Source lines from the directives `.file` and `.loc`.

use hashbrown::HashMap;

use super::Location;

/// The source location of the instruction on each of `lines` of the assembly `text`. Lines are counted from 1.
pub fn in_assembly(text: &str, lines: &[usize]) -> Vec<Option<Location>> {
    if memchr::memmem::find(text.as_bytes(), b".loc").is_none() {
        return vec![None; lines.len()];
    }
    let mut files: HashMap<u64, Vec<String>> = HashMap::new();
    // The file, line and column in force at each line that is asked for.
    let mut found: HashMap<usize, Option<[u64; 3]>> = lines.iter().map(|&line| (line, None)).collect();
    let mut current = None;
    for (index, line) in text.trim_start_matches('\u{feff}').lines().enumerate() {
        let line = line.trim_ascii_start();
        let (directive, rest) = line.split_once([' ', '\t']).unwrap_or((line, ""));
        let mut numbers = rest.split_ascii_whitespace().map_while(|word| word.parse::<u64>().ok());
        match directive {
            ".file" => files.extend(numbers.next().map(|number| (number, strings(rest)))),
            ".loc" => {
                current =
                    numbers.next().zip(numbers.next()).map(|(file, line)| [file, line, numbers.next().unwrap_or(0)])
            }
            // A location does not reach into the next function.
            ".size" | ".section" | ".text" | ".cfi_endproc" => current = None,
            _ => {}
        }
        if let Some(slot) = found.get_mut(&(index + 1)) {
            *slot = current;
        }
    }
    // From DWARF 5 on, file 0 names the compiler's working folder.
    let working_folder = files.get(&0).filter(|parts| parts.len() == 2).map(|parts| &parts[0]);
    let locate = |[file, line, column]: [u64; 3]| {
        Location::new(working_folder.filter(|_| file != 0).into_iter().chain(files.get(&file)?), line, column)
    };
    lines.iter().map(|line| found[line].and_then(locate)).collect()
}

/// The one or two quoted strings after the number of a `.file`. LLVM writes each byte outside ASCII in octal.
fn strings(arguments: &str) -> Vec<String> {
    let mut rest = arguments.trim_ascii_start().trim_start_matches(|c: char| c.is_ascii_digit()).as_bytes();
    let mut strings = Vec::new();
    while let Some(inside) = rest.trim_ascii_start().strip_prefix(b"\"").filter(|_| strings.len() < 2) {
        let mut bytes = Vec::new();
        rest = inside;
        loop {
            let (byte, tail) = match rest {
                [] => return strings,
                [b'"', tail @ ..] => break rest = tail,
                [b'\\', a @ b'0'..=b'3', b @ b'0'..=b'7', c @ b'0'..=b'7', tail @ ..] => {
                    ((a - b'0') << 6 | (b - b'0') << 3 | (c - b'0'), tail)
                }
                [b'\\', byte, tail @ ..] | [byte, tail @ ..] => (*byte, tail),
            };
            bytes.push(byte);
            rest = tail;
        }
        strings.push(String::from_utf8_lossy(&bytes).into_owned());
    }
    strings
}
