/* Compresses a file on two threads, and expands it again: xz FILE. */
#include <lzma.h>
#include <stdio.h>

enum { ROOM = 8 << 20, ROUNDS = 2 };

static uint8_t plain[ROOM], packed[ROOM];

static int round_trip(size_t size) {
    lzma_stream stream = LZMA_STREAM_INIT;
    lzma_mt options = {.threads = 2, .block_size = 1 << 19, .preset = 6, .check = LZMA_CHECK_CRC64};
    lzma_ret result = lzma_stream_encoder_mt(&stream, &options);
    stream.next_in = plain, stream.avail_in = size;
    stream.next_out = packed, stream.avail_out = ROOM;
    while (result == LZMA_OK)
        result = lzma_code(&stream, LZMA_FINISH);
    size_t packed_size = stream.total_out, used = 0, made = 0;
    lzma_end(&stream);
    printf("%zu\n", packed_size);
    return result == LZMA_STREAM_END &&
           lzma_stream_buffer_decode(&(uint64_t){UINT64_MAX}, 0, NULL, packed, &used, packed_size,
                                     plain, &made, ROOM) == LZMA_OK;
}

int main(int argc, char **argv) {
    FILE *file = argc > 1 ? fopen(argv[1], "r") : NULL;
    if (!file) {
        fprintf(stderr, "usage: xz FILE\n");
        return 2;
    }
    size_t size = fread(plain, 1, ROOM, file);
    fclose(file);
    for (int round = 0; round < ROUNDS; round++)
        if (!round_trip(size))
            return 1;
    return 0;
}
