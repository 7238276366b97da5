#!/usr/bin/env bash
# tools/arm.sh FOLDER [COMMAND...]
#
# Runs the demo and the kernels' tests, or COMMAND, on aarch64 Debian with Debian's PoCL, under qemu.
# FOLDER takes that system (1 GB) and its compiled kernels, and is used again by the next run.
# Run it as root. It needs Debian's mmdebstrap, qemu-user-static, busybox-static and iproute2.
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

# Each program becomes a script that starts it under qemu, which leaves the host's binfmt_misc alone.
emulate_programs() {
    mkdir "$root/emulated"
    cp /usr/bin/qemu-aarch64-static "$root/qemu"
    cp /bin/busybox "$root"
    find "$root"/usr/{bin,sbin} -type f | while read -r program; do
        cmp --quiet --bytes 4 "$program" "$root/qemu" || continue
        mv "$program" "$root/emulated"
        printf '#!/busybox sh\nexec /qemu -cpu cortex-a72 -0 "$0" /emulated/%q "$@"\n' "${program##*/}" > "$program"
        chmod +x "$program"
    done
}

# Packages are only unpacked, and by the host's tools, as all that is emulated is slow.
make_root() {
    rm -rf "$root"
    mmdebstrap --quiet --skip=check/qemu --variant=extract --arch=arm64 --include=$PACKAGES $SUITE "$root"
    emulate_programs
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

# The only network is a loopback of its own.
on_arm() {
    unshare --mount --net sh -ec '
        ip link set lo up
        for folder in dev proc sys; do mount --rbind /$folder "$0/$folder"; done
        exec env -i HOME=/root LANG=C.UTF-8 PATH=/usr/sbin:/usr/bin unshare --root "$0" --wd /hogd "$@"' "$root" "$@"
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
