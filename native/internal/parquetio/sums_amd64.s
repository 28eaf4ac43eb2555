#include "go_asm.h"
#include "textflag.h"

// RUNNING stores the running sums of Y4, each plus the total in Y0, and adds them all to that. A group is
// summed in each half and then across them. Only one addition waits for the group before.
#define RUNNING(to) \
	VPSLLDQ    $4, Y4, Y5        \
	VPADDD     Y5, Y4, Y4        \
	VPSLLDQ    $8, Y4, Y5        \
	VPADDD     Y5, Y4, Y4        \
	VPSHUFD    $0xff, Y4, Y5     \
	VPERM2I128 $0x08, Y5, Y5, Y6 \
	VPERM2I128 $0x01, Y5, Y5, Y7 \
	VPADDD     Y6, Y4, Y4        \
	VPADDD     Y7, Y5, Y5        \
	VPADDD     Y0, Y4, Y4        \
	VPADDD     Y5, Y0, Y0        \
	VMOVDQU    Y4, to

// func sumAVX2(values []int32, last, step int32) (bound uint32)
TEXT ·sumAVX2(SB), NOSPLIT, $0-36
	MOVQ         values_base+0(FP), SI
	MOVQ         values_len+8(FP), CX
	MOVL         last+24(FP), AX
	VMOVD        AX, X0
	VPBROADCASTD X0, Y0
	MOVL         step+28(FP), AX
	VMOVD        AX, X1
	VPBROADCASTD X1, Y1
	VPXOR        Y3, Y3, Y3

group:
	VMOVDQU (SI), Y4
	VPMAXUD Y4, Y3, Y3
	VPADDD  Y1, Y4, Y4
	RUNNING((SI))
	ADDQ    $32, SI
	SUBQ    $8, CX
	JNZ     group

	VEXTRACTI128 $1, Y3, X4
	VPMAXUD      X4, X3, X3
	VPSHUFD      $0x4e, X3, X4
	VPMAXUD      X4, X3, X3
	VPSHUFD      $0xb1, X3, X4
	VPMAXUD      X4, X3, X3
	VMOVD        X3, AX
	MOVL         AX, bound+32(FP)
	VZEROUPPER
	RET

// GROUP decodes eight deltas of BX bits, which take BX bytes.
#define GROUP(to) \
	VBROADCASTI128 (SI), Y4    \
	ADDQ           BX, SI      \
	VPSHUFB        Y8, Y4, Y4  \
	VPSRLVD        Y9, Y4, Y4  \
	VPAND          Y10, Y4, Y4 \
	VPADDD         Y1, Y4, Y4  \
	RUNNING(to)

// func deltaBlocksAVX2(dst []int32, src []byte, last int32, widths *[maxNarrowWidth + 1]unpacking) (done, taken int)
TEXT ·deltaBlocksAVX2(SB), NOSPLIT, $0-80
	MOVQ         dst_base+0(FP), DI
	MOVQ         dst_len+8(FP), R9
	LEAQ         (-4*const_usualBlock)(DI)(R9*4), R9
	MOVQ         src_base+24(FP), SI
	MOVQ         src_len+32(FP), R10
	LEAQ         -const_maxNarrowBytes(SI)(R10*1), R10
	MOVL         last+48(FP), AX
	VMOVD        AX, X0
	VPBROADCASTD X0, Y0
	MOVQ         widths+56(FP), R8

	// The least delta is a zigzag number of one byte or two.
block:
	CMPQ    DI, R9
	JA      done
	CMPQ    SI, R10
	JA      done
	MOVBLZX (SI), AX
	LEAQ    1(SI), R11
	TESTB   AX, AX
	JPL     least
	MOVBLSX 1(SI), BX
	SHLL    $7, BX
	JMI     done
	LEAL    -0x80(AX)(BX*1), AX
	INCQ    R11

least:
	MOVL         (R11), DX
	LEAL         ((0x7f-const_maxNarrowWidth)*0x01010101)(DX), BX
	ORL          DX, BX
	TESTL        $0x80808080, BX
	JNZ          done
	LEAQ         4(R11), SI
	SHRL         $1, AX
	SBBL         BX, BX
	XORL         BX, AX
	VMOVD        AX, X1
	VPBROADCASTD X1, Y1
	MOVL         $const_usualMiniblocks, CX

miniblock:
	MOVBLZX      DX, BX
	SHRL         $8, DX
	IMUL3L       $unpacking__size, BX, AX
	VMOVDQU      unpacking_bytes(R8)(AX*1), Y8
	VMOVDQU      unpacking_shifts(R8)(AX*1), Y9
	VPBROADCASTD unpacking_mask(R8)(AX*1), Y10
	GROUP((DI))
	GROUP(32(DI))
	GROUP(64(DI))
	GROUP(96(DI))
	ADDQ         $128, DI
	DECL         CX
	JNZ          miniblock
	JMP          block

done:
	SUBQ dst_base+0(FP), DI
	SHRQ $2, DI
	MOVQ DI, done+64(FP)
	SUBQ src_base+24(FP), SI
	MOVQ SI, taken+72(FP)
	VZEROUPPER
	RET
