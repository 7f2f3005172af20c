// The host's half of claude.sh.

export const provider: string = "anthropic";
