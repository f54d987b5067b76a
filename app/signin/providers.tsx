import { useMutation, useQuery } from "@tanstack/react-query";
import type { ReactNode } from "react";
import { answerOf } from "../../server/domain/api-answer.ts";
import { panelFetch } from "../client/api.ts";
import { postToAuth } from "../client/auth.ts";
import { Button } from "../components/button.tsx";
import { toast } from "../components/toast.tsx";

interface OfferedProvider {
  id: string;
  name: string;
  type: string;
}

interface ProviderButtonProps {
  id: string;
  /** The path to come back to. */
  next: string;

  children: ReactNode;
}

export function ProviderButton({ id, next, children }: ProviderButtonProps): ReactNode {
  const leave = useMutation({
    mutationFn: () => answerOf(postToAuth(`signin/${id}`, { callbackUrl: next })) as Promise<{ url: string }>,
    onSuccess: ({ url }) => location.assign(url),
    onError: (error) => toast(error.message, { tone: "danger" }),
  });
  return (
    <Button pending={leave.isPending} onClick={() => leave.mutate()}>
      {leave.isPending ? "Waiting for the provider…" : children}
    </Button>
  );
}

/** A button for each provider that an admin has set up. */
export function ProviderButtons({ next }: { next: string }): ReactNode {
  const offered = useQuery({
    queryKey: ["offered-providers"],
    queryFn: () => answerOf(panelFetch("/api/auth/providers")) as Promise<Record<string, OfferedProvider>>,
  });
  return Object.values(offered.data ?? {})
    .filter(({ type }) => type === "oauth")
    .map(({ id, name }) => (
      <ProviderButton key={id} id={id} next={next}>
        Continue with {name}
      </ProviderButton>
    ));
}
