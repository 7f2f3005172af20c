#!/usr/bin/env bash
# The npx entry point. npx has fetched the kit's packages already, so this goes around scripts/exec.sh.
set -euo pipefail
usage="npx <the kit's git URL or tarball> install [DEST=<path>]"

case ${1-} in
  install) shift ;;
  -h | --help) echo "Usage: $usage" && exit ;;
  *) echo "nightcrew: the only command here is install, and make runs the rest; usage: $usage" >&2 && exit 1 ;;
esac

export NIGHTCREW_CWD=$PWD
cd "$(node -p 'path.join(fs.realpathSync(process.argv[1]), "../../..")' "$0")"
exec node --import tsx scripts/setup/install.ts DEST=. "$@"
