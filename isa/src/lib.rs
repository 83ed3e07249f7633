//! AMD's GPU instructions as one table, drawn from LLVM 22.
//!
//! An [`Isa`] is the instructions of one target. It gives a [`Description`] for an [`Opcode`] or for a name in MIR:
//! operands with their roles and register classes, hidden operands, flags, the effect on EXEC, the wait class and the
//! latency. Lookups allocate nothing, and the table needs no setting up.
//!
//! ```
//! use gpu_isa::{Bank, Isa, Role, op};
//!
//! let isa = Isa::of(&gpu_targets::GFX1201).expect("an AMD target");
//! let load = isa.find("GLOBAL_LOAD_DWORDX4_SADDR").expect("gfx1201 has it");
//! assert_eq!((load.opcode(), load.mnemonic()), (op::GLOBAL_LOAD_DWORDX4_SADDR, Some("global_load_b128")));
//!
//! let result = load.operand(Role::Vdst).expect("a load has a result");
//! assert!(result.is_def && result.class.banks.contains(Bank::Vgpr));
//! assert_eq!(result.class.registers(), 4);
//! ```

mod binary;
mod description;
mod error;
mod flags;
mod instruction;
mod isa;
mod layout;
mod mode;
mod opcode;
mod operand;
mod operand_info;
mod piece;
mod register;
mod role;
mod table;
mod text;
mod traits;

pub use binary::{Encoded, Fixup};
pub use description::Description;
pub use error::{DecodeError, EncodeError, ParseError, ParseErrorKind, Problem};
pub use flags::Flags;
pub use instruction::{Instruction, Operands, source_modifiers};
pub use isa::Isa;
pub use opcode::{Opcode, op};
pub use operand::{Operand, OperandFlags, OperandKind, Span, StackSlot, SubReg, VirtReg};
pub use operand_info::{Constants, NumberFormat, OperandInfo, RegisterClass};
pub use register::{Bank, Banks, Half, PhysReg};
pub use role::Role;
pub use traits::{ExecEffect, Kind, Unit};
