import { redirect } from "next/navigation";
import { OWN_SCOPE } from "../server/domain/scope.ts";
import { scopePath } from "./client/paths.ts";

export default function StartPage(): never {
  redirect(scopePath(OWN_SCOPE));
}
