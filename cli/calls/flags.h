/* The flags and descriptors that several operations have, so that they are alike in all. */
#ifndef CLI_CALLS_FLAGS_H
#define CLI_CALLS_FLAGS_H

#include "cli/calls/operation.h"

#define FLOAT_DTYPES "float32|float16|bfloat16"
#define LAYOUTS "nchw|nhwc"

/* Starts a call of the operation that argv[1] names, and skips that word. Without one, the call is
 * a convolution. The command's help becomes that of the operation. */
call take_operation(command_line *line, int *argc, char ***argv, bool with_files);

/* --pass, the operation's own flags, and how to plan. */
void add_call_flags(command_line *line, call *c, bool with_files);

/* After they have been read. */
void check_device(const command_line *line, call *c);

/* ---- For operations ---- */

void add_layout_flag(command_line *line, heddle_layout *layout, bool with_files);
void add_dtype_flag(command_line *line, const char *dtypes, heddle_dtype *dtype);
void add_batch_flag(command_line *line, int64_t *batch);
void add_eps_flag(command_line *line, const char *help, float *eps);

/* Reads up to `most` positive numbers that are written "AxBxC". Returns how many there are, or 0 if
 * the text is anything else or their product passes `limit`. */
int read_sizes(const char *text, int64_t *sizes, int most, int64_t limit);

/* For the norms of images: --channels and --size. */
void add_image_flags(command_line *line, int64_t *channels, int64_t *space);

/* For operations along rows: --rows and --width, or a descriptor of ROWSxWIDTH[xINNER]. `inner` may
 * be NULL. Rows that are not given are 0, until usual_rows() replaces that. */
void add_row_flags(command_line *line, int64_t *rows, int64_t *width);
bool read_row_descriptor(const char *text, int64_t *rows, int64_t *width, int64_t *inner,
                         refusal *why);
int64_t usual_rows(int64_t rows, int64_t width, int64_t inner);

#define ROW_LAYERS_HELP                                                                            \
    "LAYERS are shapes such as 512x1000, which is 512 rows of 1000, or files of those.\n"          \
    "A width alone has enough rows for 2^22 elements."

#endif
