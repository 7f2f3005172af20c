#!/usr/bin/env bash
# The npx entry point. npx starts it through a link.
set -euo pipefail
usage="npx <the kit's git URL or tarball> install [DEST=<path>]"

case ${1-} in
  install) shift ;;
  -h | --help) echo "Usage: $usage" && exit ;;
  *) echo "nightcrew: the only command here is install, and make runs the rest; usage: $usage" >&2 && exit 1 ;;
esac

exec bash "$(node -p 'path.join(fs.realpathSync(process.argv[1]), "../../exec.sh")' "$0")" setup/install.ts DEST=. "$@"
