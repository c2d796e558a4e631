# Arguments: WORK LOCK PREFIX COMMAND...
# A host's part in a native fleet: installs LOCK into PREFIX unless LOCK is empty, and runs COMMAND
# on the source in WORK. The end of stdin stops the command.
set -eu
work=$1 lock=$2 prefix=$3
shift 3
exec 8>"$work/busy"
flock 8
if [ -n "$lock" ]; then
  mkdir -p "$(dirname "$prefix")"
  (
    flock 9 # hosts may share a home folder
    [ ! -e "$prefix/.complete" ] || exit 0
    echo 'progress: [0, "installing the lock", null]'
    rm -rf "$prefix"
    export DOWNLOADS="$work/downloads" MICROMAMBA="$work/downloads/mamba"
    chmod +x "$MICROMAMBA"
    sh "$work/locks/install.sh" "$prefix" cpu
    [ "$lock" = cpu ] || sh "$work/locks/install.sh" "$prefix" "$lock"
    touch "$prefix/.complete"
  ) 9>"$prefix.lock" >&2 </dev/null
  PATH=$prefix/bin:$PATH
fi
exec 3<&0
PYTHONPATH=$work "$@" >&2 3<&- &
measuring=$!
# The signal is repeated, because Python can drop an interrupt.
(read -r _ <&3 || while kill "$measuring"; do sleep 10; done) >/dev/null 2>&1 8>&- &
listening=$!
wait "$measuring" || true
kill "$listening" 2>/dev/null || true
