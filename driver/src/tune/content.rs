//! The digest of a kernel in LLVM IR or MIR.
//!
//! It covers the kernel's words, its attributes, and every function, variable and type that it reaches. It leaves
//! out what changes when the kernel does not: layout, comments, metadata, the numbers of attribute groups,
//! and the names of the functions and variables that the module defines.

use std::collections::{HashMap, HashSet};

use gpu_flow::{ControlFlow, EntityRef};
use gpu_formats::mir::{Function, Ir};
use gpu_problem_cache::Digest;

/// The definitions of a module, by `@name`, `#number` and `%name`, as words.
pub(super) struct Definitions<'a> {
    globals: HashMap<&'a str, Vec<&'a str>>,
    groups: HashMap<&'a str, Vec<&'a str>>,
    types: HashMap<&'a str, Vec<&'a str>>,
}

impl<'a> Definitions<'a> {
    pub fn of(ir: &Ir<'a>) -> Self {
        let mut definitions = Self { globals: HashMap::new(), groups: HashMap::new(), types: HashMap::new() };
        for line in ir.text().lines().map(str::trim_start).filter(|line| line.starts_with(['@', 'a']) || is_type(line))
        {
            let words: Vec<_> = words(line).collect();
            match words[..] {
                ["attributes", group, ..] => definitions.groups.insert(group, words[2..].to_vec()),
                [name, "=", ..] if name.starts_with('@') => definitions.globals.insert(global_name(name), words),
                [name, "=", "type", ..] => definitions.types.insert(name, words),
                _ => None,
            };
        }
        for function in ir.functions() {
            let code = function.body().filter(|line| !line.trim_start().starts_with("#dbg_"));
            definitions
                .globals
                .insert(function.name(), words(function.signature()).chain(code.flat_map(words)).collect());
        }
        definitions
    }

    /// The digest of the kernel `name`, with its machine code if it has some.
    pub fn digest(&self, name: &str, machine_code: Option<&Function<'_>>) -> Digest {
        let code = machine_code.map(machine_lines).unwrap_or_default();
        let code: Vec<_> = code.iter().flat_map(|line| words(line)).collect();
        let mut pending = vec![&code];
        pending.extend(self.globals.get(name));
        let mut numbers = HashMap::from([(name, 0)]);
        let mut types = HashSet::new();
        let mut text = String::new();
        while let Some(definition) = pending.pop() {
            for &word in definition {
                let name = global_name(word);
                match (word.as_bytes()[0], self.globals.get(name)) {
                    (b'@', Some(definition)) => {
                        let next = numbers.len();
                        let number = *numbers.entry(name).or_insert(next);
                        pending.extend((number == next).then_some(definition));
                        text += &format!("@{number}");
                    }
                    (b'#', _) => text += &self.groups.get(word).map(|group| group.join(" ")).unwrap_or_default(),
                    (b'%', _) => {
                        pending.extend(self.types.get(word).filter(|_| types.insert(word)));
                        text += word;
                    }
                    _ => text += word,
                }
                text.push(' ');
            }
        }
        Digest::of(&[text])
    }
}

fn is_type(line: &str) -> bool {
    line.starts_with('%') && line.contains(" type ")
}

fn global_name(word: &str) -> &str {
    word.trim_start_matches('@').trim_matches('"')
}

/// The instructions and edges of `function`. Memory operands only name things in its IR.
fn machine_lines(function: &Function<'_>) -> Vec<String> {
    let mut lines = Vec::new();
    for block in function.blocks() {
        lines.push(format!("{:?}", function.successors(block).iter().map(|block| block.index()).collect::<Vec<_>>()));
        for inst in function.block_insts(block).iter() {
            let mut line = function.display(inst).to_string();
            line.truncate(
                [" :: ", " debug-location "].iter().filter_map(|mark| line.find(mark)).min().unwrap_or(line.len()),
            );
            lines.push(line);
        }
    }
    lines
}

/// The words of a line, up to its comment and without references to metadata. A quoted string is part of a word.
fn words(line: &str) -> impl Iterator<Item = &str> {
    let mut quoted = false;
    let mut outside_quotes = move |c: char| {
        quoted ^= c == '"';
        !quoted
    };
    let mut before_comment = outside_quotes;
    let code = line.split(move |c| before_comment(c) && c == ';').next().unwrap_or_default();
    let words = code.split(move |c: char| outside_quotes(c) && (c.is_whitespace() || ",()[]{}".contains(c)));
    words.filter(|word| !word.is_empty() && !word.starts_with('!'))
}

#[cfg(test)]
mod tests {
    use super::*;

    const MODULE: &str = r#"%row = type { i8, [64 x float] }
@table = addrspace(3) global %row undef
define void @helper() {
  call void asm "s_nop 0 ; first", ""()
  ret void
}
define amdgpu_kernel void @kernel(ptr %p) #0 {
  store float 1.0, ptr addrspace(3) @table, !tbaa !3
  call void @helper()
  ret void
}
define amdgpu_kernel void @neighbour() {
  ret void
}
attributes #0 = { "amdgpu-flat-work-group-size"="1,256" }
"#;

    fn digest_after(from: &str, to: &str) -> Digest {
        assert!(MODULE.contains(from));
        let text = MODULE.replace(from, to);
        let ir = Ir::new(&text);
        Definitions::of(&ir).digest(ir.functions().nth(1).unwrap().name(), None)
    }

    #[test]
    fn digest_ignores_names_layout_comments_metadata_and_neighbours() {
        for (from, to) in [
            ("@kernel", "@\"re named\""),
            ("@helper", "@other"),
            ("\n", "\r\n\r\n"),
            ("  ret void", "\tret  void ; done"),
            (", !tbaa !3", "\n  #dbg_value(i32 0, !7, !DIExpression(), !8)"),
            ("#0", "#12"),
            ("@neighbour()", "@neighbour(i32 %n)"),
        ] {
            assert_eq!(digest_after(from, to), digest_after("", ""), "{to}");
        }
    }

    #[test]
    fn digest_follows_code_attributes_callees_variables_and_types() {
        for (from, to) in [("1.0", "2.0"), ("1,256", "1,64"), ("; first", "; second"), ("[64 x", "[4096 x")] {
            assert_ne!(digest_after(from, to), digest_after("", ""), "{to}");
        }
    }
}
