# Sourced by the other scripts. Installs what is missing, or says exactly what to install.

export PATH="$PATH:$HOME/.cargo/bin:/usr/sbin"
missing=()
# Some tests hold over a thousand connections.
ulimit -S -n "$(ulimit -H -n)" 2>/dev/null || true

# need PACKAGE COMMAND...: the Debian package is missing if the command fails.
need() {
  "${@:2}" >/dev/null 2>&1 || missing+=("$1")
}

has_postgres() {
  command -v initdb || compgen -G '/usr/lib/postgresql/*/bin/initdb' || compgen -G '/usr/pgsql-*/bin/initdb'
}

need_servers() {
  need postgresql has_postgres
  need nats-server command -v nats-server
  need build-essential command -v cc
}

need_for_the_fault_run() {
  need mosquitto command -v mosquitto
  need libfaketime find_libfaketime
  need util-linux command -v prlimit
}

find_libfaketime() {
  compgen -G '/usr/lib*/faketime/libfaketimeMT.so.1' || compgen -G '/usr/lib/*/faketime/libfaketimeMT.so.1'
}

install_missing() {
  if ! command -v cargo >/dev/null; then
    echo "Rust 1.93 or later is needed. Install it from https://rustup.rs, and run this again." >&2
    exit 1
  fi
  ((${#missing[@]})) || return 0
  local as_root=()
  ((EUID == 0)) || as_root=(sudo)
  if ! command -v apt-get >/dev/null || ! "${as_root[@]}" true; then
    echo "Install these, and run this again (the names are Debian's): ${missing[*]}" >&2
    exit 1
  fi
  echo "Installing ${missing[*]}" >&2
  "${as_root[@]}" apt-get update -qq >&2
  "${as_root[@]}" env DEBIAN_FRONTEND=noninteractive apt-get install -y -qq --no-install-recommends "${missing[@]}" >&2
}

# Fails, with what to install, unless Node can build the console. Debian 12's is too old, and Debian 13's will do.
has_node() {
  node -e 'const [major, minor] = process.versions.node.split(".").map(Number); process.exit(major * 100 + minor < 2019 ? 1 : 0)' \
    2>/dev/null && command -v npm >/dev/null && return
  echo "The console needs Node.js 20.19 or later, with npm. Install it from https://nodejs.org." >&2
  return 1
}

# The public maps that some tests and benchmarks read are not part of the repository.
use_public_maps() {
  if [ -z "${RETRACE_TEST_DATA:-}" ] && [ -d ../shared/data ]; then
    RETRACE_TEST_DATA=$(realpath ../shared/data)
    export RETRACE_TEST_DATA
  fi
}
