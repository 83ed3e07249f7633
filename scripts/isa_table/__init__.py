"""Writes `isa/table/` from LLVM 22's libraries. `docs/isa.md` describes the method and the files."""
