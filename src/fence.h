/* Lets AddressSanitizer see an overrun into the padding that aligns a buffer. Other builds do nothing here. */
#ifndef MISLOGIT_FENCE_H
#define MISLOGIT_FENCE_H

#ifdef __SANITIZE_ADDRESS__
#include <sanitizer/asan_interface.h>

/* Extra doubles. NumPy hands out blocks under 1 KiB again without freeing them, and they would stay fenced. */
#define FENCE_PADDING 128
#define fence(first, last) ASAN_POISON_MEMORY_REGION(first, (char *)(last) - (char *)(first))
#else
#define FENCE_PADDING 0
#define fence(first, last) ((void)0)
#endif

#endif
