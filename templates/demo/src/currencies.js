export const currencies = ["USD"];
