#!/usr/bin/env bash
# Run a person's shell, or an agent's adapter. Arguments: a folder of its own, then the rows and columns of a terminal,
# or nothing for pipes. The folder may hold the adapter.
export NIGHTCREW_TERMINAL=$1
unset CI GIT_EDITOR SHLVL

# Node hands out sockets, on which /dev/stdout cannot be opened. `cat` puts real pipes in between.
[ $# = 3 ] || exec bash > >(cat) 2> >(cat >&2)

if ! command -v script >/dev/null; then
  printf 'nightcrew: a terminal needs the program "script" in the sandbox; install bsdutils (Debian), util-linux-misc (Alpine) or util-linux-script (Fedora)\r\n'
  exit 127
fi
mkdir -p "$1"
cat >"$1/bashrc" <<'BASH'
PS1='[$AGENT_TICKET] \W \$ '
BASH
cat >"$1/start" <<BASH
cd "\$NIGHTCREW_TERMINAL" && tty >tty && stty rows $2 cols $3 && cd "\$OLDPWD" || exit
for adapter in "\$NIGHTCREW_TERMINAL"/adapter*; do
  [ ! -f "\$adapter" ] || { chmod +x "\$adapter" && exec "\$adapter"; }
done
exec bash --rcfile "\$NIGHTCREW_TERMINAL/bashrc" -i
BASH
export TERM=xterm-256color SHELL=$BASH
[ "$(uname)" != Darwin ] || exec script -q /dev/null bash "$1/start" < <(cat)
# shellcheck disable=SC2016 # script's own shell expands it
exec script -qefc 'exec bash "$NIGHTCREW_TERMINAL/start"' /dev/null
