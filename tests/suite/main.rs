//! Tests that span the crates. Those that need LLVM 22 or the corpus are ignored by default; `scripts/test`
//! runs them.

mod allocation;
mod allocation_cases;
mod assembler;
mod bad_input;
mod compile;
mod corpus;
mod debug_info;
mod dg2;
mod example;
mod finished_code;
mod generated;
mod golden;
mod hazards;
mod like_llc;
mod llvm;
mod llvm_caution;
mod memory_model;
mod mir;
mod native_code;
mod native_lowering;
mod native_module;
mod native_programs;
mod occupancy;
mod operands;
mod report;
mod scheduling;
mod wait_audit;
mod wait_states;
mod wait_states_like_llc;
