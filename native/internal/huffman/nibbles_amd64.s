#include "go_asm.h"
#include "textflag.h"

// Puts each of the last 8 of 16 bytes, last first, in 16 bits above the byte before it.
DATA pairs<>+0(SB)/8, $0x0c0b0d0c0e0d0f0e
DATA pairs<>+8(SB)/8, $0x080709080a090b0a
GLOBL pairs<>(SB), RODATA|NOPTR, $16

DATA backwards<>+0(SB)/8, $0x08090a0b0c0d0e0f
DATA backwards<>+8(SB)/8, $0x0001020304050607
GLOBL backwards<>(SB), RODATA|NOPTR, $16

#define SPREAD(value, x, y) \
	MOVL         value, AX \
	VMOVD        AX, x     \
	VPBROADCASTW x, y

// WINDOWS leaves in Y0 the 8 bits that start at each nibble of the group, in the order of reading,
// and in Y1 what a short word there would stand for.
#define WINDOWS \
	VMOVDQU     (SI), X0           \
	VINSERTI128 $1, -8(SI), Y0, Y0 \
	VPSHUFB     Y15, Y0, Y0        \
	VPSLLW      $4, Y0, Y1         \
	VPSRLW      $8, Y0, Y0         \
	VPAND       Y14, Y1, Y1        \
	VPOR        Y1, Y0, Y0         \
	VPSRLW      $4, Y0, Y1         \
	VPAND       Y13, Y1, Y1        \
	VPSHUFB     Y1, Y10, Y1

// LONG looks Y0 up in a table. A byte whose top bit is set finds 0.
#define LONG(table) \
	VPSHUFB Y0, table, Y2 \
	VPXOR   Y2, Y1, Y1

// KEEP stores those of the 16 bytes of x whose bits are set in the low half of AX.
#define KEEP(x) \
	MOVBLZX AX, BX                \
	MOVBLZX AH, DX                \
	VPSHUFB (R8)(BX*8), x, X2     \
	VPSHUFB 2048(R8)(DX*8), x, x  \
	POPCNTL BX, BX                \
	POPCNTL DX, DX                \
	VMOVQ   X2, (DI)              \
	VMOVQ   x, (DI)(BX*1)         \
	ADDL    DX, BX                \
	ADDQ    BX, DI

// FIRST looks at a group of a code with escapes. It sets a bit of R14 for each nibble that is no escape.
#define FIRST \
	WINDOWS                \
	VPADDUSB  Y11, Y0, Y0  \
	VPMOVMSKB Y0, R14      \
	LONG(Y9)

#define ANOTHER(table) \
	VPADDUSB Y12, Y0, Y0 \
	LONG(table)

// STARTS sets a bit of AX for each nibble that starts a word, and puts their bytes aside. In a run of
// nibbles that look like escapes, every other one is the second half of a word. A subtraction borrows
// along each run, and so marks the halves from wherever the run starts. Its bit 32 says whether the
// next group starts with one.
#define STARTS \
	ANDNL        R14, R9, BX        \
	ORL          R9, R14            \
	LEAQ         1(R14)(R14*1), AX  \
	ANDQ         R11, AX            \
	SUBQ         AX, R14            \
	XORQ         R12, R14           \
	BEXTRQ       R13, R14, R9       \
	XORL         R14, BX            \
	MOVL         BX, AX             \
	VMOVDQA      X1, X3             \
	VEXTRACTI128 $1, Y1, X4         \
	SUBQ         $const_groupIn, SI

#define FINISH(loop) \
	KEEP(X3)     \
	SHRL $16, AX \
	KEEP(X4)     \
	DECQ CX      \
	JNZ  loop    \
	JMP  done

// func unpackNibblesAVX2(dst, src *byte, groups, skip int, t *nibbleTable, places *[2*256 + 1]uint64) (written, skipNext int)
TEXT ·unpackNibblesAVX2(SB), NOSPLIT, $0-64
	MOVQ           dst+0(FP), DI
	MOVQ           src+8(FP), SI
	MOVQ           groups+16(FP), CX
	MOVQ           skip+24(FP), R9
	MOVQ           t+32(FP), DX
	MOVQ           nibbleTable_escapes(DX), R10
	VBROADCASTI128 pairs<>(SB), Y15
	SPREAD($0xff00, X14, Y14)
	SPREAD($0x0f0f, X13, Y13)
	VBROADCASTI128 nibbleTable_short(DX), Y10
	TESTQ          R10, R10
	JNZ            escaped

	// With no escapes, a nibble to skip is shifted out of the first store.
	TESTQ R9, R9
	JZ    plain
	WINDOWS
	VPERM2I128 $0x81, Y1, Y1, Y2
	VPALIGNR   $1, Y1, Y2, Y1
	VMOVDQU    Y1, (DI)
	XORL       R9, R9
	ADDQ       $(const_groupOut-1), DI
	JMP        plainNext

	PCALIGN $32

plain:
	WINDOWS
	VMOVDQU Y1, (DI)
	ADDQ    $const_groupOut, DI

plainNext:
	SUBQ $const_groupIn, SI
	DECQ CX
	JNZ  plain
	JMP  done

escaped:
	VBROADCASTI128 (nibbleTable_long+0)(DX), Y9
	VBROADCASTI128 (nibbleTable_long+16)(DX), Y8
	VBROADCASTI128 (nibbleTable_long+32)(DX), Y7
	VBROADCASTI128 (nibbleTable_long+48)(DX), Y6
	SPREAD($0x1010, X12, Y12)

	// Y11 lifts the windows of short words to 128 and above.
	IMUL3L $-0x1010, R10, BX
	ADDL   $0x8080, BX
	SPREAD(BX, X11, Y11)
	MOVQ   places+40(FP), R8
	MOVQ   $0x155555555, R11
	MOVQ   $0x1aaaaaaaa, R12
	MOVL   $(1<<8|32), R13

	// Each round looks at the next group before it finishes its own, so that the two overlap.
	FIRST
	ANOTHER(Y8)
	ANOTHER(Y7)
	ANOTHER(Y6)
	CMPQ R10, $2
	JEQ  two
	JA   four

	PCALIGN $32

one:
	STARTS
	FIRST
	FINISH(one)

	PCALIGN $32

two:
	STARTS
	FIRST
	ANOTHER(Y8)
	FINISH(two)

	PCALIGN $32

four:
	STARTS
	FIRST
	ANOTHER(Y8)
	ANOTHER(Y7)
	ANOTHER(Y6)
	FINISH(four)

done:
	SUBQ dst+0(FP), DI
	MOVQ DI, written+48(FP)
	MOVQ R9, skipNext+56(FP)
	VZEROUPPER
	RET

// ENTRIES looks Y0 up in a table, after it has moved on to the next 16 bytes. Lesser ones find 0.
#define ENTRIES(table) \
	VPSUBSB Y7, Y0, Y0    \
	VPSHUFB Y0, table, Y2 \
	VPXOR   Y2, Y1, Y1

// WORDS puts the entries of the group's bytes in Y1.
#define WORDS \
	VMOVDQU (SI), Y0   \
	VPSHUFB Y0, Y8, Y1 \
	ENTRIES(Y9)        \
	ENTRIES(Y10)       \
	ENTRIES(Y11)       \
	ENTRIES(Y12)       \
	ENTRIES(Y13)       \
	ENTRIES(Y14)       \
	ENTRIES(Y15)       \
	VPMINUB Y1, Y4, Y4

// COMPLETE sets the zero flag if every byte had an entry.
#define COMPLETE \
	VPXOR    Y0, Y0, Y0 \
	VPCMPEQB Y0, Y4, Y4 \
	VPTEST   Y4, Y4

// SPILL stores the nibbles of the 8 words in x, whose marks are the top byte of AX, and moves AX on.
#define SPILL(x) \
	ROLL    $8, AX           \
	MOVBLZX AX, BX           \
	POPCNTL BX, R9           \
	ADDL    BX, BX           \
	VPSHUFB (R8)(BX*8), x, x \
	VMOVDQU x, (DI)          \
	LEAQ    8(DI)(R9*1), DI

// func packNibblesAVX2(dst, src *byte, groups int, t *nibblePacker, places *[256][16]byte) (nibbles int, complete bool)
TEXT ·packNibblesAVX2(SB), NOSPLIT, $0-49
	MOVQ           src+8(FP), SI
	MOVQ           groups+16(FP), CX
	MOVQ           t+24(FP), DX
	LEAQ           nibblePacker_spread(DX), DI
	MOVQ           places+32(FP), R8
	VBROADCASTI128 (nibblePacker_words+0)(DX), Y8
	VBROADCASTI128 (nibblePacker_words+16)(DX), Y9
	VBROADCASTI128 (nibblePacker_words+32)(DX), Y10
	VBROADCASTI128 (nibblePacker_words+48)(DX), Y11
	VBROADCASTI128 (nibblePacker_words+64)(DX), Y12
	VBROADCASTI128 (nibblePacker_words+80)(DX), Y13
	VBROADCASTI128 (nibblePacker_words+96)(DX), Y14
	VBROADCASTI128 (nibblePacker_words+112)(DX), Y15
	SPREAD($0x1010, X7, Y7)
	SPREAD($0x0f0f, X6, Y6)
	SPREAD($0x0303, X5, Y5)
	VMOVDQU        Y7, Y4                            // the least entries so far
	CMPQ           nibblePacker_escapes(DX), $0
	JEQ            unescaped

	PCALIGN $32

group:
	WORDS
	VPMOVMSKB    Y1, AX
	VPSRLW       $4, Y1, Y2
	VPAND        Y6, Y1, Y1
	VPAND        Y5, Y2, Y2
	VPUNPCKLBW   Y2, Y1, Y0
	VPUNPCKHBW   Y2, Y1, Y1
	VEXTRACTI128 $1, Y1, X3
	VEXTRACTI128 $1, Y0, X2
	SPILL(X3)
	SPILL(X2)
	SPILL(X1)
	SPILL(X0)
	SUBQ         $const_groupOut, SI
	DECQ         CX
	JNZ          group

	COMPLETE
	SETEQ    complete+48(FP)
	LEAQ     nibblePacker_spread(DX), SI
	MOVQ     DI, CX
	SUBQ     SI, DI
	MOVQ     DI, nibbles+40(FP)
	MOVQ     dst+0(FP), DI
	SPREAD($0x1001, X7, Y7)

pair:
	VMOVDQU    (SI), Y0
	VMOVDQU    32(SI), Y1
	VPMADDUBSW Y7, Y0, Y0
	VPMADDUBSW Y7, Y1, Y1
	VPACKUSWB  Y1, Y0, Y0
	VPERMQ     $0xd8, Y0, Y0
	VMOVDQU    Y0, (DI)
	ADDQ       $64, SI
	ADDQ       $32, DI
	CMPQ       SI, CX
	JB         pair
	VZEROUPPER
	RET

	// With no escapes, every two bytes make one.
unescaped:
	IMUL3Q         $const_groupOut, CX, AX
	MOVQ           AX, nibbles+40(FP)
	MOVQ           dst+0(FP), DI
	VBROADCASTI128 backwards<>(SB), Y5
	SPREAD($0x1001, X3, Y3)

	PCALIGN $32

plain:
	WORDS
	VPAND        Y6, Y1, Y1
	VPSHUFB      Y5, Y1, Y1
	VPMADDUBSW   Y3, Y1, Y1
	VEXTRACTI128 $1, Y1, X2
	VPACKUSWB    X1, X2, X1
	VMOVDQU      X1, (DI)
	ADDQ         $const_groupIn, DI
	SUBQ         $const_groupOut, SI
	DECQ         CX
	JNZ          plain
	COMPLETE
	SETEQ    complete+48(FP)
	VZEROUPPER
	RET
