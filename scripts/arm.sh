# shellcheck shell=bash disable=SC2154,SC2034 # scripts/test sources this, and shares its variables.
# Building for 64-bit Arm on x86-64 Debian, and running the result under qemu.

arm_triple=aarch64-unknown-linux-gnu
arm=$target/arm
# Debian's packages for arm64, unpacked.
arm_root=$arm/root
arm_release=$arm/$arm_triple/release
arm_linker=CARGO_TARGET_AARCH64_UNKNOWN_LINUX_GNU_LINKER=aarch64-linux-gnu-gcc

# need_arm_packages NAME...: unpacks them and their libraries, with an apt state of its own.
need_arm_packages() {
    [[ -f $arm_root/wanted && $(<"$arm_root/wanted") == "$*" ]] && return
    local state=$arm/apt package link
    rm -rf "$arm_root"
    mkdir -p "$state"/{lists,archives}/partial "$arm_root"
    # These count as installed, so that apt leaves out the programs that libraries' packages depend on.
    for package in python3 perl debconf dpkg; do
        dpkg-query --show --showformat \
            'Package: ${Package}\nStatus: ${Status}\nVersion: ${Version}\nArchitecture: arm64\nMulti-Arch: allowed\n\n' "$package"
    done >"$state/status"
    local apt=(apt-get -qq -o APT::Architecture=arm64 -o APT::Architectures=arm64 -o "APT::Sandbox::User=$(id -un)"
        -o "Dir::State::Lists=$state/lists" -o "Dir::State::status=$state/status" -o "Dir::Cache=$state")
    echo "Unpacking $* for arm64 into $arm_root" >&2
    "${apt[@]}" update >&2 || true
    "${apt[@]}" install --download-only --no-install-recommends "$@" </dev/null >&2 ||
        fail "could not download for arm64: $*"
    printf '%s\0' "$state"/archives/*.deb | xargs -0 -P "$(nproc)" -I {} dpkg-deb --extract {} "$arm_root"
    rm -r "$state"
    # An absolute link would lead out of the folder.
    while read -r -d '' link; do
        ln --symbolic --force --no-dereference "$arm_root$(readlink "$link")" "$link"
    done < <(find "$arm_root" -type l -lname '/*' -print0)
    echo "$*" >"$arm_root/wanted"
}

# Sets $arm_sysroot to a folder with Rust's standard library for Arm. If the toolchain lacks that
# (`rustup target add` installs it), it is built from conda-forge's copy of the source.
need_arm_standard_library() {
    local version sources=$arm/rust-src
    arm_sysroot=$(rustc --print sysroot)
    [[ ! -d $arm_sysroot/lib/rustlib/$arm_triple ]] || return 0
    read -r _ version _ < <(rustc --version)
    arm_sysroot=$arm/rust-$version
    [[ ! -d $arm_sysroot ]] || return 0
    need_environment "$sources" "rust-src=$version"
    (
        cd "$sources/lib/rustlib/src/rust/library" || exit
        env "$arm_linker" RUSTC_BOOTSTRAP=1 __CARGO_DEFAULT_LIB_METADATA=std \
            RUSTFLAGS="-Zforce-unstable-if-unmarked -Cembed-bitcode=yes" \
            cargo build --quiet --release --locked --target "$arm_triple" \
            --target-dir "$sources/built" --package sysroot --features panic-unwind,backtrace
    )
    install -D -m 644 -t "$sources/sysroot/lib/rustlib/$arm_triple/lib" "$sources/built/$arm_triple"/release/deps/*.{rlib,rmeta}
    mv "$sources/sysroot" "$arm_sysroot"
    rm -rf "$sources"
}

# write_script FILE: makes it a script of the standard input, unless it is that already. Cargo would
# take a newer file for a change.
write_script() {
    local text
    text=$(echo '#!/bin/sh' && cat)
    cmp -s - "$1" <<<"$text" || install -D /dev/stdin "$1" <<<"$text"
}

# Prepares arm_cargo and under_qemu.
need_arm_toolchain() {
    [[ $architecture == x86_64 ]] || fail "this step is for x86-64. On Arm itself, run the other steps"
    need_packages g++-aarch64-linux-gnu qemu-user-static
    need_arm_packages "llvm-$llvm-dev" "libclang-$llvm-dev" "libclang-cpp$llvm-dev" libstdc++-12-dev zlib1g \
        libzstd1 ocl-icd-opencl-dev clinfo piglit
    need_arm_standard_library
    # Build scripts need the host's LLVM and the programs Arm's, and one variable names both.
    write_script "$arm/llvm/bin/llvm-config" <<END
[ "\$TARGET" = $arm_triple ] && [ "\$1" != --bindir ] || exec llvm-config-$llvm "\$@"
llvm-config-$llvm "\$@" | sed "s|/usr/lib/llvm-$llvm|$arm_root&|g"
END
    # The default CPU has pointer authentication, which is very slow to emulate.
    write_script "$arm/qemu" <<END
exec $(type -P qemu-aarch64-static) -L "$arm_root" -cpu "\${QEMU_CPU:-neoverse-n1}" "\$@"
END
}

# arm_cargo COMMAND [ARGUMENT...]: cargo, for Arm.
arm_cargo() {
    local flags="--sysroot=$arm_sysroot -Clink-arg=--sysroot=$arm_root -L$arm_root/usr/lib/aarch64-linux-gnu"
    (cd "$root" && env "LLVM_SYS_${llvm}1_PREFIX=$arm/llvm" "$arm_linker" \
        "CARGO_TARGET_AARCH64_UNKNOWN_LINUX_GNU_RUSTFLAGS=$flags" \
        cargo "$1" --release --workspace --target "$arm_triple" --target-dir "$arm" "${@:2}" </dev/null)
}

# under_qemu FUNCTION: calls it where Arm's programs start like any other, also from each other. The
# rule for that is registered in namespaces of its own, so the system stays as it is.
under_qemu() {
    local elf='\x7fELF\x02\x01\x01\x00\x00\x00\x00\x00\x00\x00\x00\x00\x02\x00\xb7\x00'
    local mask='\xff\xff\xff\xff\xff\xff\xff\x00\xff\xff\xff\xff\xff\xff\xff\xff\xfe\xff\xff\xff'
    local rule=":arm:M::$elf:$mask:$arm/qemu:" rules=$arm/binfmt
    mkdir -p "$rules"
    unshare --user --map-root-user --mount bash -euo pipefail -c "
        $(declare -p root llvm release "${!arm@}")
        $(declare -f fail arm_cargo "$1")
        mount -t binfmt_misc none ${rules@Q} || fail 'rules for foreign programs in a namespace need Linux 6.7'
        printf %s ${rule@Q} >${rules@Q}/register
        $1"
}
