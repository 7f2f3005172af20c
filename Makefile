# The command surface: one target runs one script. `make help` is made from the groups below and the scripts' headers.

.DEFAULT_GOAL := help
# Keeps stdout clean under `make -C`. Before make 4.4, that also takes -s.
MAKEFLAGS += --no-print-directory

# Make would expand a value from the command line, and run any $(shell ...) in it, when it exports that value.
NIGHTCREW_ARGS := $(foreach .name,$(.VARIABLES),$(if $(filter command line,$(origin $(.name))),$(.name)))
$(foreach .name,$(NIGHTCREW_ARGS),$(eval override $(.name) := $$(value $(.name)))$(eval export $(.name)))
export NIGHTCREW_ARGS
MAKEOVERRIDES :=

# This file's path, quoted for the shell. Make's word functions would split it at spaces; some makes put one in front.
override makefile := '$(subst ','\'',$(subst <>,,$(subst <> ,,<>$(MAKEFILE_LIST))))'
override run := @exec bash "$$(dirname $(makefile))/scripts/exec.sh"

# `make agent-run 12` would work the whole queue before make complained of the 12.
override targets := $(shell sed -n 's/^\([a-z-]*\):.*\$$(run).*/\1/p' $(makefile))
$(foreach .goal,$(filter-out $(targets),$(MAKECMDGOALS)),$(error there is no command $(.goal). See make help. A ticket is given as N=12))
.PHONY: $(targets)
.NOTPARALLEL:

## Every day
agent-start:     ; $(run) start.ts
agent-stop:      ; $(run) stop.ts
agent-run:       ; $(run) run.ts
agent-queue:     ; $(run) steps/queue.ts
agent-report:    ; $(run) steps/report.ts
agent-status:    ; $(run) status.ts
agent-cost:      ; $(run) cost.ts
agent-requeue:   ; $(run) requeue.ts
gates:           ; $(run) steps/gates.ts
land:            ; $(run) steps/land.ts

## Set up
agent-build:     ; $(run) build.ts
agent-labels:    ; $(run) labels.ts
help:            ; $(run) help.ts

## One step by hand
agent-spawn:     ; $(run) steps/spawn.ts
agent-implement: ; $(run) steps/implement.ts
agent-review:    ; $(run) steps/review.ts
agent-repair:    ; $(run) steps/repair.ts
agent-resolve:   ; $(run) steps/resolve.ts

## In the kit's own checkout
demo:            ; $(run) demo.ts
test:            ; $(run) test.sh
lint:            ; $(run) lint.sh
bench:           ; $(run) bench.ts
