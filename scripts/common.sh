# shellcheck shell=bash
# What the scripts share: installing what is missing, and the one release build.

set -euo pipefail

root=$(cd "$(dirname "${BASH_SOURCE[0]}")/.." && pwd)
target=$(cd "$root" && realpath -m "${CARGO_TARGET_DIR:-target}")
release=$target/release
venv=$target/venv
architecture=$(uname -m)

fail() {
    echo "${0##*/}: $*" >&2
    exit 1
}

# need_packages NAME...: installs the Debian packages that are missing.
need_packages() {
    if ! command -v dpkg-query >/dev/null; then
        echo "${0##*/}: this is not Debian, so install the equivalents of: $*" >&2
        return
    fi
    local package missing=() as_root=()
    for package; do
        dpkg-query -W -f '${db:Status-Status}\n' "$package" 2>/dev/null | grep -x installed >/dev/null ||
            missing+=("$package")
    done
    ((${#missing[@]})) || return 0
    if ((EUID != 0)); then
        command -v sudo >/dev/null || fail "as root, run: apt-get install ${missing[*]}"
        as_root=(sudo)
    fi
    echo "Installing ${missing[*]}" >&2
    # One unreachable source fails the update, though the others may have all that is needed.
    "${as_root[@]}" apt-get -qq update >&2 || true
    # Recommended packages would bring other OpenCL devices with them.
    "${as_root[@]}" env DEBIAN_FRONTEND=noninteractive \
        apt-get -qq install --no-install-recommends "${missing[@]}" </dev/null >&2 ||
        fail "could not install: ${missing[*]}"
}

# need_python: makes $venv hold the packages of scripts/requirements.txt.
need_python() {
    cmp -s "$root/scripts/requirements.txt" "$venv/requirements.txt" && return
    need_packages python3-venv
    /usr/bin/python3 -m venv --clear "$venv"
    "$venv/bin/pip" install --quiet --requirement "$root/scripts/requirements.txt" >&2
    cp "$root/scripts/requirements.txt" "$venv/"
}

# shellcheck source=toolchain.sh
source "$root/scripts/toolchain.sh"

# Builds the whole workspace, so that no script's build undoes another's.
build() {
    choose_toolchain
    (cd "$root" && cargo build --release --workspace </dev/null)
    [[ -x $release/ferrocl ]] || fail "cargo left no $release/ferrocl: set CARGO_TARGET_DIR to its folder"
    # Khronos's loader takes only a folder of such files in OCL_ICD_VENDORS.
    read_manifest
    mkdir -p "$release/vendors"
    echo "$release/$library" >"$release/vendors/ferrocl.icd"
}

# need_khronos_loader: puts Khronos's ICD loader into $khronos. Debian has only ocl-icd, so it is
# taken out of Intel's wheels, with the libraries that Intel's build of it needs.
need_khronos_loader() {
    khronos=$target/khronos-loader
    [[ -e $khronos/libOpenCL.so.1 ]] && return
    need_packages unzip
    need_python
    "$venv/bin/pip" download --quiet --no-deps --dest "$khronos" intel-{opencl,cmplr-lib}-rt==2026.2.0 >&2
    unzip -q -o -j -d "$khronos" "$khronos"/intel_cmplr*.whl '*/lib/lib'{svml.so,irng.so,imf.so,intlc.so.5}
    unzip -q -o -j -d "$khronos" "$khronos"/intel_opencl*.whl '*/libOpenCL.so*'
    rm "$khronos"/*.whl
}

# Sets $library to the library's file name, as the driver's manifest gives it.
read_manifest() {
    library=$(sed -n 's/.*"library_path": *"\([^"]*\)".*/\1/p' "$root/khronos-icd.json")
    [[ -n $library ]] || fail "khronos-icd.json names no library"
}

# The files that the ferrocl command writes for an installation, and its arguments for each.
declare -A generated=(
    [share/man/man1/ferrocl.1]="manual"
    [share/bash-completion/completions/ferrocl]="completions bash"
    [share/zsh/site-functions/_ferrocl]="completions zsh"
    [share/fish/vendor_completions.d/ferrocl.fish]="completions fish"
)

# lay_out BUILD PREFIX: copies the programs of a build, with the manual page and the completions.
lay_out() {
    local file text
    read_manifest
    # install(1) replaces a file and never writes into it, so running programs are not disturbed.
    install -D -t "$2/lib/ferrocl" "$1/$library" "$1/ferrocl-llvm"
    install -D -t "$2/bin" "$1/ferrocl"
    # conda-forge's compiler has whatever it links look for libraries in the toolchain.
    ! uses_conda_toolchain ||
        "$toolchain/bin/patchelf" --remove-rpath "$2/bin/ferrocl" "$2/lib/ferrocl/"{"$library",ferrocl-llvm}
    for file in "${!generated[@]}"; do
        # shellcheck disable=SC2086 # The arguments are several words.
        text=$("$1/ferrocl" ${generated[$file]})
        install -D -m 644 <(echo "$text") "$2/$file"
    done
}
