// Issues, labels, comments, events, permissions, dependencies and sub-issues.

import { type Hub, type Routes, refuse, same } from "./hub.ts";
import * as shapes from "./shapes.ts";

export function issueRoutes(hub: Hub): Routes {
  const show = (issue: shapes.Issue): shapes.Schemas["issue"] => shapes.issue(issue, hub.issues);
  const labelsOf = ({ labels }: shapes.Issue) => labels.map((name) => shapes.label(name, hub.labels.get(name)));
  const withId = (id: number): number => [...hub.issues.values()].find((it) => it.id === id)?.number ?? refuse();
  const toLabel = (number: string | undefined, login: string): shapes.Issue =>
    hub.roles[login] ? hub.issue(number) : refuse(403, "Must have triage access");
  const findComment = (id: string | undefined): [shapes.Issue, shapes.Comment] => {
    for (const issue of hub.issues.values())
      for (const comment of issue.comments) if (comment.id === Number(id)) return [issue, comment];
    return refuse();
  };

  return {
    "GET /user": ({ login }) =>
      login.endsWith("[bot]") ? refuse(403, "Resource not accessible by integration") : shapes.user(login),
    "GET ": (): Partial<shapes.Schemas["full-repository"]> => ({
      full_name: shapes.NAME,
      private: hub.isPrivate,
      url: shapes.API,
      html_url: shapes.WEB,
      default_branch: hub.git("symbolic-ref", "--short", "HEAD") ?? "main",
    }),
    "GET collaborators/([^/]+)/permission": ({
      args: [login = ""],
    }): shapes.Schemas["repository-collaborator-permission"] => {
      const role = hub.roles[login] ?? "read";
      return {
        permission: role === "admin" ? role : role !== "workflow" && hub.canPush(login) ? "write" : "read",
        role_name: role,
        user: null,
      };
    },
    // The queries are not parsed: each gets all that the kit ever asks for.
    "POST /graphql": ({ login, body: { variables } }) => {
      const it = variables?.number && hub.issue(variables.number);
      const issue = it && { title: it.title, body: it.body, lastEditedAt: it.editedAt ?? null };
      return { data: { viewer: { login }, repository: { issue } } };
    },

    "GET labels": () => [...hub.labels].map(([name, color]) => shapes.label(name, color)),
    "POST labels": ({ body: { name, color } }) => {
      if ([...hub.labels.keys()].some((known) => same(known, name))) refuse(422, "Validation Failed: already_exists");
      hub.labels.set(name, color);
      return shapes.label(name, color);
    },

    "GET issues": ({ query }) => {
      const wanted = query.get("labels")?.split(",") ?? [];
      const found = [...hub.issues.values()]
        .filter(({ state }) => [state, "all"].includes(query.get("state") ?? "open"))
        .filter(({ user }) => user === (query.get("creator") ?? user))
        .filter(({ labels }) => wanted.every((name) => labels.some((label) => same(label, name))));
      return (query.get("direction") === "asc" ? found : found.reverse()).map(show);
    },
    "POST issues": ({ login, body: { title, body = "", labels } }) => {
      if (!title || title.length > 256) refuse(422, "Validation Failed: title");
      return show(hub.open({ title, body, user: login, labels: hub.canPush(login) ? labels : [] }));
    },
    "GET issues/(\\d+)": ({ args }) => show(hub.issue(args[0])),
    "PATCH issues/(\\d+)": ({ args, login, body }) => {
      const issue = hub.issue(args[0]);
      if (login !== issue.user && !hub.canPush(login)) refuse(403, "Must have write access");
      hub.edit(issue, body, login);
      return show(issue);
    },
    "GET issues/(\\d+)/events": ({ args }) => hub.issue(args[0]).events,

    "GET issues/(\\d+)/labels": ({ args }) => labelsOf(hub.issue(args[0])),
    "POST issues/(\\d+)/labels": ({ args, login, body }) => {
      for (const name of body.labels ?? body) hub.label(toLabel(args[0], login), name, login);
      return labelsOf(hub.issue(args[0]));
    },
    "DELETE issues/(\\d+)/labels/(.+)": ({ args: [number, name = ""], login }) => {
      hub.unlabel(toLabel(number, login), name, login);
      return labelsOf(hub.issue(number));
    },

    "GET issues/(\\d+)/comments": ({ args }) =>
      hub.issue(args[0]).comments.map((comment) => shapes.comment(hub.issue(args[0]), comment)),
    "POST issues/(\\d+)/comments": ({ args, login, body }) =>
      shapes.comment(hub.issue(args[0]), hub.comment(hub.issue(args[0]), body.body, login)),
    "PATCH issues/comments/(\\d+)": ({ args, login, body }) => {
      const [issue, comment] = findComment(args[0]);
      if (login !== comment.user && !hub.canPush(login)) refuse(403, "Must have write access");
      issue.updatedAt = hub.now();
      return shapes.comment(issue, Object.assign(comment, { body: body.body, editedAt: issue.updatedAt }));
    },

    "GET issues/(\\d+)/dependencies/blocked_by": ({ args }) =>
      hub.issue(args[0]).blockedBy.map((other) => (typeof other === "number" ? show(hub.issue(other)) : other)),
    "POST issues/(\\d+)/dependencies/blocked_by": ({ args, body }) => {
      hub.issue(args[0]).blockedBy.push(withId(body.issue_id));
      return show(hub.issue(args[0]));
    },
    "GET issues/(\\d+)/sub_issues": ({ args }) => hub.issue(args[0]).children.map((child) => show(hub.issue(child))),
    "POST issues/(\\d+)/sub_issues": ({ args, body }) => {
      hub.issue(args[0]).children.push(withId(body.sub_issue_id));
      return show(hub.issue(args[0]));
    },
  };
}
