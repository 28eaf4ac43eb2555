#include "go_asm.h"
#include "textflag.h"

#define BOUNDS(base, length, first, last) \
	MOVQ  base, first        \
	MOVQ  length, last       \
	IMULQ $Entry__size, last \
	LEAQ  -Entry__size(first)(last*1), last

// TAKE moves the entry at other to out if the carry is set, and else that at usual, and steps past both.
#define TAKE(usual, other, out, step) \
	MOVQ    usual, AX       \
	CMOVQCS other, AX       \
	MOVUPS  (AX), X0        \
	LEAQ    step(usual), AX \
	LEAQ    step(other), BX \
	CMOVQCC AX, usual       \
	CMOVQCS BX, other       \
	MOVUPS  X0, (out)       \
	ADDQ    $step, out

// func mergeCMOV(out, a, b []Entry)
TEXT ·mergeCMOV(SB), NOSPLIT, $0-72
	BOUNDS(out_base+0(FP), out_len+8(FP), DI, SI)
	BOUNDS(a_base+24(FP), a_len+32(FP), R8, R9)
	BOUNDS(b_base+48(FP), b_len+56(FP), R10, R11)

	// Neither end can run out of either input before the front has passed CX.
round:
	MOVQ    R9, CX
	SUBQ    R8, CX
	JLT     restOfB
	MOVQ    R11, DX
	SUBQ    R10, DX
	JLT     rest
	CMPQ    DX, CX
	CMOVQLT DX, CX
	ADDQ    DI, CX

	PCALIGN $32

step:
	MOVQ (R10), DX
	CMPQ DX, (R8)
	TAKE(R8, R10, DI, Entry__size)
	MOVQ (R11), DX
	CMPQ DX, (R9)
	TAKE(R11, R9, SI, -Entry__size)
	CMPQ DI, CX
	JLS  step
	JMP  round

restOfB:
	MOVQ R10, R8

rest:
	CMPQ   DI, SI
	JHI    done
	MOVUPS (R8), X0
	MOVUPS X0, (DI)
	ADDQ   $Entry__size, R8
	ADDQ   $Entry__size, DI
	JMP    rest

done:
	RET

// KEY finds the key of the entry at back bytes before R14.
#define KEY(back, address, length) \
	MOVL (Entry_Pick-back)(R14), AX   \
	MOVL (Entry_Pick+4-back)(R14), BX \
	MOVQ (R9)(AX*8), AX               \
	MOVQ (AX)(R11*1), length          \
	MOVL (length)(BX*4), address      \
	MOVL 4(length)(BX*4), length      \
	SUBL address, length              \
	ADDQ (AX)(R12*1), address

// func compareTiesAVX2(entries []Entry, ties []uint32, keys []*columnar.Column, depth int, offsetsAt, dataAt uintptr) (settled bool)
TEXT ·compareTiesAVX2(SB), NOSPLIT, $0-97
	MOVQ ties_base+24(FP), SI
	MOVQ ties_len+32(FP), R8
	LEAQ (SI)(R8*4), R8
	MOVQ keys_base+48(FP), R9
	MOVQ offsetsAt+80(FP), R11
	MOVQ dataAt+88(FP), R12
	MOVB $1, settled+96(FP)

	PCALIGN $32

tie:
	MOVL  (SI), R14
	IMULQ $Entry__size, R14
	ADDQ  entries_base+0(FP), R14
	KEY(Entry__size, DI, CX)
	KEY(0, R10, DX)
	CMPL  CX, DX
	JNE   differs
	MOVQ  depth+72(FP), BX

	// AX counts the bytes that are equal, up to 32.
block:
	VMOVDQU   (DI)(BX*1), Y0
	VPCMPEQB  (R10)(BX*1), Y0, Y0
	VPMOVMSKB Y0, AX
	NOTL      AX
	TZCNTL    AX, AX
	ADDQ      AX, BX
	CMPQ      BX, CX
	JAE       next
	CMPL      AX, $32
	JEQ       block

differs:
	MOVQ $const_unsorted, Entry_Word(R14)
	MOVB $0, settled+96(FP)

next:
	ADDQ $4, SI
	CMPQ SI, R8
	JB   tie
	VZEROUPPER
	RET
