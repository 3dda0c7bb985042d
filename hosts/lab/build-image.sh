# shellcheck shell=sh
# Makes the emulated Arm card's kernel, initramfs and disk in the current folder, with no root and
# no Arm program run. Arguments: none, or a line of apt's sources.list.
set -eu
umask 022

system=base-files,busybox-static,coreutils,dash,findutils,grep,iproute2,kmod,libc-bin
system=$system,linux-image-arm64,mawk,mount,openssh-server,sed,util-linux
measured=ethtool,freeradius,gcc,iperf3,iputils-ping,libc6-dev,libcharon-extra-plugins,libssl-dev
measured=$measured,libstrongswan-standard-plugins,nftables,nghttp2-server,nginx-light,openssl,openvpn
measured=$measured,python3-minimal,strongswan-charon,strongswan-swanctl,wireguard-tools

mode=chrootless
[ "$(id -u)" != 0 ] || mode=root
# The release's security archive has been emptied, and the card has no way out of the lab.
# shellcheck disable=SC2016  # mmdebstrap gives the hook its argument.
mmdebstrap --mode=$mode --arch=arm64 --variant=extract --include="$system,$measured" \
    --setup-hook='sed -i /-security/d "$1/etc/apt/sources.list"' bullseye root "$@"

# No package's scripts have run, so this does what is needed of them.
mv root/boot/vmlinuz-* kernel
version=$(ls root/lib/modules)
drivers=root/lib/modules/$version/kernel/drivers
find "$drivers" -type f ! -name 'virtio*' ! -name 'net_failover.*' ! -name 'rng-core.*' \
    ! -name 'tun.*' ! -name 'veth.*' ! -name 'wireguard.*' -delete
rm -rf root/usr/share/locale root/usr/share/man "$drivers/../sound"
depmod --basedir root "$version"
ln -s mawk root/usr/bin/awk
ln -s gcc root/usr/bin/cc
rm -rf root/var/run
ln -s /run root/var/run
printf '%s\n' 'root:*:0:0::/run/home:/bin/sh' 'sshd:*:100:65534::/run/sshd:/bin/false' \
    'nobody:*:65534:65534::/:/bin/false' >root/etc/passwd
printf '%s\n' root:*:0: nogroup:*:65534: >root/etc/group
echo '127.0.0.1 localhost' >root/etc/hosts
mke2fs -q -t ext4 -O ^has_journal -d root disk 1G

mkdir first first/dev first/new
cp root/bin/busybox first
modprobe --dirname root --set-version "$version" --config /dev/null --show-depends --all \
    virtio_pci virtio_blk crc32c_generic ext4 | awk '$1 == "insmod" && !seen[$2]++ { print $2 }' >modules
{
    echo '#!/busybox sh'
    while read -r module; do
        cp "$module" first
        echo "/busybox insmod /${module##*/}"
    done <modules
    # The second disk is a script, with this lab's addresses and keys.
    cat <<'END'
set -e
/busybox mount -t devtmpfs dev /dev
/busybox mount -t ext4 -o ro /dev/vda /new
script=$(/busybox tr -d '\0' </dev/vdb)
/busybox mount --move /dev /new/dev
exec /busybox switch_root /new /bin/sh -c "$script"
END
} >first/init
chmod 755 first/init
(cd first && find . | cpio --quiet -o -H newc -R 0:0) >initramfs
rm -rf root first modules
