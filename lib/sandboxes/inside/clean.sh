#!/usr/bin/env bash
# Undo the layer's setup. Only download caches stay, since an installer may not remove what a manifest has dropped.
set -euo pipefail
keep=(.gitconfig .npm/_cacache .cache/{pip,uv,yarn,pnpm,node/corepack,pypoetry/cache,pypoetry/artifacts,ms-playwright}
  .local/share/{pnpm/store,uv/python} .yarn/berry/cache .bun/install/cache .cargo/{registry,git} go/pkg/mod
  .gradle/{caches/modules-2,wrapper} .nuget/packages)

# Moving a cache aside would copy it out of the layer, so everything around it is deleted instead.
sweep() {
  local path kept
  for path in "$1"/* "$1"/.[!.]*; do
    for kept in "${keep[@]}"; do
      [ "$path" = "$NIGHTCREW_ROOT/home/$kept" ] && continue 2
      [[ $NIGHTCREW_ROOT/home/$kept = "$path"/* && -d $path && ! -L $path ]] && sweep "$path" && continue 2
    done
    rm -rf "$path" 2>/dev/null || { chmod -R u+rwx "$path" && rm -rf "$path"; }
  done
}

: >.git/info/exclude
git clean -q -ffdx 2>/dev/null || { chmod -R u+rwX . && git clean -q -ffdx; }
sweep "$NIGHTCREW_ROOT/home"
