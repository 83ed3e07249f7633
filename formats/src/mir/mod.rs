//! LLVM's machine IR (MIR) for AMD GPUs: read it, edit it, write it.
//!
//! A [`Module`] borrows its text. Reading turns instructions into opcodes and operands; editing changes
//! those and touches no text; writing ([`Display`](std::fmt::Display)) renders what changed and copies
//! the rest byte for byte.
//!
//! ```
//! use gpu_flow::{Block, Inst};
//! use gpu_formats::mir::{Module, Operand};
//!
//! let text = "---\nname: f\nbody: |\n  bb.0:\n    S_ENDPGM 0 ; done\n...\n";
//! let mut module = Module::parse(text)?;
//! let function = &mut module.functions_mut()[0];
//! let opcode = function.intern_opcode("S_NOP");
//! let nop = function.create(opcode, [Operand::immediate(3)]);
//! function.insert(Block::ENTRY, Inst::from_u32(0), nop);
//! function.commit();
//! assert_eq!(module.to_string(), "---\nname: f\nbody: |\n  bb.0:\n    S_NOP 3\n    S_ENDPGM 0 ; done\n...\n");
//! # Ok::<(), gpu_formats::mir::ParseError>(())
//! ```

pub mod address_space;
mod body_reader;
mod code;
pub mod declarations;
mod edit;
mod function;
mod header;
mod header_reader;
mod instruction;
mod instruction_reader;
mod ir;
mod memory;
mod module;
mod names;
mod quoting;
pub mod readback;
pub mod regalloc;
mod register;
mod text;
pub mod waits;
mod writer;

pub use function::{AliasScope, Function, LiveIn, SpillKind, VirtualRegister};
pub use gpu_isa::{Bank, Half, Operand, OperandFlags, OperandKind, PhysReg, Span, StackSlot, SubReg, VirtReg};
pub use header::{Header, Node};
pub use instruction::{Instruction, Opcode};
#[cfg(feature = "source-lines")]
pub(crate) use ir::tuple_members;
pub use ir::{Ir, IrFunction, global_names};
pub use memory::{MemoryFlags, MemoryOperand, MetadataId, Pointer};
pub use module::Module;
pub use quoting::{ir_string, yaml_string};
pub use register::{Class, Register};
pub use text::ParseError;
