#!/usr/bin/env bash
# Runs a script as on a hosted runner: as the user `job`, with sudo and a closed home. It needs root, and a network
# namespace with only loopback. The users, mounts and processes are in namespaces, so the real machine stays as it is.
# Usage: machine.sh FOLDER BINARY SCRIPT. These are seen as /var/lib/shared and /var/lib/patchgate, and $TOOLS as /var/lib/tools.
set -euo pipefail
shared=$1 binary=$2 script=$3

if [ $$ != 1 ]; then
  [ -z "$(ip route show default)" ] || { echo 'machine.sh makes firewall rules. Run it under "unshare -n".' >&2 && exit 1; }
  scratch=$(mktemp -d /var/tmp/machine.XXXXXX)
  trap 'rm -rf "$scratch"; chown -hR 0:0 "$shared"' EXIT
  unshare --mount --pid --kill-child --mount-proc bash "$0" "$@" "$scratch"
  exit
fi

scratch=$4
mkdir -p "$scratch"/{layers,tmp,lib/{shared,tools}}
chmod 1777 "$scratch/tmp"
mount -t tmpfs none "$scratch/layers"
mkdir "$scratch"/layers/{upper,work}
mount -t overlay none -o "lowerdir=/etc,upperdir=$scratch/layers/upper,workdir=$scratch/layers/work" /etc
mount --bind "$shared" "$scratch/lib/shared"
touch "$scratch/lib/patchgate"
mount --bind -o ro "$binary" "$scratch/lib/patchgate"
[ -z "${TOOLS:-}" ] || mount --bind -o ro "$TOOLS" "$scratch/lib/tools"
mount --rbind "$scratch/lib" /var/lib
mount --bind "$scratch/tmp" /tmp
for folder in /run /var/log /opt; do mount -t tmpfs -o mode=755 none "$folder"; done

useradd --no-log-init --home-dir /var/lib/job --no-create-home job
echo 'job ALL=(ALL) NOPASSWD: ALL' > /etc/sudoers.d/job
echo 'Defaults !fqdn' >> /etc/sudoers.d/job
mkdir -p /var/lib/job/{.tool/bin,jobs/tool_cache/node/22.0.0}
ln -s /var/lib/tools/node22 /var/lib/job/jobs/tool_cache/node/22.0.0/x64
# A toolchain in the home, as some actions install one.
echo 'the toolchain works' > /var/lib/job/.tool/data
printf '#!/bin/sh\ncat /var/lib/job/.tool/data\n' > /var/lib/job/.tool/bin/toolchain
chmod +x /var/lib/job/.tool/bin/toolchain
if [ -n "${TOOLS:-}" ]; then
  # npm writes to its cache's index even when it is offline.
  mkdir -p /var/lib/job/.npm/_cacache
  cp -R /var/lib/tools/npm/_cacache/index-v5 /var/lib/job/.npm/_cacache
  ln -s /var/lib/tools/npm/_cacache/content-v2 /var/lib/job/.npm/_cacache
fi
chown -hR job: /var/lib/job /var/lib/shared
chmod 750 /var/lib/job
# Hosted runners have such folders on PATH.
mkdir -m 777 /opt/open

cd /var/lib/shared
setpriv --reuid job --regid job --init-groups env HOME=/var/lib/job USER=job \
  "PATH=/var/lib/job/.tool/bin:/opt/open:$PATH" bash -ec "$script"
