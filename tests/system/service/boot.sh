#!/bin/bash
# Boots the real systemd in namespaces of its own, with profd installed and nothing else but the
# journal. All that it writes is in memory. It leaves its pid in the file init.pid, and ends when
# that process is killed. The users are reader (1001), who is in the group profd, and writer (1002).
set -eu

enter() {
    # Not local, since the trap needs it. systemd claims every process in the group that it starts in.
    cgroup=$(findmnt -nft cgroup2 -o TARGET)$(sed -n 's/^0:://p' /proc/self/cgroup)/profd-test-$$
    mkdir "$cgroup"
    trap 'find "$cgroup" -depth -type d -delete' EXIT
    (
        echo "$BASHPID" >"$cgroup/cgroup.procs"
        exec setpriv --pdeathsig KILL \
            unshare --mount --pid --net --ipc --uts --cgroup --kill-child "$0" boot
    )
}

make_mounts() {
    mount -t proc proc /proc
    mount --bind -o ro /proc/sys /proc/sys
    mount -t sysfs -o ro sysfs /sys
    mount -t cgroup2 cgroup2 /sys/fs/cgroup
    for folder in /run /mnt; do
        mount -t tmpfs -o mode=755 tmpfs "$folder"
    done
    mkdir -p /mnt/{bin,dev,etc,work,system,user}
    mount -t overlay -o lowerdir=/etc,upperdir=/mnt/etc,workdir=/mnt/work overlay /etc
    cp -a /dev/{null,zero,full,random,urandom,tty} /mnt/dev
    mount --bind /mnt/dev /dev
    mkdir /dev/{pts,shm,mqueue}
    mount -t devpts -o newinstance,ptmxmode=666 devpts /dev/pts
    ln -s pts/ptmx /dev/ptmx
    ln -s /proc/self/fd /dev/fd
}

install_profd() {
    cp "$BUILD"/{daemon/profd/profd,daemon/profctl/profctl,client/libprofclient.so.0} \
        "$BUILD"/tests/programs/{daemon/steady,service/{last-words,halt-thread,slow-start.so}} /mnt/bin
    for kind in system user; do
        cp "$SOURCE/systemd/$kind"/*.socket "/mnt/$kind"
        sed -E 's,^(Exec[A-Za-z]*=)/.*/profd,\1/mnt/bin/profd,' "$BUILD/systemd/$kind/profd.service" \
            >"/mnt/$kind/profd.service"
        for target in sysinit basic sockets shutdown; do
            printf '[Unit]\nDefaultDependencies=no\n' >"/mnt/$kind/$target.target"
        done
    done
    sed -E 's,^(ExecStart=)/.*/profctl,\1/mnt/bin/profctl,' \
        "$BUILD/systemd/system/profd-metrics.service" >/mnt/system/profd-metrics.service
    cp "$SOURCE/systemd/profd.sysusers" /mnt/users.conf
    cp "$SOURCE/systemd/profd.tmpfiles" /mnt/files.conf
}

make_machine() {
    for folder in /tmp /var /home; do
        mount -t tmpfs tmpfs "$folder"
    done
    chmod 755 /var /home
    mkdir -m 1777 /var/tmp
    mkdir /var/lib /var/log
    ln -s /run /var/run
    rm -rf /etc/profd /etc/systemd
    mkdir /etc/systemd
    printf '[Journal]\nReadKMsg=no\nAudit=no\n' >/etc/systemd/journald.conf
    echo 0123456789abcdef0123456789abcdef >/etc/machine-id
    echo root:x:0:0::/root:/bin/sh >/etc/passwd
    echo root:x:0: >/etc/group
    printf '%s\n' 'u reader 1001' 'u writer 1002' 'm reader profd' >>/mnt/users.conf
    systemd-sysusers /mnt/users.conf
    systemd-tmpfiles --create /mnt/files.conf
    install -d -m 700 -o reader /home/reader /run/user/1001
    install -d -m 700 -o writer /home/writer /run/user/1002

    cp /lib/systemd/system/systemd-journald.{service,socket} /mnt/system
    printf '[Unit]\nWants=systemd-journald.service profd.socket\n' >/mnt/system/default.target
    printf '[Unit]\nWants=profd.socket\n' >/mnt/user/default.target
    printf '%s\n' '[Service]' Type=notify User=writer Delegate=yes \
        'Environment=XDG_RUNTIME_DIR=/run/user/1002 HOME=/home/writer SYSTEMD_UNIT_PATH=/mnt/user' \
        'ExecStart=/lib/systemd/systemd --user' >/mnt/system/writer.service
}

boot() {
    local pid
    read -r pid _ </proc/self/stat
    echo "$pid" >init.pid
    make_mounts
    install_profd
    make_machine
    exec setpriv --bounding-set -sys_module,-sys_time,-sys_rawio,-syslog,-audit_control \
        env -i container=test SYSTEMD_UNIT_PATH=/mnt/system /lib/systemd/systemd \
        --log-target=journal --show-status=no
}

if [[ ${1:-} == boot ]]; then
    boot
else
    enter
fi
