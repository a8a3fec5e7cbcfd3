#!/usr/bin/env bash
# All that root does for an agent. NAME is that of the second user, its folder and its firewall table.
# Usage: isolate.sh NAME check | make | view | enter | close | proxy | cancel | end
set -euo pipefail
PATH=/usr/sbin:/usr/bin:/sbin:/bin
umask 022
name=$1 verb=$2 box=/var/lib/$1
shift 2
[[ $name =~ ^patchgate-[0-9]+$ ]]

as_second_user=(setpriv --reuid "$name" --regid "$name" --clear-groups --no-new-privs --inh-caps=-all --bounding-set=-all)

# Prints why this machine cannot isolate.
verb_check() {
  refuse() { echo "$1" && exit 1; }
  local pair needed=(nginx:nginx setpriv:util-linux unshare:util-linux nsenter:util-linux useradd:passwd pgrep:procps)
  [ "$1" = open ] || needed+=(nft:nftables)
  for pair in "${needed[@]}"; do
    [ -x "$(command -v "${pair%:*}")" ] || refuse "${pair%:*} is missing. Install the package ${pair#*:} in an earlier step"
  done
  unshare --mount true || refuse 'root may not make a mount namespace, as in a container. Run the job on the machine itself'
  [ "$1" = open ] || nft list tables > /dev/null || refuse 'root may not use nftables. Run the job on the machine itself'
}

verb_make() {
  local kit=$1 workspace=$2
  mkdir "$box" "$box"/{home,out,state,temp,tmp}
  mkdir -m 700 "$box/private"
  useradd --system --user-group --no-create-home --no-log-init --home-dir "$box/home" --shell /bin/bash "$name"
  mv "$kit" "$box/kit"
  chmod -R a+rX,go-w "$box/kit"
  cp -a "$workspace/." "$box/work"
  chown -hR "$name:" "$box"/{home,out,state,temp,tmp,work}
  chown "root:$name" "$box"
  chmod 750 "$box"
}

verb_view() { exec unshare --mount bash "$0" "$name" mount "$@"; }

# Hosted runners let everybody write to folders on PATH, which later steps run from. So the second user sees
# the machine read-only, its own folders in place of the job's, and none of the sockets in /run.
# This is done once, before any code of the branch has run, so root follows no link of its making.
verb_mount() {
  local home=$1 temp=$2 workspace=$3 real=$box/private/real target resolver tools hidden=()
  IFS=: read -ra tools <<< "$4"
  cd /
  show() { mkdir -p "$2" && mount --rbind "$1" "$2"; }

  mount --bind "$box" "$box"
  while read -r target; do
    printf -v target %b "$target"
    case $target in /proc | /proc/* | /sys | /sys/* | /dev | /dev/* | "$box") continue ;; esac
    if mountpoint -q "$target"; then mount -o remount,bind,ro "$target"; fi
  done <<< "$(findmnt --raw --noheadings --output TARGET)"
  show / "$real"

  resolver=$(realpath -m /etc/resolv.conf)
  for target in /run "$home"; do mount -t tmpfs -o mode=755 none "$target"; done
  mount -t tmpfs none /dev/shm
  show "$box/tmp" /tmp
  show "$box/tmp" /var/tmp
  show "$box/temp" "$temp"
  show "$box/work" "$workspace"
  if [ ! -e "$resolver" ] && [ -f "$real$resolver" ]; then install -D -m 644 "$real$resolver" "$resolver"; fi

  # Toolchains that this has hidden come back, read-only. A `bin` needs the folder around it.
  for target in "${tools[@]}"; do
    if [[ $target != /* || -e $target || ! -d $real$target ]]; then continue; fi
    if [[ $target = */bin || $target = */.bin ]] && [ ! -e "${target%/*}" ]; then target=${target%/*}; fi
    hidden+=("$target")
  done
  for target in "${hidden[@]}"; do show "$real$target" "$target"; done
  umount --lazy "$real"

  # A namespace lasts as long as a process is in it.
  sleep infinity &> /dev/null &
  echo $! > "$box/private/view.pid"
}

verb_enter() {
  echo $$ > "$box/private/pid"
  exec nsenter --mount --target "$(< "$box/private/view.pid")" "${as_second_user[@]}" env -i --chdir "$PWD" "PATH=$PATH" "$@"
}

# The resolver on loopback would pass names on to the outside.
verb_close() {
  nft -f - << END
table inet $name {
  chain second-user {
    meta l4proto { tcp, udp } th dport 53 reject
    ip daddr 127.0.0.0/8 accept
    ip6 daddr ::1 accept
    meta l4proto tcp reject with tcp reset
    reject
  }
  chain out {
    type filter hook output priority filter
    meta skuid $(id -u "$name") jump second-user
  }
}
END
}

# Takes the key on standard input, and prints the proxy's address. Afterwards only nginx's memory has the key.
verb_proxy() {
  local key conf status=0 address=127.0.0.1:$((20000 + $(id -u "$name") % 10000))
  read -r key
  conf=$(< "${0%/*}/proxy.conf")
  conf=${conf//@ADDRESS@/$address} conf=${conf//@ORIGIN@/$1} conf=${conf//@PREFIX@/$2} conf=${conf//@CA@/$3}
  conf=${conf//@GROUP@/$(id -gn nobody)}
  printf '%s\n' "${conf//@KEY@/$key}" > "$box/private/proxy.conf"
  nginx -p "$box/private/" -c proxy.conf > "$box/private/proxy.log" 2>&1 || status=$?
  rm "$box/private/proxy.conf"
  [ "$status" = 0 ] || cat "$box/private/proxy.log" >&2
  echo "http://$address"
  return "$status"
}

# Only `execute` is told, which ends its steps and writes the artifact.
verb_cancel() { pkill -TERM --uid "$name" --pidfile "$box/private/pid" 2> /dev/null; }

# Ends the second user's processes, hands the artifact to the folder $1, and removes all that was made.
verb_end() {
  local file tries
  if id "$name" > /dev/null 2>&1; then
    # The step may have been killed before it could pass a cancel on.
    if verb_cancel; then
      for ((tries = 0; tries < 100; tries++)); do
        pgrep --uid "$name" --runstates D,R,S --pidfile "$box/private/pid" > /dev/null || break
        sleep 0.1
      done
    fi
    # The kernel signals all of a user's processes at once, so none can fork away.
    for ((tries = 0; ; tries++)); do
      "${as_second_user[@]}" bash -c 'kill -KILL -1' 2> /dev/null || true
      pgrep --uid "$name" --runstates D,R,S,T,t > /dev/null || break
      [ "$tries" -lt 100 ] || { echo "The processes of $name do not end, so nothing is taken from it." >&2 && exit 1; }
      sleep 0.1
    done
    # No link, no folder, and no file of another user's under a second name.
    find "$box/out" -maxdepth 1 -type f -user "$name" -print0 | while IFS= read -r -d '' file; do
      install -m 644 -o "$SUDO_UID" -g "$SUDO_GID" "$file" "$1/"
    done
    userdel --force "$name"
  fi
  for file in "$box"/private/{nginx,view}.pid; do
    [ ! -f "$file" ] || kill "$(< "$file")" || true
  done
  [ ! -f "$box/private/proxy.log" ] || tail -n 5 "$box/private/proxy.log" | sed 's/, request: .*//; s/^/proxy: /'
  nft delete table inet "$name" 2> /dev/null || true
  rm -rf --one-file-system "$box"
}

"verb_$verb" "$@"
