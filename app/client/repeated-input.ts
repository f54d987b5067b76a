const TAKES_LINES = "textarea, [contenteditable='true']";
const PRESSABLE = "button, summary, [type='checkbox'], [role='menuitem'], [role='option']";

/** A held key may type, move and scroll. It may not act again. */
function actsAgain({ repeat, key, ctrlKey, metaKey, target }: KeyboardEvent): boolean {
  if (!repeat || !(target instanceof Element)) return false;
  if (ctrlKey || metaKey) return key === "Enter" || key === "k";
  if (key === "Enter") return !target.closest(TAKES_LINES);
  return key === "Escape" || (key === " " && target.matches(PRESSABLE));
}

/**
 * Makes a double click one click, and a held key one press, on every page. The repeats would land on whatever the
 * first one brought up, which the person has not seen yet. Returns the function that ends this.
 */
export function dropRepeatedInput(): () => void {
  const ended = new AbortController();
  const options = { capture: true, signal: ended.signal };
  const drop = (event: Event): void => (event.preventDefault(), event.stopImmediatePropagation());
  addEventListener("click", (event) => event.detail > 1 && drop(event), options);
  addEventListener("keydown", (event) => actsAgain(event) && drop(event), options);
  return () => ended.abort();
}
