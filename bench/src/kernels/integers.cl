kernel void murmur(global const uint *keys, global uint *hashes, int rounds) {
    uint key = keys[get_global_id(0)], hash = 0;
    for (int round = 0; round < rounds; round++) {
        hash ^= rotate((key + round) * 0xcc9e2d51u, 15u) * 0x1b873593u;
        hash = rotate(hash, 13u) * 5 + 0xe6546b64u;
    }
    hashes[get_global_id(0)] = hash ^ (hash >> 16);
}

kernel void split_mix(global ulong *out, int draws) {
    ulong state = get_global_id(0), sum = 0;
    for (int draw = 0; draw < draws; draw++) {
        ulong z = state += 0x9e3779b97f4a7c15ul;
        z = (z ^ (z >> 30)) * 0xbf58476d1ce4e5b9ul;
        z = (z ^ (z >> 27)) * 0x94d049bb133111ebul;
        sum += z ^ (z >> 31);
    }
    out[get_global_id(0)] = sum;
}

// SHA-1's 80 rounds over one block whose first word is the work-item's nonce.
kernel void sha1_block(constant uint *block, global uint *digests) {
    uint w[80];
    w[0] = get_global_id(0);
    for (int t = 1; t < 16; t++)
        w[t] = block[t];
    for (int t = 16; t < 80; t++)
        w[t] = rotate(w[t - 3] ^ w[t - 8] ^ w[t - 14] ^ w[t - 16], 1u);
    uint a = 0x67452301, b = 0xefcdab89, c = 0x98badcfe, d = 0x10325476, e = 0xc3d2e1f0;
    for (int t = 0; t < 80; t++) {
        uint f;
        if (t < 20)
            f = bitselect(d, c, b) + 0x5a827999;
        else if (t < 40)
            f = (b ^ c ^ d) + 0x6ed9eba1;
        else if (t < 60)
            f = ((b & c) | (b & d) | (c & d)) + 0x8f1bbcdc;
        else
            f = (b ^ c ^ d) + 0xca62c1d6;
        uint next = rotate(a, 5u) + f + e + w[t];
        e = d;
        d = c;
        c = rotate(b, 30u);
        b = a;
        a = next;
    }
    digests[get_global_id(0)] = a ^ b ^ c ^ d ^ e;
}

kernel void crc32(global const uchar *pages, constant uint *table, global uint *sums, int size) {
    global const uchar *page = pages + get_global_id(0) * size;
    uint crc = ~0u;
    for (int i = 0; i < size; i++)
        crc = table[(crc ^ page[i]) & 0xff] ^ (crc >> 8);
    sums[get_global_id(0)] = ~crc;
}

// Rounds of a block cipher that, as AES does, looks each byte up in one of four tables.
kernel void table_cipher(global const uint4 *in, global uint4 *out, constant uint *tables) {
    uint4 state = in[get_global_id(0)];
    for (int round = 0; round < 10; round++) {
#define COLUMN(a, b, c, d)                                       \
    (tables[a >> 24] ^ tables[256 + (b >> 16 & 255)] ^           \
     tables[512 + (c >> 8 & 255)] ^ tables[768 + (d & 255)] ^ round)
        state = (uint4)(COLUMN(state.x, state.y, state.z, state.w),
                        COLUMN(state.y, state.z, state.w, state.x),
                        COLUMN(state.z, state.w, state.x, state.y),
                        COLUMN(state.w, state.x, state.y, state.z));
    }
    out[get_global_id(0)] = state;
}
