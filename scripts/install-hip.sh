#!/bin/sh
# Unpacks the distribution's HIP headers and ROCm device libraries into the checkout's .toolchain. It needs no root.
# A release of Debian or Ubuntu keeps one version of each for life.
set -eu
folder=$(cd "$(dirname "$0")/.." && pwd)/.toolchain/hip
[ ! -e "$folder" ] || exit 0

if ! command -v apt-get >/dev/null 2>&1; then
    echo "Without apt, install ROCm and name its folder in ROCM_PATH. The tests that need it will skip." >&2
    exit 0
fi

mkdir -p "$folder.partial/lists/partial"
trap 'rm -rf "$folder.partial"' EXIT
cd "$folder.partial"
apt() { apt-get -qq -o APT::Sandbox::User="$(id -un)" -o Dir::State::lists="$PWD/lists" -o Dir::Cache="$PWD" "$@"; }
echo "Unpacking HIP's headers and device libraries into $folder."
apt update || true # one broken source must not hide the others
# Later releases name the libraries after their clang, as in rocm-device-libs-17.
libraries=$(apt-cache -o Dir::State::lists="$PWD/lists" -o Dir::Cache="$PWD" pkgnames rocm-device-libs | sort | tail -n 1)
apt download libamdhip64-dev "${libraries:-rocm-device-libs}"
for package in ./*.deb; do dpkg-deb -x "$package" unpacked; done
mv unpacked "$folder"
