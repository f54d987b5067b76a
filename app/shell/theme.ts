export const THEMES = ["system", "light", "dark"] as const;
export type Theme = (typeof THEMES)[number];

const THEME_COOKIE = "toolyard-theme";
const YEAR_SECONDS = 365 * 86_400;

/** A script for the page's head, so that the first paint already has the right colours. */
export const RESTORE_THEME = `document.documentElement.dataset.theme = /${THEME_COOKIE}=(\\w+)/.exec(document.cookie)?.[1] ?? "system"`;

export function currentTheme(): Theme {
  return THEMES.find((theme) => theme === document.documentElement.dataset.theme) ?? "system";
}

export function applyTheme(theme: Theme): void {
  document.documentElement.dataset.theme = theme;
  document.cookie = `${THEME_COOKIE}=${theme}; path=/; max-age=${YEAR_SECONDS}; samesite=lax`;
}
