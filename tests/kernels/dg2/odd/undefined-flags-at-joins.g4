.kernel odd
//.declare V3 (38) rf=r size=64 type=d align=16 words
//.declare V9 (44) rf=r size=64 type=d align=16 words
//.declare V13 (48) rf=r size=64 type=d align=16 words
//.declare V19 (54) rf=r size=64 type=d align=16 words
//.declare V25 (60) rf=r size=64 type=d align=16 words
//.declare V31 (66) rf=r size=64 type=d align=16 words
//.declare V37 (72) rf=r size=64 type=d align=16 words
//.declare V49 (84) rf=r size=64 type=d align=16 words
//.declare V53 (88) rf=r size=64 type=d align=16 words
//.declare V55 (90) rf=r size=64 type=d align=16 words
//.declare P1 (92) rf=f32 size=4 type=uw align=2 words
//.declare P2 (93) rf=f32 size=4 type=uw align=2 words
//.declare P4 (95) rf=f32 size=4 type=uw align=2 words
//.declare P5 (96) rf=f32 size=4 type=uw align=2 words
//.declare End (121) rf=r size=32 type=d align=16 words
// simdSize = 32
middle12:
end12:
join (32) middle11
cmp (16|M16) (lt)P2.0 null<1>:d V31(0,0)<1;1,0>:d V19(0,0)<1;1,0>:d
cmp (16|M16) (lt)P4.0 null<1>:d V9(0,0)<1;1,0>:d V3(0,0)<1;1,0>:d
middle13:
end13:
middle11:
join (32) end11
cmp (16|M16) (lt)P5.0 null<1>:d V25(0,0)<1;1,0>:d V49(0,0)<1;1,0>:d
end11:
join (32) end8
start15:
(!P2.0) sel (16|M16) V37(0,0)<1>:d V19(0,0)<1;1,0>:d V13(0,0)<1;1,0>:d
(P1.0) goto.fwd (32) end16 end16
end16:
join (32) end15
middle18:
end18:
(P5.0) goto.fwd (32) end15 end15
(W) jmpi (1) start15
end15:
join (32) end8
(P4.0) add (16|M16) V53(0,0)<1>:d V55(0,0)<1;1,0>:d 0x1:w
end8:
(W) mov (8) End(0,0)<1>:ud R0_Copy0(0,0)<1;1,0>:ud
(W) send.gtwy (1) null<1>:ud End(0,0) 0x2000010:ud {EOT}

