import NextLink from "next/link";
import type { ComponentProps, ReactNode } from "react";

/** Next would fetch the page of every link in sight, and a list can hold hundreds. */
export function Link(props: ComponentProps<typeof NextLink>): ReactNode {
  return <NextLink prefetch={false} {...props} />;
}
