import "@fontsource-variable/inter";
import "./styles/tokens.css";
import "./styles/base.css";
import "./styles/controls.css";
import "./styles/surfaces.css";
import "./styles/shell.css";
import { cookies, headers } from "next/headers";
import type { ReactNode } from "react";
import { Providers } from "./client/providers.tsx";
import { THEME_COOKIE, THEMES } from "./shell/theme.ts";

/** Reading the request makes every page dynamic, which is what lets Next put the nonce on its scripts. */
export default async function RootLayout({ children }: { children: ReactNode }): Promise<ReactNode> {
  const nonce = /'nonce-([^']+)'/.exec((await headers()).get("content-security-policy") ?? "")?.[1] ?? "";
  const chosen = (await cookies()).get(THEME_COOKIE)?.value;
  const theme = THEMES.find((known) => known === chosen) ?? "system";
  return (
    <html lang="en" data-theme={theme}>
      <head>
        {/* An icon in Next's metadata is taken out at each navigation, and the browser then asks for /favicon.ico. */}
        <link rel="icon" href="/icon.svg" type="image/svg+xml" />
      </head>
      <body>
        <Providers nonce={nonce}>{children}</Providers>
      </body>
    </html>
  );
}
