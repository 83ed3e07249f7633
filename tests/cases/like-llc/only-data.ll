target triple = "amdgcn-amd-amdhsa"

@counter = protected addrspace(1) externally_initialized global i32 7
