/* Heddle: deep-learning kernels that are planned for the machine. This header includes all others.
 *
 * Every operation has the same life cycle: describe a problem, plan it, run the plan as often as
 * you like, free it. base.h gives the conventions that all calls share. */
#ifndef HEDDLE_HEDDLE_H
#define HEDDLE_HEDDLE_H

#include "heddle/balance.h"
#include "heddle/base.h"
#include "heddle/batch_norm.h"
#include "heddle/bitpack.h"
#include "heddle/conv.h"
#include "heddle/cpu.h"
#include "heddle/cuda.h"
#include "heddle/dtype.h"
#include "heddle/gpu.h"
#include "heddle/group_norm.h"
#include "heddle/launch.h"
#include "heddle/log.h"
#include "heddle/node.h"
#include "heddle/occupancy.h"
#include "heddle/plan.h"
#include "heddle/post_ops.h"
#include "heddle/rows.h"
#include "heddle/run.h"
#include "heddle/sequence.h"
#include "heddle/tune.h"

#endif
