.kernel odd
//.declare M10 (147) rf=r size=32 type=ud align=16 words
// simdSize = 16
(W) wait (8) null:ud
(W) send.gtwy (1) null<1>:ud M10(0,0) 0x2000010:ud {EOT}
