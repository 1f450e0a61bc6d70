/* The factors of convolution's cost model. bench/regret fits them all together, to the times of
 * candidates on several machines; docs/planning.md tells how. A factor is in cycles, or is a
 * multiple of the transfer that it stands beside in an estimate. */
#ifndef HD_CONV_FACTORS_H
#define HD_CONV_FACTORS_H

/* clang-format off */
#define HD_FACTORS(X)                                                                              \
    /* Caches and memory. A working set starts to miss before it fills a cache. */                 \
    X(miss_start, 0.178)                /* of the cache */                                         \
    X(miss_span, 1.53)                  /* ... and from there until all is gone */                 \
    X(l3_crowding, 0.993)               /* others keep their data in L3 too */                     \
    X(l3_latency, 0.0497)               /* per byte */                                             \
    X(l3_slowness, 0.655)               /* times the inverse of its bandwidth */                   \
    X(memory, 0.101)                    /* per byte, on top of L3 */                               \
    X(hand_over, 1.44)                  /* a byte from core to core, in reads of L3 */             \
    X(hand_over_crowd, 0.0646)          /* ... and more for each further worker */                 \
    X(edge_sharing, 99.4)               /* bytes, for a run that borders on another core's */      \
    X(exposed, 0.366)                   /* of the shorter of arithmetic and prefetches */          \
    /* Weights, as a run first reads them */                                                       \
    X(cold_weights, 0.104)              /* per byte */                                             \
    X(fresh_weights, 0.243)             /* hand-overs of those just packed */                      \
    X(fresh_readers, 1.1)               /* ... and more for each further reader */                 \
    X(shared_weights, 0.703)            /* what each further reader pays */                        \
    /* Threads */                                                                                  \
    X(team, 10900)                      /* starting and joining it, and moving the data */         \
    X(member, 539)                                                                                 \
    X(task, 301)                                                                                   \
    X(straggling, 0.0623)               /* of a task, that the slowest core is late */             \
    X(straggling_crowd, 0.0268)         /* ... and more for each worker */                         \
    X(moving_tasks, 0.104)              /* ... and if tasks can change their core */               \
    X(uneven_tasks, 0.95)               /* what then remains of their unevenness */                \
    /* Matrix products */                                                                          \
    X(product_step, 0.972)              /* times the bound by ports and latency */                 \
    X(product_panel, 0.257)             /* per vector, from L2 */                                  \
    X(product_tile, 6.34)                                                                          \
    X(product_sum, 3.4)                 /* per vector that is stored */                            \
    X(product_call, 137)                                                                           \
    /* Packing, and channels first */                                                              \
    X(pack_vector, 7.21)                                                                           \
    X(transform_packed, 8.16)           /* per vector */                                           \
    X(pack_spill, 0.341)                                                                           \
    X(staging_vector, 7.38)                                                                        \
    X(staging_spill, 5.58)                                                                         \
    X(staging_run, 181)                 /* bytes, for each channel of a band */                    \
    /* Direct */                                                                                   \
    X(direct_entry, 3.69)               /* of a table */                                           \
    X(direct_block, 504)                                                                           \
    X(direct_segment, 1.05)             /* per pixel and panel */                                  \
    X(direct_lane_sum, 7.49)                                                                       \
    X(direct_tensors, 1.57)                                                                        \
    X(direct_source_again, 1.18)        /* per further slice */                                    \
    X(direct_again, 0.364)              /* what has left L2 since the last block or panel */       \
    X(direct_first_block, 0.675)        /* weights that are waited for */                          \
    /* Depthwise and narrow groups */                                                              \
    X(lanewise_product, 0.597)                                                                     \
    X(lanewise_result, 0.748)                                                                      \
    X(lanewise_entry, 1.48)             /* of a table */                                           \
    X(lanewise_row, 705)                                                                           \
    X(lanewise_rows_l1, 0.0096)         /* per byte of source rows that L1 has lost */             \
    X(lanewise_transfer, 1.84)                                                                     \
    X(lanewise_scatter, 186)            /* bytes */                                                \
    /* Winograd */                                                                                 \
    X(input_transform, 4.4)             /* per vector and position */                              \
    X(output_transform, 3.31)                                                                      \
    X(transposing, 1.66)                                                                           \
    X(transform_position, 10.1)         /* per tile */                                             \
    X(late_transform, 0.33)             /* per float and position */                               \
    X(fused_pass, 1.11)                 /* per tile and position, for each further width */        \
    X(fused_tensors, 0.236)                                                                        \
    X(fused_source_again, 1.67)         /* per further slice */                                    \
    X(fused_write, 1.33)                /* inputs that spill */                                    \
    X(fused_read, 0.588)                                                                           \
    X(fused_held, 0.976)                /* products that spill */                                  \
    X(fused_weights_again, 1.71)        /* per further block */                                    \
    X(staged_tensors, 0.724)                                                                       \
    X(staged_write, 0.586)              /* hand-overs of the inputs */                             \
    X(staged_readers, 1.06)             /* ... and more for each of their readers */               \
    X(staged_read, 0.515)                                                                          \
    X(staged_read_again, 2.39)                                                                     \
    X(staged_held, 0.351)               /* hand-overs of the products, each way */                 \
    X(staged_spill, 4.48)                                                                          \
    X(staged_tile, 44.5)                /* listing it */                                           \
    /* Backward weights */                                                                         \
    X(finish_vector, 5.1)                                                                          \
    X(finish_part, 1.91)                /* per vector */                                           \
    X(finish_spill, 0.936)                                                                         \
    X(finish_hand_over, 2.91)                                                                      \
    X(slice_scatter, 70.9)              /* bytes */                                                \
    X(gradient_copy, 7.49)              /* per vector */                                           \
    X(gradient_row, 2.1)                /* of taps */                                              \
    X(gradient_read, 0.821)                                                                        \
    X(gradient_scratch, 0.615)          /* matrix and sums that spill */                           \
    X(gradient_panel, 0.557)            /* ... and the matrix again per panel */                   \
    X(fold, 0.658)                      /* per vector and position */                              \
    X(tiles_read, 0.392)                                                                           \
    X(tiles_write, 0.384)               /* operands that spill */                                  \
    X(tiles_operands, 0.435)                                                                       \
    X(tiles_sums, 2.4)                                                                             \
    X(shared_tiles_write, 0.646)        /* hand-overs */                                           \
    X(shared_tiles_read, 0.964)                                                                    \
    X(shared_tiles_spill, 0.504)                                                                   \
    X(shared_tiles_sums, 0.755)
/* clang-format on */

#define HD_DECLARE_FACTOR(name, value) double name;

typedef struct {
    HD_FACTORS(HD_DECLARE_FACTOR)
} hd_factor_table;

/* Only the program that fits them writes to them. */
extern hd_factor_table hd_factors;

#endif
