//! Prints a compiled kernel for `llvm-mc`.

use std::fmt;

use gpu_passes::flow::ControlFlow;
use gpu_passes::targets::FileId;

use crate::ir::{Arg, Kernel, Op};

/// The code and the kernel descriptor.
pub fn print(name: &str, kernel: &Kernel) -> String {
    let mut code = String::new();
    for block in kernel.blocks() {
        code += &format!(".L{block}:\n");
        code.extend(kernel.ops[kernel.block_insts(block).indices()].iter().map(|op| format!("  {op}\n")));
    }
    let regs = kernel.ops.iter().flat_map(|op| &op.args).filter_map(Arg::regs);
    let ends = |file| regs.clone().filter(move |regs| regs.file == file).map(|regs| regs.first + u16::from(regs.len));
    let [sgprs, vgprs] = [FileId::SGPR, FileId::VGPR].map(|file| ends(file).fold(2, u16::max));
    let (scratch_bytes, accum_offset) = (kernel.scratch_bytes, vgprs.next_multiple_of(4));
    let has_scratch = u8::from(scratch_bytes > 0);
    format!(
        r#".amdgcn_target "amdgcn-amd-amdhsa--gfx950:xnack-"
.text
.globl {name}
.p2align 8
.type {name},@function
{name}:
{code}.size {name}, .-{name}

.rodata
.p2align 6
.amdhsa_kernel {name}
  .amdhsa_user_sgpr_kernarg_segment_ptr 1
  .amdhsa_kernarg_size 32
  .amdhsa_enable_private_segment {has_scratch}
  .amdhsa_private_segment_fixed_size {scratch_bytes}
  .amdhsa_next_free_sgpr {sgprs}
  .amdhsa_next_free_vgpr {vgprs}
  .amdhsa_accum_offset {accum_offset}
.end_amdhsa_kernel
"#
    )
}

impl fmt::Display for Op {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.added.map_or(Ok(()), |added| added.fmt(f))?;
        f.write_str(self.name)?;
        self.args.iter().enumerate().try_for_each(|(index, arg)| {
            write!(f, "{} {arg}", if index == 0 || matches!(arg, Arg::Offset(_)) { "" } else { "," })
        })
    }
}

impl fmt::Display for Arg {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match *self {
            Self::Def(regs) | Self::Use(regs) | Self::Both(regs) => match regs.allocated() {
                Some(registers) => registers.fmt(f),
                None => write!(f, "{regs:?}"),
            },
            Self::Number(number) => number.fmt(f),
            Self::Offset(bytes) => write!(f, "offset:{bytes}"),
            Self::Label(block) => write!(f, ".L{block}"),
            Self::Word(word) => f.write_str(word),
        }
    }
}
