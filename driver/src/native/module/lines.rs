//! The source line of each instruction, as `.loc` directives, and the calls that it was inlined through.

use std::collections::HashMap;
use std::fmt::{self, Write};

use gpu_amdgpu::backend::Compiled;
use gpu_flow::{ControlFlow, EntityRef, Inst};
use gpu_formats::assembler::print;
use gpu_formats::mir::declarations::Symbol;
use gpu_formats::mir::{Function, Ir};
use gpu_formats::source_lines::{DebugMetadata, DebugNode};

use super::debug_info::{Position, Unit};
use super::program::Program;

/// What the user should know is left out of the object of `ir`.
pub(crate) fn warning(ir: &Ir<'_>) -> Option<&'static str> {
    let has_variables = memchr::memmem::find(ir.text().as_bytes(), b", emissionKind: FullDebug").is_some();
    has_variables.then_some("--native keeps the lines of the debug information, but not its variables and types")
}

/// The line tables of a module, in the making.
pub(super) struct Lines<'a> {
    metadata: DebugMetadata<'a>,
    unit: Unit<'a>,
    /// The folder that the compiler ran in.
    folder: String,
    /// The number of each file that has one, by its folder and its name.
    files: HashMap<(String, String), u32>,
    /// The `.file` directives that have not been printed yet.
    new_files: String,
    /// For each scope that has been met, the number of its file.
    file_of_scope: HashMap<DebugNode<'a>, u32>,
    /// For each location that has been met, its position and its frame.
    locations: HashMap<DebugNode<'a>, (Position, usize)>,
    /// The frames, by the frame that they lie in, the location of their call, and their subprogram.
    inlined: HashMap<(usize, DebugNode<'a>, DebugNode<'a>), usize>,
}

impl<'a> Lines<'a> {
    /// Nothing if the module has no debug information.
    pub fn new(program: &Program<'a>) -> Option<Self> {
        let mut units = program.declarations.named_metadata("llvm.dbg.cu")?;
        let metadata = DebugMetadata::new(&program.ir);
        let node = units.find_map(|id| metadata.numbered(id).filter(has_lines))?;
        let file = metadata.follow(node, "file")?;
        let (files, new_files, file_of_scope, locations, inlined) = Default::default();
        let (unit, folder) = (Unit::new(node, file), file.text("directory"));
        Some(Self { metadata, unit, folder, files, new_files, file_of_scope, locations, inlined })
    }

    /// Adds `function`, which was compiled to `code` and starts at `label`. Returns the directives that go before its
    /// instructions, each with its offset.
    pub fn add(
        &mut self,
        function: &Function<'a>,
        symbol: &Symbol<'_>,
        code: &Compiled,
        label: String,
    ) -> Vec<(u32, String)> {
        let is_described = |&node: &DebugNode<'a>| self.metadata.follow(node, "unit").as_ref().is_some_and(has_lines);
        let Some(subprogram) = symbol.attachment("dbg").and_then(|id| self.metadata.numbered(id)).filter(is_described)
        else {
            // The last row of the function before must not reach into this one.
            return Vec::from_iter((!self.files.is_empty()).then(|| (0, "\t.loc 1 0 0 is_stmt 0\n".to_owned())));
        };
        self.locations.clear();
        let outermost = self.unit.add_function(subprogram, label, code.bytes.len() as u32);
        let start = Position { file: self.file(subprogram), line: subprogram.number("scopeLine"), column: 0 };
        let mut rows = vec![(0, start, outermost)];
        let mut last_block = None;
        for &(offset, origin) in &code.origins {
            let inst = Some(Inst::from_u32(origin.0)).filter(|inst| inst.index() < function.num_insts());
            let block = inst.map(|inst| function.block_of(inst));
            let starts_block = std::mem::replace(&mut last_block, block).is_some_and(|last| Some(last) != block);
            let &(last_offset, last, last_frame) = rows.last().expect("there is a row for the start");
            // As in `llc`, an instruction without a location continues the line before it, but not into another block.
            let (position, frame) = match inst.and_then(|inst| self.metadata.of_instruction(function, inst)) {
                Some(location) => self.locate(location, outermost),
                None if starts_block => (Position { line: 0, column: 0, ..last }, outermost),
                None => continue,
            };
            if (position, frame) != (last, last_frame) {
                rows.truncate(rows.len() - usize::from(offset == last_offset));
                rows.push((offset, position, frame));
            }
        }
        let ends = rows.iter().skip(1).map(|row| row.0).chain([code.bytes.len() as u32]);
        rows.iter().zip(ends).for_each(|(&(offset, _, frame), end)| self.unit.cover(frame, offset..end));
        let mut notes = vec![(0, std::mem::take(&mut self.new_files))];
        notes.extend(directives(&rows, start));
        notes
    }

    /// The position of `location`, and the frame that it lies in, within the function whose frame is `outermost`.
    fn locate(&mut self, location: DebugNode<'a>, outermost: usize) -> (Position, usize) {
        let unknown = self.metadata.chain(location, "inlinedAt").take_while(|it| !self.locations.contains_key(it));
        for location in unknown.collect::<Vec<_>>().into_iter().rev() {
            let file = self.file(self.metadata.follow(location, "scope").unwrap_or(location));
            let position = Position { file, line: location.number("line"), column: location.number("column") };
            let call = self.metadata.follow(location, "inlinedAt");
            let frame = match call
                .and_then(|call| Some((call, self.locations.get(&call)?, self.metadata.subprogram(location)?)))
            {
                Some((node, &(call, parent), subprogram)) => *self
                    .inlined
                    .entry((parent, node, subprogram))
                    .or_insert_with(|| self.unit.add_inlined(subprogram, parent, call)),
                None => outermost,
            };
            self.locations.insert(location, (position, frame));
        }
        self.locations[&location]
    }

    /// The number of the file of `scope`.
    fn file(&mut self, scope: DebugNode<'a>) -> u32 {
        *self.file_of_scope.entry(scope).or_insert_with(|| {
            let file = self.metadata.follow(scope, "file").unwrap_or(scope);
            // A reader puts the unit's folder before any other that is not absolute.
            let folder = Some(file.text("directory")).filter(|folder| *folder != self.folder).unwrap_or_default();
            let next = self.files.len() as u32 + 1;
            *self.files.entry((folder, file.text("filename"))).or_insert_with_key(|(folder, name)| {
                self.new_files += &format!("\t.file {next} {} {}\n", print::string(folder), print::string(name));
                next
            })
        })
    }

    /// Writes the sections that lead a reader to the line table.
    pub fn finish(self, out: &mut String) -> fmt::Result {
        if self.files.is_empty() {
            return Ok(());
        }
        self.unit.write(out)?;
        writeln!(out, "\t.section .debug_line,\"\",@progbits\n{}:", Unit::LINE_TABLE)
    }
}

fn has_lines(unit: &DebugNode<'_>) -> bool {
    unit.word("emissionKind").is_some_and(|kind| kind != "NoDebug")
}

/// The `.loc` directives for `rows`. A statement starts wherever the line changes, and the prologue ends at the first
/// line after the function's `start`.
fn directives(rows: &[(u32, Position, usize)], start: Position) -> impl Iterator<Item = (u32, String)> {
    let (mut last_line, mut is_in_prologue) = (None, true);
    rows.chunk_by(|a, b| a.1 == b.1).map(move |rows| {
        let (offset, position @ Position { file, line, column }, _) = rows[0];
        let is_statement = line > 0 && last_line.replace((file, line)) != Some((file, line));
        let ends_prologue = line > 0 && position != start && std::mem::take(&mut is_in_prologue);
        let flag = if ends_prologue { " prologue_end" } else { "" };
        (offset, format!("\t.loc {file} {line} {column}{flag} is_stmt {}\n", u8::from(is_statement)))
    })
}
