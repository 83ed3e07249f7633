// At SIMD32 there are two flags, so one of three waits in a general register.
.kernel flag_spill
//.declare P (35) rf=f32 size=4 type=uw align=2 words
//.declare Q (36) rf=f32 size=4 type=uw align=2 words
//.declare R (37) rf=f32 size=4 type=uw align=2 words
//.declare End (38) rf=r size=32 type=d align=16 words
// simdSize = 32
    cmp (16) (lt)P.0 null<1>:d r2.0<1;1,0>:d 0x1:w
    cmp (16|M16) (lt)P.0 null<1>:d r4.0<1;1,0>:d 0x1:w
    cmp (16) (lt)Q.0 null<1>:d r2.0<1;1,0>:d 0x2:w
    cmp (16|M16) (lt)Q.0 null<1>:d r4.0<1;1,0>:d 0x2:w
    cmp (16) (lt)R.0 null<1>:d r2.0<1;1,0>:d 0x3:w
    cmp (16|M16) (lt)R.0 null<1>:d r4.0<1;1,0>:d 0x3:w
(R.0) goto.fwd (32) done done
(Q.0) goto.fwd (32) done done
(P.0) goto.fwd (32) done done
    sends.dc1 (16) null:w r2.0 r4.0 0x8c:ud 0x4025e00:ud // src1Len=2
done:
    join (32)
(W) mov (8) End(0,0)<1>:ud R0_Copy0(0,0)<1;1,0>:ud
(W) send.gtwy (1) null<1>:ud End(0,0) 0x2000010:ud {EOT}
