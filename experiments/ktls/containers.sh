# shellcheck shell=sh disable=SC2154
# The first process of the containers' own mount and PID namespaces. containers.py sets `folder`,
# `nginx`, `most_tries` and `bare_podman` before this text, and calls `start` and `stay` after it.
set -e
trap exit TERM
state=$folder/podman
rootfs=$folder/rootfs

if [ ! -e "$rootfs/nginx" ]; then
    libraries=$(ldd "$nginx" | grep -o '/[^ ]*' || true)
    libc=$(echo "$libraries" | grep '/libc\.so' || true)
    # Before 2.34, glibc loads a further library to read /etc/passwd.
    for file in $libraries "${libc%/*}/libnss_files.so.2"; do
        [ -f "$file" ] || continue
        mkdir -p "$rootfs${file%/*}"
        cp -L "$file" "$rootfs$file"
    done
    mkdir -p "$rootfs/etc"
    [ ! -f /etc/ld.so.cache ] || cp /etc/ld.so.cache "$rootfs/etc"
    echo 'root:x:0:0::/:/nginx' >"$rootfs/etc/passwd"
    echo 'root:x:0:' >"$rootfs/etc/group"
    cp -L "$nginx" "$rootfs/nginx"
fi

# crun refuses a mix of cgroups v1 and v2 even when it is to make no cgroup.
[ -e /sys/fs/cgroup/cgroup.controllers ] || mount -t cgroup2 none /sys/fs/cgroup

# Our own configuration: the system's may name shared storage, and locks in shared memory.
printf '[engine]\nlock_type = "file"\n' >"$state/containers.conf"
export CONTAINERS_CONF="$state/containers.conf" HOME="$state"

podman() {
    bare_podman --root "$state/storage" --runroot "$state/run" --tmpdir "$state/tmp" \
        "$networks" "$state/network" --storage-driver vfs --events-backend none \
        --cgroup-manager cgroupfs --runtime crun --runtime-flag "root=$state/crun" "$@"
}

# Podman 3 has another name for this option.
networks=--network-config-dir
version=$(podman --version 2>/dev/null) || {
    networks=--cni-config-dir
    version=$(podman --version)
}
echo "$version"
# Before 4.1, only the host's own namespace spares a container its mount of /dev/shm.
case ${version##* } in [123].* | 4.0.*) ipc=host ;; *) ipc=none ;; esac

start() {
    name=$1
    own=$folder/containers/$1
    shift
    rm -f "$own/nginx.pid"
    podman run --detach --name "$name" --network host --cgroups disabled --ipc "$ipc" --no-hosts \
        --read-only --read-only-tmpfs=false --security-opt label=disable --log-driver k8s-file \
        --volume "$own:$own" "$@" >/dev/null
    # NGINX writes this file once it listens.
    tries=0
    until [ -s "$own/nginx.pid" ]; do
        tries=$((tries + 1))
        [ $tries -lt "$most_tries" ] || { podman logs "$name"; exit 1; }
        sleep 0.01
    done
}

stay() {
    podman ps --format '{{.Names}} {{.ID}}' >"$state/listing"
    mv "$state/listing" "$state/listed"
    while :; do
        sleep 3600 &
        wait $!
    done
}
