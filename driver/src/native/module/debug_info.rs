//! `.debug_info` in DWARF 4: one unit, with its functions and what was inlined into them.

use std::collections::HashMap;
use std::fmt::{self, Write};
use std::ops::Range;

use gpu_formats::assembler::print::string;
use gpu_formats::source_lines::DebugNode;

/// The abbreviations 1 to 4, each with its tag, whether it has children, and pairs of an attribute and a form.
const ABBREVIATIONS: [&str; 4] = [
    // DW_TAG_compile_unit: producer, language, name, comp_dir, stmt_list, low_pc, ranges.
    "0x11, 1, 0x25, 0x08, 0x13, 0x05, 0x03, 0x08, 0x1b, 0x08, 0x10, 0x17, 0x11, 0x01, 0x55, 0x17",
    // DW_TAG_subprogram without code: name, linkage_name, inline.
    "0x2e, 0, 0x03, 0x08, 0x6e, 0x08, 0x20, 0x0b",
    // DW_TAG_subprogram: name, linkage_name, low_pc, high_pc.
    "0x2e, 1, 0x03, 0x08, 0x6e, 0x08, 0x11, 0x01, 0x12, 0x06",
    // DW_TAG_inlined_subroutine: abstract_origin, ranges, call_file, call_line, call_column.
    "0x1d, 1, 0x31, 0x13, 0x55, 0x17, 0x58, 0x0f, 0x59, 0x0f, 0x57, 0x0f",
];

/// The languages that are compiled for GPUs, with their numbers in DWARF. Any other is given as C.
const LANGUAGES: [(&str, u16); 9] = [
    ("DW_LANG_C_plus_plus", 0x04),
    ("DW_LANG_C99", 0x0c),
    ("DW_LANG_OpenCL", 0x15),
    ("DW_LANG_C_plus_plus_11", 0x1a),
    ("DW_LANG_Rust", 0x1c),
    ("DW_LANG_C11", 0x1d),
    ("DW_LANG_Julia", 0x1f),
    ("DW_LANG_C_plus_plus_14", 0x21),
    ("DW_LANG_HIP", 0x30),
];
const DW_LANG_C: u16 = 0x02;

/// A place in the file that has this number in the line table.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) struct Position {
    pub file: u32,
    pub line: u32,
    pub column: u32,
}

/// A function, or a call that was inlined.
struct Frame<'a> {
    subprogram: DebugNode<'a>,
    /// The frame that it was inlined into, and where.
    call: Option<(usize, Position)>,
    /// For an inlined call, the offsets of its code in the function.
    ranges: Vec<Range<u32>>,
    children: Vec<usize>,
}

/// A function's frame, the label at its start, and its size.
struct Function {
    frame: usize,
    label: String,
    bytes: u32,
}

pub(super) struct Unit<'a> {
    node: DebugNode<'a>,
    file: DebugNode<'a>,
    functions: Vec<Function>,
    frames: Vec<Frame<'a>>,
    /// The subprograms that were inlined anywhere, each with a number.
    origins: HashMap<DebugNode<'a>, usize>,
}

impl<'a> Unit<'a> {
    /// The label that the start of the line table must have.
    pub const LINE_TABLE: &'static str = ".Lline_table";

    /// The unit of the `DICompileUnit` `node`, whose main source is `file`.
    pub fn new(node: DebugNode<'a>, file: DebugNode<'a>) -> Self {
        Self { node, file, functions: Vec::new(), frames: Vec::new(), origins: HashMap::new() }
    }

    /// Returns the function's frame.
    pub fn add_function(&mut self, subprogram: DebugNode<'a>, label: String, bytes: u32) -> usize {
        self.functions.push(Function { frame: self.frames.len(), label, bytes });
        self.add_frame(subprogram, None)
    }

    /// Returns a frame for `subprogram` as it was inlined into the frame `parent` at `call`.
    pub fn add_inlined(&mut self, subprogram: DebugNode<'a>, parent: usize, call: Position) -> usize {
        let (frame, number) = (self.add_frame(subprogram, Some((parent, call))), self.origins.len());
        self.frames[parent].children.push(frame);
        self.origins.entry(subprogram).or_insert(number);
        frame
    }

    fn add_frame(&mut self, subprogram: DebugNode<'a>, call: Option<(usize, Position)>) -> usize {
        self.frames.push(Frame { subprogram, call, ranges: Vec::new(), children: Vec::new() });
        self.frames.len() - 1
    }

    /// Says that the code at `offsets`, which follow all earlier ones of its function, lies in `frame`.
    pub fn cover(&mut self, mut frame: usize, offsets: Range<u32>) {
        while let Frame { call: Some((parent, _)), ranges, .. } = &mut self.frames[frame] {
            match ranges.last_mut().filter(|last| last.end == offsets.start) {
                Some(last) => last.end = offsets.end,
                None => ranges.push(offsets.clone()),
            }
            frame = *parent;
        }
    }

    pub fn write(&self, out: &mut String) -> fmt::Result {
        writeln!(out, "\t.section .debug_abbrev,\"\",@progbits\n.Labbreviations:")?;
        ABBREVIATIONS.iter().zip(1..).try_for_each(|(it, number)| writeln!(out, "\t.byte {number}, {it}, 0, 0"))?;
        writeln!(out, "\t.byte 0\n\t.section .debug_info,\"\",@progbits\n.Lunit:")?;
        writeln!(out, "\t.long .Lunit_end-.Lunit-4\n\t.short 4\n\t.long .Labbreviations\n\t.byte 8")?;

        let language = LANGUAGES.iter().find(|it| Some(it.0) == self.node.word("language"));
        writeln!(out, "\t.byte 1\n\t.asciz {}", string(&self.node.text("producer")))?;
        writeln!(out, "\t.short {}", language.map_or(DW_LANG_C, |it| it.1))?;
        writeln!(out, "\t.asciz {}, {}", string(&self.file.text("filename")), string(&self.file.text("directory")))?;
        writeln!(out, "\t.long {}\n\t.quad 0\n\t.long .Lranges", Self::LINE_TABLE)?;
        let mut origins = Vec::from_iter(&self.origins);
        origins.sort_unstable_by_key(|&(_, &number)| number);
        for (&subprogram, number) in origins {
            writeln!(out, ".Lorigin{number}:\n\t.byte 2\n{}\t.byte 1", names(subprogram))?;
        }
        let mut ranges = String::new();
        for Function { label, bytes, .. } in &self.functions {
            writeln!(ranges, "\t.quad {label}, {label}+{bytes}")?;
        }
        writeln!(ranges, "\t.quad 0, 0")?;
        for Function { frame, label, bytes } in &self.functions {
            writeln!(out, "\t.byte 3\n{}\t.quad {label}\n\t.long {bytes}", names(self.frames[*frame].subprogram))?;
            self.write_children(out, &mut ranges, *frame, label)?;
        }
        write!(out, "\t.byte 0\n.Lunit_end:\n\t.section .debug_ranges,\"\",@progbits\n.Lranges:\n{ranges}")
    }

    /// Writes the calls that were inlined into `parent`, and their lists of `ranges`. The function starts at `label`.
    fn write_children(&self, out: &mut String, ranges: &mut String, parent: usize, label: &str) -> fmt::Result {
        for &index in &self.frames[parent].children {
            let frame = &self.frames[index];
            let Some((_, Position { file, line, column })) = frame.call else { continue };
            writeln!(out, "\t.byte 4\n\t.long .Lorigin{}-.Lunit, .Lranges{index}", self.origins[&frame.subprogram])?;
            writeln!(out, "\t.uleb128 {file}, {line}, {column}")?;
            // An entry that starts with all ones sets the address that the others count from.
            writeln!(ranges, ".Lranges{index}:\n\t.quad -1, {label}")?;
            frame.ranges.iter().try_for_each(|range| writeln!(ranges, "\t.quad {}, {}", range.start, range.end))?;
            writeln!(ranges, "\t.quad 0, 0")?;
            self.write_children(out, ranges, index, label)?;
        }
        writeln!(out, "\t.byte 0")
    }
}

/// The directive for the name of `subprogram` in its source, and for that of its symbol.
fn names(subprogram: DebugNode<'_>) -> String {
    let name = subprogram.text("name");
    let symbol = Some(subprogram.text("linkageName")).filter(|it| !it.is_empty()).unwrap_or_else(|| name.clone());
    format!("\t.asciz {}, {}\n", string(&name), string(&symbol))
}
