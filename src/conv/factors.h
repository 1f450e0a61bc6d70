/* The factors of convolution's cost model. bench/regret fits them all together, to the times of
 * candidates on several machines; docs/planning.md tells how. A factor is in cycles, or is a
 * multiple of the transfer that it stands beside in an estimate. */
#ifndef HD_CONV_FACTORS_H
#define HD_CONV_FACTORS_H

/* clang-format off */
#define HD_FACTORS(X)                                                                              \
    /* Caches and memory. A working set starts to miss before it fills a cache. */                 \
    X(miss_start, 0.0434)               /* of the cache */                                         \
    X(miss_span, 1.54)                  /* ... and from there until all is gone */                 \
    X(l3_crowding, 1.05)                /* others keep their data in L3 too */                     \
    X(l3_latency, 0.048)                /* per byte */                                             \
    X(l3_slowness, 1.11)                /* times the inverse of its bandwidth */                   \
    X(memory, 0.0687)                   /* per byte, on top of L3 */                               \
    X(hand_over, 0.912)                 /* a byte from core to core, in reads of L3 */             \
    X(hand_over_crowd, 0.0196)          /* ... and more for each further worker */                 \
    X(edge_sharing, 181)                /* bytes, for a run that borders on another core's */      \
    X(exposed, 0.357)                   /* of the shorter of arithmetic and prefetches */          \
    /* Weights, as a run first reads them */                                                       \
    X(cold_weights, 0.15)               /* per byte */                                             \
    X(fresh_weights, 0.139)             /* hand-overs of those just packed */                      \
    X(fresh_readers, 1.62)              /* ... and more for each further reader */                 \
    X(shared_weights, 0.657)            /* what each further reader pays */                        \
    /* Threads */                                                                                  \
    X(team, 12700)                      /* starting and joining it, and moving the data */         \
    X(member, 393)                                                                                 \
    X(task, 270)                                                                                   \
    X(straggling, 0.0568)               /* of a task, that the slowest core is late */             \
    X(straggling_crowd, 0.0339)         /* ... and more for each worker */                         \
    X(moving_tasks, 0.0911)             /* ... and if tasks can change their core */               \
    X(uneven_tasks, 0.921)              /* what then remains of their unevenness */                \
    /* Matrix products */                                                                          \
    X(product_step, 0.955)              /* times the bound by ports and latency */                 \
    X(product_panel, 0.375)             /* per vector, from L2 */                                  \
    X(product_tile, 3.76)                                                                          \
    X(product_sum, 6.1)                 /* per vector that is stored */                            \
    X(product_call, 166)                                                                           \
    /* Packing, and channels first */                                                              \
    X(pack_vector, 5.3)                                                                            \
    X(transform_packed, 6.83)           /* per vector */                                           \
    X(pack_spill, 0.663)                                                                           \
    X(staging_vector, 3.82)                                                                        \
    X(staging_spill, 3.39)                                                                         \
    X(staging_run, 247)                 /* bytes, for each channel of a band */                    \
    /* Direct */                                                                                   \
    X(direct_entry, 4.31)               /* of a table */                                           \
    X(direct_block, 315)                                                                           \
    X(direct_segment, 0.71)             /* per pixel and panel */                                  \
    X(direct_group_segment, 4.92)       /* ... where each group reads other lines */               \
    X(direct_lane_sum, 8.63)                                                                       \
    X(direct_tensors, 1.21)                                                                        \
    X(direct_source_again, 0.972)       /* per further slice */                                    \
    X(direct_again, 0.372)              /* what has left L2 since the last block or panel */       \
    X(direct_first_block, 0.352)        /* weights that are waited for */                          \
    /* Split products */                                                                           \
    X(split_tile, 1.25)                 /* times a product of tiles at best */                     \
    X(split_sharing, 1.3)               /* AMX loses far more than FMA to a core's other thread */  \
    X(split_winograd, 1.25) /* its many small products, with weights half as large again */ \
    X(split_load, 14)                   /* a tile from L2, where it is not hidden */               \
    X(split_square, 400)                /* beginning and storing it */                             \
    X(split_row, 8)                     /* of a square, to its sink */                             \
    X(split_line, 5)                    /* making one piece of a chunk */                          \
    X(split_call, 700)                  /* shaping the tiles, and the last square */               \
    X(split_pixel, 5)                                                                              \
    X(split_run, 60)                    /* of pixels that are split together */                    \
    X(split_gather, 1)                  /* per value that is not beside the last */                \
    X(split_read, 1)                    /* pixels that are not prefetched */                       \
    X(split_tensors, 1)                                                                            \
    X(split_again, 1)                   /* what has left L2 since the last block or panel */       \
    /* Depthwise and narrow groups */                                                              \
    X(lanewise_product, 0.676)                                                                     \
    X(lanewise_result, 0.848)                                                                      \
    X(lanewise_entry, 1.7)              /* of a table */                                           \
    X(lanewise_row, 520)                                                                           \
    X(lanewise_rows_l1, 0.00503)        /* per byte of source rows that L1 has lost */             \
    X(lanewise_transfer, 1.48)                                                                     \
    X(lanewise_scatter, 160)            /* bytes */                                                \
    X(lanewise_sharing, 2500)           /* bytes: as edge_sharing, but nothing hides it */         \
    /* Winograd */                                                                                 \
    X(input_transform, 4.02)            /* per vector and position */                              \
    X(output_transform, 6.73)                                                                      \
    X(single_axis, 0.814)               /* of those, for tiles of one row or column */             \
    X(transposing, 2.03)                                                                           \
    X(transform_position, 9.01)         /* per tile */                                             \
    X(depth_transform, 2.5)             /* per vector and point of a cube */                       \
    X(late_transform, 3.25)             /* per vector and position */                              \
    X(register_step, 1.37)              /* per multiply-add, with weights made in registers */     \
    X(fused_pass, 0.866)                /* per tile and position, for each further width */        \
    X(fused_scratch, 0.17)              /* a worker's matrices, as a run first writes them */      \
    X(fused_plane, 1500)                /* of the source, in a block */                            \
    X(fused_group, 3000)                /* per block, where each group reads other lines */        \
    X(fused_tensors, 0.268)                                                                        \
    X(fused_source_again, 1.65)         /* per further slice */                                    \
    X(fused_write, 0.76)                /* inputs that spill */                                    \
    X(fused_read, 0.41)                                                                            \
    X(fused_held, 1.01)                 /* products that spill */                                  \
    X(fused_in_place, 1.02)             /* ... where they replace the inputs */                    \
    X(fused_weights_again, 0.955)       /* per further block */                                    \
    X(staged_tensors, 0.634)                                                                       \
    X(staged_write, 0.343)              /* hand-overs of the inputs */                             \
    X(staged_readers, 1.99)             /* ... and more for each of their readers */               \
    X(staged_read, 0.479)                                                                          \
    X(staged_read_again, 1.71)                                                                     \
    X(staged_held, 0.132)               /* hand-overs of the products, each way */                 \
    X(staged_spill, 2.49)                                                                          \
    X(staged_tile, 13.4)                /* listing it */                                           \
    /* Reductions */                                                                               \
    X(term, 627)                        /* finding it, or a slab */                                \
    X(slab_copy, 1.3)                   /* per vector */                                           \
    X(slab_transposition, 6)                                                                       \
    X(slab_sum, 1.1)                    /* per vector that is added to */                          \
    X(slab_moved, 0.8)                  /* copies, from or to afar */                              \
    X(slab_scatter, 240)                /* bytes, for each pixel of an interleaved class */        \
    X(slab_hand_over, 0.561)            /* of copies and sums, where all threads share a slab */   \
    X(slab_loop, 30000)                 /* ... and for each loop over it */                        \
    X(slab_fresh, 6)                    /* hand-overs of weights that have just been packed */     \
    X(piece_packing, 0.5)               /* per weight of a piece */                                \
    X(piece_gradient, 6)                /* ... and per term */                                     \
    X(slab_tensors, 0.5)                                                                           \
    /* Backward weights */                                                                         \
    X(finish_vector, 3.92)                                                                         \
    X(finish_part, 1.49)                /* per vector */                                           \
    X(finish_spill, 0.394)                                                                         \
    X(finish_hand_over, 3.21)                                                                      \
    X(slice_scatter, 83.9)              /* bytes */                                                \
    X(gradient_copy, 7.11)              /* per vector */                                           \
    X(gradient_row, 1.71)               /* of taps */                                              \
    X(gradient_read, 0.491)                                                                        \
    X(gradient_scratch, 0.316)          /* matrix and sums that spill */                           \
    X(gradient_panel, 0.536)            /* ... and the matrix again per panel */                   \
    X(fold, 0.984)                      /* per vector and position */                              \
    X(tiles_read, 0.534)                                                                           \
    X(tiles_write, 0.556)               /* operands that spill */                                  \
    X(tiles_operands, 0.412)                                                                       \
    X(tiles_sums, 1.55)                                                                            \
    X(shared_tiles_write, 0.185)        /* hand-overs */                                           \
    X(shared_tiles_read, 2.38)                                                                     \
    X(shared_tiles_spill, 0.943)                                                                   \
    X(shared_tiles_sums, 0.748)
/* clang-format on */

#define HD_DECLARE_FACTOR(name, value) double name;

typedef struct {
    HD_FACTORS(HD_DECLARE_FACTOR)
} hd_factor_table;

/* Only the program that fits them writes to them. */
extern hd_factor_table hd_factors;

#endif
