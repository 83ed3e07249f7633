// refused: of `R0_Copy0`
.kernel odd
//.declare V0053 (59) rf=r size=64 type=d align=16 words
// simdSize = 16
send.dc1 (16) V0053(0,0)<1>:w R0_Copy0(0,0) 0x4205e01:ud
call (16) shape_1
shape_1:
return (16) 
