//! Reads the dumps that IGC's finalizer makes before and after its allocator, and our own output.
//!
//! The block graph comes from the branches. The `Preds` and `Succs` of the dump are not consulted.

mod declare;
mod instruction;
mod operand;

use super::Error;
use super::kernel::{Base, BasicBlock, Exit, Kernel, Use, subroutine_of};
use super::opcode::{COALESCED, Kind};
use gpu_targets::FileId;
use hashbrown::{HashMap, HashSet};

/// Reads the kernels in `text`.
pub fn read(text: &str) -> Result<Vec<Kernel<'_>>, Error> {
    refuse_stack_calls(text)?;
    if !text.contains('\n') && text.contains('\r') {
        return Err(Error::at(1, "the lines end with CR alone; save the file with LF or CRLF"));
    }
    let mut kernels = Vec::new();
    let mut reader: Option<Reader> = None;
    for (line, number) in text.trim_start_matches('\u{feff}').lines().zip(1..) {
        let line = line.trim_ascii();
        if let Some(name) = line.strip_prefix(".kernel") {
            kernels.extend(reader.replace(Reader::new(name.trim_ascii(), number)).map(Reader::finish).transpose()?);
        } else if let Some(reader) = &mut reader {
            reader.line(line, number).map_err(|message| Error::at(number, message))?;
        } else if !line.is_empty() && !line.starts_with("//") {
            return Err(Error::at(number, "expected `.kernel NAME`, with which G4 IR starts"));
        }
    }
    kernels.push(reader.ok_or_else(|| Error::at(1, "there is no `.kernel` line, so this is not G4 IR"))?.finish()?);
    Ok(kernels)
}

/// Code for a stack call starts with variables that the dump does not declare, which would hide the cause.
fn refuse_stack_calls(text: &str) -> Result<(), Error> {
    let is_call = |line: &str| line.find(" pseudo_f").is_some_and(|at| !line[..at].contains("//"));
    let found = memchr::memmem::find(text.as_bytes(), b" pseudo_f").and_then(|_| text.lines().position(is_call));
    let Some(line) = found.map(|index| index + 1) else { return Ok(()) };
    let message = "stack calls are not supported; inline the function, or have IGC make it a subroutine with \
                   IGC_FunctionControl=2";
    Err(Error::at(line as u32, message))
}

/// One kernel as it is being read.
struct Reader<'t> {
    kernel: Kernel<'t>,
    /// Each name's root variable, and its byte offset there.
    names: HashMap<&'t str, (u32, u32)>,
    declared_bytes: u32,
    labels: HashMap<&'t str, u32>,
    /// Until the kernel ends, a [`Base::Block`] is an index into this: a label and the line that names it.
    jumps: Vec<(&'t str, u32)>,
    /// The index of each of the kernel's symbols.
    symbols: HashMap<&'t str, u32>,
    /// Whether the last block can take more instructions.
    is_open: bool,
}

impl<'t> Reader<'t> {
    fn new(name: &'t str, line: u32) -> Self {
        let mut reader = Self {
            kernel: Kernel { name, line, ..Kernel::default() },
            names: HashMap::new(),
            declared_bytes: 0,
            labels: HashMap::new(),
            jumps: Vec::new(),
            symbols: HashMap::new(),
            is_open: false,
        };
        reader.declare_builtins();
        reader
    }

    fn line(&mut self, line: &'t str, number: u32) -> Result<(), String> {
        if let Some(declaration) = line.strip_prefix("//.declare") {
            self.declare(declaration)
        } else if let Some(copy) = line.strip_prefix(COALESCED) {
            self.coalesced_copy(copy.trim_ascii(), number);
            Ok(())
        } else if let Some(comment) = line.strip_prefix("//") {
            self.setting(comment)
        } else if line.starts_with("BB") && line.contains("Preds:") {
            self.start_block().heading = line;
            Ok(())
        } else if let Some(label) = line.strip_suffix(':').filter(|label| !label.contains([' ', '\t', '/'])) {
            self.label(label)
        } else if line.is_empty() {
            Ok(())
        } else {
            self.instruction(line, number)
        }
    }

    /// Takes in a `// name = number` line.
    fn setting(&mut self, comment: &'t str) -> Result<(), String> {
        let Some((name, value)) = comment.split_once('=') else { return Ok(()) };
        let (name, value) = (name.trim_ascii(), value.trim_ascii());
        let one_of = |allowed: &[u16]| {
            let number = value.parse().ok().filter(|number| allowed.contains(number));
            number.ok_or_else(|| format!("{name} is `{value}`, but must be one of {allowed:?}"))
        };
        match name {
            "simdSize" => self.kernel.simd = one_of(&[1, 8, 16, 32])? as u8,
            "reqdSubGroupSize" => self.kernel.required_simd = Some(one_of(&[8, 16, 32])? as u8),
            "numGRF" => self.kernel.grfs = Some(one_of(&[128, 256])?),
            "source" if value.len() == 64 => self.kernel.source_digest = Some(value),
            _ => {}
        }
        Ok(())
    }

    fn start_block(&mut self) -> &mut BasicBlock<'t> {
        let next = self.kernel.insts.len();
        self.is_open = true;
        self.kernel.blocks.push_mut(BasicBlock { insts: next..next, ..BasicBlock::default() })
    }

    fn label(&mut self, label: &'t str) -> Result<(), String> {
        let is_fresh =
            |block: &BasicBlock| !block.heading.is_empty() && block.label.is_empty() && block.insts.is_empty();
        if !self.kernel.blocks.last().is_some_and(is_fresh) {
            self.start_block();
        }
        let block = self.kernel.blocks.len() - 1;
        self.kernel.blocks[block].label = label;
        match self.labels.insert(label, block as u32) {
            Some(_) => Err(format!("the label `{label}` is defined twice")),
            None if label.is_empty() => Err("a label has no name".into()),
            None => Ok(()),
        }
    }

    fn finish(mut self) -> Result<Kernel<'t>, Error> {
        if self.kernel.name.is_empty() {
            return Err(Error::at(self.kernel.line, "the kernel has no name"));
        }
        if self.kernel.simd == 0 {
            return Err(Error::at(self.kernel.line, "the kernel has no `// simdSize = N` line"));
        }
        for operand in &mut self.kernel.operands {
            if let Base::Block(index) = &mut operand.base {
                let (label, line) = self.jumps[*index as usize];
                *index = *self.labels.get(label).ok_or_else(|| Error::at(line, format!("no label `{label}`")))?;
            }
        }
        self.check_exits()?;
        self.link_subroutines()?;
        Ok(self.kernel)
    }

    /// Whether the branch before the instruction `next` goes on there when no lane takes it. Its first label of two says so.
    fn resumes_at_once(&self, next: usize) -> bool {
        let kernel = &self.kernel;
        let mut labels = kernel.operands_of(&kernel.insts[next - 1]).iter().filter_map(|operand| match operand.base {
            Base::Block(block) => Some(kernel.blocks[block as usize].insts.start),
            _ => None,
        });
        labels.next().zip(labels.next()).is_none_or(|(resume, _)| resume == next)
    }

    fn check_exits(&self) -> Result<(), Error> {
        let kernel = &self.kernel;
        let line_of = |end: usize| kernel.insts[..end].last().map_or(kernel.line, |inst| inst.line);
        for (index, block) in kernel.blocks.iter().enumerate() {
            let is_ordered = match kernel.exit(index) {
                Exit::Forward { skip, target, .. } => index < skip && skip <= target,
                Exit::Join { skip } => index < skip,
                Exit::Backward { conditional: true, .. } if !self.resumes_at_once(block.insts.end) => {
                    let message = "a backward branch must resume at the instruction after it";
                    return Err(Error::at(line_of(block.insts.end), message));
                }
                _ => true,
            };
            if !is_ordered {
                let message = "a forward branch must resume after itself, and no later than its target";
                return Err(Error::at(line_of(block.insts.end), message));
            }
        }
        match kernel.blocks.len().checked_sub(1).map(|last| kernel.exit(last)) {
            Some(Exit::End | Exit::Return) => Ok(()),
            Some(Exit::Jump { conditional: false, .. } | Exit::Backward { conditional: false, .. }) => Ok(()),
            _ => Err(Error::at(line_of(kernel.insts.len()), "the code runs past its end; is the file cut short?")),
        }
    }

    /// Only a call enters a subroutine. And since a call without lanes is skipped, and with it the NoMask moves
    /// that allocation puts in the subroutine, a thread without lanes must go from join to join.
    fn check_flow_round_calls(&self, calls: &[(usize, usize)]) -> Result<(), Error> {
        let kernel = &self.kernel;
        let is_join =
            |block: usize| kernel.insts.get(kernel.blocks[block].insts.start).is_some_and(|it| it.kind == Kind::Join);
        for (index, block) in kernel.blocks.iter().enumerate().filter(|_| !calls.is_empty()) {
            let next = Some(index + 1);
            let (successors, skip) = match kernel.exit(index) {
                Exit::FallsThrough | Exit::Call { .. } => ([next, None], None),
                Exit::Forward { skip, target, .. } => ([next, Some(target)], Some(skip).filter(|&skip| skip != target)),
                Exit::Join { skip } => ([next, Some(skip)], Some(skip)),
                Exit::Backward { target, conditional } | Exit::Jump { target, conditional } => {
                    ([next.filter(|_| conditional), Some(target)], None)
                }
                Exit::Return | Exit::End => continue,
            };
            let line = kernel.insts[..block.insts.end].last().map_or(kernel.line, |inst| inst.line);
            if successors.into_iter().flatten().any(|to| subroutine_of(calls, to) != subroutine_of(calls, index)) {
                return Err(Error::at(
                    line,
                    "the code here leaves its subroutine, or enters one, without `return` or `call`",
                ));
            }
            if skip.is_some_and(|skip| !is_join(skip)) {
                return Err(Error::at(line, "when no lane is on, this resumes at a label that has no `join`"));
            }
        }
        Ok(())
    }

    /// A subroutine has one place for its return address. Dropping the calls to those that make none leaves
    /// only calls that lead into a cycle.
    fn refuse_recursion(&self, calls: &[(usize, usize)]) -> Result<(), Error> {
        let mut left: Vec<_> = calls.iter().map(|&(site, entry)| (site, subroutine_of(calls, site), entry)).collect();
        while let Some(&(site, ..)) = left.last() {
            let (count, callers) = (left.len(), left.iter().map(|&(_, caller, _)| caller).collect::<HashSet<_>>());
            left.retain(|&(.., entry)| callers.contains(&Some(entry)));
            if left.len() == count {
                let line = self.kernel.insts[self.kernel.blocks[site].insts.end - 1].line;
                return Err(Error::at(line, "this call leads to recursion, which a subroutine cannot have"));
            }
        }
        Ok(())
    }

    /// Gives each subroutine a variable for its return address, which IGC leaves out before allocation.
    fn link_subroutines(&mut self) -> Result<(), Error> {
        let calls: Vec<_> = self.kernel.calls().collect();
        self.refuse_recursion(&calls)?;
        self.check_flow_round_calls(&calls)?;
        let mut links = HashMap::new();
        for block in 0..self.kernel.blocks.len() {
            let Some(&last) = self.kernel.insts[self.kernel.blocks[block].insts.clone()].last() else { continue };
            let entry = match self.kernel.exit(block) {
                Exit::Call { target, .. } => target,
                Exit::Return => subroutine_of(&calls, block)
                    .ok_or_else(|| Error::at(last.line, "this `return` is in no subroutine that is called"))?,
                _ => continue,
            };
            let operands = &self.kernel.operands[last.first_operand as usize..];
            let link = operands.iter().position(|operand| matches!(operand.usage, Use::Destination | Use::Source));
            let link = last.first_operand as usize + link.unwrap_or(0);
            if self.kernel.operands[link].base == Base::Null {
                debug_assert!(matches!(last.kind, Kind::Call | Kind::Return));
                let variable = *links.entry(entry).or_insert_with(|| self.declare_return_address());
                let link = &mut self.kernel.operands[link];
                link.base = Base::Variable(variable);
                link.reach = link.footprint(&last).map_or(link.reach, |footprint| footprint.reach(FileId::GRF));
            }
        }
        Ok(())
    }
}
