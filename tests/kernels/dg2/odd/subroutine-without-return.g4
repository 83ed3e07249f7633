// refused: leaves its subroutine
.kernel odd
//.declare End (35) rf=r size=32 type=d align=16 words
// simdSize = 16
call (16) first
call (16) second
(W) send.gtwy (1) null<1>:ud End(0,0) 0x2000010:ud {EOT}
first:
nop
second:
return (16)
