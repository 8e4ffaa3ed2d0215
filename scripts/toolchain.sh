# shellcheck shell=bash disable=SC2154,SC2034 # common.sh sources this, and shares its variables.
# Where the compilers come from: the system, or an environment of conda-forge's packages.

llvm=22
debian_toolchain=(g++ "clang-$llvm" "llvm-$llvm-dev" "libclang-$llvm-dev" "libclang-cpp$llvm-dev")
toolchain=$target/toolchain
# The oldest C library that programs from conda-forge's toolchain run on.
glibc=2.28

# The chosen toolchain: its C compiler, and the variables that cargo needs for it. They are not
# exported, so the program that scripts/run starts does not get them.
compiler=(cc)
cargo_variables=()

PATH=$PATH:${CARGO_HOME:-${HOME:-}/.cargo}/bin
cargo() {
    env "${cargo_variables[@]}" cargo "$@"
}

uses_conda_toolchain() {
    ((${#cargo_variables[@]}))
}

conda_program() {
    type -P micromamba || type -P mamba || type -P conda || type -P "${MAMBA_EXE:-${CONDA_EXE:-}}"
}

# need_programs NAME...: fails with a list of all that are missing.
need_programs() {
    local name missing=
    for name; do
        case $name in
        cargo) type -P cargo || missing+=$'\n  cargo: install Rust 1.95 or later with rustup' ;;
        conda) conda_program || missing+=$'\n  micromamba, mamba or conda, to get tools from conda-forge' ;;
        *) type -P "$name" || missing+=$'\n  '$name ;;
        esac >/dev/null
    done
    [[ -z $missing ]] || fail "this machine lacks:$missing"
}

has_environment() {
    [[ -f $1/wanted && $(<"$1/wanted") == "$*" ]]
}

# need_environment FOLDER PACKAGE...: makes FOLDER a conda environment of these packages.
need_environment() {
    has_environment "$@" && return
    need_programs conda
    echo "Installing ${*:2} from conda-forge into $1" >&2
    rm -rf "$1"
    "$(conda_program)" create --quiet --yes --prefix "$1" --override-channels --channel conda-forge \
        "${@:2}" </dev/null >&2 || fail "could not install from conda-forge: ${*:2}"
    # The licences stay behind in conda's cache, which may be cleaned before they are needed.
    local record package
    mkdir -p "$1/licences"
    for record in "$1"/conda-meta/*.json; do
        package=$(sed -n 's/.*"extracted_package_dir": *"\([^"]*\)".*/\1/p' "$record")
        record=${record##*/}
        [[ ! -d $package/info/licenses ]] || cp -r "$package/info/licenses" "$1/licences/${record%-*-*}"
    done
    # This comes last, so an installation that was interrupted is made again.
    echo "$*" >"$1/wanted"
}

# adapt_conda_toolchain GCC LINKER: writes the linker that makes programs small and self-contained.
adapt_conda_toolchain() {
    local archive
    # Nothing unwinds through LLVM or clang, so their tables for that are dead weight. Each archive
    # is replaced and not written to, as it is a hard link into conda's cache.
    for archive in "$toolchain"/lib/lib{LLVM,clang}[A-Z]*.a; do
        "$toolchain/bin/llvm-objcopy" --remove-section=.eh_frame "$archive" "$archive.new"
        mv "$archive.new" "$archive"
    done
    # Rust links the shared unwinder. A linker script of its name answers with the static one.
    install -D -m 644 <(echo 'GROUP(-lgcc_eh -lgcc)') "${2%/*}/libgcc_s.so"
    # Rust's own linker can merge identical functions, and GNU ld cannot.
    install /dev/stdin "$2" <<END
#!/usr/bin/env bash
[[ \$* != *-fuse-ld=lld* ]] || set -- "\$@" -Wl,--icf=all
exec ${1@Q} -L "\${0%/*}" "\$@"
END
}

# Chooses conda-forge's LLVM, clang and GCC, whose programs need nothing but an old C library.
# The arguments are further programs that the caller needs, so that one message names all.
use_conda_toolchain() {
    local platform=linux-${architecture/x86_64/64} tools=$toolchain/bin/$architecture-conda-linux-gnu
    local packages=("llvmdev=$llvm.1" "clangdev=$llvm.1" "gxx_$platform=14" "sysroot_$platform=$glibc"
        zlib zstd-static ocl-icd opencl-headers patchelf)
    has_environment "$toolchain" "${packages[@]}" || set -- conda "$@"
    need_programs cargo "$@"
    # llvm-config's flags and the compiler's own are split at white space.
    [[ $toolchain != *[[:space:]]* ]] ||
        fail "conda-forge's compilers do not work in $toolchain: set CARGO_TARGET_DIR to a path without spaces"
    need_environment "$toolchain" "${packages[@]}"
    local linker=$toolchain/static/cc
    [[ -x $linker ]] || adapt_conda_toolchain "$tools-gcc" "$linker"
    compiler=("$tools-gcc" -isystem "$toolchain/include" -L "$toolchain/lib")
    cargo_variables=("LLVM_SYS_${llvm}1_PREFIX=$toolchain" "CLANG_PATH=$toolchain/bin/clang-$llvm"
        "CC=$tools-gcc" "CXX=$tools-g++" "AR=$tools-ar"
        "CARGO_TARGET_${architecture^^}_UNKNOWN_LINUX_GNU_LINKER=$linker")
}

# Whether LLVM is where llvm-sys looks for it, with clang's library and a C++ compiler.
has_system_llvm() {
    local prefix=LLVM_SYS_${llvm}1_PREFIX config
    for config in "${!prefix:+${!prefix}/bin/}"llvm-config{-$llvm,$llvm,}; do
        [[ $("$config" --version 2>/dev/null) == "$llvm".* ]] || continue
        [[ -x $("$config" --bindir)/clang && -e $("$config" --libdir)/libclang-cpp.so &&
            -d $("$config" --includedir)/clang ]] && type -P "${CXX:-c++}" >/dev/null
        return
    done
    return 1
}

# Chooses the system's LLVM if it is there or apt can install it, and otherwise conda-forge's.
choose_toolchain() {
    need_programs cargo
    # Once conda-forge's has served, apt is not asked again at every build.
    if ! has_system_llvm && [[ ! -f $toolchain/wanted ]] && type -P apt-get >/dev/null; then
        (need_packages "${debian_toolchain[@]}") || true
    fi
    if has_system_llvm; then
        ! type -P apt-get >/dev/null || need_packages ocl-icd-libopencl1 ocl-icd-opencl-dev
    elif [[ -f $toolchain/wanted ]] || conda_program >/dev/null; then
        use_conda_toolchain
    else
        fail "this machine lacks LLVM $llvm and clang $llvm with their development files, or a C++ compiler." \
            "Install them, or install micromamba, mamba or conda, with which this script gets conda-forge's"
    fi
}
