//! Intel's Xe assembly for dg2, as people, `iga64 -d`, IGC and [`g4`](crate::g4) write it.
//!
//! [`read`] gives [`Kernel`]s, which the scoreboard's checker takes.
//!
//! ```
//! use gpu_formats::xe;
//!
//! let text = "
//!         send.ugm (16|M0) r10 r4 null:0 0x0 0x64280500 {$1}
//!         add (16|M0) r20.0<1>:f r10.0<1;1,0>:f r3.0<1;1,0>:f {$1.src}
//!     (W) send.gtwy (1|M0) null r127 null:0 0x0 0x02000010 {EOT,A@1}
//!         nop
//! ";
//! let kernel = &xe::read(text)?[0];
//! let findings = gpu_scoreboard::check(kernel, &gpu_targets::DG2)?;
//! assert_eq!(kernel.site(findings[0].inst).line, 3);
//! assert_eq!(findings[0].fault.to_string(), "r10 is read before an earlier write has finished");
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```
//!
//! Two things that the checker needs are not in the code, and are read from an instruction's comment. `reaches r8-r11
//! r20-r21` names the arrays that its indirect operand may point into. `wr:2+1, rd:4` gives the lengths of a message
//! whose descriptor is in a register.

mod addresses;
mod blocks;
mod error;
mod instruction;
mod kernel;
mod message;
mod operand;
mod options;
mod prologue;
mod scratch;
mod site;
mod words;

pub use error::Error;
pub use kernel::Kernel;
pub use message::Message;
pub(crate) use scratch::ScratchBlock;
pub use site::Site;
pub(crate) use words::{is_fence, unit};

use instruction::Instruction;
use words::is_label;

/// Whether `text` looks like Xe assembly: an early line has an execution size such as `(16|M0)`, or a `send`.
pub fn is_assembly(text: &[u8]) -> bool {
    const LINES: usize = 200;
    let lines = text.split(|&byte| byte == b'\n').map(<[u8]>::trim_ascii);
    let is_code = |line: &&[u8]| line.first().is_some_and(|first| !b";#".contains(first)) && !line.starts_with(b"//");
    let has_size = |line: &[u8]| line.windows(4).any(|four| four == b"|M0)");
    lines
        .filter(is_code)
        .take(LINES)
        .any(|line| has_size(line) || line.starts_with(b"(W)") || line.starts_with(b"send."))
}

/// The address of each instruction of the encoded `code`.
pub fn instruction_addresses(code: &[u8]) -> impl Iterator<Item = u32> {
    // Bit 29 says that an instruction is compacted to half its size.
    let next = |&at: &usize| Some(at + if code.get(at + 3)? & 0x20 == 0 { 16 } else { 8 });
    std::iter::successors(Some(0), next).take_while(|&at| at < code.len()).map(|at| at as u32)
}

/// Reads the kernels in `text`. A line `// kernel NAME` or `//.kernel NAME` starts a new one.
///
/// An instruction that cannot be read is no error; [`Kernel::not_analysed`] lists it.
pub fn read(text: &str) -> Result<Vec<Kernel<'_>>, Error> {
    if !text.contains('\n') && text.contains('\r') {
        return Err(Error::at(1, "the lines end with CR alone; save the file with LF or CRLF"));
    }
    let (mut kernels, mut kernel, mut labels) = (Vec::new(), Kernel::default(), blocks::Labels::default());
    let mut comment_from = None;
    for (line, number) in text.trim_start_matches('\u{feff}').lines().zip(1..) {
        let line = line.trim_ascii();
        if let Some(name) = kernel_name(line).filter(|_| comment_from.is_none()) {
            let finished = std::mem::replace(&mut kernel, Kernel { name: Some(name), ..Kernel::default() });
            kernels.extend(finish(finished, &std::mem::take(&mut labels))?);
            continue;
        }
        let (address, mut code, comment) = split_line(line, number, &mut comment_from);
        while let Some((label, rest)) = code.split_once(':').filter(|(label, _)| is_label(label)) {
            if labels.insert(label, kernel.insts.len()).is_some() {
                return Err(Error::at(number, format!("the label `{label}` is defined twice")));
            }
            code = rest.trim_ascii_start();
        }
        if !code.is_empty() {
            let inst = Instruction::read(Site { line: number, address, text: code }, comment, &mut kernel.operands);
            kernel.insts.push(inst);
        }
    }
    if let Some(line) = comment_from {
        return Err(Error::at(line, "this comment has no end"));
    }
    kernels.extend(finish(kernel, &labels)?);
    if kernels.is_empty() { Err(Error::at(1, "there is no instruction")) } else { Ok(kernels) }
}

/// Works out the blocks of `kernel`, and what its indirect operands reach. One without instructions gives `None`.
fn finish<'t>(mut kernel: Kernel<'t>, labels: &blocks::Labels) -> Result<Option<Kernel<'t>>, Error> {
    if kernel.insts.is_empty() {
        return Ok(None);
    }
    blocks::connect(&mut kernel, labels)?;
    addresses::resolve(&mut kernel)?;
    Ok(Some(kernel))
}

fn kernel_name(line: &str) -> Option<&str> {
    match line.strip_prefix("//.kernel ") {
        Some(name) => Some(name.trim_ascii()),
        None => Some(line.strip_prefix("// kernel ")?.split_once(", SIMD")?.0),
    }
}

/// Splits `line` into the address that `iga64 -Xprint-pc` puts before it, its code and its comment. `comment_from` is
/// the line at which a `/*` is still open.
fn split_line<'t>(mut line: &'t str, number: u32, comment_from: &mut Option<u32>) -> (Option<u32>, &'t str, &'t str) {
    let mut address = None;
    while comment_from.is_some() || line.starts_with("/*") {
        let Some((comment, rest)) = line.split_once("*/") else {
            comment_from.get_or_insert(number);
            return (None, "", "");
        };
        let digits = comment.strip_prefix("/* [").and_then(|rest| rest.split_once(']'));
        address = digits.and_then(|(digits, _)| u32::from_str_radix(digits, 16).ok());
        (line, *comment_from) = (rest.trim_ascii_start(), None);
    }
    let (code, comment) = line.split_at(line.find('/').unwrap_or(line.len()));
    match comment.strip_prefix("/*").map(|rest| rest.split_once("*/")) {
        Some(None) => *comment_from = Some(number),
        Some(Some((_, after))) if after.trim_ascii().is_empty() || after.trim_ascii().starts_with("//") => {}
        None if comment.is_empty() || comment.starts_with("//") => {}
        // Code follows the slash. It stays in the line, which is then not analysed.
        _ => return (address, line, ""),
    }
    (address, code.trim_ascii_end(), comment)
}
