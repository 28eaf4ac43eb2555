#include "textflag.h"

DATA bigEndian<>+0(SB)/8, $0x0001020304050607
DATA bigEndian<>+8(SB)/8, $0x08090a0b0c0d0e0f
GLOBL bigEndian<>(SB), RODATA|NOPTR, $16

#define SPREAD(x, y) \
	VMOVQ        AX, x \
	VPBROADCASTQ x, y

// func skipBetweenAVX2(data []byte, offsets *int32, groups int, low, high uint64) (passed int)
TEXT ·skipBetweenAVX2(SB), NOSPLIT, $0-64
	MOVQ           data_base+0(FP), SI
	MOVQ           data_len+8(FP), R8
	SUBQ           $8, R8
	MOVQ           offsets+24(FP), DI
	MOVQ           groups+32(FP), R9
	VBROADCASTI128 bigEndian<>(SB), Y15
	VPCMPEQD       Y14, Y14, Y14
	XORL           CX, CX

	// A word is between the two if, less low+1, it is below high-low-1. The comparison is signed, so
	// both sides have their top bits turned.
	MOVQ low+40(FP), AX
	INCQ AX
	BTCQ $63, AX
	SPREAD(X13, Y13)
	NEGQ AX
	ADDQ high+48(FP), AX
	SPREAD(X12, Y12)

	PCALIGN $32

group:
	MOVL         12(DI), R10
	CMPQ         R10, R8
	JGT          done
	MOVL         (DI), AX
	MOVL         4(DI), BX
	MOVL         8(DI), DX
	VMOVQ        (SI)(AX*1), X0
	VPBROADCASTQ (SI)(BX*1), Y1
	VPBROADCASTQ (SI)(DX*1), Y2
	VPBROADCASTQ (SI)(R10*1), Y3
	VPBLENDD     $0x0c, Y1, Y0, Y0
	VPBLENDD     $0xc0, Y3, Y2, Y2
	VPBLENDD     $0xf0, Y2, Y0, Y0
	VMOVDQU      4(DI), X1
	VPSUBD       (DI), X1, X1
	VPMOVZXDQ    X1, Y1
	VPSLLQ       $3, Y1, Y1
	VPSLLVQ      Y1, Y14, Y1
	VPANDN       Y0, Y1, Y0
	VPSHUFB      Y15, Y0, Y0
	VPSUBQ       Y13, Y0, Y0
	VPCMPGTQ     Y0, Y12, Y0
	VPMOVMSKB    Y0, AX
	INCL         AX
	JNZ          done
	ADDQ         $16, DI
	INCQ         CX
	CMPQ         CX, R9
	JB           group

done:
	MOVQ CX, passed+56(FP)
	VZEROUPPER
	RET
