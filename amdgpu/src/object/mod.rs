//! Code objects: the ELF files that AMD's runtimes load.
