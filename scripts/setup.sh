#!/bin/sh
# Install what `make run`, `make test` or `make bench` lacks: Debian packages, then a Python
# environment. Usage, from the project's root: scripts/setup.sh run|test|bench
set -eu
exec >&2  # standard output is the program's, as in: make run ARGS=--json

purpose=$1
PYTHON=${PYTHON:-python3}
VENV=${VENV:-.venv}

sound="libportaudio2"
window="libegl1 libgl1 libglib2.0-0 libdbus-1-3 libfontconfig1 fonts-dejavu-core libx11-xcb1
    libxkbcommon-x11-0 libxcb-cursor0 libxcb-icccm4 libxcb-image0 libxcb-keysyms1 libxcb-randr0
    libxcb-render-util0 libxcb-shape0 libxcb-shm0 libxcb-sync1 libxcb-xfixes0 libwayland-cursor0"
loopback="jackd2 xvfb xauth"
case $purpose in
    run) packages="" target="." ;;
    test) packages="$loopback pulseaudio pulseaudio-utils libasound2-plugins" target=".[test]" ;;
    # The live benchmarks borrow the tests' sound servers.
    bench) packages="$loopback libspeexdsp1 libliquid1 gcc libc6-dev" target=".[test,bench]" ;;
    *) echo "Usage: $0 run|test|bench"; exit 2 ;;
esac
packages="$sound $window $packages"

missing_packages() {
    # A renamed package, such as libglib2.0-0t64, still provides its old name.
    present=$(dpkg-query -W -f '${db:Status-Status} ${Package} ${Provides}\n' |
        sed -n 's/^installed//p' | tr ',\n' '  ')
    for package in $packages; do
        case "$present " in *" $package "*) ;; *) printf ' %s' "$package" ;; esac
    done
}

as_root() {
    if [ "$(id -u)" = 0 ]; then
        "$@"
    elif [ -t 0 ]; then
        sudo "$@"
    else
        sudo -n "$@"
    fi
}

install_packages() {
    if ! command -v dpkg-query >/dev/null; then
        [ "$(uname)" != Linux ] || [ -d "$VENV" ] ||
            echo "This is not Debian. Install your system's equivalents of:" $packages
        return
    fi
    [ -x "$VENV/bin/pip" ] || "$PYTHON" -c 'import ensurepip' 2>/dev/null ||
        packages="python3-venv $packages"
    missing=$(missing_packages)
    [ -n "$missing" ] || return 0
    echo "Installing Debian packages:$missing"
    # One broken source fails the update, although the others may well have what is needed.
    as_root apt-get update -qq || true
    if ! as_root env DEBIAN_FRONTEND=noninteractive \
        apt-get install -qq --no-install-recommends --no-remove $missing >/dev/null; then
        echo "They could not be installed, so sound or the window may not work. To install them:"
        echo "    sudo sh -c 'apt-get update && apt-get install -y$missing'"
    fi
}

install_environment() {
    # The stamp names the checkout too, because a moved environment points at the old place.
    stamp="$VENV/installed-for-$purpose"
    wanted="$(pwd -P) $(cksum <pyproject.toml)"
    [ "$(cat "$stamp" 2>/dev/null)" != "$wanted" ] || return 0
    if ! "$VENV/bin/pip" --version >/dev/null 2>&1; then
        if ! "$PYTHON" -c 'import sys; sys.exit(sys.version_info < (3, 11))'; then
            echo "rtflms needs Python 3.11 or later. Name one, as in: make $purpose PYTHON=python3.12"
            exit 1
        fi
        echo "Making a Python environment in $VENV"
        "$PYTHON" -m venv "$VENV"
    fi
    echo "Installing rtflms and the Python packages in pyproject.toml ($target) into $VENV"
    if ! "$VENV/bin/python" -m pip install --quiet --disable-pip-version-check -e "$target"; then
        echo "That failed. To try again:"
        echo "    $VENV/bin/python -m pip install -e '$target'"
        exit 1
    fi
    echo "$wanted" >"$stamp"
}

install_packages
install_environment
