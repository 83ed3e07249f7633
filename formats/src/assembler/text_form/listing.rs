//! Prints compiled functions as ordinary assembly.

use std::collections::BTreeSet;
use std::fmt::{self, Write};

use gpu_amdgpu::backend::Compiled;
use gpu_amdgpu::object::{Map, RelocationKind, Value, target_id};
use gpu_isa::{Flags, Instruction, OperandKind, Span};
use gpu_targets::Target;

/// The file that assembles to the same code object as one with functions in the text form. `rest` is its text without
/// those, `functions` are what they were compiled to, and `metadata` is that of all its kernels.
pub fn listing(rest: &str, functions: &[Compiled], metadata: &Map, target: &Target) -> impl fmt::Display {
    fmt::from_fn(move |f| {
        let starts_with = |line: &str, directive: &str| line.split_whitespace().next() == Some(directive);
        let rest = rest.trim_start_matches('\u{feff}');
        if !rest.lines().any(|line| starts_with(line, ".amdgcn_target")) {
            writeln!(f, "\t.amdgcn_target {:?}", target_id(target))?;
        }
        // A file has one block of metadata, and the text form leaves empty lines behind.
        let (mut is_metadata, mut follows_gap) = (false, false);
        for line in rest.lines() {
            is_metadata |= starts_with(line, ".amdgpu_metadata");
            let is_gap = line.trim().is_empty();
            let is_left_out = is_metadata || (is_gap && follows_gap);
            if !is_left_out {
                writeln!(f, "{line}")?;
            }
            follows_gap = is_gap;
            is_metadata &= !starts_with(line, ".end_amdgpu_metadata");
        }
        for (index, code) in functions.iter().enumerate() {
            function(f, code, &format!(".Lcompiled{index}_"))?;
        }
        if let Some(padding) = target.amd().map(|amd| amd.dispatch().padding) {
            let words = padding.lines * padding.line_bytes / 4;
            writeln!(f, "\t.text\n\t.p2alignl {}, {:#x}", padding.line_bytes.ilog2(), padding.word)?;
            writeln!(f, "\t.fill {words}, 4, {:#x}", padding.word)?;
        }
        f.write_str("\t.amdgpu_metadata\n---")?;
        entries(f, metadata, 0, true)?;
        f.write_str("\n...\n\t.end_amdgpu_metadata\n")
    })
}

/// `name`, in quotes unless it is an identifier.
fn symbol(name: &str) -> String {
    let is_plain = name.starts_with(|first: char| first.is_ascii_alphabetic() || first == '_')
        && name.bytes().all(|byte| byte.is_ascii_alphanumeric() || byte == b'_');
    if is_plain { name.to_owned() } else { format!("\"{}\"", name.replace('\\', "\\\\").replace('"', "\\\"")) }
}

/// `label` starts the names of the function's own labels.
fn function(f: &mut impl Write, code: &Compiled, label: &str) -> fmt::Result {
    let name = symbol(&code.name);
    let (visibility, align) = if code.kernel.is_some() { ("protected", 8) } else { ("hidden", 2) };
    writeln!(
        f,
        "\n\t.text\n\t.{visibility} {name}\n\t.globl {name}\n\t.p2align {align}\n\t.type {name},@function\n{name}:"
    )?;

    let mut end = 0;
    let instructions: Vec<_> = std::iter::from_fn(|| {
        let (instruction, length) = code.isa.decode(&code.bytes[end..]).ok()?;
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
    let mut relocations = code.relocations.iter().peekable();
    for (bytes, mut instruction) in instructions {
        if targets.contains(&bytes.start) {
            writeln!(f, "{label}{}:", bytes.start)?;
        }
        let reference = relocations.next_if(|relocation| relocation.offset < bytes.end as u64).map(|relocation| {
            let half = if relocation.kind == RelocationKind::Rel32Lo { "lo" } else { "hi" };
            format!("{}@rel32@{half}{:+}", symbol(&relocation.symbol), relocation.addend)
        });
        // Either is the last operand.
        let text = reference.or(target(bytes.end, &instruction).map(|to| format!("{label}{to}")));
        if let Some((text, last)) = text.as_ref().zip(instruction.operands.last_mut()) {
            last.kind = OperandKind::Text(Span::new(0, text.len()));
        }
        writeln!(f, "\t{}", instruction.display(text.as_deref().unwrap_or_default()))?;
    }
    writeln!(f, "{label}end:\n\t.size {name}, {label}end-{name}")?;
    let Some(kernel) = &code.kernel else { return Ok(()) };
    write!(f, "\t.section .rodata,\"a\",@progbits\n\t.p2align 6\n{}", kernel.descriptor.display(&code.target, &name))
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
