.kernel matrix
//.declare  (35)  rf=r size=4 type=ud align=2 words
//.declare  (36)  rf=r size=4 type=ud align=2 words
//.declare  (37)  rf=r size=4 type=ud align=2 words
//.declare V0032 (38)  rf=r size=32 type=d align=16 words
//.declare V0033 (39)  rf=r size=32 type=d alias=R0_Copy0+0 align=16 words
//.declare V0034 (40)  rf=r size=4 type=d align=2 words (r5.6)
//.declare V0035 (41)  rf=r size=32 type=d align=16 words
//.declare V0036 (42)  rf=r size=32 type=d alias=R0_Copy0+0 align=16 words
//.declare V0037 (43)  rf=r size=32 type=d align=16 words (r4.0)
//.declare V0038 (44)  rf=r size=12 type=d align=2 words (r6.0)
//.declare V0039 (45)  rf=r size=32 type=w align=16 words (r1.0)
//.declare V0040 (46)  rf=r size=32 type=w align=16 words (r2.0)
//.declare V0041 (47)  rf=r size=32 type=w align=16 words (r3.0)
//.declare V0042 (48)  rf=r size=4 type=d align=2 words
//.declare V0043 (49)  rf=r size=4 type=d align=2 words
//.declare V0044 (50)  rf=r size=4 type=d align=2 words
//.declare V0045 (51)  rf=r size=4 type=d align=16 words
//.declare V0046 (52)  rf=r size=32 type=d align=16 words
//.declare V0047 (53)  rf=r size=32 type=uw alias=V0039+0 align=16 words
//.declare V0048 (54)  rf=r size=32 type=d align=16 words
//.declare V0049 (55)  rf=r size=32 type=d align=16 words
//.declare V0050 (56)  rf=r size=32 type=d align=16 words
//.declare V0051 (57)  rf=r size=32 type=d align=16 words
//.declare V0052 (58)  rf=r size=32 type=ud alias=V0051+0 align=16 words
//.declare V0053 (59)  rf=r size=256 type=d align=16 words
//.declare V0054 (60)  rf=r size=256 type=d align=16 words
//.declare V0055 (61)  rf=r size=256 type=f align=16 words
//.declare V0056 (62)  rf=r size=4 type=d align=2 words
//.declare V0057 (63)  rf=r size=4 type=d align=2 words
//.declare V0058 (64)  rf=r size=32 type=d align=16 words
//.declare V0059 (65)  rf=r size=32 type=ud alias=V0058+0 align=16 words
//.declare V0060 (66)  rf=r size=256 type=d align=16 words
//.declare V0061 (67)  rf=r size=256 type=d align=16 words
//.declare V0062 (68)  rf=r size=32 type=ud alias=V0050+0 align=16 words
//.declare V0063 (69)  rf=r size=8 type=uq align=4 words (r5.0)
//.declare V0064 (70)  rf=r size=8 type=uq align=4 words (r5.1)
//.declare V0065 (71)  rf=r size=8 type=uq align=4 words (r5.2)
//.declare P1 (72)  rf=f8  size=2 type=uw align=1 words
//.declare P2 (73)  rf=f8  size=2 type=uw align=1 words
//.declare S0 (74)  rf=r size=4 type=ud align=2 words
//.declare T6 (75)  rf=r size=4 type=ud align=2 words
//.declare M2 (76)  rf=r size=32 type=ud align=16 words

// simdSize = 8
// reqdSubGroupSize = 8
// numGRF = 128
// source = fd02238ced90de8cbb6f0a6a23536ddbd38806b0342216ca557e5570e04220b4

BB0	Preds: 	Succs: BB1 BB3 
_main_0:
(W) or (1)               cr0.0<1>:ud  cr0.0<0;1,0>:ud  0x4c0:uw // $1:
(W) mul (1)              acc0.0<1>:d  r6.0<0;1,0>:d  R0_Copy0(0,2)<0;1,0>:uw // $2:
(W) mach (1)             V0045(0,0)<1>:d  r6.0<0;1,0>:d  R0_Copy0(0,1)<0;1,0>:d // $4:
    add3 (8)             V0049(0,0)<1>:d  V0045(0,0)<0;0>:d  V0039(0,0)<1;0>:uw  r4.0<0;0>:d // $5:
    shl (8)              V0050(0,0)<1>:d  V0049(0,0)<1;1,0>:d  0x5:w // $6:
    add (8)              V0051(0,0)<1>:d  V0050(0,0)<1;1,0>:d  0x20:w // $7:
    sends.ugm (8)        V0053(0,0):d V0051(0,0) null 0x0:ud 0x62884500:ud // $8:; load.ugm.d32x8.a32.ca.ca bti[..][A]; dstLen=8, src0Len=1, src1Len=0
    sends.ugm (8)        V0054(0,0):d V0051(0,0) null 0x1000000:ud 0x62884500:ud // $9:; load.ugm.d32x8.a32.ca.ca bti[..][A]; dstLen=8, src0Len=1, src1Len=0
    add (8)              V0048(0,0)<1>:d  V0045(0,0)<0;1,0>:d  V0039(0,0)<1;1,0>:uw // $4:
    dpas.8x8 (8)         V0055(0,0)<1>:f  null:f  V0054(0,0)<1;0>:d  V0053(0,0)<1;0>:d // $10:; precision=hf.hf
(W) cmp (8)  (gt)P1.0    null<1>:d  r5.6<0;1,0>:d  0x0:w // $11:
(!P1.0) goto.fwd (8)      _0_007  _0_007 // $12:


BB1	Preds: BB0 	Succs: BB2 
_0_008:
(W) mov (1)              V0056(0,0)<1>:d  0x0:w // $14:


BB2	Preds: BB2 BB1 	Succs: BB3 BB2 
_0_009:
(W) shl (1)              V0057(0,0)<1>:d  V0056(0,0)<0;1,0>:d  0x3:w // $16:
    add3 (8)             V0058(0,0)<1>:d  V0048(0,0)<1;0>:d  r4.0<0;0>:d  V0057(0,0)<0;0>:d // $17:
    shl (8)              V0058(0,0)<1>:d  V0058(0,0)<1;1,0>:d  0x5:w // $18:
    sends.ugm (8)        V0060(0,0):d V0058(0,0) null 0x0:ud 0x62884500:ud // $19:; load.ugm.d32x8.a32.ca.ca bti[..][A]; dstLen=8, src0Len=1, src1Len=0
    sends.ugm (8)        V0061(0,0):d V0058(0,0) null 0x1000000:ud 0x62884500:ud // $20:; load.ugm.d32x8.a32.ca.ca bti[..][A]; dstLen=8, src0Len=1, src1Len=0
    dpas.8x8 (8)         V0055(0,0)<1>:f  V0055(0,0)<1;0>:f  V0061(0,0)<1;0>:d  V0060(0,0)<1;0>:d // $21:; precision=hf.hf
(W) add (1)              V0056(0,0)<1>:d  V0056(0,0)<0;1,0>:d  0x1:w // $22:
(W) cmp (8)  (lt)P2.0    null<1>:d  V0056(0,0)<0;1,0>:d  r5.6<0;1,0>:d // $23:
(P2.0) goto.bwd (8)       _0_007  _0_009 // $24:


BB3	Preds: BB2 BB0 	Succs: 
_0_007:
    join (8)            
    sends.ugm (8)        null:ud V0050(0,0) V0055(0,0) 0x2000200:ud 0x620e4504:ud // $26:; store.ugm.d32x8.a32.wb.wb bti[..][A]; dstLen=0, src0Len=1, src1Len=8
(W) mov (8)              M2(0,0)<1>:ud  R0_Copy0(0,0)<1;1,0>:ud // $27:
(W) send.gtwy (1)        null<1>:ud M2(0,0) 0x2000010:ud {EOT} // $27:; gateway; dstLen=0, src0Len=1, src1Len=0


