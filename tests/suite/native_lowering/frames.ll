; Stack objects of every kind, and calls that pass arguments on the stack. `expected` in frames.rs computes the same.
target triple = "amdgcn-amd-amdhsa"

%five = type [5 x i32]

; The last two elements of %wide, %tail and %copy all arrive on the stack.
define hidden i32 @leaf(<32 x i32> %wide, i32 %tail, ptr addrspace(5) byval(%five) align 4 %copy) noinline {
  %first = extractelement <32 x i32> %wide, i32 0
  %last = extractelement <32 x i32> %wide, i32 31
  %index = and i32 %first, 3
  %place = getelementptr i32, ptr addrspace(5) %copy, i32 %index
  %word = load volatile i32, ptr addrspace(5) %place
  store volatile i32 0, ptr addrspace(5) %place
  %a = xor i32 %last, %word
  %b = sub i32 %a, %tail
  ret i32 %b
}

define hidden i32 @difference(<32 x i32> %wide, i32 %x, i32 %y) noinline {
  %last = extractelement <32 x i32> %wide, i32 31
  %a = sub i32 %x, %y
  %b = xor i32 %a, %last
  ret i32 %b
}

; A tail call that swaps two arguments on the stack, and leaves a third where it is.
define hidden i32 @swapping(<32 x i32> %wide, i32 %x, i32 %y) noinline {
  %result = tail call i32 @difference(<32 x i32> %wide, i32 %y, i32 %x)
  ret i32 %result
}

; A frame that needs more alignment than the stack has, with places that no immediate offset reaches.
define hidden i32 @aligned(i32 %x, ptr addrspace(5) %outer) noinline {
  %large = alloca [1200 x i32], align 128, addrspace(5)
  %small = alloca %five, align 4, addrspace(5)
  %index = and i32 %x, 3
  call void @fill(ptr addrspace(5) %small, i32 %x)
  %far = getelementptr i32, ptr addrspace(5) %large, i32 1100
  call void @fill(ptr addrspace(5) %far, i32 7)
  %wide0 = insertelement <32 x i32> zeroinitializer, i32 %x, i32 0
  %wide = insertelement <32 x i32> %wide0, i32 99, i32 31
  %a = call i32 @leaf(<32 x i32> %wide, i32 5, ptr addrspace(5) byval(%five) align 4 %small)
  %own = getelementptr i32, ptr addrspace(5) %small, i32 %index
  %b = load volatile i32, ptr addrspace(5) %own
  %fixed = getelementptr i32, ptr addrspace(5) %large, i32 1102
  %c = load volatile i32, ptr addrspace(5) %fixed
  %d = load volatile i32, ptr addrspace(5) %outer
  %e = call i32 @low_bits(ptr addrspace(5) %large, i32 127)
  %ab = add i32 %a, %b
  %cd = xor i32 %c, %d
  %abcd = sub i32 %ab, %cd
  %result = xor i32 %abcd, %e
  ret i32 %result
}

; A frame that relies on the alignment of the stack.
define hidden i32 @plain(i32 %x) noinline {
  %odd = alloca i32, align 4, addrspace(5)
  %array = alloca [1100 x i32], align 16, addrspace(5)
  store volatile i32 %x, ptr addrspace(5) %odd
  %near = getelementptr i32, ptr addrspace(5) %array, i32 1
  %far = getelementptr i32, ptr addrspace(5) %array, i32 1099
  store volatile i32 11, ptr addrspace(5) %near
  store volatile i32 13, ptr addrspace(5) %far
  %a = call i32 @aligned(i32 %x, ptr addrspace(5) %far)
  %b = load volatile i32, ptr addrspace(5) %near
  %c = load volatile i32, ptr addrspace(5) %odd
  %d = call i32 @low_bits(ptr addrspace(5) %array, i32 15)
  %ab = sub i32 %a, %b
  %abc = xor i32 %ab, %c
  %result = sub i32 %abc, %d
  ret i32 %result
}

define hidden i32 @low_bits(ptr addrspace(5) %pointer, i32 %mask) noinline {
  %address = ptrtoint ptr addrspace(5) %pointer to i32
  %bits = and i32 %address, %mask
  ret i32 %bits
}

; Sets word N of five to %x + N.
define hidden void @fill(ptr addrspace(5) %p0, i32 %x0) noinline {
  %p1 = getelementptr i32, ptr addrspace(5) %p0, i32 1
  %p2 = getelementptr i32, ptr addrspace(5) %p0, i32 2
  %p3 = getelementptr i32, ptr addrspace(5) %p0, i32 3
  %p4 = getelementptr i32, ptr addrspace(5) %p0, i32 4
  %x1 = add i32 %x0, 1
  %x2 = add i32 %x0, 2
  %x3 = add i32 %x0, 3
  %x4 = add i32 %x0, 4
  store volatile i32 %x0, ptr addrspace(5) %p0
  store volatile i32 %x1, ptr addrspace(5) %p1
  store volatile i32 %x2, ptr addrspace(5) %p2
  store volatile i32 %x3, ptr addrspace(5) %p3
  store volatile i32 %x4, ptr addrspace(5) %p4
  ret void
}

define amdgpu_kernel void @test(ptr addrspace(1) %buffer) "amdgpu-flat-work-group-size"="1,64" {
  %array = alloca [1101 x i32], align 4, addrspace(5)
  %lane = call i32 @llvm.amdgcn.workitem.id.x()
  %mine = getelementptr i32, ptr addrspace(1) %buffer, i32 %lane
  %x = load i32, ptr addrspace(1) %mine
  %end = getelementptr i32, ptr addrspace(5) %array, i32 1096
  call void @fill(ptr addrspace(5) %end, i32 %lane)
  store volatile i32 17, ptr addrspace(5) %array
  %a = call i32 @plain(i32 %x)
  %wide = insertelement <32 x i32> zeroinitializer, i32 %lane, i32 31
  %b = call i32 @swapping(<32 x i32> %wide, i32 %a, i32 1000)
  %index = and i32 %x, 3
  %place = getelementptr i32, ptr addrspace(5) %end, i32 %index
  %c = load volatile i32, ptr addrspace(5) %place
  %last = getelementptr i32, ptr addrspace(5) %array, i32 1100
  %d = load volatile i32, ptr addrspace(5) %last
  %e = load volatile i32, ptr addrspace(5) %array
  %bc = sub i32 %b, %c
  %de = sub i32 %d, %e
  %result = xor i32 %bc, %de
  store i32 %result, ptr addrspace(1) %mine
  ret void
}
