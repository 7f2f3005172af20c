// What passes between the server and the page. It imports nothing, so the page is checked without the server.

export type Tone = "grey" | "live" | "green" | "amber" | "red";

export interface Card {
  id: string;
  title: string;
  state: string;
  /** Its state in a word or two, and the colour of that. */
  label: string;
  tone: Tone;
  reason: string;
  usd: number;
  since?: string;
}

export interface Board {
  status: {
    project: string;
    launcher: number | null;
    paused: boolean;
    counts: { held: number };
    progress: { landed: number; total: number };
    today: { usd: number; cap: number };
  };
  warnings: string[];
  cards: Card[];
}

export interface Item {
  title: string;
  outcome: string;
  tone: Tone;
  text?: string;
  at: string;
  end?: string;
  usd?: number;
  /** The name of its file in logs/. */
  log?: string;
}

export interface Detail {
  branch: string;
  tip?: string;
  revision: string;
  tokens: number;
  timeline: Item[];
  links: { name: string; url: string }[];
  actions: { action: string; label: string }[];
  takesFollowUp: boolean;
}

/** Its offsets are in bytes. */
export interface Piece {
  from: number;
  to: number;
  text: string;
}

export interface Request {
  /** One of those in actions.ts. */
  action: string;
  dryRun: boolean;
  ticket?: string;
  text?: string;
  title?: string;
  branch?: string;
  unpushed?: string;
}

export interface Done {
  text: string;
  /** The ticket that it made. */
  ticket?: string;
  /** A dry run kept it from being done. */
  isWithheld?: boolean;
}

/** What the server says unasked. A field that is left out has not changed. */
export interface News {
  /** As the page named it, where nothing means the server's own. `id` is its full name. */
  project: string;
  id?: string;
  board?: Board;
  /** Changes whenever a ticket's detail may have. */
  version?: string;
  error?: string;
  isAlwaysDry?: boolean;
}

export interface Part {
  name: string;
  /** What follows this offset or, if that is more than a piece, the end. */
  after?: number;
  before?: number;
  isLive: boolean;
}

type InProject<More = object> = { project: string } & More;
type OfTicket = InProject<{ ticket: string }>;

/** Each call's arguments, and its result. */
export interface Calls {
  watch: [InProject, unknown];
  ticket: [OfTicket, Detail];
  text: [OfTicket, string];
  diff: [OfTicket, { patch: string; isCut: boolean }];
  log: [InProject<Part>, Piece];
  act: [InProject<Request>, Done];
  projects: [object, { id: string; name: string; root: string }[]];
  addProject: [{ path: string }, Done];
  settings: [InProject, { key: string; text: string; isDefault: boolean }[]];
}
