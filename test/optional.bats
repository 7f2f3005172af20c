#!/usr/bin/env bats

load support/project

@test "with every optional part in the docs' table deleted, the kit still lands a ticket" {
  new_project && ticket 1
  copy=$BATS_TEST_TMPDIR/kit
  mkdir "$copy"
  cp -R "$KIT"/{Makefile,*.json,agents,docker,lib,prompts,scripts,templates} "$copy"
  ln -s "$KIT/node_modules" "$copy/node_modules"
  # shellcheck disable=SC2016 # Markdown's backticks
  parts=$(sed -n '/^## Optional parts/,/^## [^O]/p' "$KIT/docs/architecture.md" | grep '^|' | cut -d'|' -f3 | grep -o '`[^`]*`' | tr -d '`')
  for part in scripts/web/ lib/stacks/ scripts/story/ lib/kubernetes/ lib/trackers/linear/ templates/addons/; do has "$parts" "$part"; done
  for part in $parts; do rm -r "${copy:?}/$part"; done

  KIT=$copy
  mk agent-run
  same "$(landed)" 1
  for target in help agent-doctor agent-status agent-clean; do mk "$target"; done
  run ! mk agent-web
  has "$output" "this copy of the kit has no scripts/web/"
}
