#include "go_asm.h"
#include "textflag.h"

// A merge takes rows from hundreds of sources in turn, each from front to back, which is more
// streams than a processor follows by itself. So the kernels prefetch.

// PICK puts the place of pick CX's source in AX and its row in BX, if both are in range.
#define PICK \
	MOVL Pick_Source(SI)(CX*8), AX      \
	MOVL Pick_Row(SI)(CX*8), BX         \
	CMPQ AX, R10                        \
	JAE  done                           \
	LEAQ (AX)(AX*2), AX                 \
	CMPQ BX, bytesSource_rows(R9)(AX*8) \
	JAE  done

// FIND puts the address of the picked value in BX, and its length in DX.
#define FIND(ahead) \
	PICK                                         \
	MOVQ       bytesSource_offsets(R9)(AX*8), DX \
	LEAQ       (DX)(BX*4), DX                    \
	PREFETCHT0 64(DX)                            \
	MOVL       (DX), BX                          \
	MOVL       4(DX), DX                         \
	SUBL       BX, DX                            \
	ADDQ       bytesSource_data(R9)(AX*8), BX    \
	PREFETCHT0 ahead(BX)

// func gatherAVX2(out []byte, offsets []int32, sources []bytesSource, picks []Pick, short bool) (left int)
TEXT ·gatherAVX2(SB), NOSPLIT, $0-112
	MOVQ out_base+0(FP), DI
	MOVQ out_len+8(FP), R11
	MOVQ offsets_base+24(FP), R8
	MOVQ sources_base+48(FP), R9
	MOVQ sources_len+56(FP), R10
	MOVQ picks_base+72(FP), SI
	MOVQ picks_len+80(FP), CX
	MOVL (R8), R12
	LEAQ 4(R8)(CX*4), R8
	LEAQ (SI)(CX*8), SI
	NEGQ CX
	CMPB short+96(FP), $0
	JEQ  any

	PCALIGN $32

	// The first 32 bytes of a value that does not fit land in the slack.
short:
	FIND(192)
	VMOVDQU (BX), Y0
	VMOVDQU Y0, (DI)(R12*1)
	ADDQ    DX, R12
	CMPQ    R12, R11
	JA      done
	CMPL    DX, $32
	JA      long

next:
	MOVL R12, (R8)(CX*4)
	INCQ CX
	JNZ  short
	JMP  done

long:
	LEAQ (DI)(R12*1), AX
	SUBQ DX, AX
	SUBQ $32, DX

longRest:
	VMOVDQU (BX)(DX*1), Y0
	VMOVDQU Y0, (AX)(DX*1)
	SUBQ    $32, DX
	JGT     longRest
	JMP     next

	PCALIGN $32

	// The first 32 bytes and the last 32, which are the same ones in a short value, need no branch.
any:
	FIND(160)
	LEAQ    (DI)(R12*1), R13
	ADDQ    DX, R12
	CMPQ    R12, R11
	JA      done
	XORL    AX, AX
	SUBQ    $32, DX
	CMOVQLT AX, DX
	VMOVDQU (BX), Y0
	VMOVDQU Y0, (R13)

rest:
	VMOVDQU (BX)(DX*1), Y0
	VMOVDQU Y0, (R13)(DX*1)
	SUBQ    $32, DX
	JGT     rest
	MOVL    R12, (R8)(CX*4)
	INCQ    CX
	JNZ     any

done:
	NEGQ CX
	MOVQ CX, left+104(FP)
	VZEROUPPER
	RET

#define STEP(ahead) \
	PICK                                      \
	IMULQ      R11, BX                        \
	ADDQ       bytesSource_data(R9)(AX*8), BX \
	PREFETCHT0 ahead(BX)

#define NEXT(loop) \
	ADDQ R11, DI \
	INCQ CX      \
	JNZ  loop    \
	JMP  done

// func gatherEvenAVX2(out []byte, stride int, sources []bytesSource, picks []Pick) (left int)
TEXT ·gatherEvenAVX2(SB), NOSPLIT, $0-88
	MOVQ out_base+0(FP), DI
	MOVQ stride+24(FP), R11
	MOVQ sources_base+32(FP), R9
	MOVQ sources_len+40(FP), R10
	MOVQ picks_base+56(FP), SI
	MOVQ picks_len+64(FP), CX
	LEAQ (SI)(CX*8), SI
	NEGQ CX
	CMPQ R11, $48
	JA   any
	CMPQ R11, $32
	JA   upTo48
	CMPQ R11, $16
	JA   upTo32

	PCALIGN $32

upTo16:
	STEP(192)
	VMOVDQU (BX), X0
	VMOVDQU X0, (DI)
	NEXT(upTo16)

	PCALIGN $32

upTo32:
	STEP(96)
	VMOVDQU (BX), Y0
	VMOVDQU Y0, (DI)
	NEXT(upTo32)

	PCALIGN $32

upTo48:
	STEP(320)
	VMOVDQU (BX), Y0
	VMOVDQU 32(BX), X1
	VMOVDQU Y0, (DI)
	VMOVDQU X1, 32(DI)
	NEXT(upTo48)

	PCALIGN $32

any:
	STEP(192)
	PREFETCHT0 256(BX)
	XORL       DX, DX

rest:
	VMOVDQU (BX)(DX*1), Y0
	VMOVDQU Y0, (DI)(DX*1)
	ADDQ    $32, DX
	CMPQ    DX, R11
	JB      rest
	NEXT(any)

done:
	NEGQ CX
	MOVQ CX, left+80(FP)
	VZEROUPPER
	RET
