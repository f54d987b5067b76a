import type { UseQueryResult } from "@tanstack/react-query";
import { type Answer, api } from "../../../client/api.ts";
import { useApi } from "../../../client/use-api.ts";

/** The person's waiting calls, from every scope. */
export function useApprovals(): UseQueryResult<Answer<typeof api.approvals.$get>> {
  return useApi(["approvals"], ["approvals"], () => api.approvals.$get());
}
