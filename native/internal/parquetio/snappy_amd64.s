#include "go_asm.h"
#include "textflag.h"

// func moveSnappy(dst, src []byte, in, out int) (nextIn, nextOut int)
//
// SI points at the tag, whose value is in AX, and DI at the output. R8 and R9 are their limits.
TEXT ·moveSnappy(SB), NOSPLIT, $0-80
	MOVQ    dst_base+0(FP), R10
	MOVQ    src_base+24(FP), SI
	MOVQ    src_len+32(FP), R8
	LEAQ    -1(SI)(R8*1), R8
	ADDQ    in+48(FP), SI
	MOVQ    dst_len+8(FP), R9
	ADDQ    R10, R9
	MOVQ    out+56(FP), DI
	ADDQ    R10, DI
	LEAQ    ·snappyTags(SB), R11
	MOVBLZX (SI), AX

	PCALIGN $32

element:
	CMPQ SI, R8
	JAE  done
	CMPQ DI, R9
	JAE  done

	// BX is the offset, CX the length and DX the place to copy from.
	MOVL    1(SI), BX
	ANDL    snappyTag_mask(R11)(AX*8), BX
	MOVWLZX snappyTag_offset(R11)(AX*8), CX
	ADDQ    CX, BX
	MOVBLZX snappyTag_length(R11)(AX*8), CX
	CMPQ    BX, CX
	JB      done
	MOVQ    DI, DX
	SUBQ    BX, DX
	CMPQ    DX, R10
	JLT     done

	// A literal is followed by R12+1 bytes, and a copy by R13.
	MOVL AX, R12
	SHRL $2, R12
	MOVL AX, R13
	ANDL $3, R13
	CMPL R13, $3
	JEQ  far

choose:
	// Load the next tag from both places, and then pick.
	MOVBLZX 2(SI)(R12*1), BX
	MOVBLZX 1(SI)(R13*1), AX
	INCQ    SI
	TESTL   R13, R13
	CMOVLEQ BX, AX
	CMOVQEQ SI, DX
	CMOVLEQ CX, R13
	ADDQ    R13, SI

	MOVOU (DX), X0
	MOVOU X0, (DI)
	CMPL  CX, $16
	JA    long
	ADDQ  CX, DI
	JMP   element

long:
	MOVOU 16(DX), X0
	MOVOU 32(DX), X1
	MOVOU 48(DX), X2
	MOVOU X0, 16(DI)
	MOVOU X1, 32(DI)
	MOVOU X2, 48(DI)
	ADDQ  CX, DI
	JMP   element

far:
	MOVL $4, R13
	JMP  choose

done:
	SUBQ src_base+24(FP), SI
	SUBQ R10, DI
	MOVQ SI, nextIn+64(FP)
	MOVQ DI, nextOut+72(FP)
	RET
