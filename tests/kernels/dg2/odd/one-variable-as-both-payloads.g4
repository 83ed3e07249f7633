// refused: payloads of the send overlap
.kernel odd
//.declare V0074 (80) rf=r size=128 type=uq align=16 words
//.declare M2 (106) rf=r size=32 type=ud align=16 words
// simdSize = 16
sends.dc1 (16) null:w V0074(0,0) V0074(0,0) 0x8c:ud 0x80691ff:ud // src1Len=2
(W) send.gtwy (1) null<1>:ud M2(0,0) 0x2000010:ud {EOT}
