// refused: has no `join`
.kernel odd
//.declare End (35) rf=r size=32 type=d align=16 words
// simdSize = 16
goto.fwd (16) else done
else:
call (16) helper
done:
join (16)
(W) send.gtwy (1) null<1>:ud End(0,0) 0x2000010:ud {EOT}
helper:
return (16)
