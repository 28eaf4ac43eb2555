#include "textflag.h"

#define SPREAD(value, x, y) \
	MOVL         value, AX \
	VMOVD        AX, x     \
	VPBROADCASTD x, y

#define ROTATE(by, y) \
	VPSRLD $(32-by), y, Y6 \
	VPSLLD $by, y, y       \
	VPOR   Y6, y, y

#define ABSORB(words) \
	VPMULLD Y15, words, words \
	ROTATE(15, words)         \
	VPMULLD Y14, words, words \
	VPXOR   words, Y7, Y7

// BLOCK takes the next four bytes of each key, or ends the keys with the fewer that are left.
#define BLOCK(words) \
	VMOVDQA words, Y4  \
	SUBQ    $4, DX     \
	JLT     tail       \
	ABSORB(Y4)         \
	ROTATE(13, Y7)     \
	VPSLLD  $2, Y7, Y6 \
	VPADDD  Y13, Y7, Y7 \
	VPADDD  Y6, Y7, Y7

#define FOLD(by) \
	VPSRLD $by, Y7, Y6 \
	VPXOR  Y6, Y7, Y7

// func murmurAVX2(hashes []uint32, data *byte, stride int)
TEXT ·murmurAVX2(SB), NOSPLIT, $0-40
	MOVQ  hashes_base+0(FP), DI
	MOVQ  hashes_len+8(FP), CX
	MOVQ  data+24(FP), SI
	MOVQ  stride+32(FP), R8
	LEAQ  (R8)(R8*2), R9
	SPREAD($0xcc9e2d51, X15, Y15)
	SPREAD($0x1b873593, X14, Y14)
	SPREAD($0xe6546b64, X13, Y13)
	SPREAD($0x85ebca6b, X12, Y12)
	SPREAD($0xc2b2ae35, X11, Y11)
	SPREAD(R8, X10, Y10)
	IMUL3L $8, R8, BX
	ANDL  $24, BX
	MOVL  $-1, DX
	BZHIL BX, DX, BX
	SPREAD(BX, X9, Y9)

keys:
	VMOVDQU (DI), Y7
	MOVQ    SI, R10
	LEAQ    (SI)(R8*4), R11
	MOVQ    R8, DX

	// Sixteen bytes of eight keys are turned into four vectors, each with one word of every key.
words:
	VMOVDQU     (R10), X0
	VMOVDQU     (R10)(R8*1), X1
	VMOVDQU     (R10)(R8*2), X2
	VMOVDQU     (R10)(R9*1), X3
	VINSERTI128 $1, (R11), Y0, Y0
	VINSERTI128 $1, (R11)(R8*1), Y1, Y1
	VINSERTI128 $1, (R11)(R8*2), Y2, Y2
	VINSERTI128 $1, (R11)(R9*1), Y3, Y3
	VPUNPCKLDQ  Y1, Y0, Y4
	VPUNPCKHDQ  Y1, Y0, Y5
	VPUNPCKLDQ  Y3, Y2, Y6
	VPUNPCKHDQ  Y3, Y2, Y3
	VPUNPCKLQDQ Y6, Y4, Y0
	VPUNPCKHQDQ Y6, Y4, Y1
	VPUNPCKLQDQ Y3, Y5, Y2
	VPUNPCKHQDQ Y3, Y5, Y3
	BLOCK(Y0)
	BLOCK(Y1)
	BLOCK(Y2)
	BLOCK(Y3)
	ADDQ        $16, R10
	ADDQ        $16, R11
	JMP         words

	// A tail of no bytes is zeros, which change nothing.
tail:
	VPAND   Y9, Y4, Y4
	ABSORB(Y4)
	VPXOR   Y10, Y7, Y7
	FOLD(16)
	VPMULLD Y12, Y7, Y7
	FOLD(13)
	VPMULLD Y11, Y7, Y7
	FOLD(16)
	VMOVDQU Y7, (DI)
	ADDQ    $32, DI
	LEAQ    (SI)(R8*8), SI
	SUBQ    $8, CX
	JNZ     keys
	VZEROUPPER
	RET
