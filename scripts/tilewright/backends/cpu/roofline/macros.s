# What instrument.py adds to a winner. None of it may change a flag.

.local tw_rax, tw_rcx, tw_base, tw_indices
.comm tw_rax, 8, 8
.comm tw_rcx, 8, 8
.comm tw_base, 8, 8
.comm tw_indices, 64, 64

.macro tw_counters count
  .globl tw_runs
  .comm tw_runs, 8 * \count, 8
.endm

.macro tw_save
  movq %rax, tw_rax(%rip)
  movq %rcx, tw_rcx(%rip)
.endm

.macro tw_restore
  movq tw_rax(%rip), %rax
  movq tw_rcx(%rip), %rcx
.endm

.macro tw_count block
  tw_save
  movq tw_runs@GOTPCREL(%rip), %rcx
  movq 8 * \block(%rcx), %rax
  leaq 1(%rax), %rax
  movq %rax, 8 * \block(%rcx)
  tw_restore
.endm

# jrcxz reaches only 127 bytes.
.macro tw_skip_if_no_lane label
  jrcxz .Ltw_none\@
  jmp .Ltw_some\@
.Ltw_none\@:
  jmp \label
.Ltw_some\@:
.endm

# Marks the cache line of the address in %rax, in each of the maps of marks.cpp.
.macro tw_mark maps:vararg
  rorx $6, %rax, %rax
  movl %eax, %eax
  .irp map, \maps
    movq \map(%rip), %rcx
    movb $1, (%rcx,%rax)
  .endr
.endm

.macro tw_mark_lanes map, indices, lanes, size, widen, scale
  movq %rax, tw_base(%rip)
  vmovups \indices, tw_indices(%rip)
  .set .Ltw_lane, 0
  .rept \lanes
    \widen tw_indices + .Ltw_lane * \size(%rip), %rax
    movq tw_base(%rip), %rcx
    leaq (%rcx,%rax,\scale), %rax
    tw_mark \map
    .set .Ltw_lane, .Ltw_lane + 1
  .endr
.endm
