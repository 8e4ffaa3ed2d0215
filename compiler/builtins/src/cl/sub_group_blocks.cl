// Intel's block reads and writes, in which each lane of a sub-group moves one column.
#include "collective.h"
#include "image.h"

// In an image, a block's x is in bytes, whatever the format. A read beyond the image repeats the
// edge, and a write there does nothing.
#define IMAGE_CELLS(T)                                                                 \
    typedef T Unaligned_##T __attribute__((aligned(1)));                               \
    HELPER T read_##T(Image image, int2 c, int row) {                                  \
        int last = (image->width << size_logarithm(image->layout)) - (int)sizeof(T);   \
        int x = op_min(op_max(c.x + (int)(sizeof(T) * lane()), 0), last);              \
        int y = op_min(op_max(c.y + row, 0), image->height - 1);                       \
        return last < 0 ? 0 : *(const Unaligned_##T *)(row_of(image, y, 0) + x);       \
    }                                                                                  \
    HELPER void write_##T(Image image, int2 c, int row, T cell) {                      \
        int last = (image->width << size_logarithm(image->layout)) - (int)sizeof(T);   \
        int x = c.x + (int)(sizeof(T) * lane()), y = c.y + row;                        \
        if ((x >= 0) & (x <= last) & ((uint)y < (uint)image->height))                  \
            *(Unaligned_##T *)(row_of(image, y, 0) + x) = cell;                        \
    }
IMAGE_CELLS(uchar) IMAGE_CELLS(ushort) IMAGE_CELLS(uint) IMAGE_CELLS(ulong)

#define ROWS_(M, T) M(T, x, 0)
#define ROWS_2(M, T) M(T, x.s0, 0), M(T, x.s1, 1)
#define ROWS_4(M, T) ROWS_2(M, T), M(T, x.s2, 2), M(T, x.s3, 3)
#define ROWS_8(M, T) ROWS_4(M, T), M(T, x.s4, 4), M(T, x.s5, 5), M(T, x.s6, 6), M(T, x.s7, 7)
#define ROWS_16(M, T)                                                              \
    ROWS_8(M, T), M(T, x.s8, 8), M(T, x.s9, 9), M(T, x.sa, 10), M(T, x.sb, 11),    \
        M(T, x.sc, 12), M(T, x.sd, 13), M(T, x.se, 14), M(T, x.sf, 15)
#define LOAD_ROW(T, cell, row) cell = block[lane() + row * lanes()]
#define STORE_ROW(T, cell, row) block[lane() + row * lanes()] = cell
#define READ_ROW(T, cell, row) cell = read_##T((Image)image, c, row)
#define WRITE_ROW(T, cell, row) write_##T((Image)image, c, row, cell)

#define BLOCK(T, tag, N)                                                                \
    BUILTIN T##N intel_sub_group_block_read##tag##N(const T *block) {                   \
        T##N x = 0;                                                                     \
        return ROWS_##N(LOAD_ROW, T), x;                                                \
    }                                                                                   \
    BUILTIN T##N intel_sub_group_block_read##tag##N(IMAGE(image2d), int2 c) {           \
        T##N x = 0;                                                                     \
        return ROWS_##N(READ_ROW, T), x;                                                \
    }                                                                                   \
    BUILTIN void intel_sub_group_block_write##tag##N(T *block, T##N x) {                \
        ROWS_##N(STORE_ROW, T);                                                         \
    }                                                                                   \
    BUILTIN void intel_sub_group_block_write##tag##N(IMAGE(image2d), int2 c, T##N x) {  \
        ROWS_##N(WRITE_ROW, T);                                                         \
    }
#define BLOCKS(T, tag) BLOCK(T, tag, ) BLOCK(T, tag, 2) BLOCK(T, tag, 4) BLOCK(T, tag, 8)
BLOCKS(uint, ) BLOCKS(uint, _ui)
BLOCKS(ulong, _ul) BLOCK(ulong, _ul, 16)
BLOCKS(uchar, _uc) BLOCK(uchar, _uc, 16)
BLOCKS(ushort, _us) BLOCK(ushort, _us, 16)
