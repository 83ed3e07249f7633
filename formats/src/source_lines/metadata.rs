//! The source lines and variables that the debug metadata of MIR names.

use std::collections::HashMap;

use gpu_flow::{ControlFlow, EntityRef, Inst};
use gpu_isa::op;
use md5::{Digest, Md5};

use super::Location;
use crate::mir::{Function, Ir, MetadataId, OperandKind, VirtReg, ir_string, tuple_members};

/// Real code is inlined a few dozen levels deep. The limit is for metadata that leads in a circle.
pub(super) const DEEPEST_INLINING: usize = 256;

/// The debug metadata of one module.
pub struct DebugMetadata<'a> {
    /// Each node from the name of its kind on, as in `DIFile(filename: "a.c")`.
    pub(super) nodes: HashMap<MetadataId, &'a str>,
}

impl<'a> DebugMetadata<'a> {
    /// Finds the nodes of `ir`.
    pub fn new(ir: &Ir<'a>) -> Self {
        let node = |line: &'a str| {
            let (id, value) = line.trim_ascii_start().strip_prefix('!').and(line.split_once('='))?;
            let value = value.trim_ascii_start();
            let value = value.strip_prefix("distinct").unwrap_or(value).trim_ascii_start();
            Some((MetadataId::parse(id)?, value.starts_with("!DI").then(|| &value[1..])?))
        };
        Self { nodes: ir.text().lines().filter_map(node).collect() }
    }

    /// The line that `inst` was compiled from. Inlined code is booked under the innermost call that lies in the
    /// function's own file, since a line of a library's header would not tell its author where to look.
    pub fn location(&self, function: &Function<'a>, inst: Inst) -> Option<Location> {
        let innermost = self.location_node(function, inst);
        let frames = std::iter::successors(innermost, |&frame| self.node(field(frame, "inlinedAt")?));
        let frames: Vec<_> = frames.take(DEEPEST_INLINING).collect();
        let file_of = |frame: &'a str| self.node(field(self.node(field(frame, "scope")?)?, "file")?);
        let own_file = file_of(frames.last()?)?;
        frames.iter().filter(|frame| file_of(frame) == Some(own_file)).find_map(|frame| {
            let number = |key| field(frame, key).and_then(|text| text.parse().ok()).unwrap_or(0);
            location_in(own_file, number("line"), number("column"))
        })
    }

    /// The variable of the source that each virtual register holds, where a debug value says so.
    pub fn variables(&self, function: &Function<'a>) -> HashMap<VirtReg, String> {
        let Some(debug_value) = function.find_opcode(op::DBG_VALUE.name()) else { return HashMap::new() };
        let insts = (0..function.num_insts()).map(Inst::new).filter(|&inst| function.opcode(inst) == debug_value);
        let named = |inst| match function.operands(inst).first_chunk()?.map(|operand| operand.kind) {
            [OperandKind::Virtual(register, _), _, OperandKind::Text(variable)] => {
                Some((register, string(self.node(function.text(variable))?, "name")?))
            }
            _ => None,
        };
        insts.rev().filter_map(named).collect()
    }

    /// The files whose contents the metadata has a checksum of.
    pub fn checksums(&self) -> HashMap<String, Checksum> {
        let files = self.nodes.values().filter(|node| node.starts_with("DIFile("));
        let with_md5 = files.filter(|file| field(file, "checksumkind") == Some("CSK_MD5"));
        with_md5.filter_map(|file| Some((location_in(file, 1, 0)?.file, Checksum(string(file, "checksum")?)))).collect()
    }

    /// The `DILocation` of `inst`.
    pub(super) fn location_node(&self, function: &Function<'a>, inst: Inst) -> Option<&'a str> {
        let (_, written) = function.annotations(inst).split_once("debug-location ")?;
        self.node(tuple_members(written).next()?)
    }

    /// The node that `text` is, or refers to by number.
    pub(super) fn node(&self, text: &'a str) -> Option<&'a str> {
        if text.starts_with("!DI") { Some(&text[1..]) } else { self.nodes.get(&MetadataId::parse(text)?).copied() }
    }
}

/// What the compiler recorded of a source file's contents.
pub struct Checksum(String);

impl Checksum {
    /// Whether `contents` are what the compiler read.
    pub fn matches(&self, contents: &[u8]) -> bool {
        let digest: String = Md5::digest(contents).iter().map(|byte| format!("{byte:02x}")).collect();
        digest.eq_ignore_ascii_case(&self.0)
    }
}

fn location_in(file: &str, line: u64, column: u64) -> Option<Location> {
    Location::new([string(file, "directory").unwrap_or_default(), string(file, "filename")?], line, column)
}

pub(super) fn field<'a>(node: &'a str, key: &str) -> Option<&'a str> {
    let mut fields = tuple_members(node.split_once('(')?.1);
    fields.find_map(|field| Some(field.strip_prefix(key)?.strip_prefix(':')?.trim_ascii_start()))
}

pub(super) fn string(node: &str, key: &str) -> Option<String> {
    Some(ir_string(field(node, key)?.strip_prefix('"')?.strip_suffix('"')?).into_owned())
}
