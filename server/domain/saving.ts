/** How a number of tokens compares with what it replaces. A share alone would make much of a few tokens. */
export function savingOf(before: number, after: number): string {
  const tokens = Math.abs(after - before).toLocaleString("en");
  if (after === before) return "the same";
  return after > before ? `${tokens} more` : `${tokens} less (${Math.floor((100 * (before - after)) / before)}%)`;
}
