import {
  keepPreviousData,
  replaceEqualDeep,
  useMutation,
  useQuery,
  useQueryClient,
  type UseQueryResult,
} from "@tanstack/react-query";
import { useRef } from "react";
import { answerOf, type JsonResponse } from "../../server/domain/api-answer.ts";
import { asToolyardError, type FieldErrors, type ToolyardError } from "../../server/domain/errors.ts";
import type { Topic } from "../../server/store/changes.ts";
import { toast } from "../components/toast.tsx";
import { Declined } from "./declined.ts";

type Body<Response extends JsonResponse> = Awaited<ReturnType<Response["json"]>>;

const NO_FIELDS: FieldErrors = {};

/** Reads from the API, and again whenever one of the topics changes. With no topics it is read once for its key. */
export function useApi<Response extends JsonResponse>(
  key: readonly unknown[],
  topics: readonly Topic[],
  request: () => Promise<Response>,
  { enabled = true, keepPrevious = false } = {},
): UseQueryResult<Body<Response>> {
  return useQuery<Body<Response>>({
    queryKey: key,
    queryFn: () => answerOf(request()),
    meta: { topics },
    enabled,
    ...(keepPrevious && { placeholderData: keepPreviousData }),
  });
}

export interface Action<Input, Result> {
  run(input: Input): void;
  reset(): void;
  pending: boolean;
  result: Result | undefined;
  error: ToolyardError | undefined;
  /** The failure's messages by field path. */
  fields: FieldErrors;
}

interface ActionOptions<Input, Result> {
  /** Runs once the open pages have read their data again, unless `refresh` is off. */
  onDone?(result: Result, input: Input): void;
  /** The caller shows `error` and `fields` itself. Otherwise a failure is a toast. */
  inline?: boolean;
  /** Off for a request that changes nothing, or that removes what the page shows. */
  refresh?: boolean;
}

/** Sends a change to the API. While it is under way, the same change is not sent again. */
export function useAction<Response extends JsonResponse, Input = void>(
  request: (input: Input) => Promise<Response>,
  { onDone, inline = false, refresh = true }: ActionOptions<Input, Body<Response>> = {},
): Action<Input, Body<Response>> {
  const client = useQueryClient();
  const refreshPages = (): Promise<void> =>
    client.invalidateQueries({ predicate: ({ meta }) => Boolean((meta?.topics as Topic[] | undefined)?.length) });
  // `pending` reaches the page a moment too late to stop a second press.
  const underWay = useRef<{ input: Input }>(undefined);
  const mutation = useMutation<Body<Response>, Error, Input>({
    mutationFn: (input) => answerOf(request(input)),
    async onSuccess(result, input) {
      if (refresh) await refreshPages();
      onDone?.(result, input);
    },
    async onError(error) {
      if (error instanceof Declined) return refreshPages();
      if (!inline) toast(error.message, { tone: "danger" });
      if (asToolyardError(error).code === "conflict") await refreshPages();
    },
  });
  const error = mutation.error && !(mutation.error instanceof Declined) ? asToolyardError(mutation.error) : undefined;
  return {
    run(input) {
      const last = underWay.current;
      if (last && replaceEqualDeep(last.input, input) === last.input) return;
      underWay.current = { input };
      mutation.mutate(input, { onSettled: () => (underWay.current = undefined) });
    },
    reset() {
      underWay.current = undefined;
      mutation.reset();
    },
    pending: mutation.isPending,
    result: mutation.data,
    error,
    fields: error?.fields ?? NO_FIELDS,
  };
}
