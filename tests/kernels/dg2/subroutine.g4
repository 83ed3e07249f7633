.kernel subroutine
//.declare  (35)  rf=r size=4 type=ud align=2 words
//.declare  (36)  rf=r size=4 type=ud align=2 words
//.declare  (37)  rf=r size=4 type=ud align=2 words
//.declare V0032 (38)  rf=r size=32 type=d align=16 words
//.declare V0033 (39)  rf=r size=32 type=d alias=R0_Copy0+0 align=16 words
//.declare V0034 (40)  rf=r size=32 type=d align=16 words
//.declare V0035 (41)  rf=r size=32 type=d alias=R0_Copy0+0 align=16 words
//.declare V0036 (42)  rf=r size=32 type=d align=16 words (r4.0)
//.declare V0037 (43)  rf=r size=12 type=d align=2 words (r5.4)
//.declare V0038 (44)  rf=r size=32 type=w align=16 words (r1.0)
//.declare V0039 (45)  rf=r size=32 type=w align=16 words (r2.0)
//.declare V0040 (46)  rf=r size=32 type=w align=16 words (r3.0)
//.declare V0041 (47)  rf=r size=4 type=d align=2 words
//.declare V0042 (48)  rf=r size=4 type=d align=2 words
//.declare V0043 (49)  rf=r size=4 type=d align=16 words
//.declare V0044 (50)  rf=r size=64 type=d align=16 words
//.declare V0045 (51)  rf=r size=32 type=uw alias=V0038+0 align=16 words
//.declare V0046 (52)  rf=r size=64 type=d align=16 words
//.declare V0047 (53)  rf=r size=64 type=d align=16 words
//.declare V0048 (54)  rf=r size=64 type=d align=16 words
//.declare V0049 (55)  rf=r size=64 type=ud alias=V0048+0 align=16 words
//.declare V0050 (56)  rf=r size=64 type=f align=16 words
//.declare V0051 (57)  rf=r size=64 type=ud alias=V0047+0 align=16 words
//.declare V0052 (58)  rf=r size=64 type=f align=16 words
//.declare V0053 (59)  rf=r size=64 type=d align=16 words
//.declare V0054 (60)  rf=r size=64 type=f align=16 words
//.declare V0055 (61)  rf=r size=64 type=f align=16 words
//.declare V0056 (62)  rf=r size=64 type=d align=16 words
//.declare V0057 (63)  rf=r size=64 type=f align=16 words
//.declare V0058 (64)  rf=r size=64 type=d align=16 words
//.declare V0059 (65)  rf=r size=64 type=ud alias=V0058+0 align=16 words
//.declare V0060 (66)  rf=r size=64 type=d align=16 words
//.declare V0061 (67)  rf=r size=64 type=f align=16 words
//.declare V0062 (68)  rf=r size=64 type=f align=16 words
//.declare V0063 (69)  rf=r size=8 type=uq align=4 words (r5.0)
//.declare V0064 (70)  rf=r size=8 type=uq align=4 words (r5.1)
//.declare V0065 (71)  rf=r size=64 type=f align=16 words
//.declare V0066 (72)  rf=r size=64 type=f align=16 words
//.declare V0067 (73)  rf=r size=4 type=f align=2 words
//.declare V0068 (74)  rf=r size=4 type=d align=2 words
//.declare V0069 (75)  rf=r size=64 type=f align=16 words
//.declare V0070 (76)  rf=r size=64 type=f align=16 words
//.declare V0071 (77)  rf=r size=64 type=f align=16 words
//.declare P1 (78)  rf=f16  size=2 type=uw align=1 words
//.declare P2 (79)  rf=f16  size=2 type=uw align=1 words
//.declare P3 (80)  rf=f16  size=2 type=uw align=1 words
//.declare P4 (81)  rf=f16  size=2 type=uw align=1 words
//.declare S0 (82)  rf=r size=4 type=ud align=2 words
//.declare T6 (83)  rf=r size=4 type=ud align=2 words
//.declare M2 (84)  rf=r size=32 type=ud align=16 words
//.declare M3 (85)  rf=r size=32 type=ud align=16 words
//.declare TEMP_FLAG_3 (86)  rf=f16  size=2 type=uw align=1 words
//.declare TEMP_FLAG_4 (87)  rf=f16  size=2 type=uw align=1 words
//.declare TEMP_FLAG_5 (88)  rf=f16  size=2 type=uw align=1 words
//.declare TEMP_FLAG_6 (89)  rf=f16  size=2 type=uw align=1 words
//.declare TEMP_FLAG_7 (90)  rf=f16  size=2 type=uw align=1 words
//.declare TEMP_FLAG_8 (91)  rf=f16  size=2 type=uw align=1 words
//.declare TEMP_FLAG_9 (92)  rf=f16  size=2 type=uw align=1 words
//.declare TEMP_FLAG_10 (93)  rf=f16  size=2 type=uw align=1 words
//.declare TEMP_FLAG_11 (94)  rf=f16  size=2 type=uw align=1 words
//.declare TEMP_FLAG_12 (95)  rf=f16  size=2 type=uw align=1 words
//.declare TEMP_FLAG_13 (96)  rf=f16  size=2 type=uw align=1 words
//.declare TEMP_FLAG_14 (97)  rf=f16  size=2 type=uw align=1 words
//.declare TEMP_FLAG_15 (98)  rf=f16  size=2 type=uw align=1 words
//.declare TEMP_FLAG_16 (99)  rf=f16  size=2 type=uw align=1 words
//.declare TEMP_FLAG_17 (100)  rf=f16  size=2 type=uw align=1 words

// simdSize = 16
// numGRF = 128

BB0 [CALL] 	Preds: 	Succs: BB5 
_main_0:
(W) or (1)               cr0.0<1>:ud  cr0.0<0;1,0>:ud  0x4c0:uw // $1:
(W) mul (1)              acc0.0<1>:d  r5.4<0;1,0>:d  R0_Copy0(0,2)<0;1,0>:uw // $2:
(W) mach (1)             V0043(0,0)<1>:d  r5.4<0;1,0>:d  R0_Copy0(0,1)<0;1,0>:d // $4:
    add3 (16)            V0046(0,0)<1>:d  V0043(0,0)<0;0>:d  V0038(0,0)<1;0>:uw  r4.0<0;0>:d // $4:
    shl (16)             V0047(0,0)<1>:d  V0046(0,0)<1;1,0>:d  0x2:w // $5:
    send.dc1 (16)        V0052(0,0)<1>:w V0047(0,0) 0x4205e00:ud // $10:; untyped surface read; dstLen=2, src0Len=2, src1Len=0
    send.dc1 (16)        V0053(0,0)<1>:w V0047(0,0) 0x4205e01:ud // $12:; untyped surface read; dstLen=2, src0Len=2, src1Len=0
    add (16)             V0048(0,0)<1>:d  V0047(0,0)<1;1,0>:d  0x100:w // $6:
    send.dc1 (16)        V0050(0,0)<1>:w V0048(0,0) 0x4205e00:ud // $8:; untyped surface read; dstLen=2, src0Len=2, src1Len=0
    mov (16)             V0055(0,0)<1>:f  V0052(0,0)<1;1,0>:f // $13:
    mov (16)             V0056(0,0)<1>:d  V0053(0,0)<1;1,0>:d // $14:
    call (16)             shape_1 // $15:


BB1 [RETURN] 	Preds: BB14 	Succs: BB2 BB4 
_subroutine_k0_0_:
    mov (16)             V0054(0,0)<1>:f  V0057(0,0)<1;1,0>:f // $16:
    cmp (16)  (gt)P1.0   null<1>:f  V0054(0,0)<1;1,0>:f  V0050(0,0)<1;1,0>:f // $17:
(!P1.0) goto.fwd (16)     _0_004  _0_004 // $18:


BB2 [CALL] 	Preds: BB1 	Succs: BB5 
_0_005:
    add (16)             V0058(0,0)<1>:d  V0047(0,0)<1;1,0>:d  0x4:w // $20:
    send.dc1 (16)        V0060(0,0)<1>:w V0058(0,0) 0x4205e01:ud // $22:; untyped surface read; dstLen=2, src0Len=2, src1Len=0
    mov (16)             V0055(0,0)<1>:f  V0050(0,0)<1;1,0>:f // $23:
    mov (16)             V0056(0,0)<1>:d  V0060(0,0)<1;1,0>:d // $24:
    call (16)             shape_1 // $25:


BB3 [RETURN] 	Preds: BB14 	Succs: BB4 
_subroutine_k0_1_:
    add (16)             V0054(0,0)<1>:f  V0054(0,0)<1;1,0>:f  V0057(0,0)<1;1,0>:f // $27:


BB4	Preds: BB3 BB1 	Succs: 
_0_004:
    join (16)           
    add (16)             V0062(0,0)<1>:f  V0054(0,0)<1;1,0>:f  V0050(0,0)<1;1,0>:f // $29:
    sends.dc1 (16)       null:w V0047(0,0) V0062(0,0) 0x8c:ud 0x4025e00:ud // $31:; untyped surface write; dstLen=0, src0Len=2, src1Len=2
(W) mov (8)              M2(0,0)<1>:ud  R0_Copy0(0,0)<1;1,0>:ud // $32:
(W) sends.ugm (1)        M3(0,0):ud R0_Copy0(0,0) null 0x0:ud 0x214021f:ud // $67:; ; dstLen=1, src0Len=1, src1Len=0
(W) send.gtwy (1)        null<1>:ud M2(0,0) 0x2000010:ud {EOT} // $32:; gateway; dstLen=0, src0Len=1, src1Len=0


BB5 [INIT] 	Preds: BB2 BB0 	Succs: BB6 BB7 
shape_1:
    cmp (16)  (gt)P2.0   null<1>:d  V0056(0,0)<1;1,0>:d  0x0:w // $34:
(P2.0) goto.fwd (16)      _1_010  _1_010 // $35:


BB6	Preds: BB5 	Succs: BB14 
_1_011:
    mov (16)             V0065(0,0)<1>:f  V0055(0,0)<1;1,0>:f // $37:
    mov (16)             V0066(0,0)<1>:f  V0055(0,0)<1;1,0>:f // $38:
    goto.fwd (16)         _1_010  _1_012 // $39:


BB7	Preds: BB5 	Succs: BB8 
_1_010:
    join (16)             _1_012
(W) mov (1)              V0067(0,0)<1>:f  0x3f800000:f // $41:
(W) mov (1)              V0068(0,0)<1>:d  0x0:w // $42:
    mov (16)             V0069(0,0)<1>:f  V0055(0,0)<1;1,0>:f // $43:


BB8	Preds: BB12 BB7 	Succs: BB9 BB10 
_1_013:
    cmp (16)  (gt)P3.0   null<1>:f  V0069(0,0)<1;1,0>:f  0x42c80000:f // $45:
    mov (16)             V0065(0,0)<1>:f  V0069(0,0)<1;1,0>:f // $46:
(!P3.0) goto.fwd (16)     _1_014  _1_014 // $47:


BB9	Preds: BB8 	Succs: BB13 
_1_015:
    mov (16)             V0070(0,0)<1>:f  0x0:f // $49:
    goto.fwd (16)         _1_014  _1_016 // $50:


BB10	Preds: BB8 	Succs: BB11 BB12 
_1_014:
    join (16)             _1_016
    mad (16)             V0065(0,0)<1>:f  V0067(0,0)<0;0>:f  V0055(0,0)<1;0>:f  V0069(0,0)<1;0>:f // $52:
(W) add (1)              V0068(0,0)<1>:d  V0068(0,0)<0;1,0>:d  0x1:w // $53:
    cmp (16)  (lt)P4.0   null<1>:d  V0068(0,0)<0;1,0>:d  V0056(0,0)<1;1,0>:d // $54:
(P4.0) goto.fwd (16)      _1_017  _1_017 // $55:


BB11	Preds: BB10 	Succs: BB13 
_1_018:
    mov (16)             V0070(0,0)<1>:f  V0055(0,0)<1;1,0>:f // $57:
    goto.fwd (16)         _1_017  _1_016 // $58:


BB12	Preds: BB10 	Succs: BB8 
_1_017:
    join (16)             _1_016
    mov (16)             V0069(0,0)<1>:f  V0065(0,0)<1;1,0>:f // $60:
(W) jmpi (1)              _1_013 // $61:


BB13	Preds: BB11 BB9 	Succs: BB14 
_1_016:
    join (16)             _1_012
    mov (16)             V0066(0,0)<1>:f  V0070(0,0)<1;1,0>:f // $63:


BB14 [EXIT] 	Preds: BB13 BB6 	Succs: BB1 BB3 
_1_012:
    join (16)           
    add (16)             V0057(0,0)<1>:f  V0065(0,0)<1;1,0>:f  -V0066(0,0)<1;1,0>:f // $65:
    return (16)          // $67:


