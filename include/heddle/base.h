/* Conventions that all of Heddle shares.
 *
 * Errors. A call that can fail returns a heddle_status and leaves a message for its thread. A call
 * that fails has written to no tensor. Heddle never aborts, and prints only what log.h and
 * tune.h say.
 *
 * Structs grow. One that begins with `struct_size` may gain members at its end in later versions,
 * so start it from its HEDDLE_..._INIT value, which also holds the defaults. Structs that Heddle
 * hands out by pointer may grow too. All others are final. */
#ifndef HEDDLE_BASE_H
#define HEDDLE_BASE_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#define HEDDLE_VERSION "0.1.0"

#define HEDDLE_API __attribute__((visibility("default")))

#ifdef __cplusplus
#define HEDDLE_BEGIN_DECLARATIONS extern "C" {
#define HEDDLE_END_DECLARATIONS }
#else
#define HEDDLE_BEGIN_DECLARATIONS
#define HEDDLE_END_DECLARATIONS
#endif

HEDDLE_BEGIN_DECLARATIONS

typedef enum heddle_status {
    HEDDLE_OK = 0,
    HEDDLE_INVALID = 1,     /* the request makes no sense */
    HEDDLE_UNSUPPORTED = 2, /* it makes sense, but not with this algorithm, limit or machine */
    HEDDLE_OUT_OF_MEMORY = 3,
    HEDDLE_SYSTEM_ERROR = 4, /* the operating system or a driver refused */
    HEDDLE_CANCELLED = 5,    /* the caller's progress function asked for that */
} heddle_status;

/* The order of a dense tensor's axes in memory. For weights, read N as the output channel and C as
 * the input channel. */
typedef enum heddle_layout {
    HEDDLE_NCHW = 0,
    HEDDLE_NHWC = 1,
} heddle_layout;

/* Why this thread's last failed call failed: one line that names the argument and its value. It is
 * valid until the thread's next failure. */
HEDDLE_API const char *heddle_error_message(void);

/* The version of the library that is running. HEDDLE_VERSION is that of the headers. */
HEDDLE_API const char *heddle_version(void);

HEDDLE_END_DECLARATIONS

#endif
