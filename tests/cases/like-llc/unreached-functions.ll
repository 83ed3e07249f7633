; Functions for which no code is made.
target triple = "amdgcn-amd-amdhsa"

$shared = comdat any
$"in a) comdat" = comdat any

define internal void @calls_the_next() {
  call void @"only from comdat there"()
  fence syncscope("wavefront") acquire
  ret void
}

define private void @"only from comdat there"() comdat($"in a) comdat") {
  call void @calls_the_next()
  ret void
}

define internal void @shared() section ".text.shared" comdat align 64 {
  ret void
}

define available_externally void @elsewhere() {
  ret void
}

define internal amdgpu_kernel void @hidden() {
  ret void
}

define amdgpu_kernel void @k() {
  fence syncscope("agent") acquire
  ret void
}

!named = !{!0}
!0 = !{ptr @shared}
