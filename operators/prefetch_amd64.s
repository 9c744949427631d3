#include "textflag.h"

TEXT ·prefetchToRead(SB), NOSPLIT, $0-24
	MOVQ addresses_base+0(FP), SI
	MOVQ addresses_len+8(FP), CX
	JMP  test

next:
	MOVQ       (SI), AX
	ADDQ       $8, SI
	PREFETCHT0 (AX)

test:
	SUBQ $1, CX
	JGE  next
	RET

TEXT ·prefetchToWrite(SB), NOSPLIT, $0-24
	MOVQ addresses_base+0(FP), SI
	MOVQ addresses_len+8(FP), CX
	JMP  test

next:
	MOVQ (SI), AX
	ADDQ $8, SI
	BYTE $0x0F; BYTE $0x0D; BYTE $0x08 // PREFETCHW (AX), which the assembler lacks

test:
	SUBQ $1, CX
	JGE  next
	RET
