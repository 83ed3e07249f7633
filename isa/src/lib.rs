//! AMD's GPU instructions as one table drawn from LLVM 22, with an encoder, a decoder, a parser and a printer.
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
//!
//! On the table stand [`Isa::parse`], [`Instruction::encode`], [`Isa::decode`] and printing. An [`Instruction`] has the
//! opcode and the operands that MIR would have, whether it came from text or from bytes.
//!
//! ```
//! # use gpu_isa::{Isa, Role, op};
//! # let isa = Isa::of(&gpu_targets::GFX1201).expect("an AMD target");
//! let parsed = isa.parse("v_add_f32 v0, -v1, 0.5")?;
//! assert_eq!(parsed.description.opcode(), op::V_ADD_F32_e64);
//! assert_eq!(parsed.number(Role::Src1), Some(0.5f32.to_bits().into()));
//!
//! let encoded = parsed.encode()?;
//! assert_eq!(encoded.bytes(), [0x00, 0x00, 0x03, 0xd5, 0x01, 0xe1, 0x01, 0x20]);
//!
//! let (decoded, length) = isa.decode(encoded.bytes())?;
//! assert_eq!((decoded.to_string().as_str(), length), ("v_add_f32_e64 v0, -v1, 0.5", 8));
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

mod binary;
mod description;
mod error;
pub mod expression;
mod flags;
mod hardware_field;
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
mod scanner;
mod table;
#[cfg(feature = "testing")]
pub mod testing;
mod text;
mod traits;
mod vgpr_banks;
mod waits;

pub use binary::{Encoded, Fixup};
pub use description::Description;
pub use error::{DecodeError, EncodeError, ParseError, ParseErrorKind, Problem};
pub use flags::Flags;
pub use hardware_field::HardwareField;
pub use instruction::{Instruction, Operands, source_modifiers};
pub use isa::Isa;
pub use opcode::{Opcode, op};
pub use operand::{Operand, OperandFlags, OperandKind, Span, StackSlot, SubReg, VirtReg};
pub use operand_info::{Constants, NumberFormat, OperandInfo, OperandSets, RegisterClass};
pub use register::{Bank, Banks, Half, PhysReg};
pub use role::Role;
pub use traits::{ExecEffect, Kind, Unit};
pub use vgpr_banks::BankSlot;
