/* What oneDNN's lines say of one primitive, and the call of Heddle's that does the same. */
#ifndef CLI_LOGS_ONEDNN_H
#define CLI_LOGS_ONEDNN_H

#include "cli/logs/log.h"

/* The fields between "exec" and the time, in order. */
typedef struct {
    char *engine;         /* cpu */
    char *primitive;      /* convolution */
    char *implementation; /* jit:avx2 */
    char *propagation;    /* forward_training */
    char *tensors;        /* src:f32::blocked:acdb::f0 wei:f32:a:blocked:Acdb32a::f0 ... */
    char *attributes;     /* attr-post-ops:sum+eltwise_relu */
    char *auxiliary;      /* alg:convolution_direct */
    char *problem;        /* mb2_ic32oc32_ih14oh14kh3sh1dh0ph1_iw14ow14kw3sw1dw0pw1 */
} onednn_fields;

/* Whether Heddle has operations of the primitive's kind. */
bool onednn_is_comparable(const char *primitive);

/* For a comparable primitive. Returns false, with the reason, if Heddle cannot run this one. */
bool onednn_translate(const onednn_fields *fields, call *c, refusal *why);

#endif
