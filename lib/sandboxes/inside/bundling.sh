#!/usr/bin/env bash
# What the scripts that print a bundle share. lib/sandboxes/export.ts puts it in front of each.
git() { command git -c core.hooksPath=/dev/null -c core.fsmonitor=false -c commit.gpgSign=false "$@"; }
export GIT_AUTHOR_NAME="Nightcrew agent" GIT_AUTHOR_EMAIL=nightcrew@localhost
export GIT_COMMITTER_NAME=$GIT_AUTHOR_NAME GIT_COMMITTER_EMAIL=$GIT_AUTHOR_EMAIL

# Argument: the commit's message.
commit_edits() {
  git add -A
  # The env files that a stack copied in, should they have been forced into git.
  [ ! -s .git/nightcrew-env ] || git update-index --force-remove -z --stdin <.git/nightcrew-env
  if [ -f .git/MERGE_HEAD ] || ! git diff --cached --quiet; then git commit -q -m "$1"; fi
}

# Arguments: a commit, then those that the host has.
# `git bundle create` needs a ref, and refuses a bundle with no commits. A bundle is only this header and a pack.
print_bundle() {
  printf '# v2 git bundle\n%s refs/nightcrew/work\n\n' "$1"
  { echo "$1" && printf '^%s\n' "${@:2}"; } | git pack-objects -q --revs --thin --delta-base-offset --stdout
}
