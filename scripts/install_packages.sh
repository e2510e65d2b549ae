#!/bin/sh
# Installs the Debian or Ubuntu packages of these groups that are missing.
#
#     scripts/install_packages.sh build|test|fuzz|lint|engines...
set -eu

packages_of() {
    case $1 in
    build)
        echo gcc g++ make cmake ninja-build pkg-config
        sed -n 's/^ *[^ ]*:\([^ )]*-dev\))\{0,1\}$/\1/p' "$(dirname "$0")/../cmake/dependencies.cmake"
        ;;
    test) echo libcmocka-dev python3-dev python3-venv git ccache ;;
    fuzz) echo clang libclang-rt-dev llvm ;;
    lint) echo clang-format clang-tidy ;;
    engines) echo chromium iproute2 time
        command -v javac >/dev/null || echo default-jdk-headless
        command -v mvn >/dev/null || echo maven ;;
    *) echo "$0: unknown group $1" >&2 && exit 2 ;;
    esac
}

# Elsewhere, CMake names the libraries that it misses.
command -v apt-get >/dev/null || exit 0

missing=
for group; do
    packages=$(packages_of "$group")
    for package in $packages; do
        dpkg-query -W -f '${db:Status-Status}\n' "$package" 2>/dev/null | grep -qx installed ||
            missing="$missing $package"
    done
done
[ -n "$missing" ] || exit 0

echo "Installing:$missing"
[ "$(id -u)" = 0 ] && sudo= || sudo=sudo
$sudo apt-get update -qq
# shellcheck disable=SC2086
$sudo env DEBIAN_FRONTEND=noninteractive apt-get install -y -qq --no-install-recommends $missing
