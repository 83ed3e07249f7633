; Variables of every linkage, with every kind of initialiser, and the ways in which code reaches them.
target triple = "amdgcn-amd-amdhsa"

%node = type { i8, ptr addrspace(4), [2 x i16] }
%opaque = type opaque

$shared = comdat any
$inline = comdat any

@integers = protected addrspace(4) constant { i1, i8, i24, i64, i128 } { i1 true, i8 -2, i24 -3, i64 -81985529216486896, i128 -5 }
@floats = protected addrspace(4) constant { half, bfloat, float, float, float, double } { half 1.5, bfloat -2.0, float 0x3FB99999A0000000, float 0x7FF4000020000000, float 0x36A0000000000000, double 1.0e-3 }
@vectors = addrspace(4) constant [2 x <3 x i16>] [<3 x i16> <i16 1, i16 poison, i16 3>, <3 x i16> splat (i16 7)]
@packed = addrspace(1) global <{ i8, i32, [100 x i8], i8 }> <{ i8 1, i32 2, [100 x i8] zeroinitializer, i8 3 }>, align 64
@text = private unnamed_addr addrspace(4) constant [8 x i8] c"a, \22\5C\FF\0A\00"
@table = internal addrspace(4) constant [3 x i32] [i32 10, i32 20, i32 30]
@nodes = addrspace(4) constant [2 x %node] [%node { i8 1, ptr addrspace(4) @text, [2 x i16] [i16 2, i16 3] },
  %node { i8 4, ptr addrspace(4) getelementptr inbounds ([2 x %node], ptr addrspace(4) @nodes, i64 0, i64 1, i32 2, i64 1), [2 x i16] undef }]
@casts = addrspace(1) global { ptr, i64, ptr addrspace(3), ptr addrspace(1), ptr, ptr addrspace(1) } { ptr addrspacecast (ptr addrspace(1) @zeros to ptr),
  i64 ptrtoint (ptr addrspace(4) getelementptr (i8, ptr addrspace(4) @table, i64 8) to i64), ptr addrspace(3) addrspacecast (ptr null to ptr addrspace(3)),
  ptr addrspace(1) inttoptr (i32 -16 to ptr addrspace(1)), ptr @inline, ptr addrspace(1) @elsewhere }
@zeros = protected addrspace(1) externally_initialized global [1000 x i64] zeroinitializer
@unset = internal addrspace(1) global i16 poison
@constant_zeros = addrspace(4) constant [5 x i32] zeroinitializer
@common = common addrspace(1) global i32 0, align 16
@shared = linkonce_odr hidden addrspace(1) global i32 5, comdat
@"odd name" = weak addrspace(1) global i8 1, section "own"
@elsewhere = external addrspace(1) global %opaque
@maybe = extern_weak addrspace(1) global i32
@second = protected alias i32, getelementptr (i32, ptr addrspace(1) @zeros, i32 1)
@other_name = hidden alias void (), ptr @inline
@llvm.compiler.used = appending addrspace(1) global [1 x ptr] [ptr addrspacecast (ptr addrspace(1) @unset to ptr)], section "llvm.metadata"

define linkonce_odr hidden void @inline() comdat align 1024 {
  ret void
}

define amdgpu_kernel void @v0(ptr addrspace(1) %p) {
  store volatile ptr addrspace(4) getelementptr (i8, ptr addrspace(4) @table, i64 4), ptr addrspace(1) %p
  store volatile ptr addrspace(4) @text, ptr addrspace(1) %p
  store volatile ptr addrspace(4) @floats, ptr addrspace(1) %p
  store volatile ptr addrspace(1) @packed, ptr addrspace(1) %p
  store volatile ptr addrspace(1) @"odd name", ptr addrspace(1) %p
  store volatile ptr addrspace(1) @shared, ptr addrspace(1) %p
  store volatile ptr addrspace(1) @elsewhere, ptr addrspace(1) %p
  store volatile ptr addrspace(1) @maybe, ptr addrspace(1) %p
  store volatile ptr addrspace(1) @second, ptr addrspace(1) %p
  store volatile ptr @inline, ptr addrspace(1) %p
  store volatile ptr @v0, ptr addrspace(1) %p
  ret void
}
