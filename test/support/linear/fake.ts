// A Linear on loopback. It validates and executes real GraphQL against Linear's schema, and scores each query's
// complexity as Linear documents it. What filters and mutations do is this file's own reading of Linear's docs.

import { randomUUID } from "node:crypto";
import { once } from "node:events";
import { createServer } from "node:http";
import { json } from "node:stream/consumers";
import { execute, GraphQLError, parse, validate } from "graphql";
import { schema } from "./schema.ts";

export const KEY = "lin_api_made_up_0123456789";
export const person = (name, more = {}) => ({ name, app: false, guest: false, isMe: false, ...more });
export const ME = person("Kit", { isMe: true });
export const ANN = person("Ann");

const STATES = [
  ["Triage", "triage"],
  ["Todo", "unstarted"],
  ["In Review", "started", 2],
  ["Doing", "started"],
  ["Shipped", "completed"],
  ["Canceled", "canceled"],
  ["Duplicate", "duplicate"],
];

const COMPARE = {
  eq: (value, wanted) => value === wanted,
  eqIgnoreCase: (value, wanted) => value.toLowerCase() === wanted.toLowerCase(),
  in: (value, wanted) => wanted.includes(value),
  nin: (value, wanted) => !wanted.includes(value),
  some: (value, wanted) => value.some((item) => matches(item, wanted)),
};

function matches(value, filter = {}) {
  return Object.entries(filter).every(([key, wanted]) => {
    if (COMPARE[key]) return COMPARE[key](value, wanted);
    if (!(key in value)) throw new Error(`the fake cannot filter by ${key}`);
    return matches(value[key], wanted);
  });
}

/** Newest first, as Linear orders by default. */
function paged(items, { filter, includeArchived, first = 50, after }) {
  if (first > 250) throw new GraphQLError("first must not be greater than 250");
  const all = items.filter((item) => (includeArchived || !item.archivedAt) && matches(item, filter)).reverse();
  const start = after ? all.findIndex(({ id }) => id === after) + 1 : 0;
  const nodes = all.slice(start, start + first);
  return { nodes, pageInfo: { hasNextPage: start + first < all.length, endCursor: nodes.at(-1)?.id } };
}

function fieldResolver(source, args, _, { fieldName, returnType }) {
  const value = source[fieldName];
  if (typeof value === "function") return value(args);
  return /Connection!$/.test(String(returnType)) ? paged(value, args) : value;
}

/** A property is 0.1 and an object 1, and a connection multiplies its nodes by the size that was asked for. */
export function complexity({ selectionSet }, size = 50) {
  return selectionSet.selections.reduce((sum, field) => {
    if (!field.selectionSet) return sum + 0.1;
    const first = field.arguments.find(({ name }) => name.value === "first")?.value.value;
    return sum + (field.name.value === "nodes" ? size : 1) * (1 + complexity(field, Number(first ?? 50)));
  }, 0);
}

function found(item, what) {
  if (item) return item;
  const extensions = { code: "INPUT_ERROR", userPresentableMessage: `Could not find referenced ${what}.` };
  throw new GraphQLError(`Entity not found: ${what}`, { extensions });
}

export async function fakeLinear(keys = ["ENG"]) {
  let ticks = 0;
  const now = () => new Date(Date.UTC(2027, 0, 1) + 1000 * ticks++).toISOString();
  const make = (list, fields) => list[list.push({ id: randomUUID(), createdAt: now(), ...fields }) - 1];
  const [teams, states, labels, issues] = [[], [], [], []];
  for (const key of keys) {
    const team = make(teams, { key });
    for (const [name, type, position = 1] of STATES) make(states, { name, type, position, team });
  }
  const byId = (list, id, what) =>
    found(
      list.find((item) => item.id === id),
      what,
    );
  const stateNamed = (team, name) => states.find((state) => state.team === team && state.name === name);
  const issueOf = (id) =>
    found(
      issues.find((it) => [it.id, it.identifier, it.was].includes(id)),
      "Issue",
    );

  const fake = {
    issues,
    labels,
    /** The name and the cost of each request. */
    requests: [],
    /** Each takes over one request, unless it resolves to false. */
    faults: [],
    label: (name, more = {}) =>
      labels.find((label) => label.name === name) ?? make(labels, { name, isGroup: false, ...more }),
    add(title, { team: key = keys[0], labels: names = ["ready-for-agent"], state = "Todo", ...more } = {}) {
      const team = teams.find((it) => it.key === key);
      const number = issues.filter((issue) => issue.team === team).length + 1;
      return make(issues, {
        ...{ title, team, number, identifier: `${key}-${number}`, priority: 0, creator: ANN, updatedAt: now() },
        url: `https://linear.app/acme/issue/${key}-${number}/a-slug`,
        state: stateNamed(team, state),
        labels: names.map((name) => fake.label(name)),
        ...{ inverseRelations: [], children: [], comments: [], history: [], ...more },
      });
    },
    relate: (issue, type, target) => make(target.inverseRelations, { type, issue }),
    comment: (issue, body, by = { user: ANN }) => make(issue.comments, { body, ...by }),
    /** An edit in Linear's own app. */
    edit(issue, { add = [], remove = [], state, ...fields }, by = { actor: ANN }) {
      const added = add.map((label) => (typeof label === "string" ? fake.label(label) : label));
      Object.assign(issue, fields, { updatedAt: now() });
      issue.labels = [...issue.labels.filter(({ name }) => !remove.includes(name)), ...added];
      if (state) issue.state = stateNamed(issue.team, state);
      const change = { toTitle: fields.title, updatedDescription: "description" in fields, updatedAt: now() };
      make(issue.history, { ...change, addedLabelIds: added.map(({ id }) => id), ...by });
    },
  };

  const usable = (id, team) =>
    found(
      labels.find((it) => it.id === id && (it.team ?? team) === team),
      "IssueLabel",
    );
  const stateName = (id, team) =>
    id &&
    found(
      states.find((it) => it.id === id && it.team === team),
      "State",
    ).name;
  const rootValue = {
    ...{ teams, issues, workflowStates: states, issueLabels: labels },
    issue: ({ id }) => issueOf(id),
    issueCreate({ input: { teamId, title, description, labelIds, stateId } }) {
      const team = byId(teams, teamId, "Team");
      const issue = fake.add(title, { team: team.key, description, creator: ME, state: stateName(stateId, team) });
      issue.labels = labelIds.map((id) => usable(id, team));
      return { success: true, issue };
    },
    issueUpdate({ id, input: { addedLabelIds = [], removedLabelIds = [], stateId } }) {
      const issue = issueOf(id);
      const add = addedLabelIds.map((label) => usable(label, issue.team));
      const remove = removedLabelIds.map((label) => byId(issue.labels, label, "IssueLabel").name);
      fake.edit(issue, { add, remove, state: stateName(stateId, issue.team) }, { actor: ME });
      return { success: true, issue };
    },
    issueLabelCreate: ({ input: { name, teamId } }) => ({
      success: true,
      issueLabel: make(labels, { name, isGroup: false, team: byId(teams, teamId, "Team") }),
    }),
    commentCreate: ({ input }) => ({
      success: true,
      comment: fake.comment(issueOf(input.issueId), input.body, { user: ME }),
    }),
    commentUpdate({ id, input }) {
      const own = issues.flatMap(({ comments }) => comments).filter(({ user }) => user === ME);
      byId(own, id, "Comment").body = input.body;
      return { success: true };
    },
  };

  const server = createServer(async (request, response) => {
    const { query, variables } = await json(request);
    const document = parse(query);
    const points = Math.ceil(complexity(document.definitions[0]));
    const name = document.definitions[0].name.value;
    fake.requests.push({ name, points });
    const reply = (status, body, headers = {}) =>
      response.writeHead(status, { "x-complexity": points, ...headers }).end(JSON.stringify(body));
    const answer = () => execute({ schema, document, rootValue, fieldResolver, variableValues: variables });
    const fault = fake.faults.shift();
    if (fault && (await fault({ name, reply, answer, response })) !== false) return;
    if (request.headers.authorization !== KEY) return reply(401, refusal("AUTHENTICATION_ERROR"));
    const errors = points > 10_000 ? [{ message: "Query too complex" }] : validate(schema, document);
    return errors.length > 0 ? reply(400, { errors }) : reply(200, await answer());
  });
  await once(server.listen(0, "127.0.0.1"), "listening");
  return Object.assign(fake, {
    env: { LINEAR_API_KEY: KEY, LINEAR_API_URL: `http://127.0.0.1:${server.address().port}/graphql` },
    close() {
      server.close();
      server.closeAllConnections();
    },
  });
}

export function refusal(code) {
  return { errors: [{ message: code, extensions: { code } }] };
}
