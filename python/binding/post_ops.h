// Post-ops between Python and the library's structs.
#ifndef BINDING_POST_OPS_H
#define BINDING_POST_OPS_H

#include "binding.h"

#include <tuple>

using PostOp = std::tuple<int, float, float, float, float>; // as heddle_post_op

// Fills a struct's array of post-ops, and gives their count. Throws if there are too many.
int64_t store_post_ops(const std::vector<PostOp> &post_ops, heddle_post_op *stored);

#endif
