//! A checked register allocator for AMD and Intel GPUs, on any IR.
