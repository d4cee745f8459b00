#!/bin/sh
# Builds quern in build/, after installing the packages that it needs.
#
#     build-aux/build.sh [--for-tests] [CONFIGURE-OPTION...]
set -eu
cd "$(dirname "$0")/.."
# shellcheck source=build-aux/packages.sh
. build-aux/packages.sh

required='gcc libc6-dev make pkg-config libblis-serial-dev liblz4-dev libxxhash-dev'
optional='libarchive-dev zlib1g-dev libbz2-dev libzstd-dev libmatio-dev'
# A release tarball comes with its configure script.
if [ -e .git ] || [ ! -x configure ]; then required="$required autoconf automake"; fi
if [ "${1-}" = --for-tests ]; then
    required="$required check"
    optional="$optional python3-numpy"
    shift
fi

# shellcheck disable=SC2086 # lists of names
{
    install_packages $required $optional
    require_packages $required
    missing=$(missing_packages $optional)
}
[ -z "$missing" ] || echo "Going on without these optional packages:$missing"

echo "Building in $PWD/build"
[ -x configure ] || autoreconf --install 2>&1 | sed '/: installing /d'
mkdir -p build
cd build
if [ $# = 0 ] && [ -x config.status ]; then
    # Keeps the earlier options, and finds packages that were installed since.
    ./config.status --quiet --recheck >/dev/null
    ./config.status --quiet
else
    ../configure --quiet "$@"
fi
make -s -j"$(getconf _NPROCESSORS_ONLN)"
