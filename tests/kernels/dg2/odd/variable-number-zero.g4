.kernel odd
//.declare V0057 (63) rf=r size=64 type=d align=16 words
//.declare V0080 (86) rf=r size=64 type=d align=16 words
//.declare V0081 (87) rf=r size=128 type=uq align=16 words
//.declare M4 (0) rf=r size=64 type=ud align=16 words
//.declare M10 (147) rf=r size=32 type=ud align=16 words
// simdSize = 16
mov (8) M4(0,0)<1>:d V0057(0,0)<1;1,0>:d
mov (8) M4(1,0)<1>:d V0080(0,0)<1;1,0>:d
sends.dc1 (8) null:ud V0081(0,0) M4(0,0) 0x8c:ud 0x4048eff:ud // src1Len=2
mov (8) M4(1,0)<1>:d V0080(0,0)<1;1,0>:d
(W) send.gtwy (1) null<1>:ud M10(0,0) 0x2000010:ud {EOT}
