# shellcheck shell=bash
# What the scripts share: installing what is missing, and the one release build.

set -euo pipefail

root=$(cd "$(dirname "${BASH_SOURCE[0]}")/.." && pwd)
target=$(cd "$root" && realpath -m "${CARGO_TARGET_DIR:-target}")
release=$target/release
venv=$target/venv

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

# Builds the whole workspace, so that no script's build undoes another's.
build() {
    need_packages g++ clang-22 llvm-22-dev libclang-22-dev libclang-cpp22-dev \
        ocl-icd-libopencl1 ocl-icd-opencl-dev
    PATH=$PATH:${CARGO_HOME:-${HOME:-}/.cargo}/bin
    command -v cargo >/dev/null || fail "cargo is missing: install Rust 1.95 or later with rustup"
    (cd "$root" && cargo build --release --workspace </dev/null)
    [[ -x $release/ferrocl ]] || fail "cargo left no $release/ferrocl: set CARGO_TARGET_DIR to its folder"
}
