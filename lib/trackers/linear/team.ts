// The one team that a repository's tickets come from, with its workflow states and labels.

import { Failure, Fatal } from "../../failure.ts";
import { some } from "../../terminal.ts";
import type { Linear } from "./client.ts";
import { QUERIES, type State, type Team } from "./queries.ts";

/** Among several teams it never guesses, since the queue label may be in use for another repository. */
export async function findTeam(linear: Linear, wanted: string): Promise<Team> {
  const teams = await linear.all<Team>(QUERIES.teams, {});
  const [team, ...others] = teams.filter(({ key }) => !wanted || key.toUpperCase() === wanted.toUpperCase());
  if (team && others.length === 0) return team;
  const seen = some(teams.map(({ key }) => key).sort(), 20) || "none";
  throw new Fatal(
    wanted
      ? `AGENT_LINEAR_TEAM is "${wanted}", but the teams that LINEAR_API_KEY can see are: ${seen}`
      : `set AGENT_LINEAR_TEAM to this repository's team in Linear; the teams are: ${seen}`,
  );
}

/** The team's first state of a type, whatever it is called. */
export async function stateOf(linear: Linear, team: Team, type: string): Promise<string | undefined> {
  const filter = { team: { id: { eq: team.id } }, type: { eq: type } };
  const states = await linear.all<State>(QUERIES.states, { filter });
  return states.sort((a, b) => a.position - b.position)[0]?.id;
}

export async function neededState(linear: Linear, team: Team, type: string): Promise<string> {
  const id = await stateOf(linear, team, type);
  if (!id) throw new Failure(`Linear's team ${team.key} has no ${type} status; add one in the team's settings`);
  return id;
}

/** The team's or the workspace's label of that name, which is made if there is none. */
export async function labelOf(linear: Linear, team: Team, name: string): Promise<string> {
  const filter = { name: { eqIgnoreCase: name }, isGroup: { eq: false } };
  const labels = await linear.all<{ id: string; team: { id: string } | null }>(QUERIES.findLabels, { filter });
  const known = labels.find((label) => !label.team || label.team.id === team.id);
  if (known) return known.id;
  const input = { name, teamId: team.id };
  return (await linear.change<{ issueLabel: { id: string } }>(QUERIES.createLabel, { input })).issueLabel.id;
}
