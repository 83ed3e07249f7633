//! Holds the encoder, the decoder, the parser and the printer against `llvm-mc`.

mod assembler;
mod compare;
mod corpus;
mod instances;
mod rows;
mod spellings;
