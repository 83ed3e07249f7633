; Enough registers that need no save are free, so the function needs no scratch memory.
define void @widen(<12 x float> %a, ptr addrspace(1) %p) {
  %b = load volatile <24 x float>, ptr addrspace(1) %p
  %wide = fpext <24 x float> %b to <24 x double>
  store volatile <24 x double> %wide, ptr addrspace(1) %p
  store volatile <12 x float> %a, ptr addrspace(1) %p
  ret void
}
