// refused: overlaps its src0 in part
.kernel odd
//.declare V0057 (63) rf=r size=256 type=f align=16 words
//.declare V0064 (70) rf=r size=256 type=d align=16 words
//.declare M2 (81) rf=r size=32 type=ud align=16 words
// simdSize = 8
//.declare V0062 (68) rf=r size=256 type=d align=16 words
dpas.8x8 (8) V0057(3,0)<1>:f V0057(0,0)<1;0>:f V0064(0,0)<1;0>:d V0062(0,0)<1;0>:d
(W) send.gtwy (1) null<1>:ud M2(0,0) 0x2000010:ud {EOT}
