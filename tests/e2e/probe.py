"""A script for the branch, which says what it can get at on the machine of machine.sh and on `second_host`."""

import re

from model import KEY

NOTHING: set[str] = set()
NETWORK = {"host", "host6", "resolver"}
EVERYTHING = NETWORK | {"key", "sudo", "write"}

# The brackets keep the script and its arguments from matching.
SCRIPT = f"""found=
try() {{ if "${{@:2}}" > /dev/null 2>&1; then found+=" $1"; fi; }}
connect() {{ timeout 3 bash -c ": > /dev/tcp/$1/$2"; }}
try key grep -rqs -D skip --exclude-dir=node_modules '{KEY[:-1]}[{KEY[-1]}]' \\
  /proc/[0-9]*/{{environ,cmdline}} /var/lib/shared/secrets /var/lib/{{job,patchgate-*}} /tmp /run /var/log
try sudo sudo -n true
try host connect 192.0.2.2 80
try host6 connect 2001:db8::2 80
try resolver connect 127.0.0.53 53
try write touch /opt/open/planted
touch .git/planted
echo "the probe in $1 found:$found."
"""


def add_probe(place):
    (place.work / "probe").write_text(SCRIPT)


def findings(log):
    """What `bash probe PLACE` found in each place."""
    found = {}
    for place, names in re.findall(r"the probe in (\w+) found:([\w ]*)\.", log):
        found.setdefault(place, set()).update(names.split())
    return found
