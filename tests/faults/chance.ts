export const SEED = Number(process.env.FAULT_SEED ?? 1);

/** One actor's choices. The seed repeats them; how the actors interleave is up to the machine. */
export function chance(actor: string) {
  let state = [...actor].reduce((sum, letter) => Math.imul(sum, 31) + letter.charCodeAt(0), SEED) >>> 0;
  const below = (bound: number) => {
    state = (Math.imul(state, 1_664_525) + 1_013_904_223) >>> 0;
    return Math.floor((state / 2 ** 32) * bound);
  };
  return { below, pick: <T>(choices: readonly T[]) => choices[below(choices.length)]! };
}
