//! Reads the text form.

use std::collections::HashMap;
use std::str::FromStr;
use std::sync::LazyLock;

use gpu_flow::ControlFlow;
use gpu_targets::Target;
use gpu_targets::waits::{Counter, Operation, Stages};

use super::{Instruction, Program, switches};
use crate::{Entry, Operand, Registers};

/// Why a text is no [`Program`].
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("line {line}: {message}")]
pub struct ParseError {
    /// The line, counted from 1.
    pub line: usize,
    /// What is wrong with it.
    pub message: String,
}

type Parsed<T = ()> = Result<T, String>;

static OPERATIONS: LazyLock<HashMap<String, Operation>> =
    LazyLock::new(|| Operation::ALL.into_iter().map(|operation| (format!("{operation:?}"), operation)).collect());

/// A block, until the numbers of its successors can be checked.
struct Draft {
    line: usize,
    successors: Vec<usize>,
    instructions: Vec<Instruction>,
}

impl FromStr for Program {
    type Err = ParseError;

    fn from_str(text: &str) -> Result<Self, ParseError> {
        let (mut program, mut drafts) = (Program::default(), Vec::<Draft>::new());
        for (line, content) in (1..).zip(text.trim_start_matches('\u{feff}').lines()) {
            let mut words = content.split('#').next().unwrap_or_default().split_ascii_whitespace();
            let Some(first) = words.next() else { continue };
            let result = match (first, drafts.len()) {
                ("target", 0) => target(words).map(|target| program.target = Some(target)),
                ("function", 0) => words.try_for_each(|word| property(&mut program, word)),
                (_, count) if first.starts_with("block") => successors(first, count, words)
                    .map(|successors| drafts.push(Draft { line, successors, instructions: Vec::new() })),
                (_, 0) => Err(format!("expected `target`, `function` or `block0`, found `{first}`")),
                (_, count) => instruction(first, words).map(|new| drafts[count - 1].instructions.push(new)),
            };
            result.map_err(|message| ParseError { line, message })?;
        }
        let count = drafts.len();
        for Draft { line, successors, instructions } in drafts {
            if let Some(missing) = successors.iter().find(|&&next| next >= count) {
                return Err(ParseError { line, message: format!("there is no block{missing}") });
            }
            program = program.block(instructions, &successors);
        }
        if program.num_blocks() == 0 {
            return Err(ParseError { line: 1, message: "there is no block; start one with `block0`".to_owned() });
        }
        Ok(program)
    }
}

fn target<'t>(mut words: impl Iterator<Item = &'t str>) -> Parsed<(String, u32)> {
    let expected = "expected a target, as in `target gfx1201 wave=64`";
    let name = words.next().ok_or(expected)?;
    let wave_size = match words.next() {
        Some(word) => number(word.strip_prefix("wave=").ok_or(expected)?)?,
        None => Target::find(name, None).map_err(|error| format!("`{name}`: {error}"))?.wave_size,
    };
    words.next().map_or(Ok((name.to_owned(), wave_size)), |_| Err(expected.to_owned()))
}

fn property(program: &mut Program, word: &str) -> Parsed {
    match word {
        "callee" => program.properties.entry = Entry::Callee,
        "naked" => program.properties.entry = Entry::Naked,
        _ => {
            let found = switches(&mut program.properties).into_iter().find(|(name, _)| *name == word);
            *found.ok_or_else(|| format!("`{word}` is no property of a function"))?.1 = true;
        }
    }
    Ok(())
}

fn successors<'t>(name: &str, index: usize, mut words: impl Iterator<Item = &'t str>) -> Parsed<Vec<usize>> {
    match (words.next().map(|word| word.strip_prefix("to=")), words.next()) {
        _ if name != format!("block{index}") => Err(format!("expected `block{index}`, found `{name}`")),
        (None, _) => Ok(Vec::new()),
        (Some(Some(list)), None) => numbers(list),
        _ => Err("expected successors, as in `to=1,2`".to_owned()),
    }
}

fn instruction<'t>(name: &str, words: impl Iterator<Item = &'t str>) -> Parsed<Instruction> {
    let mut new = Instruction::new(operation(name)?);
    for word in words {
        match word.split_once(['=', ':']).unwrap_or((word, "")) {
            ("read", name) => new.operands.push(Operand::read(registers(name)?)),
            ("write", name) => new.operands.push(Operand::write(registers(name)?)),
            ("keep", count) => new.marks.keep = number(count)?,
            ("stages", mask) => new.marks.stages = Stages::from_mask(number(mask)?).ok_or("a mask is below 2048")?,
            ("object", object) => new.object = Some(number(object)?),
            ("apart", list) => new.apart = numbers(list)?,
            ("overwrites", list) => new.overwrites = numbers(list)?,
            ("interlocked", "") => new.interlocked = true,
            ("removed", name) => new.removed = Some(operation(name)?),
            (name, count) => {
                let counter = Counter::named(name).ok_or_else(|| format!("`{word}` is no operand, count or mark"))?;
                let count = Some(number(count)?).filter(|&count| count < u8::MAX).ok_or("a count is below 255")?;
                new.wait = new.wait.and(counter, count);
            }
        }
    }
    Ok(new)
}

fn operation(name: &str) -> Parsed<Operation> {
    OPERATIONS.get(name).copied().ok_or_else(|| format!("`{name}` is no operation, such as `GlobalLoad`"))
}

fn registers(name: &str) -> Parsed<Registers> {
    Registers::named(name).ok_or_else(|| format!("`{name}` names no registers, as `v4` and `s[0:3]` do"))
}

fn number<T: FromStr>(text: &str) -> Parsed<T> {
    text.parse().map_err(|_| format!("`{text}` is no number, or is out of range"))
}

fn numbers<T: FromStr>(text: &str) -> Parsed<Vec<T>> {
    text.split(',').map(number).collect()
}
