// refused: spans 3 registers
.kernel odd
//.declare V0106 (112) rf=r size=4 type=d align=16 words
//.declare V0117 (123) rf=r size=128 type=uq align=16 (r5.3)
//.declare M10 (147) rf=r size=32 type=ud align=16 words
// simdSize = 16
mov (8) V0117(0,0)<2>:ud V0106(0,0)<0;1,0>:ud
(W) send.gtwy (1) null<1>:ud M10(0,0) 0x2000010:ud {EOT}
