import type { ReactNode } from "react";
import { ButtonLink } from "./components/button.tsx";
import { Page } from "./components/page-frame.tsx";
import { Empty } from "./components/states.tsx";

export default function NotFoundPage(): ReactNode {
  return (
    <Page title="Page not found">
      <Empty title="Nothing is at this address" action={<ButtonLink href="/">Go home</ButtonLink>}>
        Check the link, or find the page with the command palette.
      </Empty>
    </Page>
  );
}
