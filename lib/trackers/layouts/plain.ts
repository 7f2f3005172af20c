// The kit's own layout: tickets/12-slug.md.

import { idFromName, parseTicket, type Statuses, withNote, withStatus } from "../ticket-file.ts";
import { type Layout, slug } from "./layout.ts";

export function plainLayout(folder: string, queued: string, held = "ready-for-human", statuses?: Statuses): Layout {
  const words = { queued, held, asked: held, done: "done" };
  return {
    folders: [folder],
    prefix: "",
    stamp: "",
    hint: `Add a Markdown file to ${folder}/ with the line "Status: ${queued}".`,
    idOf: idFromName,
    parse: (file, saved) => parseTicket(file, saved, queued, statuses),
    withStatus: (saved, status) => withStatus(saved, words[status], queued, statuses),
    withNote: (saved, note) => withNote(saved, `**Nightcrew, ${new Date().toISOString().slice(0, 10)}:** ${note}`),
    draft: (number, title, body, labels = []) => ({
      name: `${number}-${slug(title)}.md`,
      text: `---\ntitle: ${JSON.stringify(title)}\nstatus: needs-triage\n${labels.length > 0 ? `labels: [${labels.join(", ")}]\n` : ""}---\n${body}\n`,
    }),
  };
}
