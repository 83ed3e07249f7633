//! Prints the parts of a file of assembly: compiled code, data, descriptors and metadata. Both this assembler and
//! `llvm-mc` read the result.

use std::collections::BTreeSet;
use std::fmt::{self, Write};

use gpu_amdgpu::backend::Compiled;
use gpu_amdgpu::object::{Map, RelocationKind, Value};
use gpu_isa::{Flags, Instruction, OperandKind, Span};
use gpu_targets::Target;

/// `name`, in quotes unless it is an identifier.
pub fn symbol(name: &str) -> String {
    let is_plain = (name.starts_with(|first: char| first.is_ascii_alphabetic() || first == '_')
        || name.starts_with(".L"))
        && name.bytes().all(|byte| byte.is_ascii_alphanumeric() || matches!(byte, b'_' | b'.'));
    if is_plain { name.to_owned() } else { string(name).to_string() }
}

/// `text` in quotes.
pub fn string(text: &str) -> impl fmt::Display {
    fmt::from_fn(move |f| {
        f.write_char('"')?;
        text.chars().try_for_each(|character| match character {
            '"' | '\\' => write!(f, "\\{character}"),
            _ if character.is_ascii_control() => write!(f, "\\{:03o}", u32::from(character)),
            _ => f.write_char(character),
        })?;
        f.write_char('"')
    })
}

/// The expression for a relocation of code. `symbol` is spelled as by [`symbol`].
pub fn reference(symbol: &str, kind: RelocationKind, addend: i64) -> String {
    let specifier = match kind {
        RelocationKind::Abs32Lo => "@abs32@lo",
        RelocationKind::Abs32Hi => "@abs32@hi",
        RelocationKind::Abs64 => "@abs64",
        RelocationKind::Rel64 => "@rel64",
        RelocationKind::GotPcRel => "@gotpcrel",
        RelocationKind::GotPcRel32Lo => "@gotpcrel32@lo",
        RelocationKind::GotPcRel32Hi => "@gotpcrel32@hi",
        RelocationKind::Rel32Lo => "@rel32@lo",
        RelocationKind::Rel32Hi => "@rel32@hi",
        RelocationKind::Rel32 | RelocationKind::Abs32 | RelocationKind::Rel16 => "",
    };
    format!("{symbol}{specifier}{addend:+}")
}

/// The code of a compiled function.
#[derive(Clone, Copy, Debug)]
pub struct Body<'a> {
    /// The function.
    pub code: &'a Compiled,
    /// The [expression](reference()) for each of its relocations.
    pub references: &'a [String],
    /// Lines to print before the instructions at these offsets, which must not fall. Each has its line break.
    pub notes: &'a [(u32, String)],
}

impl Body<'_> {
    /// Writes it as instructions. `label` starts the names of the labels that its branches lead to.
    pub fn write_instructions(self, f: &mut impl Write, label: &str) -> fmt::Result {
        let mut end = 0;
        let instructions: Vec<_> = std::iter::from_fn(|| {
            let (instruction, length) = self.code.isa.decode(&self.code.bytes[end..]).ok()?;
            end += length;
            Some((end - length..end, instruction))
        })
        .collect();
        let target = |end: usize, instruction: &Instruction| {
            let words =
                instruction.operands.first().filter(|_| instruction.description.has(Flags::BRANCH))?.as_constant()?;
            end.checked_add_signed(4 * isize::from(words as i16))
        };
        let targets: BTreeSet<_> = instructions.iter().filter_map(|(bytes, it)| target(bytes.end, it)).collect();
        let mut references = self.code.relocations.iter().zip(self.references).peekable();
        let mut notes = self.notes.iter().peekable();
        for (bytes, mut instruction) in instructions {
            if targets.contains(&bytes.start) {
                writeln!(f, "{label}{}:", bytes.start)?;
            }
            while let Some((_, note)) = notes.next_if(|(offset, _)| *offset as usize <= bytes.start) {
                f.write_str(note)?;
            }
            let reference = references.next_if(|(relocation, _)| relocation.offset < bytes.end as u64);
            // Either is the last operand.
            let branch = target(bytes.end, &instruction).map(|to| format!("{label}{to}"));
            let text = reference.map(|(_, text)| text).or(branch.as_ref());
            if let Some((text, last)) = text.zip(instruction.operands.last_mut()) {
                last.kind = OperandKind::Text(Span::new(0, text.len()));
            }
            writeln!(f, "\t{}", instruction.display(text.map_or("", String::as_str)))?;
        }
        data(f, &self.code.bytes[end..])
    }

    /// Writes it as numbers, which are quicker to print and to assemble.
    pub fn write_words(self, f: &mut impl Write) -> fmt::Result {
        let (bytes, mut written) = (&self.code.bytes, 0);
        let mut references = self.code.relocations.iter().zip(self.references).peekable();
        for (offset, note) in self.notes.iter().chain([&(bytes.len() as u32, String::new())]) {
            while let Some((relocation, text)) = references.next_if(|(it, _)| it.offset < u64::from(*offset)) {
                let (start, size) = (relocation.offset as usize, relocation.kind.bytes());
                data(f, &bytes[written..start])?;
                writeln!(f, "\t{} {text}", if size == 8 { ".quad" } else { ".long" })?;
                written = start + size;
            }
            data(f, &bytes[written..*offset as usize])?;
            f.write_str(note)?;
            written = *offset as usize;
        }
        Ok(())
    }
}

/// Writes `bytes` as directives.
pub fn data(f: &mut impl Write, bytes: &[u8]) -> fmt::Result {
    let (words, rest) = bytes.as_chunks();
    for line in words.chunks(8) {
        // All of a module's code may come this way, and `write!` would take longer over it than encoding did.
        let mut text = [*b", 0x00000000"; 8];
        for (entry, &word) in text.iter_mut().zip(line) {
            let word = u32::from_le_bytes(word) as usize;
            (0..8).for_each(|digit| entry[11 - digit] = b"0123456789abcdef"[word >> (4 * digit) & 15]);
        }
        f.write_str("\t.long")?;
        f.write_str(str::from_utf8(&text[..line.len()].as_flattened()[1..]).map_err(|_| fmt::Error)?)?;
        f.write_char('\n')?;
    }
    rest.iter().try_for_each(|byte| writeln!(f, "\t.byte {byte:#x}"))
}

/// Writes the descriptor of `code` into `.rodata`, if it is a kernel. `name` is spelled as by [`symbol`].
pub fn descriptor(f: &mut impl Write, code: &Compiled, name: &str) -> fmt::Result {
    let Some(kernel) = &code.kernel else { return Ok(()) };
    write!(f, "\t.section .rodata,\"a\",@progbits\n\t.p2align 6\n{}", kernel.descriptor.display(&code.target, name))
}

/// Writes what the hardware may fetch after the last function.
pub fn padding(f: &mut impl Write, target: &Target) -> fmt::Result {
    let Some(padding) = target.amd().map(|amd| amd.dispatch().padding) else { return Ok(()) };
    writeln!(f, "\t.p2alignl {}, {:#x}", padding.line_bytes.ilog2(), padding.word)?;
    writeln!(f, "\t.fill {}, 4, {:#x}", padding.lines * padding.line_bytes / 4, padding.word)
}

/// Writes the block `.amdgpu_metadata`.
pub fn metadata(f: &mut impl Write, metadata: &Map) -> fmt::Result {
    f.write_str("\t.amdgpu_metadata\n---")?;
    entries(f, metadata, 0, true)?;
    f.write_str("\n...\n\t.end_amdgpu_metadata\n")
}

/// Writes a map as YAML. Unless `starts_line`, its first entry follows the dash of a list.
fn entries(f: &mut impl Write, map: &Map, indent: usize, starts_line: bool) -> fmt::Result {
    for (index, (key, value)) in map.iter().enumerate() {
        if starts_line || index > 0 {
            write!(f, "\n{:indent$}", "")?;
        }
        let is_plain = key.bytes().all(|byte| byte.is_ascii_alphanumeric() || matches!(byte, b'.' | b'_'));
        if is_plain { write!(f, "{key}:") } else { write!(f, "{key:?}:") }?;
        node(f, value, indent + 2)?;
    }
    Ok(())
}

/// Writes what follows a key or a dash.
fn node(f: &mut impl Write, value: &Value, indent: usize) -> fmt::Result {
    match value {
        Value::Nil => f.write_str(" !nil ''"),
        Value::Boolean(holds) => write!(f, " {holds}"),
        Value::Unsigned(number) => write!(f, " {number}"),
        Value::Negative(number) => write!(f, " {number}"),
        Value::Float(number) => write!(f, " {number:?}"),
        Value::String(text) => quoted(f, text),
        Value::Binary(bytes) => quoted(f, &String::from_utf8_lossy(bytes)),
        Value::Array(items) if items.is_empty() => f.write_str(" []"),
        Value::Map(map) if map.is_empty() => f.write_str(" {}"),
        Value::Map(map) => entries(f, map, indent, true),
        Value::Array(items) => items.iter().try_for_each(|item| {
            write!(f, "\n{:indent$}-", "")?;
            match item.as_map().filter(|map| !map.is_empty()) {
                Some(map) => f.write_char(' ').and_then(|()| entries(f, map, indent + 2, false)),
                None => node(f, item, indent + 2),
            }
        }),
    }
}

/// LLVM reads a word such as `1` or `y` as a number or a truth value even in quotes, unless it has the tag of a string.
fn quoted(f: &mut impl Write, text: &str) -> fmt::Result {
    let may_be_misread = text.len() <= "false".len() || !text.starts_with(|first: char| first.is_ascii_alphabetic());
    f.write_str(if may_be_misread { " !str \"" } else { " \"" })?;
    for character in text.chars() {
        match character {
            '"' | '\\' => write!(f, "\\{character}"),
            _ if character.is_control() => write!(f, "\\x{:02x}", u32::from(character)),
            _ => f.write_char(character),
        }?;
    }
    f.write_char('"')
}
