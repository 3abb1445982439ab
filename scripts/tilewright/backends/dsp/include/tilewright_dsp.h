/* All that Tilewright's C code asks of a DSP.
 *
 * With TW_DSP_SDK defined as a header's name, that header implements it. Otherwise the host does,
 * and stops at the first broken rule. */
#ifndef TILEWRIGHT_DSP_H
#define TILEWRIGHT_DSP_H

#include <math.h>
#include <stdbool.h>
#include <stddef.h>

#define TW_LANES 16

typedef enum { TW_MAIN_MEMORY, TW_SCALAR_SCRATCHPAD, TW_VECTOR_SCRATCHPAD } tw_memory;

/* Around each call of a kernel, with the sizes that it was planned for. Closing frees all buffers. */
static inline void tw_open(size_t vector_scratchpad_bytes, size_t scalar_scratchpad_bytes);
static inline void tw_close(void);

/* In a scratchpad, a buffer takes whole units of 64 bytes. */
static inline void* tw_allocate(tw_memory memory, size_t bytes);

/* Starts to copy rows of elements, between main memory and a scratchpad. Strides count elements. */
static inline void tw_dma_start(void* to, const void* from, size_t element_bytes, long long rows,
                                long long columns, long long to_row, long long to_column,
                                long long from_row, long long from_column);

/* Returns when every transfer that touches these bytes of a scratchpad has ended. */
static inline void tw_dma_wait(const void* buffer, size_t bytes);

/* The implementation also defines these macros. They may be as plain as `*(place)` and a `for`.
 *   TW_READ(T, place), TW_WRITE(T, place)                the scalar unit's access to a buffer
 *   TW_VECTOR_READ(T, place), TW_VECTOR_WRITE(T, place)  one lane of the vector unit's
 *   TW_ALL_LANES(l)                                      a loop that is one vector operation
 *   TW_ROUTINE                                           `static inline`, for functions of vectors
 *   tw_print(format, ...), tw_flush()                    `printf`, and the end of a call that used it
 *   tw_stop(message)                                     a failed assertion, which never returns */
#ifdef TW_DSP_SDK
#include TW_DSP_SDK
#else
#include "tilewright_dsp_host.h"
#endif

/* A loop in which the scalar unit serves the lanes in turn. */
#define TW_LANE_BY_LANE(l) for (int l = 0; l < TW_LANES; l++)

#define TW_VECTOR(name, T) typedef struct { T lane[TW_LANES]; } name

#endif
