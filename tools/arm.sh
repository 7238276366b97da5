#!/usr/bin/env bash
# tools/arm.sh FOLDER [COMMAND...]
#
# Runs the demo and the kernels' tests, or COMMAND, on aarch64 Debian with Debian's PoCL, under qemu.
# FOLDER takes that system (1 GB) and its compiled kernels, and is used again by the next run.
# Needs mmdebstrap, qemu-user-static, iproute2, and Linux 6.7, from which a namespace has its own binfmt_misc.
set -euo pipefail

SUITE=trixie
PYTHON=3.13
PACKAGES=base-files,dash,python3,pocl-opencl-icd
TEST_TOOLS=(hypothesis pytest pytest-timeout scipy 'opencv-python-headless<5')
# The form of each kernel that this processor runs. The others would take as long again to compile.
KERNEL_TESTS=(tests/ops tests/engine/test_{window_scores,focus}.py -k 'not small-gpu and not vector_width')

[ $# != 0 ] || { echo "usage: $0 FOLDER [COMMAND...]" >&2; exit 2; }
mkdir -p "$1"
root=$(realpath "$1")/$SUITE
site=$root/usr/local/lib/python$PYTHON/dist-packages
shift
cd "$(dirname "$0")/.."

# Packages are only unpacked, and by the host's tools, as all that is emulated is slow.
make_root() {
    rm -rf "$root"
    mmdebstrap --quiet --mode=chrootless --variant=extract --arch=arm64 --include=$PACKAGES $SUITE "$root"
    echo '127.0.0.1 localhost' > "$root/etc/hosts"
    # pip judges markers by the host, so it must not see what is for x86-64 alone.
    sed -nE '/^dependencies/,/^]/ {/x86_64/d; s/^ *"([^"]+)".*/\1/p}' pyproject.toml |
        python3 -m pip install --quiet --no-compile --no-warn-conflicts --target "$site" --only-binary :all: \
            --python-version $PYTHON --platform=manylinux{2014,_2_{17..41}}_aarch64 \
            --requirement /dev/stdin "${TEST_TOOLS[@]}"
    mkdir "$root/hogd"
}

# A copy, so that the working tree may change during the run.
install_hogd() {
    rm -rf "$root/hogd/tests"
    cp -r pyproject.toml tests "$root/hogd"
    python3 -m pip install --quiet --no-compile --no-deps --upgrade --target "$site" .
}

# The host's binfmt_misc is left alone, and the only network is a loopback of its own.
on_arm() {
    unshare --map-root-user --mount --net sh -ec '
        ip link set lo up
        mount -t binfmt_misc none /proc/sys/fs/binfmt_misc
        cat /usr/lib/binfmt.d/qemu-aarch64.conf > /proc/sys/fs/binfmt_misc/register
        for folder in dev proc sys; do mount --rbind /$folder "$0/$folder"; done
        exec env -i HOME=/root LANG=C.UTF-8 PATH=/usr/sbin:/usr/bin QEMU_CPU=cortex-a72 \
            unshare --root "$0" --wd /hogd "$@"' "$root" "$@"
}

[ -d "$root/hogd" ] || make_root
install_hogd
if [ $# != 0 ]; then
    on_arm "$@"
else
    on_arm python3 -m hogd devices
    on_arm python3 -m hogd demo
    on_arm python3 -m pytest --quiet --timeout 0 --hypothesis-profile emulated "${KERNEL_TESTS[@]}"
fi
