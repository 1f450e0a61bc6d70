/* The compiled .cu files, which images.cmake embeds in the library. */
#ifndef HD_CUDA_IMAGES_H
#define HD_CUDA_IMAGES_H

typedef struct {
    const char *module; /* the source's path below src/ */
    const void *fat_binary;
    void *_Atomic library; /* the CUlibrary, once it is loaded; it serves all contexts */
} hd_cuda_image;

extern hd_cuda_image hd_cuda_images[];  /* up to one whose module is NULL */
extern const int hd_cuda_toolkit_major; /* 0 in a build without them */

#endif
