#!/usr/bin/env bash
# The first process of the node's own mount and process namespaces, which `node.py` starts in the node's folder.
set -euo pipefail
(($$ == 1)) || { echo "this changes mounts, so it runs only in namespaces of its own" >&2; exit 2; }
host=$1

# The kubelet and runc would otherwise write to the machine's cgroups, kernel settings and /var.
for place in $(findmnt --noheadings --list --output TARGET --submounts /sys/fs/cgroup); do
  mount -o remount,bind,ro "$place"
done
mount --bind /proc/sys /proc/sys
mount --bind /proc/sys/net /proc/sys/net
mount -o remount,bind,ro /proc/sys
# The kubelet insists on setting these, so it gets copies.
for place in vm/{overcommit_memory,panic_on_oom} kernel/{panic,panic_on_oops,keys/root_max{keys,bytes}}; do
  cat "/proc/sys/$place" >"sysctl.${place##*/}"
  mount --bind "sysctl.${place##*/}" "/proc/sys/$place"
done
for place in /run /var/lib /var/log; do mount -t tmpfs tmpfs $place; done
mount --make-rshared /
hostname node

start() { "$@" </dev/null >"$1.log" 2>&1 & }
start containerd --config containerd.toml
until [[ -e images-loaded ]]; do
  kill -0 $! || { cat containerd.log >&2; exit 1; }
  sleep 0.1
done
start kubelet --kubeconfig=kubeconfig --config=kubelet.json --node-ip="$host"
start kube-proxy --kubeconfig=kubeconfig --proxy-mode=nftables --cluster-cidr="${host%.*}.0/24" --oom-score-adj=0 \
  --conntrack-max-per-core=0 --conntrack-tcp-timeout-established=0 --conntrack-tcp-timeout-close-wait=0
start coredns
wait -n || true
tail --lines 10 ./*.log >&2
exit 1
