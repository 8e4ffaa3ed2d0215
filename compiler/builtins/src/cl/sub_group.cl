// Sub-group queries, votes, ballots and shuffles, with Intel's forms of them.
#include "collective.h"
#include "image.h"

HELPER uint sub_groups_of(uint items) { return (items + lanes() - 1) / lanes(); }

BUILTIN uint get_max_sub_group_size(void) { return lanes(); }
BUILTIN uint get_sub_group_local_id(void) { return lane(); }
BUILTIN uint get_sub_group_id(void) { return (uint)__ferrocl_local_linear_id() / lanes(); }
BUILTIN uint get_num_sub_groups(void) { return sub_groups_of(group_items()); }

BUILTIN uint get_enqueued_num_sub_groups(void) {
    return sub_groups_of(__ferrocl_enqueued_local_size_0() * __ferrocl_enqueued_local_size_1() *
                         __ferrocl_enqueued_local_size_2());
}

BUILTIN uint get_sub_group_size(void) {
    uint first = (uint)__ferrocl_local_linear_id() & -lanes();
    return op_min(lanes(), group_items() - first);
}

HELPER uint first_active(void) { return __builtin_ctzg(__ferrocl_ballot(true), 64); }

BUILTIN int sub_group_elect(void) { return lane() == first_active(); }
BUILTIN int sub_group_any(int predicate) { return __ferrocl_ballot(predicate) != 0; }
BUILTIN int sub_group_all(int predicate) { return __ferrocl_ballot(!predicate) == 0; }
BUILTIN int sub_group_non_uniform_any(int predicate) { return sub_group_any(predicate); }
BUILTIN int sub_group_non_uniform_all(int predicate) { return sub_group_all(predicate); }

HELPER uint4 to_ballot(ulong bits) { return (uint4)(bits, bits >> 32, 0, 0); }
HELPER ulong lanes_below(uint count) { return count == 0 ? 0 : ULONG_MAX >> (64 - count); }
HELPER ulong whole_sub_group(void) { return lanes_below(get_sub_group_size()); }

// A ballot's bits count up to the largest size, even in a short sub-group.
HELPER ulong bits_of(uint4 ballot) { return as_ulong(ballot.xy) & lanes_below(lanes()); }

BUILTIN uint4 sub_group_ballot(int predicate) { return to_ballot(__ferrocl_ballot(predicate)); }
BUILTIN int sub_group_inverse_ballot(uint4 ballot) { return bits_of(ballot) >> lane() & 1; }
BUILTIN uint sub_group_ballot_bit_count(uint4 ballot) { return __builtin_popcountg(bits_of(ballot)); }
BUILTIN uint sub_group_ballot_find_lsb(uint4 ballot) { return __builtin_ctzg(bits_of(ballot), 64); }
BUILTIN uint sub_group_ballot_find_msb(uint4 ballot) { return 63 - __builtin_clzg(bits_of(ballot), 64); }

BUILTIN int sub_group_ballot_bit_extract(uint4 ballot, uint index) {
    return pick(ballot, index >> 5 & 3, 0) >> index & 1;
}

BUILTIN uint sub_group_ballot_inclusive_scan(uint4 ballot) {
    return __builtin_popcountg(bits_of(ballot) & lanes_below(lane() + 1));
}

BUILTIN uint sub_group_ballot_exclusive_scan(uint4 ballot) {
    return __builtin_popcountg(bits_of(ballot) & lanes_below(lane()));
}

#define MASK(name, bits) \
    BUILTIN uint4 get_sub_group_##name##_mask(void) { return to_ballot((bits) & whole_sub_group()); }
MASK(eq, 1ul << lane())
MASK(lt, lanes_below(lane()))
MASK(le, lanes_below(lane() + 1))
MASK(ge, ~lanes_below(lane()))
MASK(gt, ~lanes_below(lane() + 1))

#define SHUFFLE(T, name, source) BUILTIN T name(T x, uint n) { return from_lane(x, source); }

#define SHUFFLES(T, ...)                                                                      \
    SHUFFLE(T, sub_group_broadcast, n)                                                        \
    SHUFFLE(T, sub_group_non_uniform_broadcast, n)                                            \
    SHUFFLE(T, sub_group_shuffle, n)                                                          \
    SHUFFLE(T, sub_group_shuffle_xor, lane() ^ n)                                             \
    SHUFFLE(T, sub_group_shuffle_up, lane() - n)                                              \
    SHUFFLE(T, sub_group_shuffle_down, lane() + n)                                            \
    SHUFFLE(T, intel_sub_group_broadcast, n)                                                  \
    SHUFFLE(T, intel_sub_group_shuffle, n)                                                    \
    SHUFFLE(T, intel_sub_group_shuffle_xor, lane() ^ n)                                       \
    BUILTIN T sub_group_broadcast_first(T x) { return from_lane(x, first_active()); }         \
    BUILTIN T sub_group_rotate(T x, int n) { return from_lane(x, lane() + n); }               \
    BUILTIN T sub_group_clustered_rotate(T x, int n, uint size) {                             \
        return from_lane(x, (lane() & -size) | ((lane() + n) & (size - 1)));                  \
    }                                                                                         \
    BUILTIN int sub_group_non_uniform_all_equal(T x) {                                        \
        return __ferrocl_ballot(x != from_lane(x, first_active())) == 0;                      \
    }                                                                                         \
    BUILTIN T intel_sub_group_shuffle_down(T current, T next, uint n) {                       \
        T near = from_lane(current, lane() + n), far = from_lane(next, lane() + n);           \
        return lane() + n < lanes() ? near : far;                                             \
    }                                                                                         \
    BUILTIN T intel_sub_group_shuffle_up(T previous, T current, uint n) {                     \
        T near = from_lane(current, lane() - n), far = from_lane(previous, lane() - n);       \
        return n <= lane() ? near : far;                                                      \
    }
EACH_INTEGER(SHUFFLES)
EACH_FLOAT(SHUFFLES)
