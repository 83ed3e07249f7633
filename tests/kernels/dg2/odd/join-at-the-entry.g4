.kernel odd
join (16)
//.declare End (38) rf=r size=32 type=d align=16 words
// simdSize = 16
(W) send.gtwy (1) null<1>:ud End(0,0) 0x2000010:ud {EOT}
