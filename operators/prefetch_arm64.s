#include "textflag.h"

TEXT ·prefetchToRead(SB), NOSPLIT, $0-24
	MOVD addresses_base+0(FP), R0
	MOVD addresses_len+8(FP), R1
	B    test

next:
	MOVD.P 8(R0), R2
	PRFM   (R2), PLDL1KEEP

test:
	SUBS $1, R1
	BGE  next
	RET

TEXT ·prefetchToWrite(SB), NOSPLIT, $0-24
	MOVD addresses_base+0(FP), R0
	MOVD addresses_len+8(FP), R1
	B    test

next:
	MOVD.P 8(R0), R2
	PRFM   (R2), PSTL1KEEP

test:
	SUBS $1, R1
	BGE  next
	RET
