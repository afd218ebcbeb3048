# Shared by the checks that make a bare Debian root. They need root, and work on what is committed.
# RELEASE is bookworm (Debian 12, the default) or trixie (13).
cd "$(dirname "$0")/../.."
[ "$(id -u)" = 0 ] || { echo "This makes a Debian root, which needs root. Use sudo." >&2; exit 2; }
scripts/install-packages roots
checkout=$PWD
release=${RELEASE:-bookworm}
work=${WORK:-$checkout/build-deployment}/$release
mkdir -p "$work"

# bare_root FOLDER: a minimal Debian that gets its packages from where this machine does.
bare_root() {
    if [ ! -e "$work/bare.tar" ]; then
        local mirror
        mirror=${MIRROR:-$(apt-get indextargets --format '$(REPO_URI)' 'Origin: Debian' 'Label: Debian' | sed -n 1p)}
        rm -rf "$work/bare"
        debootstrap --variant=minbase "$release" "$work/bare" ${mirror:+"$mirror"} >"$work/debootstrap.log"
        apt-config dump | grep -i '^Acquire::https\?::proxy' >"$work/bare/etc/apt/apt.conf.d/proxy" || true
        tar -C "$work/bare" -cf "$work/bare.tar" .
        rm -rf "$work/bare"
    fi
    [ $# -gt 0 ] || return 0
    rm -rf --one-file-system "$1"
    mkdir "$1"
    tar -C "$1" -xf "$work/bare.tar"
}

# in_root FOLDER SCRIPT: its mounts and processes end with the script.
in_root() {
    unshare --mount --pid --fork --kill-child sh -ec '
        mount --bind "$0" "$0"
        mount -t proc proc "$0/proc"
        mount --rbind /dev "$0/dev"
        mount --rbind /sys "$0/sys"
        cp /etc/hosts /etc/resolv.conf "$0/etc/"
        chroot "$0" env -i HOME=/root PATH=/usr/sbin:/usr/bin DEBIAN_FRONTEND=noninteractive \
            ${http_proxy:+"http_proxy=$http_proxy"} sh -ec "$1"' "$1" "$2"
}
