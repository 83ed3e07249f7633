//! Instructions as assembly text, in the syntax of `llvm-mc`.
//!
//! Parsing has two steps. The text is first cut into [`tokens`], which needs no opcode. Then the tokens are held
//! against the syntax of each opcode that the mnemonic can stand for, and the first that fits and encodes is taken.

mod cache_policy;
mod cursor;
mod dpp;
mod fit;
mod formats;
mod modifiers;
mod numbers;
mod packed;
mod parse;
mod print;
mod registers;
mod swizzle;
mod tokens;
