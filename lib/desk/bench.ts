// A desk's sandbox: opening it on the branch, its dev server, following the branch, and closing it with its work saved.

import { messageOf } from "../failure.ts";
import { packOf, Refused } from "../git/bundle.ts";
import { changes } from "../git/changes.ts";
import { isOnlyBegun } from "../git/checkout.ts";
import { baseCommit, isAncestor, tipOf } from "../git/repo.ts";
import { checkSupported } from "../git/supported.ts";
import { SELF } from "../lock.ts";
import { Log, logPath } from "../log.ts";
import type { Run } from "../run.ts";
import { SandboxLost } from "../sandboxes/connection.ts";
import { inside, type Sandbox } from "../sandboxes/sandbox.ts";
import { isSetupInput } from "../sandboxes/setup.ts";
import { openWorkspace } from "../sandboxes/workspace.ts";
import { branchOf, slugOf, type Ticket } from "../trackers/ticket.ts";
import { type DeskInfo, recordOf, removeRecord, writeRecord } from "./records.ts";
import { recoverDesk, reenter } from "./recover.ts";
import { save, type Take } from "./save.ts";

type Addresses = Pick<DeskInfo, "socket" | "log" | "url">;

const IS_CLEAN =
  '[[ $(git symbolic-ref HEAD) = "refs/heads/$1" && $(git rev-parse HEAD) = "$2" && -z $(git status --porcelain) ]]';

/** The branch is not created here, since a pass may be about to do that. */
async function newest({ repo }: Run, ticket: Ticket): Promise<{ commit: string; base: string }> {
  const [base, tip] = await Promise.all([baseCommit(repo), tipOf(repo, branchOf(ticket))]);
  const hasWork = tip && !(await isOnlyBegun(repo, branchOf(ticket))) && !(await isAncestor(repo, tip, base));
  return { commit: hasWork ? tip : base, base };
}

export class Bench {
  /** What whoever comes here should know. */
  warning?: string;
  private dev?: { stop: AbortController; ended: Promise<void> };
  private devProblem?: string;

  private constructor(
    private readonly run: Run,
    private readonly ticket: Ticket,
    readonly info: DeskInfo,
    readonly sandbox: Sandbox,
    private holder: AsyncDisposable | undefined,
  ) {
    writeRecord(run, info);
    this.serve();
  }

  /** Work that an earlier desk left is saved first. If it is refused, its sandbox is opened again, to be put right. */
  static async open(run: Run, ticket: Ticket, addresses: Addresses): Promise<Bench> {
    try {
      await recoverDesk(run, ticket);
    } catch (error) {
      const left = recordOf(run, ticket);
      const sandbox = error instanceof Refused && left && (await reenter(run, left));
      if (!sandbox) throw error;
      const bench = new Bench(run, ticket, { ...left, ...addresses, owner: SELF, ports: [] }, sandbox, sandbox);
      return Object.assign(bench, { warning: messageOf(error) });
    }
    await run.repo.fetchBase?.();
    const at = await newest(run, ticket);
    await checkSupported(run.repo, at.base);
    const workspace = await openWorkspace(run, { branch: branchOf(ticket), ...at });
    const { sandbox, ports, setupRed } = workspace;
    const names = {
      ticket: { id: ticket.id, fingerprint: ticket.fingerprint },
      backend: sandbox.backend.name,
      sandbox: sandbox.name,
    };
    const bench = new Bench(
      run,
      ticket,
      { ...names, ...at, ...addresses, owner: SELF, isUsed: false, ports },
      sandbox,
      workspace,
    );
    return Object.assign(bench, {
      warning: setupRed && `${setupRed.gate} failed (${setupRed.reason}); see ${setupRed.log}`,
    });
  }

  /** It ran out of memory, say, or its engine was restarted. */
  isLost(): Promise<boolean> {
    return this.sandbox.sh("true").then(
      () => false,
      (error) => error instanceof SandboxLost,
    );
  }

  /** From here on, the sandbox outlives a crash. */
  use(): void {
    this.info.isUsed = this.sandbox.precious = true;
    writeRecord(this.run, this.info);
  }

  /** What a dev server alone has written is nobody's work. */
  async save(what: Take): Promise<string[]> {
    return this.info.isUsed ? save(this.run, this.info, this.sandbox, what) : [];
  }

  /** Checks out the branch's newest work, if nothing here would be lost. Resolves to false if that takes a fresh sandbox. */
  async follow(): Promise<boolean> {
    const { run, info, sandbox } = this;
    const branch = branchOf(this.ticket);
    const { commit, base } = await newest(run, this.ticket);
    if (commit === info.commit || info.aside) return true;
    if (info.isUsed && !(await sandbox.sh(`${IS_CLEAN} && echo yes; true`, { args: [branch, info.commit] })))
      return true;
    const isInput = isSetupInput(run.config);
    if (run.config.AGENT_SETUP && (await changes(run.repo, info.commit, commit)).some(({ path }) => isInput(path)))
      return false;
    await this.stopServing();
    const stdin = packOf(run.repo, [commit, base], info.base);
    await sandbox.sh(inside("checkout"), { args: [branch, commit, run.repo.base, base], stdin });
    writeRecord(run, Object.assign(info, { commit, base }));
    this.serve();
    return true;
  }

  /** Resolves to why the dev server does not answer, if it does not. */
  async awaitServer(): Promise<string | undefined> {
    const port = this.run.config.AGENT_DEV_PORT;
    if (!this.dev) return undefined;
    if (this.devProblem) this.serve();
    const wait = 'until (: <"/dev/tcp/localhost/$1") 2>/dev/null; do sleep 0.1; done';
    return this.sandbox.sh(wait, { args: [String(port)], seconds: 60, signal: this.dev.stop.signal }).then(
      () => undefined,
      () => this.devProblem ?? `AGENT_DEV does not listen on port ${port} yet; check AGENT_DEV_PORT`,
    );
  }

  /** Throws, and leaves everything as it is, if the work cannot be saved. */
  async close(discard: boolean = false): Promise<string[]> {
    const notes = discard ? [] : await this.saveAll();
    removeRecord(this.run, this.ticket);
    this.info.isUsed = this.sandbox.precious = false;
    await this.leave();
    return notes;
  }

  /** A sandbox with unsaved work stays, and so does its record. */
  async leave(): Promise<void> {
    await this.stopServing();
    await this.holder?.[Symbol.asyncDispose]();
    this.holder = undefined;
  }

  private async saveAll(): Promise<string[]> {
    const { sandbox, info } = this;
    if (info.isUsed && (await this.isLost())) {
      if (!(await sandbox.backend.sandboxes()).includes(sandbox.name))
        return ["its sandbox was removed from outside, with whatever was not saved yet"];
      await sandbox.restart();
    }
    return this.save("strays");
  }

  private serve(): void {
    const { run, sandbox } = this;
    if (!run.config.AGENT_DEV) return;
    const [stop, log] = [new AbortController(), new Log(logPath(run.repo.state, `${slugOf(this.ticket)}-dev`))];
    const env = { ...run.env, PORT: String(run.config.AGENT_DEV_PORT), CI: "" };
    // Some servers, such as Vite and esbuild, end with their stdin.
    const command = 'bash -c "$1" < <(exec sleep 604800 2>/dev/null)';
    this.devProblem = undefined;
    const ended = sandbox
      .run(command, {
        args: [run.config.AGENT_DEV],
        env,
        seconds: 7 * 86_400,
        signal: stop.signal,
        stdout: (lines) => log.write(lines),
      })
      .then((code) => `exited with code ${code}`, messageOf)
      .then((how) => {
        this.devProblem = `AGENT_DEV ${how}; see ${log.path}`;
        log[Symbol.dispose]();
        stop.abort();
      });
    this.dev = { stop, ended };
  }

  private async stopServing(): Promise<void> {
    this.dev?.stop.abort();
    await this.dev?.ended;
  }
}
