//! The figures of the cost model, with a column for each target: SSE4.2, AVX2, AVX-512 and NEON.
//!
//! Each entry names its source, which is one of two:
//!
//! - *LLVM* is the reciprocal throughput or the latency of the named instruction in LLVM 22's
//!   scheduling models: `llvm-mca-22 -instruction-tables`, with `-mcpu=skylake` for the first two
//!   columns and `-mcpu=icelake-server` for the third. NEON's figure is that of the instruction that
//!   does the same, with `-mcpu=neoverse-n1`.
//! - *Estimate* is an estimate, tuned on the benchmark. Where LLVM has a figure for the same thing,
//!   it follows for comparison. NEON's estimates have not been tuned on hardware: they are x86's,
//!   or follow LLVM's model where that differs much.
//!
//! `[x; 4]` is one figure for all targets. A change here shows in `bench/remarks`.

use crate::assumptions::Target;

macro_rules! table {
    ($($(#[$meaning:meta])* $name:ident: $columns:expr;)*) => {
        /// One target's figures. They are cycles unless their entry says otherwise.
        pub struct Costs {
            $($(#[$meaning])* pub $name: f64,)*
        }

        const fn column(index: usize) -> Costs {
            Costs { $($name: $columns[index],)* }
        }
    };
}

impl Costs {
    pub fn of(target: &Target) -> &'static Self {
        const COLUMNS: &[Costs; 4] = &[column(0), column(1), column(2), column(3)];
        &COLUMNS[target.level as usize]
    }
}

table! {
    // Issuing a scalar instruction.

    /// Simple integer arithmetic. Estimate; LLVM has 0.25 for `add`.
    scalar_op: [0.3; 4];
    /// An offset or extension, which mostly becomes part of an access. Estimate.
    address_op: [0.1; 4];
    /// A float division or square root. LLVM, `divss`.
    scalar_float_divide: [3.0, 3.0, 3.0, 7.0];
    /// An integer division by a variable. LLVM, `div` on 32 bits.
    scalar_integer_divide: [8.0, 8.0, 8.0, 5.0];
    /// A branch that all work-items take alike. LLVM, `jne`.
    branch: [0.5, 0.5, 0.5, 1.0];
    /// A branch at width 1 that differs between work-items, with its mispredictions. Estimate.
    unpredictable_branch: [1.2; 4];
    /// Testing a mask for an active lane, and branching on that. Estimate.
    mask_test: [1.5, 1.5, 1.5, 2.5];
    /// One guard in one row: a comparison and a branch. Estimate, twice `scalar_op`.
    guard: [0.6; 4];
    /// Starting a work-item or a packet. Estimate.
    start: [1.0; 4];
    /// A call of the host, for each work-item. Estimate.
    call: [40.0; 4];
    /// Entering and leaving a kept function, with the registers that are saved round it. Estimate.
    kept_call: [10.0; 4];
    /// What each lane adds to that if it calls on its own, by way of memory. Estimate.
    call_in_lane: [10.0; 4];
    /// Telling the checks of one row's accesses. Estimate.
    access_report: [30.0; 4];
    /// What each lane adds to that. Estimate.
    access_report_lane: [10.0; 4];
    /// An atomic operation at width 1. Estimate; LLVM has a latency of 7 for `lock xadd`.
    atomic: [6.0; 4];
    /// The same in a loop over the lanes. Estimate.
    atomic_in_lane: [6.5; 4];
    /// One atomic operation for a whole row, with the reduction before it. Estimate.
    merged_atomic: [12.0; 4];

    // Issuing an instruction on one vector register.

    /// Simple float arithmetic, on a scalar too. LLVM, `vaddps`, but for the third column: that is
    /// an estimate, and LLVM has 1.
    vector_op: [0.5; 4];
    /// Simple integer arithmetic. Estimate; LLVM has 0.33 for `vpaddd`.
    integer_vector_op: [0.4, 0.4, 0.4, 0.5];
    /// A product of lanes up to 32 bits. LLVM, `vpmulld`.
    integer_multiply: [1.0, 1.0, 1.0, 2.0];
    /// A product of 64-bit lanes. Estimate; LLVM has 3 for AVX-512's `vpmullq`.
    long_multiply: [2.0, 2.0, 2.0, 5.0];
    /// The high half of a product, or a division by a constant, on lanes up to 32 bits. Estimate.
    high_multiply: [4.0, 4.0, 4.0, 3.0];
    /// The same on 64-bit lanes, which is done lane by lane. Estimate.
    long_high_multiply: [128.0 / 40.0, 256.0 / 40.0, 512.0 / 40.0, 8.0];
    /// A float division or square root. Estimate; LLVM has 3, 5 and 10 for `vdivps`, and 3, 6 and
    /// 12 for `vsqrtps`.
    float_divide: [128.0 / 45.0, 256.0 / 45.0, 512.0 / 45.0, 7.0];
    /// An integer division by a variable, for which there is no instruction. Estimate.
    integer_divide: [128.0 / 14.0, 256.0 / 14.0, 512.0 / 14.0, 16.0];
    /// A dot product of four bytes. Estimate: it is one or two instructions where the CPU has them,
    /// which most of AVX-512 and NEON do, and about twenty elsewhere.
    dot_product: [8.0, 8.0, 1.5, 1.0];
    /// Counting bits, or leading or trailing zeros. Estimate.
    bit_count: [4.0, 4.0, 4.0, 1.0];
    /// A shuffle, or moving one lane in or out. LLVM, `vpunpckldq`.
    shuffle: [1.0, 1.0, 1.0, 0.5];

    // Numbers of instructions.

    /// Shuffles for each halving, to take one component out of whole vectors. Estimate.
    shuffles_to_deinterleave: [1.5; 4];
    /// Shuffles to replace one component of whole vectors. Estimate: one to spread, one to blend.
    shuffles_to_insert: [2.0; 4];
    /// A signed division by a power of two. Estimate: three shifts and an addition.
    steps_to_halve_signed: [4.0; 4];
    /// A product with a neighbour of a power of two. Estimate: a shift and an addition.
    steps_to_multiply: [2.0; 4];
    /// The most shuffles that each register of dense records needs. Estimate.
    most_halvings: [3.0; 4];
    /// The fewest shuffles that each register of spaced records needs. Estimate.
    least_halvings: [0.5; 4];

    // Memory.

    /// A load or prefetch of up to a register. LLVM, `vmovups`.
    load: [0.5; 4];
    /// A store of up to a register. LLVM, `vmovups`, but for the third column: that is an estimate,
    /// and LLVM has 0.5.
    store: [1.0; 4];
    /// The factor by which a vector access is slower because it may span two cache lines. Estimate.
    unaligned: [1.5, 1.5, 1.5, 1.1];
    /// What each lane of a gather or scatter instruction adds to its load or store. Estimate.
    gather_lane: [1.0; 4];
    /// The least for a gather or scatter of one register. Estimate, for microcode that makes a short
    /// one cost nearly as much as a long one; LLVM has 2, 4 and 8 for `vgatherdps`. The second column
    /// is measured, on Zen 3.
    least_gather: [20.0, 17.0, 20.0, 20.0];
    /// What each lane adds to its load if the addresses have a stride. Estimate; eight such lanes
    /// take 4 cycles on Zen 3, and 17 as a gather.
    strided_lane: [0.4; 4];
    /// What each lane adds where the CPU has no such instruction. Estimate.
    emulated_lane: [1.5, 1.5, 1.5, 1.0];
    /// The same under a mask. Estimate.
    emulated_masked_lane: [2.5; 4];
    /// Reaching one lane's record, if the addresses have a stride. Estimate.
    record_strided: [0.5; 4];
    /// The same if they have none. Estimate.
    record_varying: [2.0; 4];
    /// The same if the rows of a packet make the record, which is likely a cache miss. Estimate.
    record_of_rows: [8.0; 4];
    /// Transposing records, for each register of the result. Estimate.
    transposition: [2.0; 4];
    /// Reaching and joining one lane's whole vector, if the addresses have a stride. Estimate.
    whole_record_strided: [1.0; 4];
    /// The same if they have none. Estimate.
    whole_record_varying: [2.5; 4];
    /// Testing at run time whether addresses have their likely stride. Estimate.
    stride_test: [2.0; 4];
    /// The share of those tests that fail. Estimate.
    stride_test_failures: [0.3; 4];
    /// How many separate streams of records the caches and their prefetcher serve well. Estimate.
    streams: [8.0; 4];

    // Latencies.

    /// Simple integer arithmetic on a scalar. LLVM, `add`.
    scalar_latency: [1.0; 4];
    /// The same on a vector. Estimate, for the CPUs that need two cycles; LLVM has 1 for `vpaddd`.
    vector_latency: [2.0; 4];
    /// Simple float arithmetic. LLVM, `vaddps` and `vmulps`.
    float_latency: [4.0, 4.0, 4.0, 3.0];
    /// A scalar product, and any comparison. LLVM, `imul`; it has 2 to 4 for float comparisons.
    multiply_latency: [3.0, 3.0, 3.0, 2.0];
    /// A product of integer vectors. LLVM, `vpmulld`.
    vector_multiply_latency: [10.0, 10.0, 10.0, 5.0];
    /// A float division or square root. Estimate; LLVM has 11, 11 and 18 for `vdivps`.
    float_divide_latency: [16.0, 16.0, 16.0, 10.0];
    /// An integer division by a variable. Estimate.
    integer_divide_latency: [25.0, 25.0, 25.0, 12.0];
    /// A load from the nearest cache. Estimate; LLVM has 5 for a scalar, and 6, 7 and 8 for a vector.
    load_latency: [6.0, 6.0, 6.0, 5.0];
    /// A gather. Estimate; LLVM has 20, 22 and 25 for `vgatherdps`.
    gather_latency: [35.0, 35.0, 35.0, 16.0];
    /// What a gather adds if its addresses come from the loop's last pass, since some lane is then
    /// likely to miss the nearest cache. Estimate.
    chase_latency: [40.0; 4];
    /// How many cycles' worth of instructions the CPU looks ahead of an unfinished one. Estimate.
    window: [43.0, 43.0, 43.0, 32.0];
    /// The same for a packet, whose waiting instructions fill the smaller queues of the vector units.
    /// Estimate; the second column is tuned on Zen 3.
    packet_window: [43.0, 22.0, 43.0, 32.0];

    // Registers.

    /// How many scalar registers hold a kernel's values. Estimate: all, less those for the frame and
    /// for temporaries.
    scalar_registers: [13.0, 13.0, 13.0, 26.0];
    /// How many vector registers are kept for temporaries. Estimate.
    reserved_vectors: [3.0; 4];
    /// The share of a register that a value takes if it can be read from memory instead. Estimate.
    read_only_share: [0.5; 4];
    /// The share of time that is added if no vector fits a register. Estimate.
    vector_spill: [2.0; 4];
    /// The same for scalars. Estimate.
    scalar_spill: [0.375; 4];
    /// The factor that the estimate misses when vectors of a register's size are split. Estimate.
    crowding: [1.3; 4];

    // What the data is assumed to do, and what a choice must save. None of these are cycles.

    /// How often a loop goes round. Estimate.
    trips: [24.0; 4];
    /// How often a rare block runs. Estimate.
    rare_frequency: [0.01; 4];
    /// A packet of `n` work-items goes round a divergent loop `n` to this power times as often as
    /// one work-item does. Estimate.
    divergence_exponent: [0.2; 4];
    /// The factor by which masks slow a packet that may hang over the edge of its tile. Estimate.
    partial_packet: [1.25; 4];
    /// How many packets of a row fail a guard on the local id. Estimate.
    refused_packets: [0.5; 4];
    /// The packets' worth of time that a row of a grid loses because those at its ends fail a guard.
    /// Estimate, from stencils on Zen 3; the other columns have not been measured.
    packets_for_borders: [0.0, 2.0, 0.0, 0.0];
    /// The share of the time that a larger packet must save, as it leaves wider edges. Estimate.
    least_saving: [0.06; 4];
    /// The further share that it must save at the largest size, for its compile time. Estimate.
    saving_for_size: [0.3; 4];
    /// The most of a loop's time, and of its region's, that may be left if it is vectorised. Estimate.
    inner_loop_share: [0.75; 4];
    /// The share that rows along another dimension than the first must save. Estimate.
    saving_for_turning: [0.4; 4];
}
