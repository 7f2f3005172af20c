#!/usr/bin/env bash
# Commit whatever an agent left, and print a bundle of its work. Arguments: the branch, then the commits that the host has.
set -euo pipefail
branch=refs/heads/$1
shift

has_markers() {
  local file
  while IFS= read -r -d '' file; do
    grep -qsE '^(<{7}|>{7}) ' -- "$file" && return 0
  done < <(git diff -z --name-only --diff-filter=U)
  return 1
}

commit_leftovers() {
  # The agent may have been stopped in the middle of any git command.
  rm -f .git/index.lock .git/HEAD.lock ".git/$branch.lock"
  if [ -d .git/rebase-merge ] || [ -d .git/rebase-apply ]; then git rebase --abort >&2 || git am --abort >&2; fi
  if has_markers; then git reset -q --merge || git reset -q --hard; fi
  commit_edits "Commit the edits that the agent left"

  # It may also have left its branch. Work in both places is merged, and where they clash, the place it ended in wins.
  if [ "$(git symbolic-ref -q HEAD || true)" != "$branch" ] && git rev-parse -q --verify "$branch" >/dev/null; then
    merge() { git merge -q --ff --no-edit --allow-unrelated-histories "$@" "$branch" >&2; }
    merge -X ours || { git reset -q --hard && merge -s ours; }
  fi
}

# Most agents end on their branch with everything committed. One look at the files then does.
status=$(GIT_OPTIONAL_LOCKS=0 git status --porcelain=v2 --branch --untracked-files=normal --ignore-submodules=none 2>&1) || true
tidy="^# branch.oid ([0-9a-f]+)"$'\n'"# branch.head ([^"$'\n'"]+)\$"
for sign in MERGE_HEAD rebase-apply rebase-merge nightcrew-env; do [ ! -e .git/$sign ] || status=; done
if [[ $status =~ $tidy && refs/heads/${BASH_REMATCH[2]} = "$branch" ]]; then
  head=${BASH_REMATCH[1]}
else
  commit_leftovers
  head=$(git rev-parse HEAD)
fi

if [[ -d .git/refs/nightcrew || -f .git/packed-refs ]] && [ "$head" = "$(git rev-parse -q --verify refs/nightcrew/replay)" ]; then
  echo "its conflict with the rewritten base is still there, so the branch stays as it was" >&2
  exit 1
fi

print_bundle "$head" "$@"
