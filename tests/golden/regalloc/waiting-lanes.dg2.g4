// Kept is dead for the lanes of the then arm, but those that wait need it, so the NoMask write avoids it.
.kernel waiting_lanes
//.declare Kept (35) rf=r size=64 type=d align=16 words
//.declare Uniform (36) rf=r size=64 type=d align=16 words
//.declare P (37) rf=f16 size=2 type=uw align=1 words
//.declare End (38) rf=r size=32 type=d align=16 words
// simdSize = 16
    add (16) Kept(0,0)<1>:d r2.0<1;1,0>:d 0x1:w
    cmp (16) (lt)P.0 null<1>:d r2.0<1;1,0>:d 0x0:w
(P.0) goto.fwd (16) else else
then:
(W) add (16) Uniform(0,0)<1>:d r2.0<1;1,0>:d 0x2:w
    sends.dc1 (16) null:w r2.0 Uniform(0,0) 0x8c:ud 0x4025e00:ud // src1Len=2
    goto.fwd (16) else done
else:
    join (16) done
    sends.dc1 (16) null:w r2.0 Kept(0,0) 0x8c:ud 0x4025e00:ud // src1Len=2
done:
    join (16)
(W) mov (8) End(0,0)<1>:ud R0_Copy0(0,0)<1;1,0>:ud
(W) send.gtwy (1) null<1>:ud End(0,0) 0x2000010:ud {EOT}
