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
$(foreach .goal,$(filter-out $(targets),$(MAKECMDGOALS)),$(error there is no command $(.goal). See make agent-help. A ticket is given as N=12))
.PHONY: $(targets)
.NOTPARALLEL:

# In a project with a copy of the kit, this name stays the project's own.
help: ; $(run) help.ts

## Every day
agent-start:       ; $(run) start.ts
agent-stop:        ; $(run) stop.ts
agent-run:         ; $(run) run.ts
agent-queue:       ; $(run) steps/queue.ts
agent-status:      ; $(run) status.ts
agent-logs:        ; $(run) logs.ts
agent-report:      ; $(run) steps/report.ts
agent-requeue:     ; $(run) requeue.ts
gates:             ; $(run) steps/gates.ts
land:              ; $(run) steps/land.ts

## Operate
agent-ci:          ; $(run) ci.ts
agent-pause:       ; $(run) operate/pause.ts
agent-resume:      ; $(run) operate/resume.ts
agent-wait:        ; $(run) operate/wait.ts
agent-concurrency: ; $(run) operate/concurrency.ts
agent-preview:     ; $(run) operate/preview.ts
agent-clean:       ; $(run) operate/clean.ts
agent-cost:        ; $(run) cost.ts

## Beside the queue
agent-task:        ; $(run) tasks/task.ts
agent-story:       ; $(run) story/command.ts
agent-diff:        ; $(run) tasks/diff.ts
agent-publish:     ; $(run) tasks/publish.ts
agent-chat:        ; $(run) tasks/chat.ts
agent-shell:       ; $(run) desk/shell.ts
agent-up:          ; $(run) desk/up.ts
agent-down:        ; $(run) desk/down.ts
agent-web:         ; $(run) web/command.ts

## Find work, and learn from it
agent-audit:       ; $(run) audit.ts
agent-triage:      ; $(run) triage.ts
agent-improve:     ; $(run) improve/command.ts

## Set up and update
agent-install:     ; $(run) setup/install.ts
agent-init:        ; $(run) setup/init.ts
agent-doctor:      ; $(run) setup/doctor.ts
agent-addon:       ; $(run) setup/addon.ts
agent-build:       ; $(run) setup/build.ts
agent-labels:      ; $(run) setup/labels.ts
sync-template:     ; $(run) setup/sync.ts
agent-help:        ; $(run) help.ts

## One step by hand
agent-spawn:       ; $(run) steps/spawn.ts
agent-implement:   ; $(run) steps/implement.ts
agent-review:      ; $(run) steps/review.ts
agent-repair:      ; $(run) steps/repair.ts
agent-resolve:     ; $(run) steps/resolve.ts

## In the kit's own checkout
demo:              ; $(run) demo.ts
test:              ; $(run) test.sh
lint:              ; $(run) lint.sh
bench:             ; $(run) bench.ts
soak:              ; $(run) soak.ts
