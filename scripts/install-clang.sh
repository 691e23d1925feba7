#!/bin/sh
# Installs clang of the given major version, with lld and the LLVM tools: Debian's if apt has it and may be used,
# else conda-forge's, into the checkout's .toolchain.
set -eu
version=$1
toolchain=$(cd "$(dirname "$0")/.." && pwd)/.toolchain
PATH=$PATH:$toolchain/bin

have() { command -v "$1" >/dev/null 2>&1; }
have_tools() { have "ld.lld-$1" && have "llvm-objdump-$1" && have "llvm-readelf-$1" && have "clang-offload-bundler-$1"; }

# LLVM 22 cannot list the code of a later compiler's new archs. That takes its own llvm-objdump, or its libLLVM.
can_list() {
    [ "$version" -le 22 ] || have "llvm-objdump-$version" ||
        [ -e "$(dirname "$(realpath "$(command -v "clang++-$version")")")/../lib/libLLVM-$version.so" ]
}

# Otherwise the linker and the tools of LLVM 22 serve every compiler, but its bundler serves none that is older.
if have "clang++-$version" && can_list && have_tools 22 &&
    { [ "$version" -ge 22 ] || have "clang-offload-bundler-$version"; }; then
    exit 0
fi

if [ "$(id -u)" = 0 ]; then as_root=; elif sudo -n true 2>/dev/null; then as_root=sudo; else as_root=false; fi
if have apt-get && $as_root apt-get update -qq && apt-cache show "clang-$version" lld-22 >/dev/null 2>&1 &&
    [ -n "$(apt-cache pkgnames "clang-$version")" ]; then
    echo "No clang $version with LLVM's tools here: installing Debian's."
    if [ "$version" -gt 22 ]; then own_llvm=llvm-$version; else own_llvm=; fi
    $as_root env DEBIAN_FRONTEND=noninteractive apt-get install -y -qq --no-install-recommends \
        "clang-$version" "clang-tools-$version" "lld-$version" $own_llvm clang-tools-22 lld-22 llvm-22 >/dev/null
    exit 0
fi

conda=$(command -v micromamba || command -v mamba || command -v conda) || {
    echo "Clang $version is missing. Install it with lld and llvm, or install micromamba and run this again." >&2
    exit 1
}
from_conda() { # folder, packages
    folder=$toolchain/$1
    shift
    echo "Installing conda-forge's $* into $folder."
    "$conda" create --quiet --yes --prefix "$folder" --override-channels --channel conda-forge "$@" >/dev/null
}
mkdir -p "$toolchain/bin"
if ! have "clang++-$version" || ! can_list; then
    if [ "$version" -lt 22 ]; then own_bundler=clang-tools=$version; else own_bundler=; fi
    from_conda "clang-$version" "clangxx=$version" $own_bundler
    [ -z "$own_bundler" ] || ln -sf "../clang-$version/bin/clang-offload-bundler" "$toolchain/bin/clang-offload-bundler-$version"
    ln -sf "../clang-$version/bin/clang++" "$toolchain/bin/clang++-$version"
fi
if ! have_tools 22; then
    from_conda llvm-22 lld=22 llvm-tools=22 clang-tools=22
    for tool in ld.lld llvm-objdump llvm-symbolizer llvm-cxxfilt llvm-mc llvm-readelf clang-offload-bundler; do
        ln -sf "../llvm-22/bin/$tool" "$toolchain/bin/$tool-22"
    done
fi
