# shellcheck shell=sh
# Finds out which packages are missing and, on Debian and Ubuntu, installs them.

has_program() {
    command -v "$1" >/dev/null 2>&1
}

has_header() {
    # shellcheck disable=SC2086 # the variables hold several words
    printf '#include <%s>\n' "$1" | ${CC:-cc} ${CPPFLAGS-} ${2-} -E - >/dev/null 2>&1
}

has_module() {
    pkg-config --exists "$1" 2>/dev/null
}

# By what it provides where possible, so that a copy from elsewhere counts.
has_package() {
    case $1 in
    gcc) [ -n "${CC-}" ] || has_program cc ;;
    make | autoconf | automake | pkg-config) has_program "$1" ;;
    libc6-dev) has_header stdio.h ;;
    libblis-serial-dev) has_header blis.h "${BLIS_CFLAGS-}" ;;
    liblz4-dev) has_header lz4.h "${LZ4_CFLAGS-}" ;;
    libxxhash-dev) has_header xxhash.h "${XXHASH_CFLAGS-}" ;;
    libarchive-dev) has_module libarchive ;;
    zlib1g-dev) has_module zlib ;;
    libbz2-dev) has_header bzlib.h "${BZIP2_CFLAGS-}" ;;
    libzstd-dev) has_header zstd.h "${ZSTD_CFLAGS-}" ;;
    libmatio-dev) has_module matio ;;
    check) has_module check ;;
    python3-numpy)
        "${PYTHON:-python3}" -c 'import numpy' 2>/dev/null ||
            /usr/bin/python3 -c 'import numpy' 2>/dev/null
        ;;
    *) dpkg-query -W -f '${Status}' "$1" 2>/dev/null | grep -q 'ok installed' ;;
    esac
}

missing_packages() {
    for package; do
        has_package "$package" || printf ' %s' "$package"
    done
}

as_root() {
    if [ "$(id -u)" = 0 ]; then "$@"; else sudo "$@"; fi
}

# Tries to install those that are missing. The caller decides whether it can do without.
install_packages() {
    missing=$(missing_packages "$@")
    [ -n "$missing" ] && has_program apt-get || return 0
    [ "$(id -u)" = 0 ] || has_program sudo || return 0
    echo "Installing with apt-get:$missing"
    as_root apt-get -qq update || true
    # shellcheck disable=SC2086 # a list of names
    as_root env DEBIAN_FRONTEND=noninteractive \
        apt-get -qq -y --no-install-recommends install $missing >/dev/null || true
}

require_packages() {
    missing=$(missing_packages "$@")
    [ -n "$missing" ] || return 0
    echo "Install these packages, or your system's equivalents, and try again:$missing" >&2
    return 1
}
