// refused: outside a SIMD8 thread
.kernel odd
//.declare V0053 (59) rf=r size=64 type=d align=16 words
//.declare V0071 (77) rf=r size=64 type=f align=16 words
//.declare V0072 (78) rf=r size=64 type=f align=16 words
//.declare V0086 (92) rf=r size=64 type=d align=16 words
//.declare V0088 (94) rf=r size=64 type=d align=16 words
//.declare V0094 (100) rf=r size=64 type=f align=16 words
//.declare V0096 (102) rf=r size=64 type=f align=16 words
//.declare M5 (129) rf=r size=160 type=ud align=16 words
//.declare M6 (130) rf=r size=160 type=ud align=16 words
//.declare M8 (132) rf=r size=32 type=ud align=16 words
// simdSize = 8
add (16) V0094(0,0)<1>:f V0071(0,0)<1;1,0>:f V0086(0,0)<1;1,0>:f
add (16) V0096(0,0)<1>:f V0072(0,0)<1;1,0>:f V0088(0,0)<1;1,0>:f
mov (8|M8) V0094(0,0)<1>:f M5(0,0)<1>:d V0053(1,0)<1;1,0>:d
mov (8) M6(1,0)<1>:f V0094(0,0)<1;1,0>:f
(W) send.gtwy (1) null<1>:ud M8(0,0) 0x2000010:ud {EOT}
