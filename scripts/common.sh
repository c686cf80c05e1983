# shellcheck shell=bash
# What the scripts share. All that they install goes into .tools/ and target/.
set -euo pipefail
cd "$(dirname "${BASH_SOURCE[0]}")/.."
export PYTHONPATH="$PWD/tests"

step() {
  printf '\n== %s (%d s in)\n' "$*" "$SECONDS" >&2
}

# Puts a Python with the packages of the named requirements file first on PATH.
use_python() {
  local venv="$PWD/.tools/venv" stamp
  stamp="$venv/$(basename "$1").$(cat tests/requirements*.txt | cksum | cut -d' ' -f1)"
  if [[ ! -e $stamp ]]; then
    step "Installing $1"
    python3 -c 'import sys; sys.exit(0 if sys.version_info >= (3, 11) else "Python 3.11 or later is needed")'
    [[ -x $venv/bin/pip ]] || python3 -m venv "$venv"
    "$venv/bin/pip" install --quiet --disable-pip-version-check --requirement "$1"
    touch "$stamp"
  fi
  PATH="$venv/bin:$PATH"
}

# Prints the path of a pinned program, installing it first if need be.
tool() {
  python -c 'import sys, rig; print(rig.tool(sys.argv[1]))' "$1"
}

# Sets CAPSTAN_BIN to a fresh build, unless it names a binary already. $CAPSTAN_PROFILE is cargo's, by default the release's.
use_capstan() {
  if [[ -z ${CAPSTAN_BIN:-} ]]; then
    step "Building capstan"
    cargo build --locked --profile "${CAPSTAN_PROFILE:-release}" --package capstan
    export CAPSTAN_BIN="${CARGO_TARGET_DIR:-$PWD/target}/${CAPSTAN_PROFILE:-release}/capstan"
  fi
}

# Puts the pinned Go and Node, and the plugins that generate the clients, first on PATH.
use_toolchains() {
  local folders
  folders=$(python -c 'from rig import toolchains; print(toolchains.path())')
  export PATH="$folders:$PATH" CGO_ENABLED=0
  unset GOROOT
}
